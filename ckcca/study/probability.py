"""The theorems as probability statements: error quantiles against their explicit bounds."""

import math
from collections.abc import Iterator

import numpy as np

from ckcca.study.outcome import Outcome, Row
from ckcca.theory import bounds, exponents


def bound_rows(outcome: Outcome, delta: float) -> Iterator[Row]:
    """A row for each theorem, θ < 1/3 and m. The constants are those of the simulated basis."""
    experiment = outcome.experiment
    if experiment.filter != 1 or experiment.epsilon_scale != 1:
        # The paper's constants are for its own filter and schedule.
        return
    population, s = experiment.law.population, outcome.corrected_smoothness
    constant = bounds.theorem_1_constant(
        experiment.law.kappas, population.approximation_norms(s), s
    )
    # Theorem 1 says something once its bound is below 1.
    theorems = [("theorem-1", 0, 1.0, 1.0, 1.0)]
    if gaps := population.truth.gaps(1):
        values = np.append(population.truth.singular_values, 0)
        first, following = values[0], values[gaps[0]]
        factor = bounds.theorem_2_factor(first, following, gaps[0])
        # Theorem 2 must apply, and its bound must be below √l, the largest possible distance.
        level = min(bounds.theorem_2_condition(first, following), gaps[0] / factor)
        theorems.append(("theorem-2", 2, factor, 0.5, level))
    quantiles = np.quantile(outcome.errors, 1 - delta, axis=0)
    for name, index, factor, power, level in theorems:
        for row, theta in enumerate(experiment.thetas):
            exponent = exponents.guaranteed(theta, s)
            if math.isnan(exponent) or constant == 0:
                continue
            informative = bounds.log10_size_for(level, constant, exponent, delta)
            for column, size in enumerate(experiment.sizes):
                yield {
                    "theorem": name,
                    "theta": theta,
                    "m": size,
                    "quantile": quantiles[row, column, index],
                    "bound": (factor * bounds.theorem_1(constant, size, exponent, delta)) ** power,
                    "constant": constant,
                    "log10_m_informative": informative,
                }
