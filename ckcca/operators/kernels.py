"""Kernels on a block's points. A categorical column counts as its one-hot coding."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

# scipy loads its submodules on first use, which saves a rerun of the workflow half a second.
import scipy

from ckcca.operators.moments import Array

NAMES = ("rbf", "laplacian", "linear", "polynomial", "delta")

# Beyond this squared norm, computing a distance as |a|² + |b|² − 2ab loses more than two digits.
_FAR = 100.0
_DIAGONAL_BATCH = 64


def squared_norms(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


@dataclass(frozen=True)
class Kernel(ABC):
    """A kernel on the points of the block named `block`, which have `columns` columns.

    `levels` maps the position of each categorical column to its number of levels.
    """

    block: str
    columns: int
    levels: dict[int, int]

    @abstractmethod
    def __call__(self, a: Array, b: Array) -> Array:
        """Return the kernel between the rows of a and of b, as a new matrix (len(a), len(b))."""

    def diagonal(self, points: Array) -> Array:
        """Return k(x, x) at each point."""
        return np.ones(len(points))

    @cached_property
    def numeric(self) -> Any:
        """An index of the columns that are not categorical."""
        return np.delete(np.arange(self.columns), list(self.levels)) if self.levels else slice(None)


@dataclass(frozen=True)
class DistanceKernel(Kernel):
    """A kernel exp(−distance). `gamma` is a number, one for each column, or for RBF a matrix."""

    gamma: Any = 1.0
    # γ is in units of length to minus this power.
    power: ClassVar[float]

    def __call__(self, a: Array, b: Array) -> Array:
        exponent = self.exponent(a, b)
        return np.exp(exponent, out=exponent)

    def exponent(self, a: Array, b: Array) -> Array:
        exponent = self._numeric_exponent(a[:, self.numeric], b[:, self.numeric])
        for j in self.levels:
            # The one-hot codes of two different levels differ in two places.
            exponent -= 2 * self.weights[j] * (a[:, j, None] != b[:, j])
        return exponent

    @cached_property
    def weights(self) -> Array:
        """Each column's own γ."""
        if np.ndim(self.gamma) == 2:
            return np.diag(self.gamma)
        return np.full(self.columns, self.gamma)

    @abstractmethod
    def _numeric_exponent(self, a: Array, b: Array) -> Array: ...


class Rbf(DistanceKernel):
    """The Gaussian kernel exp(−(a−b)ᵀ γ (a−b))."""

    power = 2.0

    @cached_property
    def _root(self) -> Array:
        """A square root of γ. Points that are multiplied by it have plain Euclidean distances."""
        if np.ndim(self.gamma) < 2:
            return np.sqrt(self.weights[self.numeric])
        # Columns may differ in scale by many orders, so factor the matrix at unit diagonal.
        scale = np.sqrt(np.where(self.weights > 0, self.weights, 1))
        unit = (self.gamma / scale / scale[:, None])[self.numeric][:, self.numeric]
        values, vectors = np.linalg.eigh(unit)
        return scale[self.numeric, None] * vectors * np.sqrt(np.maximum(values, 0))

    def _lifted(self, points: Array) -> Array:
        """A column for each point: its coordinates times √γ, then 1, then their squared norm."""
        lifted = np.empty((points.shape[1] + 2, len(points)))
        stretched = lifted[:-2]
        if self._root.ndim == 2:
            np.dot(self._root.T, points.T, out=stretched)
        else:
            np.multiply(self._root[:, None], points.T, out=stretched)
        lifted[-2] = 1
        np.add.reduce(np.square(stretched), out=lifted[-1])
        return lifted

    def _numeric_exponent(self, a: Array, b: Array) -> Array:
        left, right = self._lifted(a), self._lifted(b)
        a, b, a_norms, b_norms = left[:-2].T, right[:-2].T, left[-1], right[-1]
        # The exponent is 2a·b − |a|² − |b|², so one matrix product does all the sums.
        exponent = np.concatenate([2 * left[:-2], -left[-1:], -left[-2:-1]]).T @ right
        # Pairs of points that are both far from the origin get their distance computed directly.
        far_a = (a_norms > _FAR).nonzero()[0]
        far_b = (b_norms > _FAR).nonzero()[0] if len(far_a) else far_a
        if len(far_b):
            exponent[np.ix_(far_a, far_b)] = -scipy.spatial.distance.cdist(
                a[far_a], b[far_b], "sqeuclidean"
            )
        return exponent


class Laplacian(DistanceKernel):
    """The Laplacian kernel exp(−Σ γ_j |a_j−b_j|)."""

    power = 1.0

    def _numeric_exponent(self, a: Array, b: Array) -> Array:
        weights = self.weights[self.numeric]
        distances = scipy.spatial.distance.cdist(a * weights, b * weights, "cityblock")
        return np.negative(distances, out=distances)


@dataclass(frozen=True)
class Matern(Kernel):
    """The Matérn kernel 2^(1−ν)/Γ(ν) · u^ν K_ν(u), with u = √(2ν)·γ‖a−b‖.

    In d columns, its eigenvalues fall like k^-α with α = 1 + 2ν/d.
    """

    gamma: float
    nu: float

    def __call__(self, a: Array, b: Array) -> Array:
        u = np.sqrt(2 * self.nu) * self.gamma * scipy.spatial.distance.cdist(a, b)
        apart = u > 0
        matrix = np.ones_like(u)
        matrix[apart] = (
            2
            / scipy.special.gamma(self.nu)
            * (u[apart] / 2) ** self.nu
            * scipy.special.kv(self.nu, u[apart])
        )
        return matrix


@dataclass(frozen=True)
class Periodic(Kernel):
    """The RBF kernel of one column wound round a circle, at an angular `frequency`."""

    gamma: float
    frequency: float

    def __call__(self, a: Array, b: Array) -> Array:
        exponent = self._on_circle(a).T @ self._on_circle(b)
        exponent -= 1
        exponent *= 2 * self.gamma
        return np.exp(exponent, out=exponent)

    def _on_circle(self, points: Array) -> Array:
        angles = self.frequency * points.T
        return np.concatenate([np.cos(angles), np.sin(angles)])


@dataclass(frozen=True)
class Threshold(Kernel):
    """The kernel that is 1 where two values of one column are on the same side of `at`, else 0."""

    at: float

    def __call__(self, a: Array, b: Array) -> Array:
        return ((a > self.at) == (b > self.at).T).astype(float)


class Delta(Kernel):
    """The kernel that is 1 where two rows are equal in every column, and 0 elsewhere."""

    def __call__(self, a: Array, b: Array) -> Array:
        equal = np.ones((len(a), len(b)), dtype=bool)
        for j in range(self.columns):
            equal &= a[:, j, None] == b[:, j]
        return equal.astype(float)


class Linear(Kernel):
    """The linear kernel a·b."""

    def __call__(self, a: Array, b: Array) -> Array:
        products = a[:, self.numeric] @ b[:, self.numeric].T
        for j in self.levels:
            products += a[:, j, None] == b[:, j]
        return products

    def diagonal(self, points: Array) -> Array:
        return squared_norms(points[:, self.numeric]) + len(self.levels)


class Squares(Linear):
    """The linear kernel of the squared columns, Σ a_j² b_j²."""

    def __call__(self, a: Array, b: Array) -> Array:
        return super().__call__(a**2, b**2)

    def diagonal(self, points: Array) -> Array:
        return super().diagonal(points**2)


@dataclass(frozen=True)
class Polynomial(Linear):
    """The polynomial kernel (γ a·b + coef0)^degree."""

    gamma: float
    degree: int
    coef0: float

    def __call__(self, a: Array, b: Array) -> Array:
        return self._raise(super().__call__(a, b))

    def diagonal(self, points: Array) -> Array:
        return self._raise(super().diagonal(points))

    def _raise(self, products: Array) -> Array:
        products *= self.gamma
        products += self.coef0
        # Multiply repeatedly, because np.power is ten times slower on negative bases.
        power = products.copy()
        for _ in range(self.degree - 1):
            power *= products
        return power


@dataclass(frozen=True)
class UserKernel(Kernel):
    """A kernel that the user gives as a function from two arrays of points to their matrix."""

    function: Callable[[Array, Array], Any] = field(repr=False)

    def __call__(self, a: Array, b: Array) -> Array:
        matrix = np.array(self.function(self._one_hot(a), self._one_hot(b)), float, order="C")
        if matrix.shape != (len(a), len(b)):
            raise ValueError(
                f"The kernel of {self.block} must map matrices of {len(a)} and {len(b)} rows to "
                f"one of shape {(len(a), len(b))}, but returned shape {matrix.shape}. For a "
                "function of two rows, pass partial(pairwise_kernels, metric=function)."
            )
        if not np.isfinite(matrix).all():
            raise ValueError(f"The kernel of {self.block} returned NaN or infinity.")
        return matrix

    def diagonal(self, points: Array) -> Array:
        batches = np.split(points, range(_DIAGONAL_BATCH, len(points), _DIAGONAL_BATCH))
        return np.concatenate([self(batch, batch).diagonal().copy() for batch in batches])

    def _one_hot(self, points: Array) -> Array:
        coded = [points[:, j, None] == np.arange(count) for j, count in self.levels.items()]
        return np.hstack([points[:, self.numeric], *coded])
