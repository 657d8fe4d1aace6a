"""Judging features and ε: each half of the rows tests the pairs that the other half gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Eigensystem, SingularPairs, leading_pairs


class CrossCheck(NamedTuple):
    """How the pairs that are fitted on one half of the rows fare on the other half.

    `claimed` holds their singular values, and `achieved` their E Cov(f, g | Z) / √(Var f · Var g)
    on the other half. Both have a row for each half and a column for each pair. `weights` holds
    each half's f and g, as weights on the features.
    """

    claimed: Array
    achieved: Array
    weights: list[tuple[Array, Array]]

    @property
    def correlations(self) -> Array:
        return self.achieved.mean(axis=0)

    @property
    def bias(self) -> float:
        """How far the singular values are from the held-out correlations, as a Euclidean norm."""
        return float(np.linalg.norm(self.claimed.mean(axis=0) - self.correlations))

    @property
    def merit(self) -> float:
        """The sum of the squared held-out correlations, less the squared errors of the claims.

        Without the second part, a fit could report singular values that its pairs do not reach.
        """
        # The worse half counts, since one far row can flatter the other.
        achieved = self.achieved.min(axis=0).clip(0)
        squared_errors = np.square(self.claimed - self.achieved).mean(axis=0)
        return float((achieved**2 - squared_errors).sum())

    def discounted(self, far_x: Array, far_y: Array, rows: float, too_few: float) -> CrossCheck:
        """With less credit for a pair that lives on a few far rows, whose features are given.

        The held-out half is no guard against such a pair. Its own farthest row decides the
        correlation there, which is then near ±1 by chance. `rows` is the size of a half, and a
        pair that rests on `too_few` of them counts for nothing.
        """
        achieved = self.achieved.copy()
        for half, (f, g) in enumerate(self.weights):
            # The variates have variances near 1, so k equal rows would each have a share of 1/k.
            shares = (far_x @ f) * (far_y @ g) / rows
            credit = 1 - (too_few * np.square(shares).sum(axis=0)) ** 2
            achieved[half, : len(credit)] *= credit.clip(0)
        return self._replace(achieved=achieved)


def cross_check(halves: Sequence[Covariances], epsilons: Array, count: int) -> list[CrossCheck]:
    """One for each row (ε_X, ε_Y) of `epsilons`. Z must be out of the halves' `yx` already.

    A half is fitted with twice the ε, so that its penalty m·ε is that of a fit on all rows.
    """
    claimed, achieved = np.zeros((2, len(epsilons), 2, count))
    weights: list[list[tuple[Array, Array]]] = [[] for _ in epsilons]
    for half, (own, other) in enumerate([halves, halves[::-1]]):
        if not own.yx.size:
            break
        x, y = Eigensystem.of(own.xx), Eigensystem.of(own.yy)
        cross = y.vectors.T @ own.yx @ x.vectors
        for step, (for_x, for_y) in enumerate(2 * epsilons):
            x_scale = (x.values + for_x)[:, None] ** -0.5
            y_scale = (y.values + for_y)[:, None] ** -0.5
            pairs = _pairs_by_narrow_side(y_scale * cross * x_scale.T, count)
            f, g = x.vectors @ (x_scale * pairs.x), y.vectors @ (y_scale * pairs.y)
            weights[step].append((f, g))

            variances = _paired(f, other.xx, f) * _paired(g, other.yy, g)
            spreads = np.sqrt(np.where(variances > 0, variances, np.inf))
            found = len(pairs.values)
            claimed[step, half, :found] = pairs.values
            achieved[step, half, :found] = np.clip(_paired(g, other.yx, f) / spreads, -1, 1)
    return list(map(CrossCheck, claimed, achieved, weights, strict=True))


def _pairs_by_narrow_side(operator: Array, count: int) -> SingularPairs:
    """`leading_pairs` costs the cube of the number of columns, so it gets the narrower side."""
    if operator.shape[1] <= operator.shape[0]:
        return leading_pairs(operator, count)
    values, y, x = leading_pairs(operator.T, count)
    return SingularPairs(values, x, y)


def _paired(left: Array, matrix: Array, right: Array) -> Array:
    """The diagonal of leftᵀ · matrix · right."""
    return np.einsum("ij,ij->j", left, matrix @ right)
