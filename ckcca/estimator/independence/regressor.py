"""The test's regression on Z. It would rather overfit than leave any of Z in."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS, fit_views
from ckcca.estimator.conditioning.regression.ridge import Fitted, Ridge
from ckcca.estimator.conditioning.regression.search import INDEX_ONLY, Choice, Search
from ckcca.estimator.conditioning.regression.terms import FLOOR, Pivots
from ckcca.estimator.data.rows import RowIndices
from ckcca.operators.kernels import Linear
from ckcca.operators.moments import Array

# The share of the best penalty for prediction that is used. Shrinkage would leave Z in.
_UNDERSMOOTHING = 0.05
# The prior variances of the spare terms that every regression gets. The first is a share of the
# noise's variance, and the second a share of the signal's.
_FAINT, _MISFIT = 0.01, 0.015
# Extra fine-scale terms cost degrees of freedom. They are added above this signal-to-noise ratio.
_MILD = 3


class Located(NamedTuple):
    """A block's columns, their regression on Z, and what that leaves of them."""

    columns: Array
    choice: Choice
    fitted: Fitted
    ridge: Ridge
    left: Array
    # What Z leaves of the columns' values. `columns` may be their scores instead.
    left_of_values: Array
    ridge_of_values: Ridge
    # The share of the values' variance that Z predicts for a row that is left out.
    explained: float


@dataclass(frozen=True)
class Regressor:
    """One Z, ready to be taken out of one block after another."""

    search: Search
    z: Array
    groups: RowIndices | None
    pivots: Pivots

    def locate(self, columns: Array) -> Located:
        """Choose terms for these columns, and regress them on Z."""
        fits = fit_views(self.search, columns, self.search.sample)
        best, of_values = min(fits, key=lambda fit: fit.error), fits[0]
        targets, choice = best.targets, best.choice
        ridge, left = self.ridge(choice), targets.copy()
        fitted = ridge.subtract(left)
        # The columns may be a bent function of their first fit, as ‖Z‖ is of a sum of squares.
        bend = self.search.run(left[self.search.sample], fitted, INDEX_ONLY)
        if bend.index:
            weights = choice.weights | bend.weights
            unlearned = choice.unlearned + bend.unlearned
            choice = replace(choice, weights=weights, index=fitted, unlearned=unlearned)
            ridge = self.ridge(choice)
            left = ridge.residual(targets)
        own_ridge = ridge if best is of_values else self.ridge(of_values.choice)
        own_left = left if best is of_values else own_ridge.residual(of_values.targets)
        explained = _explained(of_values.targets, own_left, own_ridge)
        return Located(targets, choice, fitted, ridge, left, own_left, own_ridge, explained)

    def ridge(self, choice: Choice, row_weights: Array | None = None) -> Ridge:
        """The regression on the chosen terms, and on a few spare ones.

        An effect of Z can be too faint to be chosen for X or for Y, and still make their residuals
        correlate. The spare terms take such effects out.
        """
        nominees, weights = self.search.nominees, dict(choice.weights)
        faint = nominees.of(Linear, nominees.numeric)[-1:]
        if len(nominees.varying):
            faint.append(nominees.smooth(nominees.varying, 1.5))
        spare = dict.fromkeys(faint, _FAINT)
        # The stronger a signal, the more its fit misses. So the columns that carry it get a spare
        # term with a short bandwidth.
        small = [term for term in weights if len(term.columns) <= MOST_TARGETS // 2]
        fine = np.intersect1d([j for term in small for j in term.columns], nominees.numeric)
        misfit = _MISFIT * (choice.variance - _MILD)
        if misfit > 0:
            spare |= {nominees.smooth([j], 2.5): misfit / len(fine) for j in fine.tolist()}
        for term, variance in spare.items():
            weights[term] = weights.get(term, 0) + variance / term.sketch.total_variance
        return self.search.ridge(replace(choice, weights=weights), _UNDERSMOOTHING, row_weights)


def _explained(values: Array, left: Array, ridge: Ridge) -> float:
    """The share of the variance that is predicted, by generalised cross-validation."""
    slack = max(1 - ridge.leverage().mean(), FLOOR)
    missed = (left.var(axis=0) / (values.var(axis=0) + FLOOR)).mean() / slack**2
    return float(max(1 - missed, 0))
