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
    rounding: Array
    # Of shape (quantity, 2): see limits.orders.
    orders: Array


def predict(experiment: Experiment) -> Prediction:
    law, spectral_filter = experiment.law, experiment.spectral_filter
    population, quantities = law.population, experiment.quantities
    linearisation = Linearisation(law, spectral_filter)
    counts = population.truth.gaps(experiment.components)
    outlying = [rows**2 for rows in law.extremes()]
    bias, variance, resolved = (experiment.empty_grid() for _ in range(3))
    freedom, remainder, rounding = np.zeros((3, *bias.shape[:2]))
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

        gains = [spectral_filter(values, epsilon) for values in population.eigenvalues]
        leverage = max((rows @ gain).max() for rows, gain in zip(outlying, gains, strict=True))
        dimension = max(kept.sum() for kept in population.kept(epsilon, spectral_filter))
        # The order of one outlying row's pull on V̂, and of the second-order terms.
        remainder[at] = leverage * math.sqrt(1 + dimension) / size
        condition = max(
            values.sum() * gain.max(initial=0)
            for values, gain in zip(population.eigenvalues, gains, strict=True)
        )
        rounding[at] = 1e-14 * (1 + condition)

    ceiling = np.sqrt([quantity.components or np.inf for quantity in quantities])
    predicted = np.minimum(np.sqrt(bias**2 + variance), ceiling)
    resolved *= predicted > 10 * rounding[..., None]
    resolved[..., 2:] *= variance[..., 2:] <= SATURATION**2
    orders = np.array([limits.orders(experiment, quantity) for quantity in quantities])
    return Prediction(bias, predicted, resolved, freedom, remainder, rounding, orders)
