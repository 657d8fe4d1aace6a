"""Bandwidths read off a block's own points."""

from dataclasses import replace

import numpy as np

from ckcca.estimator.conditioning.regression.terms import MAX_RANK
from ckcca.estimator.conditioning.regression.views import FAR, spread
from ckcca.estimator.data.rows import row_labels
from ckcca.operators.kernels import DistanceKernel, Kernel, Linear, Polynomial
from ckcca.operators.moments import Array


def with_automatic_gamma(kernel: Kernel, sample: Array, per_column: bool) -> Kernel:
    """The kernel with a γ that makes the median distance between unequal rows 1."""
    if isinstance(kernel, Polynomial):
        return replace(kernel, gamma=1 / (Linear.diagonal(kernel, sample).mean() or 1))
    if not isinstance(kernel, DistanceKernel):
        return kernel
    gamma: Array | float = 1.0
    if per_column:
        # An outlier inflates a standard deviation, and standardising then flattens its column.
        gamma = np.array([spread(column) for column in sample.T]) ** -kernel.power
        gamma[list(kernel.levels)] = 1
    sample = sample[:MAX_RANK]
    distances = -replace(kernel, gamma=gamma).exponent(sample, sample)
    labels = row_labels(sample)
    unequal = distances[(labels[:, None] < labels) & (distances > 0)]
    if per_column:
        # With a code such as −999 in a third of the rows, most pairs span the gap to it.
        near = unequal[unequal < FAR**kernel.power * kernel.columns]
        unequal = near if len(near) else unequal
    return replace(kernel, gamma=gamma / (float(np.median(unequal)) if len(unequal) else 1))
