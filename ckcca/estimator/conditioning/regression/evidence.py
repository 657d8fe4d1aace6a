"""The marginal likelihood of a sum of kernels, for targets that each have their own noise."""

from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.regression.sketch import FLOOR
from ckcca.estimator.data.rows import RowIndices, correlation_within, design_effect, level_sums
from ckcca.estimator.small_matrices import eigenpairs, inverse_factor
from ckcca.operators.moments import Array

# The signal-to-noise ratios that are tried for a term's strongest direction. Each sets a weight.
_SIGNALS = np.geomspace(0.1, 1e9, 48)[:, None]
# A direction of a term whose signal is below this share of the noise is too weak to fit noise.
_STIFF = 0.05


class Offer(NamedTuple):
    """What adding a term would gain in log evidence, with its best weight and its coefficients."""

    gain: float
    weight: float
    coefficients: Array


class Evidence:
    """A Gaussian process regression. `labels` gives each row's level of the absorbed category.

    With `row_weights`, each row of the targets and features is scaled by the root of its weight.
    """

    def __init__(
        self,
        targets: Array,
        labels: RowIndices | None,
        groups: RowIndices | None,
        row_weights: Array | None = None,
    ) -> None:
        self._labels, self._groups, self._weighted = labels, groups, row_weights is not None
        self._scale = np.ones(len(targets)) if row_weights is None else np.sqrt(row_weights)
        self._level_sizes = np.zeros(0) if labels is None else np.bincount(labels, self._scale**2)
        centred = targets - self._scale**2 @ targets / np.square(self._scale).sum()
        self.targets = centred * self._scale[:, None]
        # Each target is given a little noise, or a search on exact data would never end.
        self._floor = FLOOR * np.square(self.targets).sum(axis=0) + ~self.targets.any(axis=0)
        self.features, self._owners = self._scale[None], np.zeros(1, dtype=np.intp)
        self._gram = self.features @ self.features.T
        # The first term is the intercept.
        self.weights, self.level_weight = np.array([np.inf]), 0.0
        # What each further term gained in log evidence when it was added.
        self.gains: list[float] = []
        self._solve()

    def offer(
        self,
        term: Array,
        levels: bool = False,
        doubt_above: float = np.inf,
        gram: Array | None = None,
    ) -> Offer:
        """Price a term, given as an array of shape (features, rows).

        With `levels`, the term is a category. It may be the groups themselves, so its evidence is
        not lowered for them. A gain over `doubt_above` is checked against uneven noise.
        `gram` is ``term @ term.T``, if the caller has it at hand.
        """
        term = term * self._scale if self._weighted else term
        within = self._within(term.T)
        if gram is None or self._weighted or self.level_weight:
            gram = term @ within
        overlap = self._root @ (self.features @ within)
        # In Tipping and Faul's names, `sparsity` is how much of each direction of the term is new
        # to the fit, and `quality` is how well that direction lines up with the residuals.
        sparsity, axes = eigenpairs(gram - overlap.T @ overlap)
        sparsity, quality = np.maximum(sparsity, 0), axes.T @ (term @ self.residuals)
        rows = len(within) - 1 if levels else self._rows_for(term)
        gain, weight, coefficients = self._best(sparsity, quality, self.energy, rows)
        coefficients = axes @ coefficients
        if gain > doubt_above:
            # A term can fit a few noisy rows by chance. So its gain is divided by the held-out
            # noise variance of the rows that it changes most, relative to that of all rows.
            flexible = axes[:, weight * sparsity > _STIFF * min(weight * sparsity[-1], 1)]
            squares = np.square(flexible.T @ term)
            leverage = 1 / (squares.sum(axis=1) + 1 / weight) @ squares
            given_up = self._within(self.features.T @ (self._root.T @ (overlap @ coefficients)))
            left = self.residuals - within @ coefficients + given_up
            held_out = left / np.maximum(1 - leverage[:, None], FLOOR)
            noise = np.minimum(leverage @ self.residuals**2, leverage @ held_out**2)
            local = np.maximum(noise * len(leverage) / leverage.sum() / self.energy, 1)
            if local.max() > 1:
                gain = self._best(sparsity, quality / local**0.5, self.energy, rows).gain
        return Offer(gain, weight, coefficients)

    def add(self, term: Array, weight: float) -> None:
        before = self.log_evidence
        term = term * self._scale
        self.features = np.concatenate([self.features, term])
        known, new = len(self._gram), self.features @ term.T
        gram = np.empty((len(new), len(new)))
        gram[:known, :known], gram[:, known:], gram[known:] = self._gram, new, new.T
        self._gram = gram
        self._owners = np.append(self._owners, np.full(len(term), len(self.weights)))
        self.weights = np.append(self.weights, weight)
        self._solve()
        self.gains.append(self.log_evidence - before)

    @property
    def log_evidence(self) -> float:
        """Up to a constant that depends on the targets alone."""
        volume = (
            np.log(self.weights[self._owners[1:]]).sum() - 2 * np.log(self._root.diagonal()).sum()
        )
        if self._labels is not None:
            volume += np.log1p(self.level_weight * self._level_sizes).sum()
        return -(self.rows * np.log(self.energy).sum() + len(self.energy) * volume) / 2

    def freedom(self) -> np.ndarray:
        """For each term, the number of coefficients that the rows decide, and not the prior."""
        settled = 1 - np.square(self._root).sum(axis=0) / self.weights[self._owners]
        return np.bincount(self._owners, settled)[1:]

    def reweigh(self) -> None:
        """One of MacKay's updates of all weights, and a search for the levels' weight."""
        if not self.gains and self._labels is None:
            return
        sizes = (self._coefficients**2 / self.energy).mean(axis=1) * self.rows
        size = np.bincount(self._owners, sizes)[1:]
        trace = np.bincount(self._owners, self._gram.diagonal())[1:]
        freedom = self.freedom()
        self.weights[1:] = np.clip(size / np.maximum(freedom, FLOOR), FLOOR, _SIGNALS[-1] / trace)
        if self._labels is not None:
            left = self.targets - self.features.T @ self._coefficients
            energy = self.energy + np.einsum("ij,ij->j", left, left - self.residuals)
            sums = level_sums(self._labels, left * self._scale[:, None])
            offer = self._best(self._level_sizes, sums, energy, len(left) - 1)
            self.level_weight = offer.weight * (offer.gain > 1)
        self._solve()

    def _rows_for(self, term: Array) -> float:
        """How many independent rows the sample is worth, as evidence for this term.

        Noise that a group shares can imitate a term only so far as the term is alike within groups.
        """
        if self._groups is None or self.redundancy == 1:
            return self.rows
        likeness = correlation_within(term.T, self._groups)
        return (len(self.targets) - 1) / (1 + (self.redundancy - 1) * likeness)

    def _best(self, sparsity: np.ndarray, quality: Array, energy: Array, rows: float) -> Offer:
        """The weight that gains most, from the factors of Tipping and Faul's fast selection."""
        weights = _SIGNALS / max(sparsity.max(initial=0), FLOOR)
        widening = 1 + weights * sparsity
        filters = weights / widening
        left = np.maximum(energy - filters @ quality**2, self._floor) / energy
        losses = rows * np.log(left).sum(axis=1) + len(energy) * np.log(widening).sum(axis=1)
        best = losses.argmin()
        return Offer(-losses[best] / 2, weights[best, 0], filters[best, :, None] * quality)

    def _within(self, values: Array) -> Array:
        """The values less their levels' shrunken means."""
        if self._labels is None or not self.level_weight:
            return values
        scale = self._scale[:, None]
        sums = level_sums(self._labels, values * scale)
        means = sums / (self._level_sizes[:, None] + 1 / self.level_weight)
        return values - scale * means[self._labels]

    def _solve(self) -> None:
        within, prior = self._within(self.features.T), np.diag(1 / self.weights[self._owners])
        gram = self.features @ within if self.level_weight else self._gram
        self._root = inverse_factor(gram + prior)
        self._coefficients = self._root.T @ (self._root @ (within.T @ self.targets))
        self.residuals = self._within(self.targets) - within @ self._coefficients
        # Each target's residual sum of squares, plus the penalty on its coefficients.
        self.energy = np.abs(np.einsum("ij,ij->j", self.targets, self.residuals)) + self._floor
        # Rows of one group repeat each other, so `rows` counts only what they are worth.
        self.redundancy = design_effect(self.residuals / np.sqrt(self.energy), self._groups)
        self.rows = (len(self.targets) - 1) / self.redundancy
