"""Is the sampling noise ‖V̂−V_ε‖ the size that the law predicts? If not, something is broken."""

import math

import numpy as np
from scipy.special import fdtri

from ckcca.operators.moments import Array
from ckcca.study.prediction import Prediction

# For each (θ, m). It is fixed, so that no verdict depends on what else is run; a run has at
# most a million such points, so its false-alarm rate is at most 1e-3.
LEVEL = 1e-9
_MODEL_SLACK = 0.02


def noise_band(prediction: Prediction, replicates: int, directions: int) -> tuple[Array, Array]:
    """Bounds on the noise's root mean square, each of shape (θ, m).

    The squared noise and its prediction are both averages of χ² terms, so their ratio has an
    F law. The band then widens by what first-order theory leaves out, as Bernstein's inequality
    does: that is what keeps rare symbols and small m from raising an alarm.
    """
    first_order = prediction.predicted[..., 1]
    measured, predicted = replicates * prediction.freedom, directions * prediction.freedom
    low = np.sqrt(fdtri(measured, predicted, LEVEL / 2)) * (1 - _MODEL_SLACK)
    high = (1 + _MODEL_SLACK) / np.sqrt(fdtri(predicted, measured, LEVEL / 2))
    allowance = -math.log(LEVEL) * prediction.remainder + 2 * prediction.bend + prediction.rounding
    return np.maximum(low * first_order - allowance, 0), high * first_order + allowance
