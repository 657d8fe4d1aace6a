"""A user's filter: `function(eigenvalues, epsilon)`, tried on its own law's eigenvalues."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from numbers import Real

import numpy as np

from ckcca.operators.moments import Array
from ckcca.support.user_code import UserCode, UserCodeError
from ckcca.theory.exponents import vanishing_order

# In place of 0, so that a formula such as (1 − (1 − λ)^n)/λ needs no special case.
_TINY = 1e-300


class OwnFilter:
    def __init__(self, code: UserCode, eigenvalues: Callable[[], Array]) -> None:
        self._code, self._eigenvalues = code, eigenvalues

    def __call__(self, eigenvalues: Array, epsilon: float) -> Array:
        with np.errstate(all="ignore"):
            gains = self._code(np.maximum(eigenvalues, _TINY), epsilon)
        if not isinstance(gains, np.ndarray) or gains.shape != eigenvalues.shape:
            raise UserCodeError(
                f"{self._code.name} must return an array with a value for each eigenvalue"
            )
        return gains

    @cached_property
    def qualification(self) -> float:
        """As the function declares it, or else as its residual falls at the largest eigenvalue."""
        declared = getattr(self._code.load(), "qualification", None)
        if declared is not None:
            if not isinstance(declared, Real) or not float(declared) > 0:
                raise UserCodeError(f"{self._code.name}.qualification must be above 0")
            return float(declared)
        if not (top := self._eigenvalues().max(initial=0)):
            return math.inf

        def residual(epsilon: float) -> float:
            return abs(1 - top * self(np.full(1, top), epsilon)[0])

        return vanishing_order(residual, top, 1e-13 * top)

    def check(self, epsilons: Iterable[float]) -> None:
        """Raises unless it is a filter at each ε. A sample's eigenvalue can be 0, so 0 is tried."""
        name, eigenvalues = self._code.name, np.append(self._eigenvalues(), 0)
        for epsilon in epsilons:
            gains = self(eigenvalues, epsilon)
            # What is this large at the stand-in for 0 is infinite at 0 itself.
            gains = np.where(gains > 1e100, math.inf, gains)
            if (bad := ~(np.isfinite(gains) & (gains >= 0))).any():
                raise UserCodeError(
                    f"{name} must be finite and not negative, but gives {gains[bad][0]} "
                    f"at the eigenvalue {eigenvalues[bad][0]:g} and epsilon {epsilon:g}"
                )
            kept = eigenvalues * gains
            if np.any(kept[eigenvalues > 100 * epsilon] < 0.5) or np.any(
                kept[eigenvalues < epsilon / 100] > 0.5
            ):
                raise UserCodeError(
                    f"{name} must turn from damping to 1/eigenvalue near eigenvalue = epsilon; "
                    "rescale its parameter, as in λ/(λ² + ε²) for λ/(λ² + ε)"
                )
        # A declared qualification that is wrong raises here.
        assert self.qualification is not None
