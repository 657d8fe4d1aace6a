"""The share of a variate's variance that each column carries."""

import numpy as np

from ckcca.estimator.features.blocks import Expansion
from ckcca.operators.moments import Array

# Shuffled rows that an importance averages over.
_SHUFFLES = 10_000


def importances(function: Expansion, points: Array) -> Array:
    """Shape (columns, components): Jansen's estimate of the total index."""
    rows, donors = np.random.default_rng(0).integers(len(points), size=(2, _SHUFFLES))
    base, shares = function(points[rows]), []
    for j in range(points.shape[1]):
        shuffled = points[rows]
        shuffled[:, j] = points[donors, j]
        shares.append(np.square(function(shuffled) - base).mean(axis=0) / 2)
    return np.array(shares) / np.where(np.ptp(base, axis=0) > 0, base.var(axis=0), np.inf)
