"""Computes how V̂, its subspaces and its functions respond to sampling noise, to first order.

A *fluctuation*, also called a direction, is a random change of the covariances with the same mean
square as √m·(Ŝ − S). We apply the derivative of V_ε to many of them, and average.

Nothing here calls the estimator, so a fault there cannot hide in a prediction.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np

from ckcca.methods.estimate import OperatorEstimate
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Ridges, each_block
from ckcca.quantities.target import Target
from ckcca.scenarios.population import Side

MAX_ESTIMATES = 128


def direction_count(dimension: int) -> int:
    """Return how many fluctuations to average over, for blocks with `dimension` features.

    A small operator has few entries to average over, so it needs more.
    """
    return int(np.clip(2**17 // max(dimension, 1) ** 2, 32, 512))


def fluctuations(target: Target) -> Covariances:
    """Return the law's fluctuations, stacked along a new first axis of each covariance."""
    # The seed is fixed, because a prediction must not change with the study's seed.
    law, rng = target.law, np.random.default_rng(0)
    directions = law.fluctuations(direction_count(law.dimension), rng)
    return Covariances(*map(np.array, zip(*directions, strict=True)))


def _divided_differences(function: Callable[[Array], Array], at: Array, epsilon: float) -> Array:
    """Return the matrix (f(λ_i) − f(λ_j))/(λ_i − λ_j), with f′ where two eigenvalues are equal.

    If a diagonal matrix changes a little, then f of it changes by this matrix times that change,
    entry by entry.
    """
    values, step = function(at), 1e-6 * (at + epsilon)
    slopes = (function(at + step) - values) / step
    gaps = at[:, None] - at
    apart = np.abs(gaps) > step
    return np.where(apart, (values[:, None] - values) / np.where(apart, gaps, 1), slopes)


@cache
def _mixing(directions: int) -> Array:
    """Return weights that mix the fluctuations into nearly normal draws, a row for each draw.

    The rows are orthonormal before they are centred and rescaled, so the draws have mean zero.
    """
    count = min(directions, MAX_ESTIMATES)
    normal = np.random.default_rng(0).standard_normal((directions, count))
    rows = np.linalg.qr(normal).Q.T
    return (rows - rows.mean(axis=0)) * np.sqrt(count / (count - 1))


class Response:
    """The derivative of V_ε along each of the law's fluctuations, at one ε.

    `step` holds those fluctuations, as `fluctuations` returns them.
    """

    def __init__(self, target: Target, step: Covariances, epsilon: Ridges) -> None:
        self.regularised = target.regularised(epsilon)
        population = target.law.population
        exact, (x, y, z) = population.covariances(), population.eigenvalues
        for_x, for_y, for_z = each_block(epsilon)

        def root(values: Array, ridge: float) -> Array:
            return np.sqrt(target.filter(values, ridge))

        self._roots = {"x": root(x, for_x), "y": root(y, for_y)}
        self._root_changes = {
            "x": _divided_differences(partial(root, ridge=for_x), x, for_x) * step.xx,
            "y": _divided_differences(partial(root, ridge=for_y), y, for_y) * step.yy,
        }
        gain = target.filter(z, for_z)
        conditional = exact.yx - (exact.yz * gain) @ exact.zx
        z_change = _divided_differences(lambda at: target.filter(at, for_z), z, for_z) * step.zz
        # The product rule: first the change of the conditional covariance between the two
        # whitenings, and then the change of each whitening.
        change = step.yx - step.yz @ (gain[:, None] * exact.zx)
        change -= exact.yz @ (gain[:, None] * step.zx + z_change @ exact.zx)
        change *= np.outer(self._roots["y"], self._roots["x"])
        change += self._root_changes["y"] @ (conditional * self._roots["x"])
        change += (self._roots["y"][:, None] * conditional) @ self._root_changes["x"]
        # Draws of the limit of √m·(V̂ − V_ε), of shape (directions, d_Y, d_X).
        self.changes = change
        self._couplings: dict[Side, tuple[Array, Array]] = {}
        self._estimates: dict[int, list[OperatorEstimate]] = {}

    @cached_property
    def variance(self) -> float:
        """The first-order value of m·E‖V̂−V_ε‖², in HS norm."""
        return float(np.vdot(self.changes, self.changes)) / len(self.changes)

    @cached_property
    def freedom(self) -> float:
        """A cautious count of the χ² terms in the squared noise.

        It is the total variance divided by the variance along the noisiest direction.
        """
        if self.variance == 0:
            return 1.0
        flat = self.changes.reshape(len(self.changes), -1)
        gram = flat @ flat.T if len(flat) < flat.shape[1] else flat.T @ flat
        return self.variance * len(flat) / float(np.linalg.eigvalsh(gram)[-1])

    def subspace_variance(self, side: Side, count: int, largest: int) -> float:
        """Return m·E d² between the leading `count` singular subspaces of V̂ and of V_ε.

        `largest` is the greatest count that will be asked for, so that one computation serves all.
        """
        if side not in self._couplings:
            operator, changes = self.regularised.operator, self.changes
            if side == "y":
                operator, changes = operator.T, changes.mT
            squares, vectors = np.linalg.eigh(operator.T @ operator)
            squares, vectors = squares[::-1], vectors[:, ::-1]
            top = vectors[:, :largest]
            moved = operator.T @ (changes @ top) + changes.mT @ (operator @ top)
            self._couplings[side] = squares, np.mean((vectors.T @ moved) ** 2, axis=0)
        squares, coupling = self._couplings[side]
        gaps = squares[:count] - squares[count:, None]
        # If V_ε has no gap here, then its subspace is not determined and the variance is infinite.
        if gaps.min(initial=np.inf) <= 1e-14 * squares[0]:
            return np.inf
        return float(np.sum(coupling[count:, :count] / gaps**2))

    def estimates(self, size: int) -> list[OperatorEstimate]:
        """Return V_ε plus each of several draws of its first-order noise at this sample size."""
        if size not in self._estimates:
            weights = _mixing(len(self.changes)) / np.sqrt(size)
            # The functions below must not refer to `self`. That would make a cycle, which keeps
            # every estimate in memory until the garbage collector runs.
            roots, changes = self._roots, self._root_changes

            @cache
            def whitenings(side: Side) -> Array:
                return np.diag(roots[side]) + np.tensordot(weights, changes[side], 1)

            def whitening(index: int, side: Side) -> Array:
                return whitenings(side)[index]

            operators = self.regularised.operator + np.tensordot(weights, self.changes, 1)
            self._estimates[size] = [
                OperatorEstimate(operator, self.regularised.epsilon, partial(whitening, index))
                for index, operator in enumerate(operators)
            ]
        return self._estimates[size]
