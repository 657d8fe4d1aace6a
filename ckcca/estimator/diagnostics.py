"""What a sample of the rows says about a fit: partial correlations, and how well Z was removed."""

import warnings

import numpy as np
from scipy.spatial import KDTree

from ckcca.estimator.learned import LearnedBlock
from ckcca.estimator.problem import Block, Expansion, RowIndices, Solution, sample_rows
from ckcca.estimator.regression.learning import MOST_TARGETS
from ckcca.estimator.regression.terms import MAX_FEATURES
from ckcca.estimator.regression.views import SCORES, Views
from ckcca.estimator.sample import TuningSample
from ckcca.estimator.threads import serial_blas
from ckcca.operators.moments import Array
from ckcca.operators.nccco import leading_pairs

_FOLDS = 10
# This many times √rows are clipped at each end of a residual variate.
_CLIPPED = 0.25
# Below this share of its variance, a residual is mostly the error of its regression.
_DETERMINED = 1e-4
_JITTER = 1e-4
# Shuffled rows that an importance averages over.
_SHUFFLES = 10_000
# Neighbours' residuals must correlate by this much, and by this many standard errors.
_NOTABLE, _SIGNIFICANT = 0.1, 4


class UnlearnedZWarning(UserWarning):
    """The residuals of both X and Y still depend on Z, which can pass for a link."""


def _scales(sample: TuningSample, epsilons: tuple[float, ...]) -> list[Array]:
    return [(s.variances + ridge) ** -0.5 for s, ridge in zip(sample.sides, epsilons, strict=False)]


class PartialCorrelations:
    """Computed on the first call, so that a fit does not pay for it. Then the rows are let go."""

    def __init__(self, sample: TuningSample, epsilons: tuple[float, ...], values: Array) -> None:
        self._inputs: tuple[TuningSample, tuple[float, ...], Array] | None = (
            sample,
            epsilons,
            values,
        )

    def __call__(self) -> Array:
        if inputs := self._inputs:
            sample, epsilons, values = inputs
            with serial_blas():
                self._found = np.where(
                    values > 0, _cross_validate(sample, epsilons, len(values)), 0
                )
            self._inputs = None
        return self._found


def _cross_validate(sample: TuningSample, epsilons: tuple[float, ...], count: int) -> Array:
    """Each row's residual variates come from the pairs that the other folds give."""
    x, y = map(np.multiply, sample.residuals, _scales(sample, epsilons))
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
    for_f, for_g = (np.hypot(np.square(h).mean(axis=0), _DETERMINED) for h in (f, g))
    return (f * g).mean(axis=0) / np.sqrt(for_f * for_g)


def importances(function: Expansion, points: Array) -> Array:
    """Shape (columns, components): Jansen's estimate of the total index."""
    rows, donors = np.random.default_rng(0).integers(len(points), size=(2, _SHUFFLES))
    base, shares = function(points[rows]), []
    for j in range(points.shape[1]):
        shuffled = points[rows]
        shuffled[:, j] = points[donors, j]
        shares.append(np.square(function(shuffled) - base).mean(axis=0) / 2)
    return np.array(shares) / np.where(np.ptp(base, axis=0) > 0, base.var(axis=0), np.inf)


def _z_error(sample: TuningSample, epsilons: tuple[float, ...]) -> float:
    """The leave-one-out error on the leading whitened features, as a share of their variance."""
    missed = total = 0.0
    parts = sample.sides, sample.residuals, sample.regressions, _scales(sample, epsilons)
    for side, left, regression, scale in zip(*parts, strict=True):
        slack = np.maximum(1 - regression.leverage(), 1 / len(left))
        missed += np.square((left * scale)[:, :MOST_TARGETS] / slack[:, None]).sum()
        total += np.square((side.scores * scale)[:, :MOST_TARGETS]).sum()
    return missed / total if total else 1.0


def warn_if_z_remains(
    z: Array, residuals: list[Array], groups: RowIndices | None, stacklevel: int
) -> None:
    """Compare the residuals of neighbours in Z: along each column, and in all columns at once.

    This shares no assumption with the regression, whose own terms leave nothing to find. The
    rows are in random order, and the residuals are of variates whose variance is about 1.
    """
    rows, scores = np.arange(len(z)), Views(z).whole(z, SCORES)
    # Without a jitter, all rows of a tie would have the same one for their neighbour.
    scores += np.random.default_rng(0).normal(scale=_JITTER, size=scores.shape)
    # Among many columns an exact search is slow, and its answer hardly nearer.
    nearest = KDTree(scores).query(scores, k=2, eps=z.shape[1] / 4)[1][:, 1]
    # Mutual neighbours count once.
    once = (nearest[nearest] != rows) | (rows < nearest)
    neighbours = [(rows[once], nearest[once])]
    neighbours += [(order[:-1], order[1:]) for order in np.argsort(z.T, kind="stable")]
    for a, b in neighbours:
        # Rows of one group are alike whatever Z is.
        apart = slice(None) if groups is None else groups[a] != groups[b]
        alike = min(_resemblance(left[a[apart]], left[b[apart]]) for left in residuals)
        if alike > _NOTABLE:
            warnings.warn(
                f"Rows that are near in Z have residuals that correlate by {alike:.2f} in both X "
                "and Y, so Z was not fully removed and may pass for a link. Add rows, or give Z "
                "the summary of its columns that matters. If rows are repeated measures, pass "
                "groups.",
                UnlearnedZWarning,
                stacklevel=stacklevel,
            )
            return


def check_removal(
    solution: Solution,
    sides: list[Block],
    z: Array,
    groups: RowIndices | None,
    sample: TuningSample,
    rng: np.random.Generator,
) -> float:
    """Warn if Z is left in, or leaves nothing. Returns the error of the regression on Z."""
    assert solution.on_z
    # Rows that tuning has not seen show best what it missed.
    rows = sample_rows(len(z), len(sample.rows), rng)
    variates = [f(side.points[rows]) for f, side in zip(solution.functions, sides, strict=True)]
    residuals = np.hsplit(np.hstack(variates) - solution.on_z(z[rows]), 2)
    warn_if_z_remains(z[rows], residuals, None if groups is None else groups[rows], 4)
    error = _z_error(sample, (sides[0].epsilon, sides[1].epsilon))
    if error < _DETERMINED and sample.groups is None:
        warnings.warn(
            "Z determines X and Y on these rows, so no link can be left. If that is because rows "
            "are copies of each other, drop the copies or pass groups.",
            stacklevel=3,
        )
    elif isinstance(sample.z, LearnedBlock) and all(d.cut_short for d in sample.z.kernel.designs):
        warnings.warn(
            f"Z needs more than {MAX_FEATURES:,} features, so some of it may be left in. Only one "
            "column can have any number of levels: merge the rare levels of the others.",
            UnlearnedZWarning,
            stacklevel=3,
        )
    return error


def _resemblance(a: Array, b: Array) -> float:
    """The correlation of paired rows, or 0 if chance could give it."""
    products = np.einsum("ij,ij->i", a, b)
    if products.sum() <= _SIGNIFICANT * np.linalg.norm(products):
        return 0.0
    return float(products.mean() / np.hypot((a**2 + b**2).sum(axis=1).mean() / 2, _DETERMINED))
