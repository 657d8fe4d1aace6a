"""How well Z was removed, and the warnings if it was not."""

import warnings

import numpy as np
from scipy.spatial import KDTree

from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS
from ckcca.estimator.conditioning.regression.terms import MAX_FEATURES
from ckcca.estimator.conditioning.regression.views import SCORES, Views
from ckcca.estimator.data.rows import RowIndices, sample_rows
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.inspection.partial_correlations import DETERMINED
from ckcca.estimator.solvers.solution import Solution
from ckcca.estimator.tuning.sample import TuningSample
from ckcca.operators.moments import Array

_JITTER = 1e-4
# Neighbours' residuals must correlate by this much, and by this many standard errors.
_NOTABLE, _SIGNIFICANT = 0.1, 4


class UnlearnedZWarning(UserWarning):
    """The residuals of both X and Y still depend on Z, which can pass for a link."""


def _z_error(sample: TuningSample, epsilons: tuple[float, ...]) -> float:
    """The leave-one-out error on the leading whitened features, as a share of their variance."""
    missed = total = 0.0
    parts = sample.sides, sample.residuals, sample.regressions, sample.scales(epsilons)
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
    rows, scores = np.arange(len(z)), Views.of(z).whole(z, SCORES)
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
    if error < DETERMINED and sample.groups is None:
        warnings.warn(
            "Z determines X and Y on these rows, so no link can be left. If that is because rows "
            "are copies of each other, drop the copies or pass groups.",
            stacklevel=3,
        )
    elif sample.z.cut_short:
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
    return float(products.mean() / np.hypot((a**2 + b**2).sum(axis=1).mean() / 2, DETERMINED))
