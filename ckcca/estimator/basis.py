"""Low-rank features of one block, by randomly pivoted Cholesky factorisation."""

import numpy as np
from scipy.linalg import lapack

from ckcca.estimator.kernels import squared_norms
from ckcca.estimator.problem import Block, Expansion, Rows, sample_rows
from ckcca.operators.moments import Array

CHUNK_ROWS = 2048

# A residual below this share of its row's k(x, x) is rounding, and unsafe as a pivot.
ROUNDING_SHARE = 1e-13
_INDEFINITE_SHARE = 1e-3
_POOL_ROWS = 4096
# Within a batch, a pivot far below the batch's first would amplify rounding.
_PIVOT_RANGE = 1e-2


class Basis:
    """An orthonormal basis of the span of k(·, x) over some landmark rows.

    The features of a row are its coordinates in that basis, and its residual is the part of
    k(x, x) that they miss. Growing the basis only appends features.
    """

    def __init__(self, block: Block, rng: np.random.Generator) -> None:
        self.block = block
        self._rng = rng
        self.support: Rows = np.empty(0, dtype=np.intp)
        self.landmarks = block.points[:0]
        self._whitening = np.empty((0, 0))

    @property
    def rank(self) -> int:
        return len(self.support)

    def write_features(self, points: Array, out: Array) -> Array:
        """Fill `out`, of shape (rank, len(points)), and return the residuals."""
        if self.rank:
            values = self.block.kernel(self.landmarks, points)
            # The whitening is triangular: skip its zero quarter.
            half = self.rank // 2
            np.matmul(self._whitening[:half, :half], values[:half], out=out[:half])
            np.matmul(self._whitening[half:], values, out=out[half:])
        return self.block.kernel.diagonal(points) - squared_norms(out.T)

    def expansion(self, weights: Array, mean: Array) -> Expansion:
        """The functions x ↦ (features(x) − mean) @ weights."""
        dual = self._whitening.T @ weights
        return Expansion(self.block.kernel, self.support, self.landmarks, dual, -mean @ weights)

    def cover(self, target: float, max_rank: int) -> bool:
        """Grow until the mean residual on a sample is below `target`; false if `max_rank` stops it.

        Ever larger samples catch the tails that a small one misses, so that the solver's pass
        over all rows seldom has to be repeated.
        """
        rows = len(self.block.points)
        size = max(_POOL_ROWS, 4 * max_rank)
        pool = sample_rows(rows, size, self._rng)
        self.grow(pool, target if size >= rows else target / 2, max_rank)
        while size < rows and self.rank < max_rank:
            size *= 8
            sample = sample_rows(rows, size, self._rng)
            self.repair(sample, self._residuals(sample), target, max_rank)
            if 64 * size > rows:
                break
        return self.rank < max_rank

    def repair(self, rows: Rows, residuals: Array, target: float, max_rank: int) -> None:
        """Grow, given the residuals of many rows, on a weighted pool of the worst of them."""
        residuals = np.maximum(residuals, 0)
        if residuals.mean() > target / 2:
            chances = np.minimum(1, residuals * (max(_POOL_ROWS, 4 * max_rank) / residuals.sum()))
            drawn = self._rng.random(len(rows)) < chances
            self.grow(rows[drawn], target / 3, max_rank, 1 / (len(rows) * chances[drawn]))

    def grow(self, pool: Rows, target: float, max_rank: int, weights: Array | None = None) -> Array:
        """Add pivots from `pool` until its weighted mean residual is below `target`.

        Returns the pool's features, of shape (rank, len(pool)).
        """
        kernel, points = self.block.kernel, self.block.points[pool]
        weights = np.full(len(pool), 1 / len(pool)) if weights is None else weights
        features = np.empty((max(self.rank, min(max_rank, self.rank + len(pool))), len(pool)))
        residuals = self.write_features(points, features[: self.rank])
        diagonal = np.abs(kernel.diagonal(points))
        while True:
            if (residuals < -_INDEFINITE_SHARE * np.maximum(diagonal, diagonal.mean())).any():
                raise self.block.indefinite()
            mass = np.where(residuals > ROUNDING_SHARE * diagonal, residuals * weights, 0)
            excess = mass.sum() - target
            if excess <= 0 or self.rank == len(features):
                return features[: self.rank]

            # Drawing in proportion to the residual, unlike taking the largest, spends no rank
            # on outliers that matter little.
            draws = self._rng.random(np.clip(self.rank // 2, 32, 128)) * mass.sum()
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

    def _pick(self, candidates: Array, known: Array) -> tuple[Rows, Array]:
        """The candidates worth keeping, and the inverse Cholesky factor of their residual Gram."""
        gram = self.block.kernel(candidates, candidates)
        left = gram - known.T @ known
        floor = _PIVOT_RANGE * left.diagonal().max()
        if floor <= 0:
            return np.empty(0, dtype=np.intp), left
        factor, order, rank, _ = lapack.dpstrf(left, tol=floor, lower=True)
        return order[:rank] - 1, np.tril(lapack.dtrtri(factor[:rank, :rank], lower=True)[0])

    def _append(self, rows: Rows, inverse: Array, known: Array) -> None:
        old = self.rank
        self.support = np.append(self.support, rows)
        self.landmarks = self.block.points[self.support]
        whitening = np.zeros((self.rank, self.rank))
        whitening[:old, :old] = self._whitening
        whitening[old:, :old] = -inverse @ (known.T @ self._whitening)
        whitening[old:, old:] = inverse
        self._whitening = whitening

    def _residuals(self, rows: Rows) -> Array:
        chunks = np.split(self.block.points[rows], range(CHUNK_ROWS, len(rows), CHUNK_ROWS))
        return np.concatenate(
            [self.write_features(chunk, np.empty((self.rank, len(chunk)))) for chunk in chunks]
        )
