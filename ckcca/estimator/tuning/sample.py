"""The rows that tuning and the diagnostics see, as features of X and Y and their residuals."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np

from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.conditioning.interface import Conditioning, RowRegression
from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS
from ckcca.estimator.conditioning.regression.terms import FLOOR, MAX_RANK
from ckcca.estimator.data.rows import RowIndices, design_effect
from ckcca.estimator.features.basis import Basis, Components
from ckcca.estimator.features.blocks import Block
from ckcca.operators.kernels import Kernel
from ckcca.operators.moments import Array

# The most features that X or Y gets on a sample.
SAMPLE_RANK = MAX_RANK // 2


class TuningSample:
    """It keeps only its own rows, and computes nothing until it is asked."""

    def __init__(
        self,
        blocks: list[Block],
        rows: RowIndices,
        groups: RowIndices | None,
        seed: int,
        max_rank: int = SAMPLE_RANK,
        residual_share: float = 10 * FLOOR,
    ) -> None:
        self.rows, self.seed = rows, seed
        self.max_rank, self._residual_share = max_rank, residual_share
        self.groups = None if groups is None else groups[rows]
        self._blocks = [block.take(rows) for block in blocks]
        self._bases: list[Basis] = []
        self.z: Conditioning = NoZ()

    def condition_on(self, z: Conditioning) -> None:
        self.z = z.take(self.rows)
        self._forget("regressions", "residuals")

    @property
    def kernels(self) -> list[Kernel]:
        return [block.kernel for block in self._blocks]

    def with_kernels(self, kernels: list[Kernel]) -> TuningSample:
        """The same rows and regressions on Z, for other kernels of X and Y."""
        other = self._without_features()
        other.regressions = self.regressions
        other._blocks = [b._replace(kernel=k) for b, k in zip(self._blocks, kernels, strict=True)]
        return other

    def with_rank(self, max_rank: int) -> TuningSample:
        """The same rows, kernels and regressions on Z, with up to this many features."""
        other = self.with_kernels(self.kernels)
        other.max_rank = max_rank
        return other

    def with_bases(self, bases: list[Basis]) -> TuningSample:
        """The same rows, in the features that a solver used."""
        other = self._without_features()
        other._bases = [basis.on(self.rows) for basis in bases]
        other._blocks = [basis.block for basis in other._bases]
        return other

    def _without_features(self) -> TuningSample:
        other = copy(self)
        other._forget("sides", "residuals")
        return other

    def _forget(self, *properties: str) -> None:
        """Make these cached properties compute their values again."""
        for name in properties:
            vars(self).pop(name, None)

    @cached_property
    def sides(self) -> list[Components]:
        if self._bases:
            return [Components.within(basis) for basis in self._bases]
        rng = np.random.default_rng(self.seed)
        return [
            Components.of(block, self._residual_share, self.max_rank, rng) for block in self._blocks
        ]

    @property
    def redundancy(self) -> float:
        """How many of these rows are worth one independent row."""
        if self.groups is None:
            return 1.0
        return max(design_effect(side.scores, self.groups) for side in self.sides)

    def worth_of(self, rows: int) -> float:
        """How many independent rows the `rows` are worth, from which this sample was drawn."""
        # A row has more companions in its group among all rows than in the sample.
        return rows / (1 + (self.redundancy - 1) * rows / len(self.rows))

    def folds(self, count: int) -> RowIndices:
        """Each row's fold. The rows are in random order, and so are the groups by first rows."""
        units = np.arange(len(self.rows))
        if self.groups is not None:
            _, first, labels = np.unique(self.groups, return_index=True, return_inverse=True)
            units = np.argsort(np.argsort(first))[labels]
        return units % count

    def scales(self, epsilons: Sequence[float]) -> list[Array]:
        """For X and for Y, the factors (variance + ε)^-½ that whiten the features."""
        pairs = zip(self.sides, epsilons, strict=True)
        return [(side.variances + epsilon) ** -0.5 for side, epsilon in pairs]

    def targets(self) -> list[Array]:
        """For X and for Y, the leading features that some candidate ε would let through."""
        targets = []
        for side in self.sides:
            kept = side.variances * len(self.rows) > side.total_variance
            targets.append(side.scores[:, kept][:, :MOST_TARGETS])
        return targets

    @cached_property
    def regressions(self) -> Sequence[RowRegression]:
        return self.z.row_regressions(self.seed)

    @cached_property
    def residuals(self) -> list[Array]:
        pairs = zip(self.regressions, self.sides, strict=True)
        return [regression.residual(side.scores) for regression, side in pairs]
