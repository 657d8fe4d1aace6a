"""Distances as norms of differences: the expanded forms lose everything below 1e-8."""

import math

import numpy as np

from ckcca.operators.moments import Array


def hs_distance(estimate: Array, target: Array, outside: float = 0.0) -> float:
    """‖estimate − target‖_HS. `outside` is the norm of the target beyond a truncated basis."""
    return math.hypot(np.linalg.norm(estimate - target), outside)


def subspace_distance(estimate: Array, target: Array, outside: float = 0.0) -> float:
    """The paper's d(S₁, S₂) between the spans of two sets of l orthonormal columns.

    `outside` is the Frobenius norm of the target's columns beyond a truncated basis.
    """
    return hs_distance(estimate @ (estimate.T @ target), target, outside)
