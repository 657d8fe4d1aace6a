"""A kernel's features on a sample, built quickly enough to try hundreds of kernels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.data.rows import RowIndices
from ckcca.estimator.features.basis import Basis
from ckcca.estimator.features.blocks import Block, Expansion
from ckcca.estimator.small_matrices import pivoted_inverse_factor
from ckcca.operators.kernels import Kernel, Rbf, Threshold
from ckcca.operators.moments import Array

# The share of a kernel, or of a target's variance, that counts as nothing.
FLOOR = 1e-6
# Rows are weighed by this power of the gap before them. At 0 the landmarks would follow the rows'
# density and miss the tails. At 1 they would be evenly spaced, and too few where the rows are.
_GAP_POWER = 2 / 3
# An irrational number, so that no step and no centre falls just between two rows of a grid.
_OFFSET = 0.5**0.5
# Added in falling amounts to a diagonal, this breaks ties that rounding would otherwise decide.
_TILT = 1e-10
# Below this an exponential is as good as zero, and one that underflows takes four times as long.
_LEAST_EXPONENT = -100.0


class Pivots(NamedTuple):
    """How a `Basis` chooses its landmarks: at random with this seed, or by rule."""

    seed: int
    by_rule: bool = False

    def basis(self, block: Block) -> Basis:
        return Basis(block, np.random.default_rng(self.seed), self.by_rule)


class Sketch(NamedTuple):
    """Centred `features` of shape (rank, rows), whose inner products approach the kernel.

    `functions` gives them at any row. `missed[k]` is the mean of k(x, x) that the first k features
    leave out, and `total_variance` is the variance that all features of the kernel would have.
    """

    functions: Expansion
    features: Array
    missed: Array
    total_variance: float

    @classmethod
    def of(cls, kernel: Kernel, points: Array, max_rank: int, pivots: Pivots) -> Sketch:
        rows = len(points)
        size = kernel.diagonal(points).sum() / rows
        if isinstance(kernel, Threshold):
            functions, features = _two_sides(kernel, points)
        elif isinstance(kernel, Rbf) and not kernel.levels:
            functions, features = _in_one_step(kernel, points, max_rank)
        else:
            # A rare level or cell needs its own landmark, which only a `Basis` is sure to find.
            basis = pivots.basis(Block(points, kernel, 1.0))
            features = basis.grow(np.arange(rows), FLOOR * size, max_rank)
            functions = basis.expansion(np.eye(basis.rank), np.zeros(basis.rank))
        missed = np.full(len(features) + 1, size)
        missed[1:] -= np.vecdot(features, features).cumsum() / rows
        mean = features @ np.full(rows, 1 / rows)
        features -= mean[:, None]
        functions.intercept = -mean
        # A constant block has no variance, and then any positive value serves.
        total_variance = max(size - mean @ mean, 1e-5 * size) or 1.0
        return cls(functions, features, missed, total_variance)

    def uncentred(self, rank: int) -> Array:
        """The first features, with their means put back."""
        return self.features[:rank] - self.functions.intercept[:rank, None]

    def leading(self, may_miss: float, scale: float) -> Expansion:
        """The fewest first features that miss at most so much, times `scale`, and not centred."""
        rank = np.count_nonzero(self.missed > may_miss)
        coefficients = self.functions.coefficients[:, :rank] * scale
        return replace(self.functions, coefficients=coefficients, intercept=np.zeros(rank))


def _two_sides(kernel: Threshold, points: Array) -> tuple[Expansion, Array]:
    """A flag for each side of the threshold that has any rows."""
    _, support = np.unique(points[:, 0] > kernel.at, return_index=True)
    rank, landmarks = len(support), points[support]
    functions = Expansion(kernel, support, landmarks, np.eye(rank), np.zeros(rank))
    return functions, kernel(landmarks, points)


def _in_one_step(kernel: Rbf, points: Array, max_rank: int) -> tuple[Expansion, Array]:
    """Nyström's features, from those of some well-spread rows that a pivoted Cholesky keeps."""
    candidates = _spread_rows(kernel, points, max_rank)
    exponents = kernel.exponent(points[candidates], points)
    gram = np.exp(exponents.take(candidates, axis=1))
    gram.flat[:: len(gram) + 1] += np.arange(len(gram), 0, -1) * (_TILT / len(gram))
    kept, whitening = pivoted_inverse_factor(gram, FLOOR)
    support = candidates[kept]
    functions = Expansion(kernel, support, points[support], whitening.T, np.zeros(len(kept)))
    values = exponents.take(kept, axis=0)
    if values.min() < _LEAST_EXPONENT:
        np.maximum(values, _LEAST_EXPONENT, out=values)
    return functions, whitening @ np.exp(values, out=values)


def _spread_rows(kernel: Rbf, points: Array, count: int) -> RowIndices:
    """Up to `count` rows at even steps along one column, or outwards from the centre of several.

    The steps are longer where the rows are sparse. The choice depends on the values alone.
    """
    if kernel.columns == 1:
        places = points[:, 0] * kernel.weights[0] ** 0.5
    else:
        mean = np.full(len(points), 1 / len(points)) @ points
        centre = mean + np.sin(np.arange(kernel.columns) + _OFFSET) / 10
        places = np.sqrt(np.abs(kernel.exponent(centre[None], points)[0]))
    order = places.argsort()
    places = places[order]
    # Past one bandwidth, a wider gap needs no more landmarks.
    gaps = np.minimum(places[1:] - places[:-1], 1)
    lengths = (gaps**_GAP_POWER).cumsum()
    steps = (np.arange(count - 1) + _OFFSET) * (lengths[-1] / (count - 1))
    taken = np.zeros(len(points), dtype=bool)
    taken[0] = taken[1 + lengths.searchsorted(steps)] = True
    return order[taken]
