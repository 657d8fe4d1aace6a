"""A user's method: `function(sample)`, which may also take `theta` and `rows` by those names."""

import copy
import inspect
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ckcca.methods.estimate import Estimate, OperatorEstimate
from ckcca.methods.method import Estimating, Method
from ckcca.methods.sample import Sample
from ckcca.operators.moments import Covariances
from ckcca.scenarios.family import Law
from ckcca.support.user_code import UserCode, UserCodeError


@dataclass(frozen=True)
class OwnMethod(Method):
    code: UserCode

    @property
    def name(self) -> str:
        return self.code.name

    @cached_property
    def _parameters(self) -> list[str]:
        return list(inspect.signature(self.code.load()).parameters)[1:]

    @property
    def takes_theta(self) -> bool:  # type: ignore[override]
        return "theta" in self._parameters

    @property
    def takes_rows(self) -> bool:  # type: ignore[override]
        return "rows" in self._parameters

    def prepared(self, law: Law, components: int) -> Estimating:
        shape = law.population.truth.operator.shape

        def estimate(sample: Sample, theta: float | None) -> Estimate:
            options: dict[str, Any] = {"theta": theta} if self.takes_theta else {}
            if self.takes_rows:
                options["rows"] = sample.fresh_rows()
            return self._checked(self.code(_Lent(sample), **options), shape)

        return estimate

    def _checked(self, result: Any, shape: tuple[int, ...]) -> Estimate:
        """The function may have changed an estimate's operator, so that is checked as any array."""
        is_estimate = isinstance(result, OperatorEstimate)
        given = result.operator if is_estimate else result
        operator = np.asarray(given)
        if operator.shape != shape or operator.dtype.kind not in "iuf":
            raise UserCodeError(
                f"{self.name} must return sample.estimate(epsilon), or a real array of the shape "
                f"{shape} of sample.moments.yx; got {type(given).__name__} {operator.shape} "
                f"of {operator.dtype}"
            )
        if not np.isfinite(operator).all():
            raise UserCodeError(f"{self.name} returned NaN or infinity")
        operator = operator.astype(float)
        return result.with_operator(operator) if is_estimate else OperatorEstimate(operator)

    def megabytes(self, rows: int, dimension: int) -> float:
        """It may ask for every row's features."""
        return super().megabytes(rows, dimension) + 3e-5 * self.takes_rows * rows * dimension

    def seconds(self, size: int, dimension: int) -> float:
        return 4 * super().seconds(size, dimension) + self.takes_rows * 2e-8 * size * dimension


class _Lent:
    """A sample's public face. Its arrays are copies, so that one method cannot spoil another."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self.size = sample.size
        self.estimate = sample.estimate

    @cached_property
    def moments(self) -> Covariances:
        return copy.deepcopy(self._sample.moments)

    @cached_property
    def rng(self) -> np.random.Generator:
        return self._sample.rng()
