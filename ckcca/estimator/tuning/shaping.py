"""Shaping the RBF kernels of X and Y to a link that a sample shows clearly.

The cost of a fit is the square of its rank, and two things keep the rank low. A wide kernel with
a small ε holds a smooth function in few features. And a kernel that treats all directions alike
spends most features on directions that carry no link, so we "turn" it: γ becomes a matrix that is
large only along the gradients of the canonical functions.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.regression.terms import MAX_COLUMNS
from ckcca.estimator.data.rows import level_sums, rows_of
from ckcca.estimator.tuning.directions import gradient_metric, product_metric, with_metric
from ckcca.estimator.tuning.held_out import CrossCheck, cross_check
from ckcca.estimator.tuning.sample import TuningSample
from ckcca.operators.kernels import Rbf
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import leading_pairs

# This many pairs steer the kernels, whatever `n_components` is.
_STEERING_PAIRS = 8
# A held-out correlation counts if it is this many standard errors above zero.
_CLEAR_LINK_ERRORS = 4
# The ratio of one γ to the next.
_GAMMA_RATIO = 5.0
_MOST_TURNS, _MOST_NARROWINGS = 5, 4
# Each candidate takes the best of these m·ε, in units of the block's variance in feature space.
_PENALTIES = np.array([30, 1, 0.03])
# Up to this many columns, the sample's features hold all products of two columns.
_FEW_COLUMNS = 5
# The rank at which a fine pattern is sought.
_FINE_RANK = 96
# The least share of a variate's variance that is taken for noise.
_LEAST_NOISE = 0.01


class _Candidate(NamedTuple):
    """A sample with some kernels, the best ε for them, and how its pairs fare on held-out rows."""

    sample: TuningSample
    epsilons: Array
    check: CrossCheck

    @property
    def strength(self) -> float:
        """The 4-norm of the correlations: near the largest, but nearly as large ones add to it."""
        return float(np.linalg.norm(self.check.correlations.clip(0), 4))

    def beats(self, other: _Candidate) -> bool:
        return self.strength > other.strength + self._standard_error

    @property
    def large_pairs(self) -> np.ndarray:
        return self.check.correlations > _CLEAR_LINK_ERRORS * self._standard_error

    @property
    def shows_link(self) -> bool:
        """Whether some pair has a large correlation that does not rest on a few far rows."""
        if not self.large_pairs.any():
            return False
        (left_x, left_y), folds = self.sample.residuals, self.sample.folds(2)
        products = np.zeros((len(folds), _STEERING_PAIRS))
        for half, (f, g) in enumerate(self.check.weights):
            held_out = folds != half
            products[held_out, : f.shape[1]] = ((left_x @ f) * (left_y @ g))[held_out]
        if self.sample.groups is not None:
            products = level_sums(self.sample.groups, products)
        # A sum of k terms is at most √k times their norm, so a few rows cannot pass this.
        steady = products.sum(axis=0) > _CLEAR_LINK_ERRORS * np.linalg.norm(products, axis=0)
        return bool((steady & self.large_pairs).any())

    @property
    def _standard_error(self) -> float:
        """That of a correlation near zero."""
        return self.sample.worth_of(len(self.sample.rows)) ** -0.5


def shaped(sample: TuningSample, free: list[bool], given_z: bool) -> TuningSample | None:
    """The sample with its `free` kernels shaped, and perhaps more rank. None without a clear link.

    The regression on Z was learned for the leading features of the sample's own kernels. What it
    misses of finer features would pass for a link. So given Z, the link must be clear in those
    leading features, and no kernel ends up narrower than it began.
    """
    # The number of numeric columns of each block, or 0 if its kernel is not to change.
    widths = [
        kernel.columns - len(kernel.levels) if is_free else 0
        for kernel, is_free in zip(sample.kernels, free, strict=True)
    ]
    # On one column rank costs next to nothing, so there is no need to widen the kernel.
    widened = [width > 1 for width in widths]
    narrowings = [widened] if given_z else [free] * _MOST_NARROWINGS
    screened = [_FEW_COLUMNS < width <= MAX_COLUMNS for width in widths]
    if given_z and not _leading_features_show_link(sample, screened):
        return None

    best = _judged(_scaled(sample, widened, 1 / _GAMMA_RATIO))
    if any(screened):
        candidate = _judged(_screened(best.sample, screened))
        best = candidate if candidate.beats(best) else best
    # Among many columns, a narrow kernel can pay only once it is turned.
    turn_first = any(screened) and best.shows_link
    if not turn_first:
        best = _narrowed(best, narrowings)
        # A narrow kernel loses at a low rank even where the link is wiggly. So where columns are
        # few enough for a fine pattern to be found, we try one at a high rank too.
        few = [0 < width <= _FEW_COLUMNS for width in widths]
        if any(few) and any(widened):
            narrow = sample if given_z else _scaled(sample, few, _GAMMA_RATIO)
            candidate = _judged(narrow.with_rank(_FINE_RANK))
            best = candidate if candidate.beats(best) and candidate.shows_link else best
    if not best.shows_link:
        return None
    best = _turned(best, [1 < width <= MAX_COLUMNS for width in widths])
    if turn_first:
        best = _narrowed(best, narrowings)
    return best.sample


def shows_stronger_link(sample: TuningSample, other: TuningSample) -> bool:
    """Whether its held-out correlations are clearly above those of the `other`."""
    return _judged(sample).beats(_judged(other))


def _leading_features_show_link(sample: TuningSample, screened: list[bool]) -> bool:
    """Whether a link is clear at a large ε, in the sample's kernels or once they are screened."""
    if _judged(sample, _PENALTIES[:1]).shows_link:
        return True
    return any(screened) and _judged(_screened(sample, screened), _PENALTIES[:1]).shows_link


def _judged(sample: TuningSample, penalties: Array = _PENALTIES) -> _Candidate:
    (x, y), (left_x, left_y) = sample.sides, sample.residuals
    halves, folds, no_z = [], sample.folds(2), np.empty((0, 0))
    for fold in range(2):
        half = np.flatnonzero(folds == fold)
        f, g, rows = rows_of(x.scores, half), rows_of(y.scores, half), max(len(half), 1)
        cross = rows_of(left_y, half).T @ rows_of(left_x, half) / rows
        halves.append(Covariances(f.T @ f / rows, g.T @ g / rows, no_z, cross, no_z, no_z))
    epsilons = np.outer(penalties / len(folds), [x.total_variance, y.total_variance])
    checks = cross_check(halves, epsilons, _STEERING_PAIRS)
    candidates = [_Candidate(sample, *pair) for pair in zip(epsilons, checks, strict=True)]
    return max(candidates, key=lambda candidate: candidate.strength)


def _scaled(sample: TuningSample, which: list[bool], factor: float) -> TuningSample:
    kernels = sample.kernels
    for i in np.flatnonzero(which):
        kernel = kernels[i]
        assert isinstance(kernel, Rbf)
        kernels[i] = replace(kernel, gamma=kernel.gamma * factor)
    return sample.with_kernels(kernels) if any(which) else sample


def _narrowed(best: _Candidate, steps: list[list[bool]]) -> _Candidate:
    """Narrow the kernels for as long as that is clearly better, since a link may be wiggly."""
    for which in filter(any, steps):
        candidate = _judged(_scaled(best.sample, which, _GAMMA_RATIO))
        if not (candidate.beats(best) and candidate.shows_link):
            break
        best = candidate
    return best


def _screened(sample: TuningSample, which: list[bool]) -> TuningSample:
    """Favour the columns and directions that predict the other block, alone or in a product."""
    kernels = sample.kernels
    for i in np.flatnonzero(which):
        metric = product_metric(sample.sides[i], sample.residuals[1 - i], sample.redundancy)
        kernels[i] = with_metric(sample.sides[i], metric)
    return sample.with_kernels(kernels)


def _turned(best: _Candidate, which: list[bool]) -> _Candidate:
    """Turn the kernels again and again, for as long as that is clearly better."""
    for _ in range(_MOST_TURNS if any(which) else 0):
        last, candidate = best, _judged(_turned_once(best, which))
        # At a tie the turned kernels win, since they need less rank.
        if candidate.shows_link and not last.beats(candidate):
            best = candidate
        if not best.beats(last):
            break
    return best


def _turned_once(candidate: _Candidate, which: list[bool]) -> TuningSample:
    sample, kernels = candidate.sample, candidate.sample.kernels
    scales = sample.scales(list(candidate.epsilons))
    x, y = map(np.multiply, sample.residuals, scales, strict=True)
    values, *vectors = leading_pairs(y.T @ x, _STEERING_PAIRS)
    steering = np.flatnonzero(candidate.large_pairs[: len(values)])
    # Each pair steers by its squared signal-to-noise ratio, so the leading ones get most rank.
    explained = candidate.check.correlations[steering] ** 2
    weights = (explained / (1 + _LEAST_NOISE - explained)) ** 2
    for i in np.flatnonzero(which):
        functions = scales[i][:, None] * vectors[i][:, steering]
        metric = gradient_metric(sample.sides[i], functions, weights)
        kernels[i] = with_metric(sample.sides[i], metric)
    return sample.with_kernels(kernels)
