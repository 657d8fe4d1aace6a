"""Low-rank features of one block, by randomly pivoted Cholesky factorisation."""

from collections.abc import Iterator
from copy import copy
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ckcca.estimator.data.rows import RowIndices, sample_rows
from ckcca.estimator.features.blocks import Block, Expansion
from ckcca.estimator.small_matrices import pivoted_inverse_factor
from ckcca.operators.kernels import Kernel, squared_norms
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Eigensystem

CHUNK_ROWS = 2048

# A residual below this share of its row's k(x, x) is rounding, and unsafe as a pivot.
ROUNDING_SHARE = 1e-13
# A residual that is negative by more than this share shows that the kernel is not positive.
_INDEFINITE_SHARE = 1e-3
# Landmarks are drawn from a pool of at least this many rows.
_POOL_ROWS = 4096
# The rows on which `Basis._trim` finds the principal axes.
_TRIM_ROWS = 32768
# Within a batch, a pivot far below the batch's first would amplify rounding.
_PIVOT_RANGE = 1e-2
# An irrational share of a step, so that no step ends just between two rows of equal mass.
_OFFSET = 0.5**0.5


@cache
def _tilt(size: int) -> Array:
    return np.linspace(1, 0.999, size)


class Basis:
    """An orthonormal basis within the span of k(·, x) over some landmark rows.

    The features of a row are its coordinates in that basis, and its residual is the part of
    k(x, x) that they miss. Growing the basis only appends features.

    Landmarks are drawn with `rng`. With `by_rule` they are taken at even steps instead, which
    needs the rows to be in an order that their values decide, as `centre_outwards` gives.
    """

    def __init__(self, block: Block, rng: np.random.Generator, by_rule: bool = False) -> None:
        self.block = block
        self._rng, self._by_rule = rng, by_rule
        self.support: RowIndices = np.empty(0, dtype=np.intp)
        self.landmarks = block.points[:0]
        self._whitening = np.empty((0, 0))

    @property
    def rank(self) -> int:
        return len(self._whitening)

    def on(self, rows: RowIndices) -> Basis:
        """The same features, holding only these rows of the block. It must not be grown."""
        other = copy(self)
        other.block = self.block.take(rows)
        return other

    def features(self, points: Array) -> Array:
        """Shape (rank, len(points))."""
        features = np.empty((self.rank, len(points)))
        for start in range(0, len(points), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            self.write_features(points[chunk], features[:, chunk])
        return features

    def write_features(self, points: Array, out: Array) -> Array:
        """Fill `out`, of shape (rank, len(points)), and return the residuals."""
        if self.rank:
            values, band = self.block.kernel(self.landmarks, points), max(128, self.rank // 8)
            # The whitening is triangular unless trimmed. A band of rows at a time skips its zeros.
            for rows in (slice(start, start + band) for start in range(0, self.rank, band)):
                used = np.flatnonzero(self._whitening[rows].any(axis=0))[-1] + 1
                np.matmul(self._whitening[rows, :used], values[:used], out=out[rows])
        return self.block.kernel.diagonal(points) - squared_norms(out.T)

    def expansion(self, weights: Array, mean: Array) -> Expansion:
        """The functions x ↦ (features(x) − mean) @ weights."""
        dual = self._whitening.T @ weights
        return Expansion(self.block.kernel, self.support, self.landmarks, dual, -mean @ weights)

    def grow_to(self, target: float, max_rank: int) -> bool:
        """Grow until the mean residual on a sample is below `target`; false if `max_rank` stops it.

        Ever larger samples catch the tails that a small one misses, so that the solver's pass
        over all rows seldom has to be repeated.
        """
        rows = len(self.block.points)
        size = max(_POOL_ROWS, 4 * max_rank)
        in_order = self._by_rule and size >= rows
        pool = np.arange(rows) if in_order else sample_rows(rows, size, self._rng)
        self.grow(pool, target if size >= rows else target / 2, max_rank)
        largest = min(rows, max(8 * size, rows // 8))
        while size < largest and self.rank < max_rank:
            size = min(8 * size, largest)
            sample = sample_rows(rows, size, self._rng)
            residuals = np.concatenate([missed for _, missed in self._chunks(sample)])
            self.repair(sample, residuals, target, max_rank)
        covered = self.rank < max_rank
        if covered and rows >= 2 * _TRIM_ROWS:
            self._trim(target / 2)
        return covered

    def _trim(self, allowance: float) -> None:
        """Turn to principal axes, and drop the last ones up to a mean residual of `allowance`.

        The tails need many landmarks but little rank, and a pass costs the square of the rank.
        """
        rows = len(self.block.points)
        sample = sample_rows(rows, _TRIM_ROWS, self._rng)
        # The sample may lack the far rows, so the landmarks are added to it.
        moment = sum(f @ f.T for f, _ in self._chunks(np.append(sample, self.support)))
        energies, axes = Eigensystem.of(np.asarray(moment) / len(sample))
        self._whitening = axes[:, np.cumsum(energies) > allowance].T[::-1] @ self._whitening

    def repair(self, rows: RowIndices, residuals: Array, target: float, max_rank: int) -> None:
        """Grow, given the residuals of many rows, on a weighted pool of the worst of them."""
        residuals = np.maximum(residuals, 0)
        if residuals.mean() > target / 2:
            chances = np.minimum(1, residuals * (max(_POOL_ROWS, 4 * max_rank) / residuals.sum()))
            drawn = self._rng.random(len(rows)) < chances
            self.grow(rows[drawn], target / 3, max_rank, 1 / (len(rows) * chances[drawn]))

    def grow(
        self, pool: RowIndices, target: float, max_rank: int, weights: Array | None = None
    ) -> Array:
        """Add pivots from `pool` until its weighted mean residual is below `target`.

        Returns the pool's features, of shape (rank, len(pool)).
        """
        kernel, points = self.block.kernel, self.block.points[pool]
        weights = np.full(len(pool), 1 / len(pool)) if weights is None else weights
        features = np.empty((max(self.rank, min(max_rank, self.rank + len(pool))), len(pool)))
        residuals = self.write_features(points, features[: self.rank])
        diagonal = np.abs(kernel.diagonal(points))
        indefinite = -_INDEFINITE_SHARE * np.maximum(diagonal, diagonal.mean())
        while True:
            if (residuals < indefinite).any():
                raise self.block.indefinite()
            mass = np.where(residuals > ROUNDING_SHARE * diagonal, residuals * weights, 0)
            excess = mass.sum() - target
            if excess <= 0 or self.rank == len(features):
                return features[: self.rank]

            # Drawing in proportion to the residual, unlike taking the largest, spends no rank
            # on outliers that matter little.
            count = min(max(self.rank // 2, 32), 128)
            steps = (np.arange(count) + _OFFSET) / count
            draws = (steps if self._by_rule else self._rng.random(count)) * mass.sum()
            candidates = np.unique(np.searchsorted(np.cumsum(mass)[:-1], draws))
            known = features[: self.rank]
            pivots, inverse = self._pick(points[candidates], known[:, candidates])
            if not len(pivots):
                return known
            pivots = candidates[pivots[: len(features) - self.rank]]
            inverse = inverse[: len(pivots), : len(pivots)]
            new = inverse @ (kernel(points[pivots], points) - known[:, pivots].T @ known)
            squares = new**2
            needed = 1 + np.searchsorted(np.cumsum(squares @ weights), excess)
            new, pivots = new[:needed], pivots[:needed]
            features[self.rank : self.rank + len(new)] = new
            residuals -= squares[:needed].sum(axis=0)
            residuals[pivots] = 0
            self._append(pool[pivots], inverse[:needed, :needed], known[:, pivots])

    def _pick(self, candidates: Array, known: Array) -> tuple[RowIndices, Array]:
        """The candidates worth keeping, and the inverse Cholesky factor of their residual Gram."""
        gram = self.block.kernel(candidates, candidates)
        left = gram - known.T @ known
        floor = _PIVOT_RANGE * left.diagonal().max()
        if floor <= 0:
            return np.empty(0, dtype=np.intp), left
        # Where pivots tie, rounding would choose among them, and a change of units would change
        # the fit. So we scale the candidates by slightly falling factors, and the first one wins.
        tilt = _tilt(len(left))
        pivots, inverse = pivoted_inverse_factor(tilt[:, None] * left * tilt, floor)
        return pivots, inverse * tilt[pivots]

    def _append(self, rows: RowIndices, inverse: Array, known: Array) -> None:
        self.support = np.concatenate([self.support, rows])
        self.landmarks = self.block.points[self.support]
        (rank, width), old = self._whitening.shape, self._whitening
        self._whitening = np.zeros((rank + len(rows), width + len(rows)))
        self._whitening[:rank, :width] = old
        self._whitening[rank:, :width] = -inverse @ (known.T @ old)
        self._whitening[rank:, width:] = inverse

    def _chunks(self, rows: RowIndices) -> Iterator[tuple[Array, Array]]:
        """The features and residuals of these rows, a chunk at a time."""
        for chunk in np.split(rows, range(CHUNK_ROWS, len(rows), CHUNK_ROWS)):
            features = np.empty((self.rank, len(chunk)))
            yield features, self.write_features(self.block.points[chunk], features)


class Components(NamedTuple):
    """A block's centred low-rank features on their principal axes, largest variance first.

    `scores` has shape (rows, rank). `total_variance` includes what the rank leaves out.
    """

    basis: Basis
    mean: Array
    axes: Array
    variances: Array
    scores: Array
    total_variance: float

    @classmethod
    def of(
        cls,
        block: Block,
        residual_share: float,
        max_rank: int,
        rng: np.random.Generator,
        by_rule: bool = False,
    ) -> Components:
        basis, rows = Basis(block, rng, by_rule), len(block.points)
        size = block.kernel.diagonal(block.points).mean()
        features = basis.grow(np.arange(rows), residual_share * size, max_rank)
        return cls._from_features(basis, features, size)

    @classmethod
    def within(cls, basis: Basis) -> Components:
        """Those of a basis that is already grown, on the rows of its block."""
        points, kernel, _ = basis.block
        return cls._from_features(basis, basis.features(points), kernel.diagonal(points).mean())

    @classmethod
    def _from_features(cls, basis: Basis, features: Array, size: float) -> Components:
        """`features` has shape (rank, rows), and `size` is the mean of k(x, x)."""
        mean, rows = features.mean(axis=1), features.shape[1]
        features -= mean[:, None]
        variances, axes = Eigensystem.of(features @ features.T / rows)
        variances, axes = variances[::-1], np.ascontiguousarray(axes[:, ::-1])
        # A constant block has no variance, and then any positive ε serves.
        total = max(size - mean @ mean, 1e-5 * size) or 1.0
        return cls(basis, mean, axes, variances, (axes.T @ features).T, total)

    @property
    def kernel(self) -> Kernel:
        return self.basis.block.kernel

    def expansion(self, kept: Any, scale: Array | float) -> Expansion:
        """The scores on the `kept` axes, times `scale`, as functions of any row."""
        return self.basis.expansion(self.axes[:, kept] * scale, self.mean)


def leading_features(full: Covariances, x: int, y: int, z: int = 0) -> Covariances:
    """The covariances that bases of these smaller ranks would have given."""
    shapes = ((x, x), (y, y), (z, z), (y, x), (y, z), (z, x))
    return Covariances(*(part[:a, :b] for part, (a, b) in zip(full, shapes, strict=True)))
