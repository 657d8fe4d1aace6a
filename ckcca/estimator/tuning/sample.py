"""The rows that tuning and the diagnostics see, as features of X and Y and their residuals."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.conditioning.interface import Conditioning, RowRegression
from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS
from ckcca.estimator.conditioning.regression.terms import FLOOR, MAX_RANK
from ckcca.estimator.data.rows import RowIndices
from ckcca.estimator.features.basis import Components
from ckcca.estimator.features.blocks import Block
from ckcca.operators.moments import Array


class TuningSample:
    """It keeps only its own rows, and computes nothing until it is asked."""

    def __init__(
        self, blocks: list[Block], rows: RowIndices, groups: RowIndices | None, seed: int
    ) -> None:
        self.rows, self.seed = rows, seed
        self.groups = None if groups is None else groups[rows]
        self._blocks = [block.take(rows) for block in blocks]
        self.z: Conditioning = NoZ()

    def condition_on(self, z: Conditioning) -> None:
        self.z = z.take(self.rows)

    @cached_property
    def sides(self) -> list[Components]:
        rng = np.random.default_rng(self.seed)
        return [Components.of(block, 10 * FLOOR, MAX_RANK // 2, rng) for block in self._blocks]

    def scales(self, epsilons: tuple[float, ...]) -> list[Array]:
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
