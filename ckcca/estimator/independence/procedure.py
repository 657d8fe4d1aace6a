"""conditional_independence_test: several looks at the residuals on Z, and one p-value."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ckcca.estimator.conditioning.neighbours import neighbours_in, resemblance
from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS, as_numbers, tuning_sample
from ckcca.estimator.conditioning.regression.search import Search
from ckcca.estimator.conditioning.regression.terms import MAX_COLUMNS, Pivots
from ckcca.estimator.conditioning.regression.views import SCORES, Views
from ckcca.estimator.data.encoding import Encoder
from ckcca.estimator.data.reading import Columns, as_table, check_rows, read_groups
from ckcca.estimator.data.rows import RowIndices, centre_outwards
from ckcca.estimator.independence.features import joint_features
from ckcca.estimator.independence.looks import combine, take_looks
from ckcca.estimator.independence.regressor import Regressor
from ckcca.estimator.independence.result import IndependenceResult
from ckcca.estimator.independence.sides import side_of
from ckcca.estimator.inspection.removal import warn_if_neighbours_are_alike
from ckcca.estimator.threads import serial_blas
from ckcca.operators.moments import Array

_FEWEST_ROWS, _FEWEST_GROUPS = 20, 10
# A bias must vanish faster than 1/√m, so the kernels are chosen on more rows than a fit's.
_SAMPLE_GROWTH = 0.45
# A missed term moves the statistic by its evidence over √m, so below this less evidence will do.
_STRICT_ROWS = 5000
# A pattern in Z that no term could fit also varies between neighbours, so they show only a small
# part of it. The test allows for this many times what they show.
_BEYOND_NEIGHBOURS = 5


def conditional_independence_test(
    X: Any, Y: Any, Z: Any = None, groups: Any = None, random_state: Any = 0
) -> IndependenceResult:
    """Test whether X and Y are independent given Z.

    Parameters
    ----------
    X, Y, Z : arrays, lists or frames of m rows
        Each has one or more numeric or categorical columns. Without Z, the test is of independence.
    groups : m labels, optional
        Rows with one label, such as a subject's, may depend on each other.
    random_state : int, RandomState or None
        Over 2,000 rows, it seeds the sample on which the regression on Z is tuned. On fewer it
        seeds only some averages, and hardly moves the result.

    Returns
    -------
    IndependenceResult
        Its `statistic` and `pvalue`. A small p says that X and Y share something that a
        regression on Z does not explain. If either is constant or a function of Z, p is 1.
        Its `allowance` is the correlation that was put down to parts of Z not yet learned.

    Examples
    --------
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 500))
    >>> conditional_independence_test(z + a, z + a**2 + b, z).pvalue < 1e-6
    True
    """
    tables = _read(X, Y, Z)
    rows, groups = len(tables["X"]), read_groups(groups, tables["X"])
    _check_size(rows, groups)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    sample, seed = tuning_sample(rows, rng, _SAMPLE_GROWTH), int(rng.integers(2**31))
    x_block, y_block = _encode("X", tables["X"]), _encode("Y", tables["Y"])
    levels, z = _encode("Z", tables["Z"]) if "Z" in tables else ({}, np.zeros((rows, 1)))
    # In this order, landmarks can be chosen by rule, so that they depend on the values alone.
    sample = sample[centre_outwards(z[sample])]
    pivots = Pivots(seed, by_rule=True)
    with serial_blas():
        strictness = min(1, (rows / _STRICT_ROWS) ** 0.5)
        search = Search(z, levels, groups, sample, pivots, strictness)
        regressor = Regressor(search, z, groups, pivots)
        x, y = (
            side_of(regressor, as_numbers(points, own_levels, sample, MAX_COLUMNS))
            for own_levels, points in (x_block, y_block)
        )
        if x is None or y is None:
            return IndependenceResult(0.0, 1.0)
        if not np.ptp(z, axis=0).any():
            return combine(take_looks(x, y, None, groups))
        neighbours = neighbours_in(z[sample], None if groups is None else groups[sample])
        leading = (side.plain.values[sample, :MOST_TARGETS] for side in (x, y))
        alike = min(resemblance(left, neighbours) for left in leading)
        warn_if_neighbours_are_alike(alike, stacklevel=3)
        scores = Views.of(z, sample, levels).whole(z, SCORES)
        weights = joint_features(scores, scores[sample], levels, pivots)
        return combine(take_looks(x, y, weights, groups, _BEYOND_NEIGHBOURS * alike))


def _read(X: Any, Y: Any, Z: Any) -> dict[str, Columns]:
    tables = {"X": as_table(X, "X"), "Y": as_table(Y, "Y")}
    if Z is not None and (given := as_table(Z, "Z")).shape[1]:
        tables["Z"] = given
    check_rows(tables)
    return tables


def _encode(name: str, table: Columns) -> tuple[dict[int, int], Array]:
    encoder, points = Encoder.learn(table, name, standardize=True, shift_invariant=True)
    # Levels are numbered as they first appear. Number them by name, whatever the rows' order.
    for j, names in encoder.categories.items():
        places = np.argsort(np.argsort([str(level) for level in names]))
        points[:, j] = places[points[:, j].astype(np.intp)]
    return encoder.levels, points


def _check_size(rows: int, groups: RowIndices | None) -> None:
    if rows < _FEWEST_ROWS:
        raise ValueError(
            f"The test needs at least {_FEWEST_ROWS} rows to hold its level; got {rows}."
        )
    if groups is not None and (count := groups.max() + 1) < _FEWEST_GROUPS:
        raise ValueError(
            f"The test needs at least {_FEWEST_GROUPS} groups to hold its level; got {count}. To "
            "test within so few groups, make them a categorical column of Z instead."
        )
