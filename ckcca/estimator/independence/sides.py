"""What is left of one block once Z is removed: of its columns, and of functions of them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.regression.learning import MOST_TARGETS, locate
from ckcca.estimator.conditioning.regression.ridge import Ridge
from ckcca.estimator.conditioning.regression.search import Choice, Search
from ckcca.estimator.conditioning.regression.terms import FLOOR
from ckcca.estimator.conditioning.regression.views import VALUES, Views
from ckcca.estimator.data.rows import RowIndices, level_sums
from ckcca.estimator.features.basis import Components
from ckcca.estimator.features.blocks import Block
from ckcca.operators.kernels import Linear, Rbf
from ckcca.operators.moments import Array
from ckcca.operators.nccco import Eigensystem

# The share of the best penalty for prediction that is used. Shrinkage would leave Z in.
_UNDERSMOOTHING = 0.05
# Prior variances of what selection misses: in units of the noise, and of what it finds.
_FAINT, _MISFIT = 0.01, 0.015
# A signal of up to this many times the noise leaves no misfit worth the rows that it would cost.
_MILD = 3
# Below this share of its variance, a residual is only the error of its regression.
_DETERMINED = 10 * FLOOR
# The ridge that whitens features, as a share of their variance.
_RIDGE = 0.05
_GAMMA, _FEATURES = 0.75, 8
# Parameters for each unit that shrink its residual too little to matter.
_NEGLIGIBLE = 0.003
# Flipped units that measure how much a regression shrinks a residual, and the most flips.
_FLIPPED_UNITS, _MOST_FLIPS = 8000, 16


class Residuals(NamedTuple):
    """`sizes` are the factors by which each row's regression on Z shrank its noise's variance."""

    values: np.ndarray
    sizes: Array


class BlockResiduals(NamedTuple):
    """Residuals of the columns, of functions of those residuals, and of the columns' functions."""

    plain: Residuals
    shapes: Residuals
    curves: Residuals


class Remover:
    """Takes Z out of one block after another. Kernels are chosen on the `sample`."""

    def __init__(self, search: Search, z: Array, groups: RowIndices | None, seed: int) -> None:
        self._search, self._z, self._sample, self._seed = search, z, search.sample, seed
        self._units = np.arange(len(z)) if groups is None else groups

    def __call__(self, columns: Array) -> BlockResiduals | None:
        """None if nothing is left."""
        targets, choice = locate(self._search, columns)
        ridge = self._ridge(choice)
        index = ridge.subtract(left := targets.copy())
        # The columns may be a bent function of their first fit, as ‖Z‖ is of a sum of squares.
        on_index = self._search.run(left[self._sample], index, limit=0)
        if on_index.index:
            ridge = self._ridge(
                replace(choice, weights=choice.weights | on_index.weights, index=index)
            )
            left = ridge.residual(targets)
        noisy = left.var(axis=0) > _DETERMINED * targets.var(axis=0)
        if not noisy.any():
            return None
        left = _whitened(scaled := left[:, noisy] / left[:, noisy].std(axis=0))
        plain = Residuals(left, self._sizes(ridge, left))

        # Leverage shrinks the residuals of X and Y at the same rows, which would pass for a link.
        both = [
            self._functions(c) for c in (scaled / plain.sizes[:, None] ** 0.5, targets[:, noisy])
        ]
        leading = np.hstack([part[self._sample, : MOST_TARGETS // 2] for part in both])
        ridge = self._ridge(self._search.run(leading, index))
        split, functions = both[0].shape[1], np.hstack([both.pop(0), both.pop()])
        ridge.subtract(functions)
        shapes, curves = np.hsplit(functions.astype(np.float32), [split])
        sizes = self._sizes(ridge, shapes)
        return BlockResiduals(plain, Residuals(shapes, sizes), Residuals(curves, sizes))

    def smooth_features(self, points: Array, levels: dict[int, int]) -> Array:
        """The leading centred features of an RBF kernel, whitened with a ridge."""
        kernel = Rbf("", points.shape[1], levels, _GAMMA / points.shape[1])
        block, rng = Block(points[self._sample], kernel, 1.0), np.random.default_rng(self._seed)
        basis = Components.of(block, _RIDGE**2, 4 * _FEATURES, rng)
        scale = (basis.variances[:_FEATURES] + _RIDGE * basis.total_variance) ** -0.5
        return basis.expansion(slice(_FEATURES), scale)(points)

    def _functions(self, columns: Array) -> Array:
        scaled = Views.of(columns, self._sample).whole(columns, VALUES)
        joint = self.smooth_features(scaled, {})
        if columns.shape[1] == 1:
            return joint
        # The leading joint features of many columns are all but linear. A bump's deviation is 0.3.
        return np.hstack([joint, np.exp(-(scaled**2) / 2) / 0.3])

    def _ridge(self, choice: Choice) -> Ridge:
        """With spare terms: errors too faint to be seen in either regression can covary visibly."""
        nominees, weights = self._search.nominees, dict(choice.weights)
        smooth = nominees.of(Linear, nominees.numeric), nominees.of(Rbf, nominees.varying, 1.5)
        spare = {views[-1]: _FAINT for views in smooth if views}
        # A strong signal leaves a misfit in proportion, along the columns of its small terms.
        small = [term for term in weights if len(term.columns) <= MOST_TARGETS // 2]
        fine = np.intersect1d([j for term in small for j in term.columns], nominees.numeric)
        if (misfit := _MISFIT * (choice.variance - _MILD)) > 0:
            spare |= {nominees.of(Rbf, [j], 2.5)[-1]: misfit / len(fine) for j in fine}
        for term, variance in spare.items():
            weights[term] = weights.get(term, 0) + variance / term.components.total_variance
        return Ridge(
            self._search.design(replace(choice, weights=weights)), self._z, _UNDERSMOOTHING
        )

    def _sizes(self, ridge: Ridge, left: np.ndarray) -> Array:
        """One less the leverage, scaled by how much the regression shrinks flipped residuals.

        They are compared with unflipped ones sent through it again, since of the other block's
        residuals only what this regression would leave can covary with these.
        """
        units = self._units.max() + 1
        if ridge.parameters < _NEGLIGIBLE * units:
            return np.ones(len(left))
        slack, rng = np.maximum(1 - ridge.leverage(), FLOOR), np.random.default_rng(self._seed)
        count = int(np.clip(_FLIPPED_UNITS // units, 1, _MOST_FLIPS))
        # Random mixtures of the columns have their mean size.
        mixed = left @ rng.choice([-1.0, 1.0], (left.shape[1], count))
        signs = rng.choice([-1.0, 1.0], (units, count))[self._units]
        twice = ridge.residual(np.hstack([signs * mixed / slack[:, None] ** 0.5, mixed]))
        # A Z that varies between groups shrinks their sums more than their rows.
        parts = (
            np.square(part).sum(axis=0) + FLOOR for part in (twice, level_sums(self._units, twice))
        )
        return slack * min(part[:count].sum() / part[count:].sum() for part in parts)


def _whitened(standardised: Array) -> Array:
    """On principal axes, the largest first."""
    values, vectors = Eigensystem.of(standardised.T @ standardised / len(standardised))
    return standardised @ (vectors / np.sqrt(values + _RIDGE))[:, ::-1]
