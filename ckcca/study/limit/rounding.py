"""Measures how large an error rounding alone can give.

A fixed threshold would not do, because a user's quantity or target can have any units. So we
*shake* an input, by adding tiny random numbers to it, and see how far the quantity moves.
"""

import math

import numpy as np

from ckcca.methods.estimate import OperatorEstimate
from ckcca.operators.moments import Array
from ckcca.quantities.own_target import OwnTarget
from ckcca.study.limit.bench import Bench, left_out_if_it_fails

# An estimate's entries are right to about _ROUNDING, as a share of the largest. A norm that is
# computed from a difference of squares can be off by the square root of that.
_ROUNDING, _ROOT_OF_ROUNDING = 1e-14, 1e-7


def floors_and_rounding(bench: Bench) -> tuple[Array, Array]:
    """Return, for each series, its floor and the error that rounding can give.

    The floor is the error of the best estimate that the law's basis allows.
    """
    best = bench.target.nearest()
    references = dict.fromkeys(bench.experiment.runs, best)
    jitter = _jitter_for(best.operator)

    def effect(level: float) -> Array:
        jittered = best.with_operator(best.operator + level * bench.target.magnitude * jitter)
        return np.nan_to_num(bench.distances(dict.fromkeys(references, jittered), references))

    floors = np.nan_to_num(bench.errors(references))
    coarse, measured = effect(_ROOT_OF_ROUNDING), effect(_ROUNDING)
    # So small an effect is itself rounded, by a few percent that differ between processors. Two
    # larger shakes predict it exactly, unless the quantity adds much rounding of its own.
    halfway = effect(math.sqrt(_ROUNDING * _ROOT_OF_ROUNDING))
    predicted = halfway * np.divide(halfway, coarse, out=np.zeros_like(coarse), where=coarse > 0)
    rounding = np.where(np.isclose(measured, predicted, rtol=0.5, atol=0), predicted, measured)
    rounding = np.maximum(rounding, np.where(floors < coarse, floors, 0))
    if isinstance(bench.target, OwnTarget):
        rounding = np.maximum(rounding, _passed_on(bench, bench.target))
    return floors, rounding


def _jitter_for(operator: Array) -> Array:
    """Return a random array of the operator's shape, whose entries have a size of about 1.

    For a matrix it is made of signs along the singular vectors. Every singular value then moves by
    1, and none by next to nothing, whichever signs the processor gave the basis.
    """
    normal = np.random.default_rng(0).standard_normal(operator.shape)
    if operator.ndim != 2:
        return normal
    left, _, right = np.linalg.svd(operator)
    return left @ np.sign(normal) @ right


def _passed_on(bench: Bench, target: OwnTarget) -> Array:
    """Return the error that rounding in the moments passes on to a user's target.

    Shaking the target itself shows nothing where it is 0, so this is then the only measure.
    """
    effect = _effect_of_shaking(bench, target, _ROUNDING)
    # A target may jump, as an eigenvector does at a tie. A jump is a real error and no rounding,
    # so only what shrinks in step with the shaking counts.
    in_step = _effect_of_shaking(bench, target, _ROOT_OF_ROUNDING) * _ROUNDING / _ROOT_OF_ROUNDING
    return np.minimum(effect, in_step)


def _effect_of_shaking(bench: Bench, target: OwnTarget, level: float) -> Array:
    """Return how far the target or the estimates move if the moments are shaken by `level`."""
    experiment, stand_ins = bench.experiment, bench.stand_ins
    effects = [np.full(len(experiment.series), math.nan)]
    with left_out_if_it_fails():
        moved = OperatorEstimate(target.value_at(stand_ins.shaken_moments(level)))
        truths = dict.fromkeys(experiment.runs, target.nearest())
        effects.append(bench.distances(dict.fromkeys(truths, moved), truths))
    shaken = stand_ins.with_moments(stand_ins.shaken_moments(level))
    for size in (experiment.sizes[0], experiment.sizes[-1]):
        references = bench.estimates(experiment.stand_in_runs, stand_ins.noiseless(size))
        estimates = bench.estimates(references, shaken.of_size(size))
        effects.append(bench.distances(estimates, references))
    return np.nan_to_num(effects).max(axis=0)
