"""What a solver is given, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ckcca.operators.kernels import Kernel
from ckcca.operators.moments import Array

RowIndices = NDArray[np.intp]

MACHINE_EPSILON = float(np.finfo(float).eps)

# Rounding beyond this makes any answer useless, whatever the tolerance.
_USELESS = 1e-2
# Kernel values that one step of `Expansion` holds: few enough to stay in the cache.
_VALUES_AT_ONCE = 2**18
# A pair's sign makes f positive at the first of these leading rows where |f| ≥ share·max |f|.
_SIGN_ROWS = 128
# Any share would do but 1, which ties in symmetric data, or a round one, which ties on a grid.
_SIGN_SHARE = 0.61


class Block(NamedTuple):
    """The points of X, Y or Z, with their kernel and ε."""

    points: Array
    kernel: Kernel
    epsilon: float

    def take(self, rows: RowIndices) -> "Block":
        return self._replace(points=self.points[rows])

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


def negligible(rows: int) -> float:
    """An error that is lost in the sampling error 1/√m."""
    return 0.1 / rows**0.5


def sample_rows(rows: int, size: int, rng: np.random.Generator) -> RowIndices:
    """`size` distinct rows in random order, or all of them."""
    return rng.choice(rows, min(rows, size), replace=False)


def row_labels(table: np.ndarray) -> RowIndices:
    """Labels from 0 up, which are equal where the rows are."""
    # Adding 0.0 turns −0.0 into 0.0, so that equal rows have equal bytes.
    packed = np.ascontiguousarray(table + 0.0)
    return np.unique(packed.view(f"V{8 * packed.shape[1]}").ravel(), return_inverse=True)[1]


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

    def combine(self, weights: Array) -> "Expansion":
        """The functions mixed by a matrix with a row for each of them."""
        mixed = self.coefficients @ weights, self.intercept @ weights
        return Expansion(self.kernel, self.support, self.landmarks, *mixed)


class Functions(Protocol):
    """Functions of a block's points, one a column."""

    def __call__(self, points: Array, /) -> Array: ...

    def combine(self, weights: Array) -> "Functions": ...


class Solution(NamedTuple):
    """The non-zero singular values among those asked for, and their functions.

    `functions` holds f and g, and `on_z` the regressions on Z of f and then of g, side by side.
    `error` estimates the values' distance from exact.
    """

    solver: str
    values: Array
    functions: list[Expansion]
    on_z: Functions | None
    error: float
    hs_norm: Callable[[], float]

    def finished(self, x: Array, count: int) -> "Solution":
        """Padded with zeros up to `count` components, and with each pair's arbitrary sign fixed."""
        found, probe = len(self.values), self.functions[0](x[:_SIGN_ROWS])
        first = np.argmax(np.abs(probe) >= _SIGN_SHARE * np.abs(probe).max(axis=0), axis=0)
        signs = np.where(probe[first, np.arange(found)] < 0, -1.0, 1.0)
        mixing = signs[:, None] * np.eye(found, count)
        return self._replace(
            values=np.pad(self.values, (0, count - found)),
            functions=[function.combine(mixing) for function in self.functions],
            on_z=self.on_z.combine(np.kron(np.eye(2), mixing).astype(float)) if self.on_z else None,
        )
