"""Samples of rows, labels of rows, and sums over the rows that share a label."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from ckcca.operators.moments import Array

RowIndices = NDArray[np.intp]


def negligible(rows: int) -> float:
    """An error that is lost in the sampling error 1/√m."""
    return 0.1 / rows**0.5


def sample_rows(rows: int, size: int, rng: np.random.Generator) -> RowIndices:
    """`size` distinct rows in random order, or all of them."""
    return rng.choice(rows, min(rows, size), replace=False)


def row_labels(table: np.ndarray) -> RowIndices:
    """Labels from 0 up, which are equal where the rows are."""
    # Adding 0.0 turns −0.0 into 0.0, so that equal rows have equal bytes.
    packed = np.ascontiguousarray(table + 0.0)
    return np.unique(packed.view(f"V{8 * packed.shape[1]}").ravel(), return_inverse=True)[1]


def level_sums(labels: RowIndices, values: Array) -> Array:
    """The sum of the rows of `values` that bear each label."""
    if not labels.any():
        return values.sum(axis=0, keepdims=True)
    if values.ndim == 2 and values.shape[1] == 1:
        # Setting up a sparse matrix takes ten times as long as this.
        return np.bincount(labels, values[:, 0]).astype(float, copy=False)[:, None]
    return csc_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1))) @ values


def design_effect(values: Array, groups: RowIndices | None) -> float:
    """How many rows are worth one independent row, for the means of these centred values."""
    if groups is None or not values.any():
        return 1.0
    return max(1.0, np.square(level_sums(groups, values)).sum() / np.square(values).sum())


def companions(groups: RowIndices) -> float:
    """The mean number of other rows in a row's group."""
    return float(np.bincount(groups)[groups].mean() - 1)


def correlation_within(values: Array, groups: RowIndices) -> float:
    """The correlation of these centred values between two rows of one group, from 0 to 1."""
    others = companions(groups)
    return min((design_effect(values, groups) - 1) / others, 1.0) if others else 0.0


def add_level_sums(total: Array, labels: RowIndices, values: Array) -> None:
    """For a chunk of the rows, at a cost that does not grow with the number of levels."""
    present, compact = np.unique(labels, return_inverse=True) if len(total) > 1 else ([0], labels)
    total[present] += level_sums(compact, values)


def centre_outwards(points: Array) -> RowIndices:
    """The rows by distance from their median, and where that ties, by their values."""
    distances = np.square(points - np.median(points, axis=0)).sum(axis=1)
    # In single precision, a change of units cannot break a tie.
    return np.lexsort([*points.T, distances.astype(np.float32)])


def rows_of(points: Array, rows: slice | RowIndices) -> Array:
    """Points are stored a column at a time, and gathering them that way is much faster."""
    return points[rows] if isinstance(rows, slice) else points.T.take(rows, axis=1).T
