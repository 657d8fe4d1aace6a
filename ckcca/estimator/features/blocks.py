"""A block of points with its kernel, and functions of such points."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ckcca.estimator.data.rows import RowIndices, rows_of
from ckcca.operators.kernels import Kernel
from ckcca.operators.moments import Array

MACHINE_EPSILON = float(np.finfo(float).eps)

# Rounding beyond this makes any answer useless, whatever the tolerance.
_USELESS = 1e-2
# Kernel values that one step of `Expansion` holds: few enough to stay in the cache.
_VALUES_AT_ONCE = 2**18


class Block(NamedTuple):
    """The points of X, Y or Z, with their kernel and ε."""

    points: Array
    kernel: Kernel
    epsilon: float

    def take(self, rows: RowIndices) -> Block:
        return self._replace(points=rows_of(self.points, rows))

    def rounding(self, mean_diagonal: float, least_variance: float = 0.0) -> float:
        """How far rounding in the kernel's values can move a singular value."""
        error = MACHINE_EPSILON * mean_diagonal / (least_variance + self.epsilon)
        if not error < _USELESS:
            raise ValueError(
                f"epsilon={self.epsilon:.3g} for {self.kernel.block} is lost in the rounding of "
                f"kernel values of size {mean_diagonal:.3g}. Raise it, or scale the columns."
            )
        return error

    def indefinite(self) -> ValueError:
        return ValueError(
            f"The kernel of {self.kernel.block} is not symmetric and positive semi-definite on "
            f"these rows, to the precision that epsilon={self.epsilon:.3g} needs."
        )


@dataclass
class Expansion:
    """Functions x ↦ Σ_i coefficients[i]·k(x, landmarks[i]) + intercept, one a column."""

    kernel: Kernel
    support: RowIndices
    landmarks: Array
    coefficients: Array
    intercept: Array

    def __call__(self, points: Array) -> Array:
        values = np.zeros((len(points), len(self.intercept)))
        if len(self.support):
            step = max(256, _VALUES_AT_ONCE // len(self.support))
            for start in range(0, len(points), step):
                rows = slice(start, start + step)
                values[rows] = self.kernel(self.landmarks, points[rows]).T @ self.coefficients
        return values + self.intercept

    def combine(self, weights: Array) -> Expansion:
        """The functions mixed by a matrix with a row for each of them."""
        mixed = self.coefficients @ weights, self.intercept @ weights
        return Expansion(self.kernel, self.support, self.landmarks, *mixed)


class Functions(Protocol):
    """Functions of a block's points, one a column."""

    def __call__(self, points: Array, /) -> Array: ...

    def combine(self, weights: Array) -> Functions: ...
