"""conditional_independence_test: several looks at the residuals on Z, and one p-value."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS, as_numbers, tuning_sample
from ckcca.estimator.conditioning.regression.search import Search
from ckcca.estimator.conditioning.regression.views import SCORES, Views
from ckcca.estimator.data.encoding import Encoder
from ckcca.estimator.data.reading import Columns, as_table, check_rows, read_groups
from ckcca.estimator.data.rows import RowIndices
from ckcca.estimator.independence import flips
from ckcca.estimator.independence.sides import BlockResiduals, Remover, Residuals
from ckcca.estimator.inspection.removal import warn_if_z_remains
from ckcca.estimator.threads import serial_blas
from ckcca.operators.moments import Array

_FEWEST_ROWS, _FEWEST_GROUPS = 20, 10
# The linear look's share of the level. The other looks share the rest equally.
_LINEAR_SHARE = 0.55
# A bias must vanish faster than 1/√m, so the kernels are chosen on more rows than a fit's.
_SAMPLE_GROWTH = 0.45
# A missed term moves the statistic by its evidence over √m, so below this less evidence will do.
_STRICT_ROWS = 5000


class IndependenceResult(NamedTuple):
    """`statistic` is the largest log(share / p) of any look, so it grows with the evidence."""

    statistic: float
    pvalue: float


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
        Seeds the pivots and the rows on which the regression on Z is tuned.

    Returns
    -------
    IndependenceResult
        Its `statistic` and `pvalue`. A small p says that X and Y share something that a
        regression on Z does not explain. If either is constant or a function of Z, p is 1.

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
    *sides, (levels, z) = [_encode(*named) for named in tables.items()] + (
        [] if "Z" in tables else [({}, np.zeros((rows, 1)))]
    )
    with serial_blas():
        strictness = min(1, (rows / _STRICT_ROWS) ** 0.5)
        remover = Remover(Search(z, levels, groups, sample, seed, strictness), z, groups, seed)
        x, y = (remover(as_numbers(points, own, sample)) for own, points in sides)
        if x is None or y is None:
            return IndependenceResult(0.0, 1.0)
        weights = None
        if np.ptp(z, axis=0).any():
            scores = Views.of(z, sample, levels).whole(z, SCORES)
            weights = remover.smooth_features(scores, levels)
            left = [side.plain.values[sample, :MOST_TARGETS] for side in (x, y)]
            warn_if_z_remains(z[sample], left, None if groups is None else groups[sample], 3)
        return _combine(_looks(x, y, weights, groups))


def _read(X: Any, Y: Any, Z: Any) -> dict[str, Columns]:
    tables = {"X": as_table(X, "X"), "Y": as_table(Y, "Y")}
    if Z is not None and (given := as_table(Z, "Z")).shape[1]:
        tables["Z"] = given
    check_rows(tables)
    return tables


def _encode(name: str, table: Columns) -> tuple[dict[int, int], Array]:
    encoder, points = Encoder.learn(table, name, standardize=True, shift_invariant=True)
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


def _looks(
    x: BlockResiduals, y: BlockResiduals, weights: Array | None, groups: RowIndices | None
) -> list[float]:
    """The linear look's p-value first. `weights` are functions of Z, if there is one."""

    def look(a: Residuals, b: Residuals, *more: Array) -> float:
        # Either side's noise could be the one that is flipped, so take the two ways' mean.
        return flips.pvalue([a.values, b.values, *more], (a.sizes * b.sizes) ** -0.25, groups)

    pairs = [(x.plain, y.plain), (x.shapes, y.plain), (x.plain, y.shapes), (x.shapes, y.shapes)]
    if weights is None:
        return [look(*pair) for pair in pairs]
    pairs += [(x.curves, y.plain), (x.plain, y.curves)]
    leading = (side.plain._replace(values=side.plain.values[:, :MOST_TARGETS]) for side in (x, y))
    return [*(look(*pair) for pair in pairs), look(next(leading), next(leading), weights)]


def _combine(pvalues: list[float]) -> IndependenceResult:
    """A weighted Šidák correction of the least p-value: exact if the looks are independent."""
    others = len(pvalues) - 1
    shares = np.array([_LINEAR_SHARE, *[(1 - _LINEAR_SHARE) / others] * others])
    least = max((pvalues / shares).min(), np.finfo(float).tiny)
    with np.errstate(divide="ignore"):
        pvalue = -np.expm1(np.log1p(-np.minimum(shares * least, 1)).sum())
    return IndependenceResult(float(-np.log(least)), float(pvalue))
