"""Distances as norms of differences: the expanded forms lose everything below 1e-8."""

import math
from collections.abc import Sequence
from itertools import pairwise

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


def function_distance(
    estimate: Array, target: Array, blocks: Sequence[int], outside: float
) -> float:
    """The distance between columns, once each block of tied ones is turned to fit best.

    `blocks` lists where each ends. A block of one column is turned by a sign.
    """
    for start, stop in pairwise([0, *blocks]):
        found, wanted = estimate[:, start:stop], target[:, start:stop]
        if stop - start == 1:
            turned = found * math.copysign(1, np.vdot(found, wanted))
        else:
            left, _, right = np.linalg.svd(found.T @ wanted)
            turned = found @ left @ right
        outside = hs_distance(turned, wanted, outside)
    return outside
