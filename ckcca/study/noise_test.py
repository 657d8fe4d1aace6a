"""Is the sampling noise ‖V̂−V_ε‖ the size that the law predicts? If not, something is broken."""

import math

import numpy as np

from ckcca.operators.filters import Filter
from ckcca.operators.moments import Array
from ckcca.operators.nccco import Ridges, each_block
from ckcca.scenarios.family import Law

# For each (θ, m). It is fixed, so that no verdict depends on what else is run; a run has at
# most a million such points, so its false-alarm rate is at most 1e-3.
LEVEL = 1e-9
_MODEL_SLACK = 0.02


class Neglected:
    """What first-order theory leaves out, for the worst of the three blocks."""

    def __init__(self, law: Law, spectral_filter: Filter) -> None:
        self._gain = spectral_filter
        self._eigenvalues = law.population.eigenvalues
        self._squares = [rows**2 for rows in law.extremes()]
        self._peaks = [squares.max(axis=0) for squares in self._squares]

    def at(self, epsilon: Ridges, size: int) -> float:
        """The allowance for it.

        Besides rounding, it is one outlying row's pull on V̂ with the second-order terms, and the
        filter's curvature over the reach of the sample eigenvalues, which is large at a jump.
        """
        leverage = dimension = curvature = condition = 0.0
        blocks = zip(
            self._squares, self._peaks, self._eigenvalues, each_block(epsilon), strict=True
        )
        for squares, peaks, values, ridge in blocks:
            # A filter that drops a direction still feels its noise through the eigenvalue.
            weights = np.maximum(self._gain(values, ridge), 1 / (values + ridge))
            leverage = max(leverage, (squares @ weights).max())
            reach = np.minimum(7 * np.sqrt(peaks * values / size), values)
            with np.errstate(invalid="ignore"):
                low, middle, high = (
                    np.sqrt(values * self._gain(values + k * reach, ridge)) for k in (-1, 0, 1)
                )
            # A user's filter may be undefined that far beyond the law's own eigenvalues.
            second_difference = np.nan_to_num(low - 2 * middle + high, nan=1, posinf=1)
            curvature = max(curvature, float(np.linalg.norm(second_difference)))
            dimension = max(dimension, float(values @ weights))
            condition = max(condition, values.sum() * weights.max(initial=0))
        pull, rounding = leverage * math.sqrt(1 + dimension) / size, 1e-14 * (1 + condition)
        return -math.log(LEVEL) * pull + 2 * curvature + rounding


def noise_band(
    first_order: Array, freedom: Array, allowance: Array, replicates: int, directions: int
) -> tuple[Array, Array]:
    """Bounds on the noise's root mean square.

    The squared noise and its prediction are both averages of χ² terms, so their ratio has an
    F law. The band then widens by what first-order theory leaves out, as Bernstein's inequality
    does: that is what keeps rare symbols and small m from raising an alarm.
    """
    from scipy.special import fdtri

    measured, predicted = replicates * freedom, directions * freedom
    low = np.sqrt(fdtri(measured, predicted, LEVEL / 2)) * (1 - _MODEL_SLACK)
    high = (1 + _MODEL_SLACK) / np.sqrt(fdtri(predicted, measured, LEVEL / 2))
    return np.maximum(low * first_order - allowance, 0), high * first_order + allowance
