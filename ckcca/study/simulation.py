"""Draw a replicate, fit the NCCCO at every m and θ, and measure its errors."""

from collections.abc import Sequence

import numpy as np

from ckcca.operators.distances import hs_distance, subspace_distance
from ckcca.operators.moments import Array
from ckcca.operators.nccco import Nccco, leading_pairs
from ckcca.scenarios.population import Truth
from ckcca.scenarios.progress import progress
from ckcca.study.experiment import Experiment, Quantity


def measure(
    estimate: Array, regularised: Array, truth: Truth, quantities: Sequence[Quantity]
) -> list[float]:
    """The errors of one estimate, in the order of `Experiment.quantities`."""
    errors = [
        hs_distance(estimate, truth.operator, truth.outside),
        hs_distance(estimate, regularised),
    ]
    if subspaces := quantities[2:]:
        pairs = leading_pairs(estimate, subspaces[-1].components or 0)
        for quantity in subspaces:
            count = quantity.components or 0
            found = getattr(pairs, quantity.side)[:, :count]
            errors.append(subspace_distance(found, *truth.subspace(quantity.side, count)))
    return errors


def simulate_replicate(experiment: Experiment, replicate: int) -> Array:
    """Errors of shape (θ, m, quantity), from one stream and one decomposition for each m."""
    law, spectral_filter = experiment.law, experiment.spectral_filter
    errors = experiment.empty_grid()
    stream = law.stream(experiment.sizes, experiment.replicate_rng(replicate))
    for column, (size, covariances) in enumerate(zip(experiment.sizes, stream, strict=True)):
        fitted = Nccco(covariances)
        for row, theta in enumerate(experiment.thetas):
            epsilon = experiment.epsilon(size, theta)
            errors[row, column] = measure(
                fitted.operator(epsilon, spectral_filter),
                law.population.regularised(epsilon, spectral_filter),
                law.population.truth,
                experiment.quantities,
            )
    return errors


def simulate(experiment: Experiment, replicates: range) -> Array:
    """Errors of shape (replicate, θ, m, quantity)."""
    numbers = progress(replicates, unit="replicate")
    return np.array([simulate_replicate(experiment, number) for number in numbers])
