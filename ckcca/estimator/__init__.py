"""ConditionalKernelCCA: inputs, kernels, tuning, and the exact and low-rank solvers."""

from ckcca.estimator.model import ConditionalKernelCCA

__all__ = ["ConditionalKernelCCA"]
