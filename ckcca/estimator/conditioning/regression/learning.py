"""The first stage of a block's regression on Z: that of its columns themselves."""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ckcca.estimator.conditioning.regression.search import ADDITIVE, Choice, Search
from ckcca.estimator.conditioning.regression.terms import FLOOR, MAX_COLUMNS
from ckcca.estimator.conditioning.regression.views import VALUES, VIEWS, Views
from ckcca.estimator.data.rows import RowIndices, sample_rows
from ckcca.operators.moments import Array

# The most columns for which one search chooses terms.
MOST_TARGETS = 16
# Up to this many rows, terms are chosen on all of them.
_ALL_ROWS = 2000
# Residuals count as heavy-tailed above this kurtosis. A normal law has 3.
_HEAVY_KURTOSIS = 4
# A quick fit that leaves about this share more variance may still win once it is complete.
_NEAR = 0.1


def tuning_sample(rows: int, rng: np.random.Generator, growth: float = 1 / 4) -> RowIndices:
    """The rows on which terms are chosen. Their number keeps growing, so the bias vanishes."""
    return sample_rows(rows, int(_ALL_ROWS * max(rows / _ALL_ROWS, 1) ** growth), rng)


def are_flags(columns: Array) -> bool:
    """Whether each column takes only two values."""
    return bool(((columns == columns.min(axis=0)) | (columns == columns.max(axis=0))).all())


class ViewFit(NamedTuple):
    """Some columns in one view, with the terms for them. `error` is lower for a better fit."""

    targets: Array
    choice: Choice
    error: float


def fit_views(search: Search, columns: Array, sample: RowIndices) -> list[ViewFit]:
    """The fit of the columns' values, and that of their scores if it may be better.

    `sample` says which rows of the `columns` are those of the search's sample.
    """
    fits: list[ViewFit] = []
    # The two views of a flag are the same.
    for view in [VALUES] if are_flags(columns) else VIEWS:
        views = Views.of(columns, sample, views=[view])
        targets = views.whole(columns, view)
        sampled = targets[sample]
        stretch = views.log_stretch(columns[sample], view)
        # A quick search, a column at a time, shows whether the scores are worth a full one.
        if fits and _error(search.run(sampled, effort=ADDITIVE), stretch) > fits[0].error + _NEAR:
            break
        choice = search.run_with_rules(sampled)
        fits.append(ViewFit(targets, choice, _error(choice, stretch)))
        squares = np.square(choice.residuals)
        # Noise that is about normal on the columns' own scale leaves the scores nothing to mend.
        if (np.square(squares).mean(axis=0) <= _HEAVY_KURTOSIS * squares.mean(axis=0) ** 2).all():
            break
    return fits


def _error(choice: Choice, log_stretch: float) -> float:
    """Minus twice a row's log likelihood under normal noise, in the columns' own units.

    The view's stretch is the Jacobian that makes two views comparable, as in Box and Cox's method.
    """
    return float(np.log(choice.residuals.var(axis=0) + FLOOR).sum() - 2 * log_stretch)


def as_numbers(
    points: Array, levels: dict[int, int], sample: RowIndices, most_levels: int = MOST_TARGETS
) -> Array:
    """The columns that vary, or the leading axes of very many. A category becomes indicators."""
    parts: list[np.ndarray] = [np.delete(points, list(levels), axis=1)]
    for j in levels:
        commonest = np.argsort(-np.bincount(points[:, j].astype(np.intp)), kind="stable")
        parts.append(points[:, j, None] == commonest[:-1][:most_levels])
    columns = np.hstack(parts)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    if columns.shape[1] <= MAX_COLUMNS:
        return columns
    drawn = columns[sample] - columns[sample].mean(axis=0)
    count = min(MAX_COLUMNS, len(drawn) - 1)
    # Without the transpose, the axes do not depend on the order of the rows.
    return columns @ randomized_svd(drawn, count, transpose=False, random_state=0)[2].T
