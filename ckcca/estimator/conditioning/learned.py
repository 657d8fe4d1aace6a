"""Removing Z with a learned kernel, in both solvers.

X and Y each have their own regression on Z, and the operator holds the covariance of the two
residuals. Its bias is then the product of the two regressions' errors, where the paper's formula
has one error times a whole function.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.interface import (
    Conditioning,
    ExactRemoval,
    LowRankRemoval,
    RowRegression,
    Streamed,
)
from ckcca.estimator.conditioning.regression.ridge import Design, Fitted, Normal, Ridge
from ckcca.estimator.data.rows import RowIndices, rows_of
from ckcca.estimator.features.basis import leading_features
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Nccco


@dataclass(frozen=True)
class LearnedKernel:
    """The kernels on Z for X and for Y, each times `scale`. `gamma` takes it for Z.

    `layout` is the number of Z's columns, and which of them are categorical. `unlearned` is
    the correlation that the parts of Z which they miss could cause, as `unlearned_share` judges it.
    """

    designs: tuple[Design, Design]
    scale: float
    layout: tuple[int, set[int]]
    unlearned: float = 0.0


class Regressions(NamedTuple):
    """Those of f and of g on Z, side by side."""

    f: Fitted
    g: Fitted

    def __call__(self, z: Array) -> Array:
        return np.hstack([self.f(z), self.g(z)])

    def combine(self, weights: Array) -> Regressions:
        """`weights` is block diagonal, with one block for f and the same for g."""
        block = weights[: len(weights) // 2, : weights.shape[1] // 2]
        return Regressions(self.f.combine(block), self.g.combine(block))


@dataclass(frozen=True)
class LearnedZ(Conditioning):
    """The points of Z, with their learned kernel and ε."""

    points: Array
    kernel: LearnedKernel
    epsilon: float

    @property
    def penalty(self) -> float:
        return len(self.points) * self.epsilon * self.kernel.scale

    @property
    def width(self) -> int:
        return sum(design.width for design in self.kernel.designs)

    @property
    def parameters(self) -> tuple[LearnedKernel, float]:
        return self.kernel, self.epsilon

    @property
    def cut_short(self) -> bool:
        return all(design.cut_short for design in self.kernel.designs)

    @property
    def unlearned(self) -> float:
        return self.kernel.unlearned

    def take(self, rows: RowIndices) -> LearnedZ:
        epsilon = self.epsilon * len(self.points) / len(rows)
        return LearnedZ(self.points[rows], self.kernel, epsilon)

    def row_regressions(self, seed: int) -> Sequence[RowRegression]:
        return self._ridges()

    def exact(self) -> ExactRemoval:
        for_x, for_y = self._ridges()

        def regress(f: Array, g: Array) -> Regressions:
            return Regressions(for_x.fit(f), for_y.fit(g))

        return ExactRemoval([for_x.residual, for_y.residual], regress)

    def level_of_rows(self) -> RowIndices | None:
        """The two designs absorb the same column, if any."""
        labels = np.maximum(*(design.labels(self.points) for design in self.kernel.designs))
        return labels if labels.any() else None

    def write_features(self, rows: slice | RowIndices, out: Array) -> None:
        z, known = rows_of(self.points, rows), dict[int, Array]()
        np.concatenate([design.features(z, known).T for design in self.kernel.designs], out=out)

    def low_rank(self, streamed: Streamed) -> LowRankRemoval:
        joint = streamed.moments.covariances()
        conditional, (of_x, of_y) = self._regress(joint, streamed.moments.mean, streamed.level_sums)

        def regress(nccco: Nccco, f: Array, g: Array) -> Regressions:
            return Regressions(of_x.combine(f), of_y.combine(g))

        without_z = leading_features(joint, len(joint.xx), len(joint.yy))
        return LowRankRemoval(without_z._replace(yx=conditional), regress)

    def _ridges(self) -> list[Ridge]:
        return [Ridge(design, self.points, self.penalty) for design in self.kernel.designs]

    def _regress(
        self, moments: Covariances, mean: Array, sums: Array
    ) -> tuple[Array, list[Fitted]]:
        """The (d_Y, d_X) covariance of the features' residuals, and their regressions on Z.

        All three are of the stacked features: X's, Y's, and those of `write_features`.
        """
        xx, yy, zz, yx, yz, zx = moments
        widths = [len(xx), len(yy), self.kernel.designs[0].width]
        x, y, for_x, for_y = np.split(np.arange(len(mean)), np.cumsum(widths))
        # X's and Y's features are centred. Z's are not, since they hold the intercept's.
        is_of_z = np.arange(len(mean)) >= for_x[0]
        offset = mean * is_of_z
        # A design's first feature is constant, so its sums count each level's rows.
        counts = sums[:, for_x[:1]]
        sums = sums - counts * (mean - offset)
        joint = np.block([[xx, yx.T, zx.T], [yx, yy, yz], [zx, yz.T, zz]])
        products = len(self.points) * (joint + np.outer(offset, offset))

        fits, mixes = [], []
        for design, own, given in zip(self.kernel.designs, (x, y), (for_x, for_y), strict=True):
            normal = Normal.of(design, products[np.ix_(given, given)], sums[:, given], self.penalty)
            fits.append(normal.solve(products[np.ix_(given, own)], sums[:, own]))
            # A residual is (stacked features) @ mix, less its level's effect.
            mixes.append(np.eye(len(mean))[:, own])
            mixes[-1][given] = -fits[-1].coefficients
        (mix_x, mix_y), (of_x, of_y) = mixes, (fit.effects for fit in fits)
        cross = mix_y.T @ products @ mix_x - (sums @ mix_y).T @ of_x
        return (cross - of_y.T @ (sums @ mix_x - counts * of_x)) / len(self.points), fits
