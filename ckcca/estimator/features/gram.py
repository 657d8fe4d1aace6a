"""Kernel ridge regression from a Cholesky factor of the whole Gram matrix."""

import numpy as np
from scipy.linalg import blas, lapack

from ckcca.estimator.features.blocks import Block, Expansion
from ckcca.estimator.threads import serial_blas
from ckcca.operators.moments import Array

# Columns of an m × m matrix that are worked on at once.
STRIP = 256


def _lower_gram(block: Block) -> Array:
    """The lower triangle, in LAPACK's order. Strips keep the kernel's temporaries small."""
    points, kernel, _ = block
    gram = np.zeros((len(points), len(points)), order="F")
    with serial_blas():
        for start in range(0, len(points), STRIP):
            strip = slice(start, start + STRIP)
            gram[start:, strip] = kernel(points[strip], points[start:]).T
    return gram


class Smoother:
    """One block's kernel ridge regression, as an operator on values at the training rows."""

    def __init__(self, block: Block) -> None:
        self._block = block
        self.rows = rows = len(block.points)
        self._ridge = rows * block.epsilon
        gram = _lower_gram(block)
        self.rounding = block.rounding(np.abs(gram.diagonal()).mean())
        self._means = blas.dsymv(1 / rows, gram, np.ones(rows), lower=True)
        offsets = self._means - self._means.mean() / 2
        gram = blas.dsyr2(-1.0, offsets, np.ones(rows), a=gram, lower=True, overwrite_a=True)
        gram[np.diag_indices(rows)] += self._ridge
        self._factor, failed = lapack.dpotrf(gram, lower=True, overwrite_a=True, clean=False)
        if failed:
            raise block.indefinite()

    def _solve(self, values: Array) -> Array:
        if values.ndim == 2:
            return lapack.dpotrs(self._factor, values, lower=True)[0]
        # Three times faster than dpotrs for one vector.
        half = blas.dtrsv(self._factor, values, lower=True)
        return blas.dtrsv(self._factor, half, lower=True, trans=1)

    def residual(self, values: Array) -> Array:
        """(I − R) values."""
        return self._ridge * self._solve(values)

    def fitted(self, values: Array) -> Array:
        """R values."""
        return values - self.residual(values)

    def expansion(self, values: Array) -> Expansion:
        """The regression functions, which equal `fitted(values)` on the training rows."""
        dual = self._solve(values - values.mean(axis=0))
        dual -= dual.mean(axis=0)
        points, kernel, _ = self._block
        return Expansion(kernel, np.arange(len(points)), points, dual, -self._means @ dual)

    def into_matrix(self) -> Array:
        """R itself, written over the factor: the smoother is spent afterwards."""
        matrix = lapack.dpotri(self._factor, lower=True, overwrite_c=True)[0]
        for j in range(len(matrix)):
            matrix[j, j:] = matrix[j:, j]
        matrix *= -self._ridge
        matrix[np.diag_indices(len(matrix))] += 1
        return matrix
