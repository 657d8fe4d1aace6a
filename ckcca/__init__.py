"""Conditional kernel CCA: the estimator, and a study of its convergence rates."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ckcca.estimator import ConditionalKernelCCA

__all__ = ["ConditionalKernelCCA"]

# Loaded on first use, so that a simulation job does not pay for scikit-learn or pandas.
_HOMES = {"ConditionalKernelCCA": "ckcca.estimator"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ckcca' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
