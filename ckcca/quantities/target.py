"""What estimates are measured against."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ckcca.methods.estimate import OperatorEstimate
from ckcca.operators.filters import Filter
from ckcca.operators.moments import Array
from ckcca.operators.nccco import Ridges, each_block
from ckcca.scenarios.family import Law
from ckcca.scenarios.population import Side, Truth


@dataclass(frozen=True)
class Target:
    law: Law
    filter: Filter
    components: int
    # The gaps to measure at, where they are those of another law.
    given_gaps: list[int] | None = None

    @property
    def truth(self) -> Truth:
        return self.law.population.truth

    @cached_property
    def gaps(self) -> list[int]:
        return self.given_gaps or self.truth.gaps(self.components)

    @cached_property
    def whole(self) -> Array:
        return self.truth.extended()

    def padded(self, operator: Array) -> Array:
        """In the coordinates of `whole`."""
        padded = np.zeros_like(self.whole)
        padded[: len(operator), : operator.shape[1]] = operator
        return padded

    def regularised(self, epsilon: Ridges) -> OperatorEstimate:
        """V_ε: the estimate that an infinite sample would give. Its error is the bias."""
        population = self.law.population

        def whitening(side: Side) -> Array:
            block = "xy".index(side)
            gains = self.filter(population.eigenvalues[block], each_block(epsilon)[block])
            return np.diag(np.sqrt(gains))

        return OperatorEstimate(population.regularised(epsilon, self.filter), epsilon, whitening)
