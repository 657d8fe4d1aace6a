"""Choosing among estimates at ever smaller ε, in the manner of Goldenshluger and Lepski."""

import numpy as np

from ckcca.operators.moments import Array

# How many times its expected noise a difference must exceed before the rest counts as bias.
MARGIN = 1.2


def squared_distances(gram: Array) -> Array:
    return np.diag(gram)[:, None] + np.diag(gram) - 2 * gram


def least_risk(excess: Array, noise: Array) -> int:
    """The least sum of `noise` and of bias, which is the largest `excess` against a later one."""
    return int(np.argmin(np.triu(excess).max(axis=1) + noise))
