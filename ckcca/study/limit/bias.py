"""The exponent of a bias: the error of the estimate that has no noise."""

import math

import numpy as np

from ckcca.operators.moments import Array
from ckcca.study.limit.exponent import Doubt, Exponent, exponent_of
from ckcca.study.limit.resolution import discrepancy, first_stretch, until_they_part
from ckcca.study.limit.tracing import ABOVE_ROUNDING, LOG_SIZES, SIZES, BiasTraces

ABSENT = Exponent(math.inf, math.inf, math.inf)
# The drops of a bias are read in its place where they are resolved this much further in log m.
_MUCH_FURTHER = 1.5


def bias_exponent(traces: BiasTraces, index: int) -> Exponent:
    curves, twin_share = traces.curves[index], float(traces.twin_share)
    own, least = curves[0], traces.least_visible()[index]
    if np.isnan(own).all():
        return Exponent(doubt=Doubt.FAILURE)
    if not np.any(own > least):
        return ABSENT

    # Two values that are both mere rounding agree.
    raised = np.maximum(curves[:, None], ABOVE_ROUNDING * traces.rounding[index])
    resolved = until_they_part(discrepancy(raised[0], raised[1], twin_share))
    columns = first_stretch(own > least)
    columns = columns[resolved[columns]]
    found = exponent_of(LOG_SIZES[columns], curves[:, None, columns], twin_share)

    by_drops = _by_its_drops(curves, least, twin_share)
    if math.log(by_drops.last_size) > _MUCH_FURTHER * np.nan_to_num(np.log(found.last_size)):
        found = by_drops
    elif len(columns) and _plunges(own, least, columns[-1], found) and resolved[columns[-1] + 1]:
        # A lattice runs out of features suddenly too, so only a law without one has surely ended.
        stands_for_itself = np.array_equal(curves[0], curves[1], equal_nan=True)
        steeper = found._replace(high=math.inf, doubt=Doubt.BENDING)
        return ABSENT._replace(last_size=found.last_size) if stands_for_itself else steeper
    return _allowing_for_a_stall(found, own, least)


def _by_its_drops(curves: Array, least: float, twin_share: float) -> Exponent:
    """A lattice may cut a constant off a norm. The drops from size to size do not feel that."""
    drops = (-np.diff(curves) / np.diff(LOG_SIZES))[:, None]
    middles = (LOG_SIZES[1:] + LOG_SIZES[:-1]) / 2
    resolved = until_they_part(discrepancy(drops[0], drops[1], twin_share))
    columns = first_stretch(resolved & np.all(drops[:2, 0] > 0, axis=0) & (curves[0, 1:] > least))
    found = exponent_of(middles[columns], drops[..., columns], twin_share)
    # Drops that die away say nothing of an error that never reaches zero.
    return found if np.nanmin(curves[0]) <= least else Exponent()


def _plunges(own: Array, least: float, last: int, found: Exponent) -> bool:
    """Whether it is gone at the next size, much sooner than its slope would bring that about."""
    if last + 1 == len(own) or not own[last + 1] <= least:
        return False
    least_slope = math.log(own[last] / max(own[last + 1], least / ABOVE_ROUNDING, 1e-300))
    least_slope /= LOG_SIZES[last + 1] - LOG_SIZES[last]
    return not least_slope < 1.5 * found.value


def _allowing_for_a_stall(found: Exponent, own: Array, least: float) -> Exponent:
    """Beyond its resolved sizes a lattice only flatters, so a bias that stalls there counts."""
    last = np.flatnonzero(~np.isnan(own))[-1]
    if not (own[last] > 10 * least and SIZES[last] > 10 * found.last_size):
        return found
    start = np.searchsorted(SIZES, 0.999 * found.last_size)
    if start == last or not own[start] > 0:
        return found
    further_slope = math.log(own[start] / own[last]) / (LOG_SIZES[last] - LOG_SIZES[start])
    if further_slope > found.low / 2:
        return found
    return found._replace(low=min(further_slope, found.low, 0), doubt=Doubt.BENDING)
