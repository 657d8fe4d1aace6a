"""The cross-validated correlation of each pair's residuals on Z."""

import numpy as np

from ckcca.estimator.threads import serial_blas
from ckcca.estimator.tuning.sample import TuningSample
from ckcca.operators.moments import Array
from ckcca.operators.nccco import leading_pairs

_FOLDS = 10
# This many times √rows are clipped at each end of a residual variate.
_CLIPPED = 0.25
# Below this share of its variance, a residual is mostly the error of its regression.
DETERMINED = 1e-4


def partial_correlations(sample: TuningSample, epsilons: tuple[float, ...], values: Array) -> Array:
    """One for each of the singular `values`, and zero where that is."""
    with serial_blas():
        return np.where(values > 0, _cross_validate(sample, epsilons, len(values)), 0)


def _cross_validate(sample: TuningSample, epsilons: tuple[float, ...], count: int) -> Array:
    """Each row's residual variates come from the pairs that the other folds give."""
    x, y = map(np.multiply, sample.residuals, sample.scales(epsilons))
    # The sample is in random order, and so are the groups by their first rows in it.
    units = np.arange(len(x))
    if sample.groups is not None:
        _, first, labels = np.unique(sample.groups, return_index=True, return_inverse=True)
        units = np.argsort(np.argsort(first))[labels]
    f, g = np.zeros((2, len(x), count))
    whole = y.T @ x
    for fold in range(_FOLDS if whole.size else 0):
        held = units % _FOLDS == fold
        pairs = leading_pairs(whole - y[held].T @ x[held], count)
        found = len(pairs.values)
        f[held, :found], g[held, :found] = x[held] @ pairs.x, y[held] @ pairs.y
    # A pair that fits noise seeks out the few rows on which Z's regression is worst.
    extreme = _CLIPPED * len(x) ** -0.5
    f, g = (np.clip(h, *np.quantile(h, [extreme, 1 - extreme], axis=0)) for h in (f, g))
    f, g = f - f.mean(axis=0), g - g.mean(axis=0)
    # The variates themselves have variances near 1.
    for_f, for_g = (np.hypot(np.square(h).mean(axis=0), DETERMINED) for h in (f, g))
    return (f * g).mean(axis=0) / np.sqrt(for_f * for_g)
