"""Ridge regression with a given kernel on Z, over any number of rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solve_triangular

from ckcca.estimator.conditioning.regression.views import Views
from ckcca.estimator.data.rows import RowIndices, add_level_sums, level_sums
from ckcca.estimator.features.basis import CHUNK_ROWS
from ckcca.estimator.features.blocks import Expansion
from ckcca.estimator.threads import share_out
from ckcca.operators.kernels import squared_norms
from ckcca.operators.moments import Array

# Feature values that a `Ridge` keeps rather than compute again: 128 MB.
_KEPT_VALUES = 2**24
_CHUNK = 2 * CHUNK_ROWS
# The share of a sum of squares that rounding can add or take away, with a margin.
_ROUNDING = 1e-12


@dataclass(frozen=True, repr=False)
class Design:
    """A kernel on Z, as features whose coefficients all bear the same penalty.

    `terms` pairs some coordinates with the features made of them. The levels of column `absorbed`
    have a feature each too, of squared size `level_weight`, but are never written out. `index`
    gives further columns, which follow those of Z. `full` says that no more terms could be added.
    """

    views: Views
    terms: list[tuple[tuple[int, ...], Expansion]]
    absorbed: int | None = None
    level_weight: float = 0.0
    index: Fitted | None = None
    full: bool = False

    @property
    def width(self) -> int:
        return 1 + sum(len(term.intercept) for _, term in self.terms)

    @property
    def cut_short(self) -> bool:
        """Whether the search ran out of features, here or for the index."""
        return self.full or bool(self.index and self.index.design.cut_short)

    def features(self, z: Array, known: dict[int, Array] | None = None) -> Array:
        """Shape (rows, width), with the intercept first. `known` caches the views of `z`."""
        known = {} if known is None else known
        if self.index:
            z = np.hstack([z, self.index.at(self.index.design.features(z, known), z)])
        features, start = np.ones((self.width, len(z))), 1
        for coordinates, term in self.terms:
            values = term.kernel(term.landmarks, self.views(z, coordinates, known))
            end = start + len(term.intercept)
            np.matmul(term.coefficients.T, values, out=features[start:end])
            start = end
        return features.T

    def labels(self, z: Array) -> RowIndices:
        """Each row's absorbed level. An unseen one is −1."""
        codes = np.zeros(len(z)) if self.absorbed is None else z[:, self.absorbed]
        return codes.astype(np.intp)

    def __repr__(self) -> str:
        return f"Design({len(self.terms)} terms, {self.width - 1} features)"


@dataclass
class Fitted:
    """Regression functions of Z, one a column."""

    design: Design
    coefficients: Array
    effects: Array = field(repr=False)

    def __call__(self, z: Array) -> Array:
        return np.vstack([self.at(self.design.features(z[rows]), z[rows]) for rows in chunks(z)])

    def at(self, features: Array, z: Array) -> Array:
        fitted = features @ self.coefficients
        if self.design.absorbed is not None:
            labels = self.design.labels(z)
            seen = (labels >= 0) & (labels < len(self.effects))
            fitted[seen] += self.effects[labels[seen]]
        return fitted

    def combine(self, weights: Array) -> Fitted:
        mixed = self.coefficients @ weights, self.effects @ weights
        return replace(self, coefficients=mixed[0], effects=mixed[1])


class Normal(NamedTuple):
    """The normal equations, with the absorbed levels eliminated by a Schur complement."""

    design: Design
    factor: tuple[Array, bool]
    sums: Array
    shrinkage: Array

    @classmethod
    def of(cls, design: Design, gram: Array, sums: Array, penalty: float) -> Normal:
        """`gram` is the features' cross-product, and `sums` their `level_sums`."""
        shrinkage = design.level_weight / (design.level_weight * sums[:, :1] + penalty)
        # Beside very large features the penalty is lost in rounding, so it is at least that large.
        floors = _ROUNDING * gram.diagonal()
        penalties = np.diag(np.maximum(penalty, floors) * (np.arange(len(gram)) > 0))
        factor = cho_factor(gram - sums.T @ (shrinkage * sums) + penalties, check_finite=False)
        return cls(design, factor, sums, shrinkage)

    def solve(self, cross: Array, target_sums: Array) -> Fitted:
        reduced = cross - self.sums.T @ (self.shrinkage * target_sums)
        coefficients = cho_solve(self.factor, reduced, check_finite=False)
        effects = self.shrinkage * (target_sums - self.sums @ coefficients)
        return Fitted(self.design, coefficients, effects)


class Ridge:
    """The regression on these rows of Z, ready for any targets. Rows may have `weights`.

    `features` are the design's at all these rows, if the caller has them at hand.
    """

    def __init__(
        self,
        design: Design,
        z: Array,
        penalty: float = 1.0,
        weights: Array | None = None,
        features: Array | None = None,
    ) -> None:
        self._design, self._z, self._penalty, self._weights = design, z, penalty, weights
        self.labels = design.labels(z)
        self._normal: Normal | None = None
        self.parameters = design.width + self.labels.max()
        self._kept: dict[int, Array] = {}
        if features is not None:
            self._kept = {rows.start: features[rows] for rows in chunks(z)}
        self._leverage: Array | None = None

    @property
    def nbytes(self) -> int:
        """The memory of what it holds for each row."""
        kept = sum(features.nbytes for features in self._kept.values())
        return kept + self._z.nbytes + 2 * self.labels.nbytes

    def features(self, chunk: slice) -> Array:
        if chunk.start in self._kept:
            return self._kept[chunk.start]
        features = self._design.features(self._z[chunk])
        if len(self._z) * self._design.width <= _KEPT_VALUES:
            self._kept[chunk.start] = features
        return features

    def fit(self, targets: Array) -> Fitted:
        """The first call also forms the normal equations, in the same pass."""
        width, levels = 0 if self._normal else self._design.width, self.labels.max() + 1

        def accumulate(starts: Sequence[int]) -> tuple[Array, Array]:
            products = np.zeros((self._design.width, width + targets.shape[1]))
            sums = np.zeros((levels, width))
            for rows in (slice(start, start + _CHUNK) for start in starts):
                features = self.features(rows)
                weighted = self._weighted(features, rows)
                products[:, width:] += weighted.T @ targets[rows]
                if width:
                    products[:, :width] += weighted.T @ features
                if width and self._design.level_weight:
                    add_level_sums(sums, self.labels[rows], weighted)
            return products, sums

        shares = share_out(accumulate, range(0, len(targets), _CHUNK))
        products, sums = (reduce(np.add, parts) for parts in zip(*shares, strict=True))
        if width:
            self._normal = Normal.of(self._design, products[:, :width], sums, self._penalty)
        target_sums = level_sums(self.labels, self._weighted(targets))
        return self.normal.solve(products[:, width:], target_sums)

    def _weighted(self, values: Array, rows: slice = slice(None)) -> Array:
        return values if self._weights is None else values * self._weights[rows, None]

    @property
    def normal(self) -> Normal:
        if not self._normal:
            self.fit(np.empty((len(self._z), 0)))
        assert self._normal
        return self._normal

    def leverage(self) -> Array:
        """How much of its own target each row's fitted value holds."""
        if self._leverage is None:
            self._leverage = self._find_leverage()
        return self._leverage

    def _find_leverage(self) -> Array:
        _, (factor, lower), sums, shrinkage = self.normal
        root = solve_triangular(factor, np.eye(len(factor)), lower=lower, check_finite=False)
        means, leverage = shrinkage * sums, shrinkage[self.labels]
        for rows in chunks(self._z):
            features = self.features(rows)
            if self._design.level_weight:
                features = features - means[self.labels[rows]]
            leverage[rows, 0] += squared_norms(features @ root)
        return self._weighted(leverage)[:, 0]

    def residual(self, values: Array) -> Array:
        left = np.array(values if values.ndim == 2 else values[:, None])
        self.subtract(left)
        return left.reshape(values.shape)

    def subtract(self, targets: Array) -> Fitted:
        """Overwrite the targets with their residuals, and return their regression."""
        fitted = self.fit(targets)
        for rows in chunks(self._z):
            targets[rows] -= fitted.at(self.features(rows), self._z[rows])
        return fitted


def chunks(points: Array) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, len(points), _CHUNK))
