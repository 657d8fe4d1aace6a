"""LAPACK's routines, called directly.

A search factors thousands of matrices with a few dozen rows. At that size, the checks in numpy's
and scipy's own functions take as long as the arithmetic.
"""

from functools import cache

import numpy as np
from scipy.linalg import lapack

from ckcca.operators.moments import Array


def eigenpairs(matrix: Array) -> tuple[Array, Array]:
    """A symmetric matrix's eigenvalues, the least first, and its eigenvectors as columns."""
    if not len(matrix):
        return np.empty(0), matrix
    values, vectors, failed = lapack.dsyevd(matrix)
    if failed:
        raise np.linalg.LinAlgError("The eigenvalues did not converge.")
    return values, vectors


def inverse_factor(matrix: Array) -> Array:
    """The lower triangular L for which LᵀL is the inverse of a positive definite matrix."""
    factor, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return lapack.dtrtri(factor, lower=True)[0]


def pivoted_inverse_factor(matrix: Array, floor: float) -> tuple[np.ndarray, Array]:
    """The rows that a pivoted Cholesky keeps above `floor`, and `inverse_factor` of their part."""
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=floor, lower=True)
    inverse = lapack.dtrtri(factor[:rank, :rank], lower=True)[0]
    # LAPACK leaves the input's entries above the diagonal.
    return order[:rank] - 1, inverse * _lower_triangle(rank)


@cache
def _lower_triangle(size: int) -> np.ndarray:
    return np.tri(size, dtype=bool)
