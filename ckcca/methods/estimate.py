"""What a method returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ckcca.operators.moments import Array
from ckcca.operators.nccco import Ridges, SingularPairs, leading_pairs
from ckcca.scenarios.family import Law
from ckcca.scenarios.population import Side


class Estimate(ABC):
    """The things that mean the same whatever kernels the method used."""

    epsilon: Ridges | None = None

    @abstractmethod
    def singular_values(self, count: int) -> Array: ...

    @abstractmethod
    def hs_norm(self) -> float: ...

    @abstractmethod
    def functions(self, side: Side, count: int, law: Law) -> tuple[Array, Array, Array]:
        """The leading canonical functions and the true ones, in orthonormal coordinates of L².

        Last comes the norm of each true one beyond those coordinates.
        """


class OperatorEstimate(Estimate):
    """V̂, of shape (d_Y, d_X), in the coordinates of the law's own kernels."""

    def __init__(
        self,
        operator: Array,
        epsilon: Ridges | None = None,
        whitening: Callable[[Side], Array] | None = None,
    ) -> None:
        """`whitening` gives a block's (S+ε)^-½, which takes singular vectors to functions."""
        self.operator, self.epsilon, self._whitening = operator, epsilon, whitening
        self._pairs: dict[int, SingularPairs] = {}
        self._functions: dict[tuple[Side, int], tuple[Array, Array, Array]] = {}

    def with_operator(self, operator: Array) -> "OperatorEstimate":
        return OperatorEstimate(operator, self.epsilon, self._whitening)

    def pairs(self, count: int) -> SingularPairs:
        if count not in self._pairs:
            self._pairs[count] = leading_pairs(self.operator, count)
        return self._pairs[count]

    def singular_values(self, count: int) -> Array:
        return self.pairs(count).values

    def hs_norm(self) -> float:
        return float(np.linalg.norm(self.operator))

    def functions(self, side: Side, count: int, law: Law) -> tuple[Array, Array, Array]:
        if (side, count) not in self._functions:
            true, outside = law.population.truth.leading(side, count)
            self._functions[side, count] = self._own_functions(side, count, law), true, outside
        return self._functions[side, count]

    def _own_functions(self, side: Side, count: int, law: Law) -> Array:
        found = getattr(self.pairs(count), side)
        # Without a whitening, a singular vector is read as the true ones are: as a function.
        if self._whitening:
            deviations = np.sqrt(law.population.eigenvalues["xy".index(side)])
            found = deviations[:, None] * (self._whitening(side) @ found)
        return found
