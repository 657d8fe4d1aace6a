"""The first stage of a block's regression on Z: that of its columns themselves."""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ckcca.estimator.problem import Rows, sample_rows
from ckcca.estimator.regression.search import Choice, Search
from ckcca.estimator.regression.terms import FLOOR, MAX_RANK
from ckcca.estimator.regression.views import Views
from ckcca.operators.moments import Array

MOST_TARGETS = 16
_ALL_ROWS = 2000
_HEAVY_KURTOSIS = 4


def tuning_sample(rows: int, rng: np.random.Generator, growth: float = 1 / 4) -> Rows:
    """All of a few rows. Of many, a number that grows without end, so that no bias is left."""
    return sample_rows(rows, int(_ALL_ROWS * max(rows / _ALL_ROWS, 1) ** growth), rng)


def locate(search: Search, columns: Array) -> tuple[Array, Choice]:
    """The columns in the view that Z predicts better, with the terms for them."""
    views, fits = Views(columns, search.sample), []
    for view in (0, 1):
        coordinates = range(view, 2 * columns.shape[1], 2)
        choice = search.run(targets := views(columns[search.sample], coordinates))
        left = choice.residuals
        error = np.log((left.var(axis=0) + FLOOR) / (targets.var(axis=0) + FLOOR)).sum()
        fits.append((error, coordinates, choice))
        # Noise that is about normal on the columns' own scale leaves the scores nothing to mend.
        if ((left**4).mean(axis=0) <= _HEAVY_KURTOSIS * left.var(axis=0) ** 2).all():
            break
    _, coordinates, choice = min(fits, key=lambda fit: fit[0])
    return views(columns, coordinates), choice


def as_numbers(points: Array, levels: dict[int, int], sample: Rows) -> Array:
    """The columns that vary, or the leading axes of very many. A category becomes indicators."""
    parts = [np.delete(points, list(levels), axis=1)]
    for j in levels:
        commonest = np.argsort(-np.bincount(points[:, j].astype(np.intp)), kind="stable")
        parts.append(points[:, j, None] == commonest[:-1][:MOST_TARGETS])
    columns = np.hstack(parts)
    columns = columns[:, np.ptp(columns, axis=0) > 0]
    if columns.shape[1] <= MAX_RANK // 2:
        return columns
    drawn = columns[sample] - columns[sample].mean(axis=0)
    return columns @ randomized_svd(drawn, min(MAX_RANK // 2, len(drawn) - 1), random_state=0)[2].T
