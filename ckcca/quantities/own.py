"""A user's quantity: `function(estimate, truth)`, of two arrays of one shape."""

import math
from dataclasses import dataclass

import numpy as np

from ckcca.methods.estimate import OperatorEstimate
from ckcca.operators.moments import Array
from ckcca.quantities.quantity import Quantity
from ckcca.quantities.target import Target
from ckcca.support.user_code import UserCode, UserCodeError


@dataclass(frozen=True, kw_only=True)
class OwnQuantity(Quantity):
    code: UserCode

    @property
    def name(self) -> str:
        return self.code.name

    def error(self, estimate: OperatorEstimate, target: Target) -> float:
        return self._of(target.padded(estimate.operator), target.whole.copy())

    def between(
        self, estimate: OperatorEstimate, reference: OperatorEstimate, target: Target
    ) -> float:
        return self._of(target.padded(estimate.operator), target.padded(reference.operator))

    def _of(self, estimate: Array, truth: Array) -> float:
        value = np.asarray(self.code(estimate, truth))
        if value.ndim or value.dtype.kind not in "iuf" or not np.isfinite(value):
            raise UserCodeError(f"{self.name} must return one finite number, not {value!r:.60}")
        return float(value)

    def orders(self, target: Target) -> tuple[float, float]:
        """It need not be a norm, so not even its noise need fall like 1/√m."""
        return math.nan, math.nan
