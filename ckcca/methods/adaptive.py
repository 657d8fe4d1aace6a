"""`adaptive`: ε from the sample alone, by Goldenshluger and Lepski's comparison of estimates."""

from dataclasses import dataclass

import numpy as np

from ckcca.methods.method import Estimating, Method
from ckcca.methods.noise_estimate import estimate_noise
from ckcca.methods.sample import Sample
from ckcca.operators.lepski import MARGIN, least_risk, squared_distances
from ckcca.scenarios.family import Law

# The margin grows by this over the rows that carry the noise: a few outliers can all pull one way.
FEW_ROWS = 5


def choose_epsilon(sample: Sample) -> float:
    """The least sum of noise and of bias, as judged against every smaller ε."""
    epsilons, _, operators = sample.path
    # From the last one, because inner products of whole operators would lose small differences.
    steps = (operators - operators[-1]).reshape(len(operators), -1)
    noise, carriers = sample.of_the_law(estimate_noise)
    penalty = MARGIN + FEW_ROWS / carriers
    excess = squared_distances(steps @ steps.T) - penalty * squared_distances(noise)
    return float(epsilons[least_risk(excess, np.diag(noise))])


@dataclass(frozen=True)
class Adaptive(Method):
    name = "adaptive"
    balances = True

    def prepared(self, law: Law, components: int) -> Estimating:
        return lambda sample, _: sample.estimate(choose_epsilon(sample))

    def seconds(self, size: int, dimension: int) -> float:
        return 2e-3 + 1e-6 * dimension**2 + 3e-9 * dimension**3
