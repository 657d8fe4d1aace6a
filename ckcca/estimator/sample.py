"""The rows that tuning and the diagnostics see, as features of X and Y and their residuals."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ckcca.estimator.basis import Components
from ckcca.estimator.learned import LearnedBlock
from ckcca.estimator.levels import Levels
from ckcca.estimator.problem import Block, RowIndices
from ckcca.estimator.regression.evidence import Evidence
from ckcca.estimator.regression.ridge import Ridge, level_sums
from ckcca.estimator.regression.terms import FLOOR, MAX_RANK
from ckcca.operators.kernels import Delta
from ckcca.operators.moments import Array


class TuningSample:
    """It keeps only its own rows, and computes nothing until it is asked."""

    def __init__(
        self, blocks: list[Block], rows: RowIndices, groups: RowIndices | None, seed: int
    ) -> None:
        self.rows, self.groups, self._seed = rows, None if groups is None else groups[rows], seed
        self._blocks = [block.take(rows) for block in blocks]
        self.z: Block | LearnedBlock | None = None

    def condition_on(self, z: Block | LearnedBlock | None) -> None:
        if z is None:
            return
        # The same penalty m·ε as on all rows.
        epsilon = z.epsilon * len(z.points) / len(self.rows)
        self.z = type(z)(z.points[self.rows], z.kernel, epsilon)  # type: ignore[arg-type]

    @cached_property
    def sides(self) -> list[Components]:
        rng = np.random.default_rng(self._seed)
        return [Components.of(block, 10 * FLOOR, MAX_RANK // 2, rng) for block in self._blocks]

    def smoother(self, z: Block) -> "GivenSmoother":
        return GivenSmoother(z.take(self.rows), self.groups, self._seed)

    @cached_property
    def regressions(self) -> "Sequence[Ridge | GivenSmoother]":
        if isinstance(self.z, LearnedBlock):
            return self.z.ridges()
        return [GivenSmoother(self.z, self.groups, self._seed)] * 2 if self.z else []

    @cached_property
    def residuals(self) -> list[Array]:
        scores = [side.scores for side in self.sides]
        return [r.residual(s) for r, s in zip(self.regressions, scores, strict=False)] or scores


class GivenSmoother:
    """Kernel ridge regression with the user's kernel on Z, at low rank or by group means."""

    def __init__(self, z: Block, groups: RowIndices | None, seed: int) -> None:
        self._penalty, self._groups, self._levels = len(z.points) * z.epsilon, groups, Levels.of(z)
        self._categorical = isinstance(z.kernel, Delta) or bool(z.kernel.levels)
        if not self._levels:
            self._basis = Components.of(z, FLOOR, 2 * MAX_RANK, np.random.default_rng(seed))

    def best_weight(self, targets: Array) -> float:
        """1/(mε) at the greatest marginal likelihood. A useless Z gets next to none."""
        fit = Evidence(targets, self._levels.labels if self._levels else None, self._groups)
        if self._levels:
            fit.reweigh()
            weight, variance = fit.level_weight / self._levels.height, self._levels.height
        else:
            offer = fit.offer(self._basis.scores.T, levels=self._categorical)
            weight, variance = offer.weight * (offer.gain > 1), self._basis.total_variance
        return float(np.clip(weight * variance, 1 / len(targets), 1 / FLOOR) / variance)

    def residual(self, values: Array) -> Array:
        if self._levels:
            labels, counts = self._levels.labels, self._levels.sizes[:, None]
            shrinkage = 1 / (counts + self._penalty / self._levels.height)
            return values - (level_sums(labels, values) * shrinkage)[labels]
        scores, variances = self._basis.scores, self._basis.variances[:, None]
        return values - scores @ (scores.T @ values / (len(values) * variances + self._penalty))

    def leverage(self) -> Array:
        if self._levels:
            sizes = self._levels.sizes[self._levels.labels]
            return 1 / (sizes + self._penalty / self._levels.height)
        scores = self._basis.scores
        return scores**2 @ (1 / (len(scores) * self._basis.variances + self._penalty))
