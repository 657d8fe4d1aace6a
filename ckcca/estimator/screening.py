"""What each column of Z explains on its own, judged by the targets' means in bins."""

import numpy as np
from scipy.special import fdtri

from ckcca.estimator.problem import Block
from ckcca.operators.moments import Array

_BINS = 2 ** np.arange(2, 11)
_ROWS_PER_BIN = 3
# The chance that one count of bins finds an effect in any of the idle columns.
_FALSE_ALARMS = 0.005


def main_effects(z: Block, targets: Array) -> tuple[Array, Array]:
    """Each column's share of the centred targets' variance, and the width of bin that shows it.

    The share is 0 where chance could explain it, and the width is 0 for a categorical column.
    """
    rows, total = len(targets), np.square(targets).sum()
    shares, widths = np.zeros((2, z.kernel.columns))
    if not total:
        return shares, widths
    # Targets of unequal variance average out as this many equal ones would.
    independent = total**2 / np.square(targets.T @ targets).sum()
    level = 1 - _FALSE_ALARMS / z.kernel.columns
    for j, column in enumerate(z.points.T):
        order = np.argsort(column)
        values, running = column[order], np.cumsum(targets[order], axis=0)
        categorical = j in z.kernel.levels
        counts = [rows] if categorical else _BINS[rows >= _BINS * _ROWS_PER_BIN]
        for count in counts:
            edges = np.unique(values[np.arange(count) * rows // count])
            bins = len(edges)
            if not 1 < bins < rows:
                continue
            ends = np.append(np.searchsorted(values, edges[1:]), rows)
            sums = np.diff(running[ends - 1], axis=0, prepend=0)
            between = np.square(sums).sum(axis=1) @ (1 / np.diff(ends, prepend=0))
            share = 1 - (1 - between / total) * (rows - 1) / (rows - bins)
            # An F test, turned into the share that chance could add to that of coarser bins.
            critical = fdtri(independent * (bins - 1), independent * (rows - bins), level)
            chance = 1 - (rows - 1) / (rows - bins + critical * (bins - 1))
            if share > shares[j] + chance * (1 - shares[j]):
                shares[j], widths[j] = share, 0 if categorical else np.median(np.diff(edges))
    return shares, widths
