"""ConditionalKernelCCA and the test of conditional independence, which share a regression on Z."""

from ckcca.estimator.independence import conditional_independence_test
from ckcca.estimator.inspection.removal import UnlearnedZWarning
from ckcca.estimator.model import ConditionalKernelCCA

__all__ = ["ConditionalKernelCCA", "UnlearnedZWarning", "conditional_independence_test"]
