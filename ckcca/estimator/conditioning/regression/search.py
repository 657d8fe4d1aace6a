"""Forward selection of the terms of a kernel on Z, by marginal likelihood."""

from dataclasses import dataclass

import numpy as np

from ckcca.estimator.conditioning.regression.evidence import Evidence, Offer
from ckcca.estimator.conditioning.regression.nominees import Nominees
from ckcca.estimator.conditioning.regression.ridge import Design, Fitted
from ckcca.estimator.conditioning.regression.terms import MAX_FEATURES, MAX_RANK, STEP, Term
from ckcca.estimator.conditioning.regression.views import VALUES, Views, coordinates
from ckcca.estimator.data.rows import RowIndices, negligible, sample_rows
from ckcca.estimator.features.basis import Basis
from ckcca.estimator.features.blocks import Block
from ckcca.operators.kernels import Delta, Rbf
from ckcca.operators.moments import Array

# The gain in log evidence that admits a term, for one target.
_WORTHWHILE = 3.0


@dataclass(frozen=True)
class Choice:
    """Terms, and the absorbed levels, with their prior variances in units of the noise."""

    weights: dict[Term, float]
    level_weight: float
    index: Fitted | None
    residuals: Array

    @property
    def variance(self) -> float:
        parts = (weight * term.components.total_variance for term, weight in self.weights.items())
        return float(self.level_weight + sum(parts))


class Search:
    """Terms are chosen on the `sample`, and then take their landmarks from the `wide` rows.

    A `strictness` below 1 admits terms on less evidence.
    """

    def __init__(
        self,
        z: Array,
        levels: dict[int, int],
        groups: RowIndices | None,
        sample: RowIndices,
        seed: int,
        strictness: float = 1.0,
    ) -> None:
        self._z, self.sample, self._seed, self._strictness = z, sample, seed, strictness
        self._groups = None if groups is None else groups[sample]
        size = round((len(z) * len(sample)) ** 0.5)
        self.wide = sample_rows(len(z), size, np.random.default_rng(seed))
        self._views = Views.of(z, sample, levels)
        self.nominees = Nominees(self._views(z[sample]), levels, seed)

    def run(self, targets: Array, index: Fitted | None = None, limit: int = MAX_FEATURES) -> Choice:
        """An RBF term of the `index` comes first. Those of Z follow, up to `limit` features."""
        z, absorbed, chosen = self._z[self.sample], self.nominees.absorbed, list[Term]()
        labels = None if absorbed is None else z[:, absorbed].astype(np.intp)
        fit, worth = Evidence(targets, labels, self._groups), _WORTHWHILE * targets.shape[1] ** 0.5
        # A screen takes the best of all columns, so it must gain more.
        bar, least = self._strictness * (worth + np.log([1, z.shape[1]]))
        if index and np.ptp(fitted := index(z), axis=0).any():
            at = coordinates(z.shape[1] + np.arange(fitted.shape[1]), VALUES)
            term = Term(at, fitted, Rbf("Z", len(at), {}, 1 / len(at)), self._seed)
            _admit(fit, [term], chosen, bar)
        index = index if chosen else None
        while fit.targets.any() and len(self.nominees.varying) and len(fit.features) < limit:
            fit.reweigh()
            tiers = self.nominees.tiers(fit, chosen, least, seasons=not index)
            if not any(_admit(fit, tier, chosen, bar) for tier in tiers):
                break
        weights = dict(zip(chosen, fit.weights[1:] * fit.redundancy, strict=True))
        return Choice(weights, fit.level_weight * fit.redundancy, index, fit.residuals)

    def design(self, choice: Choice) -> Design:
        """Each term gets the features that bring what it misses far below the sampling error."""
        z, index, parts = self._z[self.wide], choice.index, []
        z = np.hstack([z, index(z)]) if index else z
        for term, weight in choice.weights.items():
            block = Block(self._views(z, term.coordinates), term.kernel, 1.0)
            basis = Basis(block, np.random.default_rng(self._seed))
            rank = max(term.max_rank, min(MAX_RANK, MAX_FEATURES // len(choice.weights)))
            basis.grow_to(negligible(len(self._z)) / weight, rank)
            scaled = np.eye(basis.rank) * weight**0.5
            parts.append((term.coordinates, basis.expansion(scaled, np.zeros(basis.rank))))
        absorbed = self.nominees.absorbed if choice.level_weight else None
        full = sum(len(term.features) for term in choice.weights) >= MAX_FEATURES - 1
        return Design(self._views, parts, absorbed, choice.level_weight, index, full)


def _admit(fit: Evidence, tier: list[Term], chosen: list[Term], bar: float) -> bool:
    """Add those of the tier that pay, best first, each improved for as long as that pays."""

    def price(term: Term) -> Offer:
        return fit.offer(term.features, isinstance(term.kernel, Delta), robust=True)

    before, bids = len(chosen), {term: price(term) for term in tier if term not in chosen}
    for term in sorted(bids, key=lambda term: -bids[term].gain):
        # An RBF term pays for each further column, since its shape can be fitted to them.
        cost = bar + isinstance(term.kernel, Rbf) * (len(term.coordinates) - 1)
        # A term far behind the leader waits, since the leader may make it needless.
        least = max(cost, max(bid.gain for bid in bids.values()) / STEP)
        offer = price(term) if bids[term].gain > least and len(chosen) > before else bids[term]
        if offer.gain > least and len(fit.features) < MAX_FEATURES:
            rivals = term.neighbours(offer.coefficients, fit.residuals)
            while offer.gain > 2 * cost and (rival := next(rivals, None)):
                if (bid := price(rival)).gain > offer.gain + cost:
                    offer, term = bid, rival
                    rivals = term.neighbours(offer.coefficients, fit.residuals)
            fit.add(term.features, offer.weight)
            chosen.append(term)
    return len(chosen) > before
