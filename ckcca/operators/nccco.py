"""Computes the paper's estimate of the normalised conditional cross-covariance operator (NCCCO).

It is V̂ = (S_YY+ε)^-½ [S_YX − S_YZ (S_ZZ+ε)^-1 S_ZX] (S_XX+ε)^-½, where S are the covariances.
"""

from typing import NamedTuple

import numpy as np
import scipy

from ckcca.operators.filters import Filter, tikhonov
from ckcca.operators.moments import Array, Covariances

# One ε for all blocks, or one each for X, Y and Z.
Ridges = float | tuple[float, float, float]

# An eigenvalue of a correlation matrix is taken for rounding below this share of the largest.
_RANK_LEVEL = 1e-13


def each_block(epsilon: Ridges) -> tuple[float, float, float]:
    """Return the ε of X, of Y and of Z."""
    return epsilon if isinstance(epsilon, tuple) else (epsilon, epsilon, epsilon)


class Eigensystem(NamedTuple):
    """A covariance's eigenvalues, with its eigenvectors as columns."""

    values: Array
    vectors: Array

    @classmethod
    def of(cls, covariance: Array) -> Eigensystem:
        values, vectors = np.linalg.eigh(covariance)
        # A covariance has no negative eigenvalue: any that appears is rounding.
        return cls(np.maximum(values, 0), vectors)

    def inverse_root(self, epsilon: float, spectral_filter: Filter = tikhonov) -> Array:
        """Return the symmetric (S+ε)^-½, which turns singular vectors into canonical functions."""
        return (self.vectors * np.sqrt(spectral_filter(self.values, epsilon))) @ self.vectors.T


class Nccco:
    """One eigendecomposition per block, from which the NCCCO follows for any ε."""

    def __init__(self, covariances: Covariances) -> None:
        self.x, self.y, self.z = map(Eigensystem.of, covariances[:3])
        self._project(covariances, self.x.vectors, self.y.vectors, self.z.vectors)

    def _project(self, covariances: Covariances, x: Array, y: Array, z: Array) -> None:
        """Store the cross-covariances in the bases x, y and z."""
        self.yx = y.T @ covariances.yx @ x
        self.yz = y.T @ covariances.yz @ z
        self.zx = z.T @ covariances.zx @ x

    def in_eigenbases(self, epsilon: Ridges, spectral_filter: Filter = tikhonov) -> Array:
        """Return V̂ in the coordinates `y.vectors` and `x.vectors`."""
        for_x, for_y, for_z = each_block(epsilon)
        conditional = self.yx - (self.yz * spectral_filter(self.z.values, for_z)) @ self.zx
        conditional *= np.sqrt(spectral_filter(self.y.values, for_y))[:, None]
        conditional *= np.sqrt(spectral_filter(self.x.values, for_x))
        return conditional

    def operator(self, epsilon: Ridges, spectral_filter: Filter = tikhonov) -> Array:
        """Return V̂, of shape (d_Y, d_X), in the coordinates of the covariances."""
        return self.y.vectors @ self.in_eigenbases(epsilon, spectral_filter) @ self.x.vectors.T


class GradedNccco(Nccco):
    """A more careful `Nccco`, for an ε that is lost in the rounding of the largest eigenvalue.

    It costs twice as much. Each entry of the covariances must be accurate relative to its own two
    variances. The rank is read from the correlation matrix, and the null space, where V̂ is exactly
    zero, is left out.
    """

    def __init__(self, covariances: Covariances) -> None:
        (self.x, x), (self.y, y), (self.z, z) = map(_on_range, covariances[:3])
        self._project(covariances, x, y, z)


def _on_range(covariance: Array) -> tuple[Eigensystem, Array]:
    """Return a covariance's eigensystem on its range, and a basis for the cross-covariances.

    That basis differs from the eigenvectors only within the null space. So it gives the same
    cross-covariances, but avoids a cancellation in computing them.
    """
    deviations = np.sqrt(np.maximum(np.diag(covariance), 1e-300))[:, None]
    values, vectors = np.linalg.eigh(covariance / deviations / deviations.T)
    kept = values > _RANK_LEVEL * values.max(initial=0)
    roots, vectors = np.sqrt(values[kept]), vectors[:, kept]
    # Take the SVD of a square root of the covariance. That resolves eigenvalues over twice as many
    # orders of magnitude as an eigendecomposition of the covariance itself.
    axes, spreads, turn = np.linalg.svd(deviations * vectors * roots, full_matrices=False)
    return Eigensystem(spreads**2, axes), (vectors / roots / deviations) @ turn.T * spreads


class SingularPairs(NamedTuple):
    """Singular values, largest first, with their unit vectors ξ (X) and η (Y) as columns."""

    values: Array
    x: Array
    y: Array


def largest_eigenpairs(matrix: Array, count: int) -> tuple[Array, Array]:
    """Return a symmetric matrix's `count` largest eigenvalues, least first, and their vectors.

    It returns fewer if LAPACK fails. The call is direct, since scipy's own checks would add half to
    the time at the usual sizes.
    """
    size = len(matrix)
    values, vectors, found, _, failed = scipy.linalg.lapack.dsyevr(
        matrix.T, range="I", il=size - count + 1, iu=size, lower=True
    )
    found = 0 if failed else found
    return values[:found], vectors[:, :found]


def leading_pairs(operator: Array, count: int) -> SingularPairs:
    """Return the first `count` singular pairs of a (d_Y, d_X) operator, or all if it has fewer."""
    if 0 < 4 * count <= min(operator.shape):
        squares, right = largest_eigenpairs(operator.T @ operator, count)
        # Squaring is several times faster than an SVD, but blurs values far below the first.
        if len(squares) == count and squares[0] > 1e-4 * squares[-1] > 0:
            values, right = np.sqrt(squares[::-1]), right[:, ::-1]
            return SingularPairs(values, right, operator @ right / values)
    left, values, right = np.linalg.svd(operator, full_matrices=False)
    return SingularPairs(values[:count], right[:count].T, left[:, :count])
