"""One series: its simulated errors beside what the law says of them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ckcca.operators.moments import Array
from ckcca.study.limit.resolution import root_mean_square
from ckcca.study.slopes import Bootstrap, Slope, exponent, fit_window

# Below this, an error is rounding.
FLOOR = 1e-13


@dataclass(frozen=True)
class Curve:
    """Its arrays run over the sizes at which it was measured."""

    sizes: NDArray[np.int64]
    # Of shape (replicate, m).
    errors: Array
    epsilon: Array
    bias: Array
    predicted: Array
    resolved: NDArray[np.bool_]
    noise_agrees: bool
    bootstrap: Bootstrap

    @cached_property
    def rms(self) -> Array:
        return root_mean_square(self.errors)

    def standard_error(self) -> Array:
        spread = np.std(self.errors**2, axis=0, ddof=1) / math.sqrt(len(self.errors))
        # The delta method, from the mean square to its root.
        return spread / np.maximum(2 * self.rms, 1e-300)

    @cached_property
    def window(self) -> NDArray[np.intp]:
        return fit_window(self.sizes.astype(float), self.resolved)

    @cached_property
    def slope(self) -> Slope:
        return self.slope_over(self.window)

    def slope_over(self, columns: NDArray[np.intp]) -> Slope:
        return self.bootstrap.slope(self.sizes[columns].astype(float), self.errors[:, columns])

    def slope_of(self, values: Array) -> float:
        """The exponent of another curve over the same window."""
        if not len(self.window) or not np.all(values[self.window] > 0):
            return math.nan
        return float(exponent(self.sizes[self.window].astype(float), values[self.window]))
