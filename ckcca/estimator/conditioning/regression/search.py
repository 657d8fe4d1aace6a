"""Forward selection of the terms of a kernel on Z, by marginal likelihood.

The search adds one term after another to a regression of some columns, the *targets*, on Z.

- The *evidence* is the marginal likelihood. A term's *gain* is what it would add to the log of
  that, and to *price* a term is to compute its gain. A term *pays* if it gains more than its cost.
- A *tier* is a list of terms that are priced together. Tiers of simple terms come first.
- The *absorbed* category is the categorical column of Z with the most levels. It needs no term,
  because the fit subtracts a shrunken mean for each of its levels.
- An *index* is the prediction of an earlier regression, used as a further column of Z. The word is
  that of single-index models, and does not mean a position.
- *Rules* are a term made of conditions, such as "add z₂ where z₀ > 0.3".
"""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.regression.evidence import Evidence, Offer
from ckcca.estimator.conditioning.regression.nominees import Nominees
from ckcca.estimator.conditioning.regression.ridge import Design, Fitted, Ridge
from ckcca.estimator.conditioning.regression.rules import Rules
from ckcca.estimator.conditioning.regression.terms import (
    MAX_COLUMNS,
    MAX_FEATURES,
    MAX_RANK,
    Pivots,
    Term,
)
from ckcca.estimator.conditioning.regression.unlearned import (
    directions_of,
    gain_by_chance,
    unlearned_share,
)
from ckcca.estimator.conditioning.regression.views import VALUES, Views, coordinates
from ckcca.estimator.data.rows import RowIndices, negligible, sample_rows
from ckcca.estimator.features.blocks import Block
from ckcca.operators.kernels import Delta, Rbf, Threshold
from ckcca.operators.moments import Array

# The gain in log evidence that admits a term, for one target.
_WORTHWHILE = 3.0
# After a gain of this many times the bar, the search goes back to the simplest tier.
_LARGE_GAIN = 4.0
# A term is put off if the best of its tier gains this many times as much.
_FAR_BEHIND = 4.0
# Rules are tried if what smooth terms miss could move a correlation by this many standard errors.
_WORTH_RULES = 0.75
# On up to this many rows, a search that is not strict always tries rules.
_FEW_ROWS = 200
# Rules are kept as a rival only if they gain this share of what all the smooth terms gained.
_PROMISING = 0.9
# `directions_of` says along how many directions of Z a term varies, as a real number. A term that
# follows one direction gets slightly more than 1, so only a number above this means several.
_ONE_DIRECTION = 1.01
# Rules with more conditions than this probably only approximate the true function.
_FEW_CONDITIONS = 20
# A term that did not pay is priced again only once a target's unexplained sum of squares has
# fallen to this share of what it was then.
_LESS_NOISE = 0.85


class Effort(NamedTuple):
    """How far a search goes."""

    # The most columns of Z that one smooth term may join. With 0, no term of Z is tried.
    joined: int
    # Whether to seek seasons, and to adjust a term's bandwidth, direction and rank.
    refine: bool = True


FULL, UP_TO_PAIRS, ADDITIVE, INDEX_ONLY = Effort(MAX_COLUMNS), Effort(2), Effort(1), Effort(0)
ROUGH = Effort(1, refine=False)


@dataclass(frozen=True)
class Choice:
    """What a search chose. A *weight* is a prior variance, in units of the noise's variance."""

    # Each chosen term, with its weight.
    weights: dict[Term, float]
    # The weight of the absorbed category's effects, or 0 if it has none.
    level_weight: float
    # The earlier regression, if a chosen term uses its prediction.
    index: Fitted | None
    # What the chosen terms leave of the targets, on the search's sample.
    residuals: Array
    # An estimate of the share of the residuals' variance that is still a function of Z.
    unlearned: float

    @property
    def variance(self) -> float:
        """The prior variance of the whole regression function."""
        parts = (weight * term.sketch.total_variance for term, weight in self.weights.items())
        return float(self.level_weight + sum(parts))


class Search:
    """Chooses terms on the rows in `sample`.

    The chosen terms then take their landmarks, the rows at which their features are centred, from
    the larger set of rows in `wide`.

    A `strictness` below 1 admits terms on less evidence.
    """

    def __init__(
        self,
        z: Array,
        levels: dict[int, int],
        groups: RowIndices | None,
        sample: RowIndices,
        pivots: Pivots,
        strictness: float = 1.0,
    ) -> None:
        self._z, self.sample, self._pivots, self._strictness = z, sample, pivots, strictness
        self._groups = None if groups is None else groups[sample]
        # The geometric mean of the sample's size and the number of all rows.
        size = round((len(z) * len(sample)) ** 0.5)
        self.wide = sample_rows(len(z), size, np.random.default_rng(pivots.seed))
        # With `by_rule`, landmarks are taken at even steps through the rows, and not at random. The
        # caller has sorted the sample for that, so if it holds every row, we keep its order.
        if pivots.by_rule and len(sample) == len(z):
            self.wide = sample
        self._views = Views.of(z, sample, levels)
        self.nominees = Nominees(self._views(z[sample]), levels, pivots)
        self._recent_indices: deque[tuple[Fitted, Term]] = deque(maxlen=2)

    @property
    def nbytes(self) -> int:
        """The memory of the terms that it keeps for later targets."""
        indices = sum(term.nbytes for _, term in self._recent_indices)
        return self.nominees.nbytes + indices

    def run(
        self,
        targets: Array,
        index: Fitted | None = None,
        effort: Effort = FULL,
        detail: float | None = None,
        row_weights: Array | None = None,
    ) -> Choice:
        """The terms that predict the targets, which have a row for each row of the sample.

        The targets may be a function of what the earlier regression `index` predicts. So an RBF
        term of that prediction is tried first. If the targets come from rounded values, they also
        ripple as the prediction moves from one rounding step to the next. `detail` is then the
        bandwidth of a second, narrow RBF term, which can follow that ripple.
        """
        fit, chosen = self._start(targets, row_weights), list[Term]()
        for term in self._index_terms(index, detail) if index else []:
            _admit(fit, [term], chosen, self._bar(fit), {}, effort.refine)
        # The index is dropped if no term of it paid.
        index = index if chosen else None
        if effort.joined:
            # The earlier regression has already sought periodic terms, and its prediction includes
            # them. So they are sought here only if the index is not in use.
            self._grow(fit, chosen, effort, seasons=effort.refine and not index)
        return self._choice(fit, chosen, index)

    def run_with_rules(self, targets: Array) -> Choice:
        """Like `run`. But if smooth terms miss much, a fit that starts from rules competes."""
        fit, chosen = self._start(targets), list[Term]()
        start = fit.log_evidence
        self._grow(fit, chosen)
        smooth = self._choice(fit, chosen, None)
        # Rules pay where columns interact or jump. On few rows smooth terms may see neither, so a
        # search that is not strict tries rules anyway.
        interacts = max(directions_of(chosen).values(), default=0) > _ONE_DIRECTION
        rough = interacts or any(isinstance(term.kernel, Threshold) for term in chosen)
        much_unlearned = smooth.unlearned * fit.rows**0.5 > _WORTH_RULES
        few_rows = self._strictness < 1 and fit.rows <= _FEW_ROWS
        if not (few_rows or (rough and much_unlearned)):
            return smooth
        # Both fits chose their terms from many, so each is charged what that gains by chance.
        to_beat = self._net_evidence(fit, chosen)
        rules = self.nominees.rules(fit.targets, chosen, _PROMISING * (to_beat - start), few_rows)
        if rules is None:
            return smooth
        # The rival fit has the rules first, and then whatever other terms still pay.
        rival, terms = self._start(targets), [rules]
        rival.add(rules.features, rival.offer(rules.features).weight)
        # The smooth terms are at hand, so they show quickly whether the rules have a chance.
        _admit(rival, chosen, terms, self._bar(fit), {}, refine=False)
        rival.reweigh()
        if self._net_evidence(rival, terms) < to_beat - _WORTHWHILE:
            return smooth
        self._grow(rival, terms)
        ruled = self._choice(rival, terms, None)
        lead = self._net_evidence(rival, terms) - to_beat
        assert isinstance(rules.kernel, Rules)
        few = len(rules.kernel.tested) <= _FEW_CONDITIONS
        if few and lead > gain_by_chance(rules, self._z.shape[1]):
            return ruled
        if lead < 0:
            return smooth
        # Neither is clearly right, as where many small steps follow a curved edge. Take both.
        # The sum has no estimate of its own for what it misses. It takes that of the smooth fit,
        # but no less than that of the fit with rules, and no more than twice as much.
        unlearned = float(np.clip(smooth.unlearned, ruled.unlearned, 2 * ruled.unlearned))
        return replace(ruled, weights=smooth.weights | ruled.weights, unlearned=unlearned)

    def _net_evidence(self, fit: Evidence, terms: list[Term]) -> float:
        """The log evidence, less what each term would gain by chance or, if smaller, did gain."""
        by_chance = [gain_by_chance(term, self._z.shape[1]) for term in terms]
        # Rules are charged in full, since the question is whether they are real.
        limits = [
            np.inf if isinstance(t.kernel, Rules) else g
            for t, g in zip(terms, fit.gains, strict=True)
        ]
        return float(fit.log_evidence - np.minimum(by_chance, limits).sum())

    def _index_term(self, index: Fitted) -> Term:
        """A wide RBF term of the index. The last two are kept, as X and Y each reuse theirs."""
        for known, term in self._recent_indices:
            if known is index:
                return term
        fitted = index(self._z[self.sample])
        at = coordinates(self._z.shape[1] + np.arange(fitted.shape[1]), VALUES)
        term = Term(at, fitted, Rbf("Z", len(at), {}, 1 / len(at)), self._pivots, MAX_RANK // 4)
        self._recent_indices.append((index, term))
        return term

    def _index_terms(self, index: Fitted, detail: float | None) -> list[Term]:
        """The wide term and, with `detail`, a narrow one. A constant index gets neither."""
        wide = self._index_term(index)
        if not np.ptp(wide.points, axis=0).any():
            return []
        if not detail:
            return [wide]
        kernel = Rbf("Z", wide.kernel.columns, {}, detail**-2 / wide.kernel.columns)
        return [wide, replace(wide, kernel=kernel, max_rank=MAX_RANK // 2)]

    def _start(self, targets: Array, row_weights: Array | None = None) -> Evidence:
        """A fit that has no terms yet."""
        absorbed = self.nominees.absorbed
        labels = None if absorbed is None else self._z[self.sample, absorbed].astype(np.intp)
        return Evidence(targets, labels, self._groups, row_weights)

    def _bar(self, fit: Evidence) -> float:
        """The gain that a term must exceed to be added."""
        return self._strictness * _WORTHWHILE * fit.targets.shape[1] ** 0.5

    def _grow(
        self, fit: Evidence, chosen: list[Term], effort: Effort = FULL, seasons: bool = True
    ) -> None:
        """Add terms of Z to `fit` and to `chosen`, for as long as any pays."""
        bar = self._bar(fit)
        # The quick screens that nominate terms pick the best of all columns, which gains more by
        # chance. So they must show more than the bar.
        least = bar + self._strictness * np.log(self._z.shape[1])
        refused: dict[Term, Array] = {}
        if not fit.targets.any() or not len(self.nominees.varying):
            return
        while len(fit.features) < MAX_FEATURES:
            fit.reweigh()
            tiers = self.nominees.tiers(fit, chosen, least, seasons, effort.joined)
            gains = (_admit(fit, tier, chosen, bar, refused, effort.refine) for tier in tiers)
            # A large gain may uncover simpler terms, so the tiers start again. A slight one cannot.
            if not any(gain > _LARGE_GAIN * bar for gain in gains):
                break

    def _choice(self, fit: Evidence, chosen: list[Term], index: Fitted | None) -> Choice:
        # With groups, `redundancy` rows are worth one independent row, and the fit takes the noise
        # to be that many times larger. Multiplying by it restores the units of one row's noise.
        # The fit's first weight is that of the intercept.
        weights = dict(zip(chosen, (fit.weights[1:] * fit.redundancy).tolist(), strict=True))
        unlearned = unlearned_share(fit, chosen, self._z.shape[1])
        return Choice(weights, fit.level_weight * fit.redundancy, index, fit.residuals, unlearned)

    def ridge(
        self, choice: Choice, penalty: float = 1.0, row_weights: Array | None = None
    ) -> Ridge:
        """The regression of all rows of Z on the chosen terms."""
        design = self.design(choice)
        if len(self.sample) < len(self._z):
            return Ridge(design, self._z, penalty, row_weights)
        # The search saw every row, so most of the features have been computed already.
        parts = [np.ones((1, len(self._z)))]
        for (term, weight), (_, made) in zip(choice.weights.items(), design.terms, strict=True):
            if self._sketch_suffices(term, weight):
                parts.append(term.sketch.uncentred(len(made.intercept)) * weight**0.5)
            else:
                parts.append(made.coefficients.T @ made.kernel(made.landmarks, term.points))
        features = np.vstack(parts).T[np.argsort(self.sample)]
        return Ridge(design, self._z, penalty, row_weights, features)

    def _sketch_suffices(self, term: Term, weight: float) -> bool:
        """Whether the features on which the term was priced are accurate enough to keep."""
        all_rows = len(self.sample) == len(self._z)
        return all_rows and term.sketch.missed[-1] <= negligible(len(self._z)) / weight

    def design(self, choice: Choice) -> Design:
        """The chosen kernel as features, with enough of them to make its error negligible."""
        index, parts = choice.index, []
        z = self._z[self.wide]
        if index:
            on_sample = self.wide is self.sample
            z = np.hstack([z, self._index_term(index).points if on_sample else index(z)])
        for term, weight in choice.weights.items():
            may_miss = negligible(len(self._z)) / weight
            if self._sketch_suffices(term, weight):
                parts.append((term.coordinates, term.sketch.leading(may_miss, weight**0.5)))
                continue
            block = Block(self._views(z, term.coordinates), term.kernel, 1.0)
            basis = self._pivots.basis(block)
            rank = max(term.max_rank, min(MAX_RANK, MAX_FEATURES // len(choice.weights)))
            basis.grow_to(may_miss, rank)
            scaled = np.eye(basis.rank) * weight**0.5
            parts.append((term.coordinates, basis.expansion(scaled, np.zeros(basis.rank))))
        absorbed = self.nominees.absorbed if choice.level_weight else None
        # Whether the search stopped at the limit on features, and so may have left some of Z in.
        full = sum(len(term.features) for term in choice.weights) >= MAX_FEATURES - 1
        return Design(self._views, parts, absorbed, choice.level_weight, index, full)


def _admit(
    fit: Evidence,
    tier: list[Term],
    chosen: list[Term],
    bar: float,
    refused: dict[Term, Array],
    refine: bool,
) -> float:
    """Add those of the tier that pay, best first. Returns the largest gain of any that was added.

    `fit.energy` is each target's unexplained sum of squares, with the ridge's penalty. `refused`
    records what it was when a term last failed to pay, so that the term is not priced in vain.
    """
    bids = {}
    for term in tier:
        in_vain = term in refused and (fit.energy > _LESS_NOISE * refused[term]).all()
        if term not in chosen and term not in bids and not in_vain:
            bids[term] = _price(fit, term, _cost(term, bar))
            if bids[term].gain <= _cost(term, bar):
                refused[term] = fit.energy
    largest = 0.0
    for term in sorted(bids, key=lambda term: -bids[term].gain):
        # A term far behind the leader waits, since the leader may make it needless.
        least = max(_cost(term, bar), max(bid.gain for bid in bids.values()) / _FAR_BEHIND)
        # Once another term has been added, the old price is out of date.
        offer = _price(fit, term, least) if largest and bids[term].gain > least else bids[term]
        if offer.gain > least and len(fit.features) < MAX_FEATURES:
            if refine:
                term, offer = _improved(fit, term, offer, _cost(term, bar))
            fit.add(term.features, offer.weight)
            chosen.append(term)
            largest = max(largest, offer.gain)
    return largest


def _cost(term: Term, bar: float) -> float:
    """The bar. An RBF term costs 1 more for each further column, as its shape is fitted too."""
    return bar + isinstance(term.kernel, Rbf) * (len(term.coordinates) - 1)


def _price(fit: Evidence, term: Term, needed: float) -> Offer:
    """The term's gain and its best weight.

    A term can gain by fitting a few very noisy rows. The check for that is slow and can only lower
    the gain, so it is made only if the gain is above what is `needed`.
    """
    is_category = isinstance(term.kernel, Delta)
    return fit.offer(term.features, is_category, doubt_above=needed, gram=term.gram)


def _improved(fit: Evidence, term: Term, offer: Offer, cost: float) -> tuple[Term, Offer]:
    """The best variant of a term that is about to be added, with its offer."""
    # A column can enter as its values or as its normal scores. Take whichever gains more.
    other = term.in_other_view
    if other and (bid := _price(fit, other, offer.gain)).gain > offer.gain:
        offer, term = bid, other
    # A term's `neighbours` differ from it in direction, bandwidth or rank. Move to one whenever
    # that adds more than `cost` to the gain. A term that barely pays is not worth this work.
    rivals = term.neighbours(offer, fit.residuals)
    while offer.gain > 2 * cost and (found := next(rivals, None)):
        rival, steps = found
        bid = _price(fit, rival, offer.gain + cost)
        if bid.gain > offer.gain + cost:
            offer, term = bid, rival
            rivals = term.neighbours(offer, fit.residuals, steps)
    return term, offer
