"""The test of conditional independence. docs/independence.md states it."""

from ckcca.estimator.independence.procedure import conditional_independence_test
from ckcca.estimator.independence.result import IndependenceResult

__all__ = ["IndependenceResult", "conditional_independence_test"]
