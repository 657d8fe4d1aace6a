"""Distances between operators, subspaces and functions.

Each is computed as the norm of a difference. Expanding it into squares would be cheaper, but would
lose every distance below 1e-8 in rounding.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ckcca.operators.moments import Array


def hs_distance(estimate: Array, target: Array, outside: float = 0.0) -> float:
    """Return ‖estimate − target‖_HS. `outside` is the target's norm beyond a truncated basis."""
    difference = estimate - target
    # A study takes about a million small distances, and `vdot` has less overhead than `norm`.
    return math.hypot(math.sqrt(np.vdot(difference, difference)), outside)


def subspace_distance(estimate: Array, target: Array, outside: float = 0.0) -> float:
    """Return the paper's d(S₁, S₂) between the spans of two sets of l orthonormal columns.

    `outside` is the Frobenius norm of the target's columns beyond a truncated basis.
    """
    return hs_distance(estimate @ (estimate.T @ target), target, outside)


def function_distance(
    estimate: Array, target: Array, blocks: Sequence[int], outside: float
) -> float:
    """Return the distance between two sets of functions, given as columns.

    Functions with tied singular values are defined only up to a rotation, and a single one up to
    its sign. So each such group is first turned to fit best. `blocks` lists where each group ends,
    and `outside` is the norm of the target beyond a truncated basis.
    """
    distance = outside
    for start, stop in pairwise([0, *blocks]):
        found, wanted = estimate[:, start:stop], target[:, start:stop]
        if stop - start == 1:
            turned = found * math.copysign(1, np.vdot(found, wanted))
        else:
            left, _, right = np.linalg.svd(found.T @ wanted)
            turned = found @ left @ right
        distance = hs_distance(turned, wanted, distance)
    return distance
