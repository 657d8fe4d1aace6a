"""What the law alone predicts for every point of the grid. There is no fitted constant."""

import math
from typing import NamedTuple

import numpy as np

from ckcca.operators.moments import Array
from ckcca.study import limits
from ckcca.study.experiment import Experiment
from ckcca.study.linearisation import Linearisation, subspace_variances, variance_and_freedom
from ckcca.study.simulation import measure

# With more noise than this, a subspace distance saturates and looks flat.
SATURATION = 0.3


class Prediction(NamedTuple):
    # Of shape (θ, m, quantity).
    bias: Array
    predicted: Array
    resolved: Array
    # Of shape (θ, m), for the test of the noise.
    freedom: Array
    remainder: Array
    bend: Array
    rounding: Array
    # Of shape (quantity, 2): see limits.orders.
    orders: Array


def _neglected(
    experiment: Experiment, outlying: list[Array], epsilon: float, size: int
) -> tuple[float, float, float]:
    """The sizes of what first-order theory leaves out, for the worst of the three blocks.

    They are one outlying row's pull on V̂ with the second-order terms; the filter's departure
    from a line over the reach of the sample eigenvalues, which is large at a jump; and rounding.
    """
    gain = experiment.spectral_filter
    leverage = dimension = bend = condition = 0.0
    for squares, values in zip(outlying, experiment.law.population.eigenvalues, strict=True):
        # A filter that drops a direction still feels its noise through the eigenvalue.
        weights = np.maximum(gain(values, epsilon), 1 / (values + epsilon))
        leverage = max(leverage, (squares @ weights).max())
        reach = np.minimum(7 * np.sqrt((squares.max(axis=0) * values) / size), values)
        low, middle, high = (
            np.sqrt(values * gain(values + k * reach, epsilon)) for k in (-1, 0, 1)
        )
        bend = max(bend, float(np.linalg.norm(low - 2 * middle + high)))
        dimension = max(dimension, float(values @ weights))
        condition = max(condition, values.sum() * weights.max(initial=0))
    return leverage * math.sqrt(1 + dimension) / size, bend, 1e-14 * (1 + condition)


def predict(experiment: Experiment) -> Prediction:
    law, spectral_filter = experiment.law, experiment.spectral_filter
    population, quantities = law.population, experiment.quantities
    linearisation = Linearisation(law, spectral_filter)
    counts = population.truth.gaps(experiment.components)
    outlying = [rows**2 for rows in law.extremes()]
    bias, variance, resolved = (experiment.empty_grid() for _ in range(3))
    freedom, remainder, bend, rounding = np.zeros((4, *bias.shape[:2]))
    for at in np.ndindex(freedom.shape):
        size = experiment.sizes[at[1]]
        epsilon = experiment.epsilon(size, experiment.thetas[at[0]])
        regularised = population.regularised(epsilon, spectral_filter)
        bias[at] = measure(regularised, regularised, population.truth, quantities)
        resolved[at] = law.resolves(epsilon, spectral_filter)

        responses = linearisation.responses(epsilon)
        noise, freedom[at] = variance_and_freedom(responses)
        scaled = [noise, noise]
        if counts:
            scaled += subspace_variances(regularised, responses, counts)
            scaled += subspace_variances(regularised.T, responses.mT, counts)
        variance[at] = np.array(scaled) / size

        remainder[at], bend[at], rounding[at] = _neglected(experiment, outlying, epsilon, size)

    ceiling = np.sqrt([quantity.components or np.inf for quantity in quantities])
    predicted = np.minimum(np.sqrt(bias**2 + variance), ceiling)
    resolved *= predicted > 10 * rounding[..., None]
    resolved[..., 2:] *= variance[..., 2:] <= SATURATION**2
    orders = np.array([limits.orders(experiment, quantity) for quantity in quantities])
    return Prediction(bias, predicted, resolved, freedom, remainder, bend, rounding, orders)
