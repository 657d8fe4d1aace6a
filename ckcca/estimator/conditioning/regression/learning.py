"""The first stage of a block's regression on Z: that of its columns themselves."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ckcca.estimator.conditioning.regression.search import Choice, Search
from ckcca.estimator.conditioning.regression.terms import FLOOR, MAX_COLUMNS
from ckcca.estimator.conditioning.regression.views import VALUES, VIEWS, Views
from ckcca.estimator.data.rows import RowIndices, sample_rows
from ckcca.operators.moments import Array

MOST_TARGETS = 16
_ALL_ROWS = 2000
_HEAVY_KURTOSIS = 4


def tuning_sample(rows: int, rng: np.random.Generator, growth: float = 1 / 4) -> RowIndices:
    """All of a few rows. Of many, a number that grows without end, so that no bias is left."""
    return sample_rows(rows, int(_ALL_ROWS * max(rows / _ALL_ROWS, 1) ** growth), rng)


def are_flags(columns: Array) -> bool:
    """Whether each column takes only two values."""
    return bool(((columns == columns.min(axis=0)) | (columns == columns.max(axis=0))).all())


def locate(search: Search, columns: Array) -> tuple[Array, Choice]:
    """The columns in the view that Z predicts better, with the terms for them."""
    views, fits = Views.of(columns, search.sample), []
    # The two views of a flag are the same.
    for view in [VALUES] if are_flags(columns) else VIEWS:
        targets = views.whole(columns[search.sample], view)
        choice = search.run_with_rules(targets)
        left = choice.residuals
        error = np.log((left.var(axis=0) + FLOOR) / (targets.var(axis=0) + FLOOR)).sum()
        fits.append((error, view, choice))
        # Noise that is about normal on the columns' own scale leaves the scores nothing to mend.
        if ((left**4).mean(axis=0) <= _HEAVY_KURTOSIS * left.var(axis=0) ** 2).all():
            break
    _, view, choice = min(fits, key=lambda fit: fit[0])
    return views.whole(columns, view), choice


def as_numbers(
    points: Array, levels: dict[int, int], sample: RowIndices, most_levels: int = MOST_TARGETS
) -> Array:
    """The columns that vary, or the leading axes of very many. A category becomes indicators."""
    parts = [np.delete(points, list(levels), axis=1)]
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
