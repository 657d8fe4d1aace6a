"""The test's regression on Z. It would rather overfit than leave any of Z in."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS, locate
from ckcca.estimator.conditioning.regression.ridge import Fitted, Ridge
from ckcca.estimator.conditioning.regression.search import Choice, Search
from ckcca.estimator.conditioning.regression.terms import Pivots
from ckcca.estimator.data.rows import RowIndices
from ckcca.operators.kernels import Linear, Rbf
from ckcca.operators.moments import Array

# The share of the best penalty for prediction that is used. Shrinkage would leave Z in.
_UNDERSMOOTHING = 0.05
# Prior variances of what selection misses: in units of the noise, and of what it finds.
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


@dataclass(frozen=True)
class Regressor:
    """One Z, ready to be taken out of one block after another."""

    search: Search
    z: Array
    groups: RowIndices | None
    pivots: Pivots

    def locate(self, columns: Array) -> Located:
        targets, choice = locate(self.search, columns)
        ridge, left = self.ridge(choice), targets.copy()
        fitted = ridge.subtract(left)
        # The columns may be a bent function of their first fit, as ‖Z‖ is of a sum of squares.
        bend = self.search.run(left[self.search.sample], fitted, limit=0)
        if bend.index:
            weights = choice.weights | bend.weights
            unlearned = choice.unlearned + bend.unlearned
            choice = replace(choice, weights=weights, index=fitted, unlearned=unlearned)
            ridge = self.ridge(choice)
            left = ridge.residual(targets)
        return Located(targets, choice, fitted, ridge, left)

    def ridge(self, choice: Choice, row_weights: Array | None = None) -> Ridge:
        """With spare terms: errors too faint to be seen in either regression can covary visibly."""
        nominees, weights = self.search.nominees, dict(choice.weights)
        smooth = nominees.of(Linear, nominees.numeric), nominees.of(Rbf, nominees.varying, 1.5)
        spare = {views[-1]: _FAINT for views in smooth if views}
        # A strong signal leaves a misfit in proportion, along the columns of its small terms.
        small = [term for term in weights if len(term.columns) <= MOST_TARGETS // 2]
        fine = np.intersect1d([j for term in small for j in term.columns], nominees.numeric)
        misfit = _MISFIT * (choice.variance - _MILD)
        if misfit > 0:
            spare |= {nominees.of(Rbf, [j], 2.5)[-1]: misfit / len(fine) for j in fine}
        for term, variance in spare.items():
            weights[term] = weights.get(term, 0) + variance / term.components.total_variance
        design = self.search.design(replace(choice, weights=weights))
        return Ridge(design, self.z, _UNDERSMOOTHING, row_weights)
