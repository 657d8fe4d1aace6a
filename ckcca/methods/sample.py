"""What a method is given. Nothing here knows the truth."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.random import Generator, SeedSequence

from ckcca.methods.estimate import OperatorEstimate
from ckcca.operators.filters import Filter
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Eigensystem, GradedNccco, Nccco, Ridges, each_block
from ckcca.scenarios.draw import Draw, Rows
from ckcca.scenarios.population import Side
from ckcca.support.user_code import UserCodeError

Found = TypeVar("Found")

RUNGS_PER_DECADE = 4
# The most that an error in the moments may be magnified to, beside an operator of norm 1.
_WHITENED_ERROR = 1e-3
_LADDER_DECADES = 20


def ladder(eigenvalues: Array, size: int) -> Array:
    """Falling values of ε, from the largest eigenvalue to where no bias shows above the noise."""
    top = eigenvalues.max(initial=0) or 1.0
    smallest = eigenvalues[eigenvalues > 1e-16 * top].min(initial=top)
    decades = min(math.log10(top / smallest * 100 * math.sqrt(size)), _LADDER_DECADES)
    return top * 10 ** -(np.arange(math.ceil(RUNGS_PER_DECADE * decades)) / RUNGS_PER_DECADE)


class Sample:
    """`size` i.i.d. draws. All methods share it, and with it the decompositions."""

    def __init__(self, draw: Draw, spectral_filter: Filter, seeds: SeedSequence) -> None:
        self.size = draw.size
        self.filter = spectral_filter
        self.draw = draw
        self._seeds = seeds

    @cached_property
    def moments(self) -> Covariances:
        """The centred covariances of the features, in orthonormal coordinates of each RKHS."""
        return self.draw.exact_moments()

    def fresh_rows(self) -> Rows:
        """The same rows in the same order for each method, in arrays of its own."""
        return self.draw.rows(self.rng().spawn(1)[0])

    def rng(self) -> Generator:
        """A fresh generator that is the same for each method, and apart from the sample's."""
        key = (*self._seeds.spawn_key, self.size)
        return np.random.default_rng(SeedSequence(self._seeds.entropy, spawn_key=key))

    @cached_property
    def decomposition(self) -> Nccco:
        return Nccco(self.draw.moments)

    @cached_property
    def _graded(self) -> Nccco:
        return GradedNccco(self.moments)

    def fit(self, epsilon: Ridges) -> Nccco:
        """The cheaper decomposition, unless its error would show at this ε."""
        plain = self.decomposition
        for (values, _), ridge in zip(
            (plain.x, plain.y, plain.z), each_block(epsilon), strict=True
        ):
            if len(values) and self.draw.precision * values[-1] > _WHITENED_ERROR * (
                values[0] + ridge
            ):
                return self._graded
        return plain

    def estimate(self, epsilon: Ridges) -> OperatorEstimate:
        """The paper's estimate, with the scenario's filter. ε may be (ε_X, ε_Y, ε_Z)."""
        given = np.ravel(epsilon).astype(float).tolist()
        if len(given) not in (1, 3) or not all(0 < ridge < math.inf for ridge in given):
            raise ValueError(f"epsilon must be a positive number, or three of them: {epsilon}")
        epsilon = tuple(given) if len(given) == 3 else given[0]
        ridges = each_block(epsilon)
        fitted = self.fit(epsilon)
        operator = fitted.operator(epsilon, self.filter)
        if not np.isfinite(operator).all():
            raise UserCodeError(
                f"the filter is negative or not finite on the eigenvalues of a sample of "
                f"{self.size:,}, at epsilon {ridges[0]:g}; they may exceed the law's own"
            )

        def whitening(side: Side) -> Array:
            system: Eigensystem = getattr(fitted, side)
            return system.inverse_root(ridges["xy".index(side)], self.filter)

        return OperatorEstimate(operator, epsilon, whitening)

    def of_the_law(self, estimate: Callable[["Sample"], Found]) -> Found:
        """What a function estimates of the law from this sample. A stand-in knows it exactly."""
        return estimate(self)

    @cached_property
    def path(self) -> tuple[Array, Nccco, Array]:
        """A ladder of ε, the decomposition that serves it, and V̂ in its eigenbases at each."""
        epsilons = self.of_the_law(_own_ladder)
        fitted = self.fit(epsilons[-1])
        return epsilons, fitted, np.array([fitted.in_eigenbases(e, self.filter) for e in epsilons])


def _own_ladder(sample: Sample) -> Array:
    blocks = sample.decomposition.x, sample.decomposition.y, sample.decomposition.z
    return ladder(np.concatenate([block.values for block in blocks]), sample.size)
