"""The empirical NCCCO, V̂ = (S_YY+ε)^-½ [S_YX − S_YZ (S_ZZ+ε)^-1 S_ZX] (S_XX+ε)^-½."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from ckcca.operators.filters import Filter, tikhonov
from ckcca.operators.moments import Array, Covariances

Ridges = float | tuple[float, float, float]


class Eigensystem(NamedTuple):
    values: Array
    vectors: Array

    @classmethod
    def of(cls, covariance: Array) -> "Eigensystem":
        values, vectors = np.linalg.eigh(covariance)
        # A covariance has no negative eigenvalue: any that appears is rounding.
        return cls(np.maximum(values, 0), vectors)

    def inverse_root(self, epsilon: float, spectral_filter: Filter = tikhonov) -> Array:
        """The symmetric (S+ε)^-½, which turns a singular vector into a canonical function."""
        return (self.vectors * np.sqrt(spectral_filter(self.values, epsilon))) @ self.vectors.T


class Nccco:
    """One eigendecomposition per block, from which the NCCCO follows for any ε."""

    def __init__(self, covariances: Covariances) -> None:
        self.x = Eigensystem.of(covariances.xx)
        self.y = Eigensystem.of(covariances.yy)
        self.z = Eigensystem.of(covariances.zz)
        self._yx = self.y.vectors.T @ covariances.yx @ self.x.vectors
        self._yz = self.y.vectors.T @ covariances.yz @ self.z.vectors
        self._zx = self.z.vectors.T @ covariances.zx @ self.x.vectors

    def operator(self, epsilon: Ridges, spectral_filter: Filter = tikhonov) -> Array:
        """V̂, of shape (d_Y, d_X), in the covariances' coordinates. ε may be (ε_X, ε_Y, ε_Z)."""
        for_x, for_y, for_z = epsilon if isinstance(epsilon, tuple) else (epsilon,) * 3
        conditional = self._yx - (self._yz * spectral_filter(self.z.values, for_z)) @ self._zx
        left = self.y.vectors * np.sqrt(spectral_filter(self.y.values, for_y))
        right = self.x.vectors * np.sqrt(spectral_filter(self.x.values, for_x))
        return left @ conditional @ right.T


class SingularPairs(NamedTuple):
    """Singular values, largest first, with their unit vectors ξ (X) and η (Y) as columns."""

    values: Array
    x: Array
    y: Array


def leading_pairs(operator: Array, count: int) -> SingularPairs:
    """The first `count` singular pairs of a (d_Y, d_X) operator, or all if it has fewer."""
    width = operator.shape[1]
    if 0 < 4 * count <= min(operator.shape):
        squares, right = eigh(
            operator.T @ operator, subset_by_index=(width - count, width - 1), check_finite=False
        )
        # Squaring is several times faster than an SVD, but blurs values far below the first.
        if len(squares) == count and squares[0] > 1e-4 * squares[-1] > 0:
            values, right = np.sqrt(squares[::-1]), right[:, ::-1]
            return SingularPairs(values, right, operator @ right / values)
    left, values, right = np.linalg.svd(operator, full_matrices=False)
    return SingularPairs(values[:count], right[:count].T, left[:, :count])
