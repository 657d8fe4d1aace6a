"""Turns the resolved part of one curve into an interval for the power of m that it falls with.

The interval allows for a curve that still bends, for the lattice's own error, and for scatter.
docs/verdicts.md describes each under "The interval".
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ckcca.operators.moments import Array
from ckcca.study.limit.resolution import error_factor, root_mean_square, shares
from ckcca.study.slopes import student

# Slopes are read from the sizes whose log m is at least this share of the last one, and from at
# least FEWEST_SIZES sizes.
_WINDOW_START = 0.5
FEWEST_SIZES = 5
# The twins give an estimate of the lattice's error. The true error is taken to lie between this
# share of that estimate and all of it.
_LEAST_CORRECTION = 0.8
# The second twin shows how fast the lattice's error shrinks, but only if it differs from the twin
# at least this many times as much as the twin differs from the law.
_CLEAR_GROWTH = 1.25
# A smaller change of slope may be rounding, whose sign differs from machine to machine.
_VISIBLE_BEND = 1e-5
# A smaller slope may be rounding too: faint noise is right only to about eight digits.
_FLAT = 1e-8


class Doubt(Enum):
    """The main cause of an interval's width. It selects the reason that the user is given."""

    # The lattice or basis is too coarse.
    LATTICE = auto()
    # The curve is not yet straight on log-log axes.
    BENDING = auto()
    # There are too few draws of the noise.
    SAMPLING = auto()
    # The bias or the noise is so large that the quantity no longer answers to it.
    SATURATION = auto()
    # The bias undoes the noise, so the error is smaller than either.
    CANCELLATION = auto()
    # The method or the quantity gave no value.
    FAILURE = auto()


class Exponent(NamedTuple):
    """An estimate of an exponent, with its interval. `Exponent()` says that nothing is known."""

    value: float = math.nan
    low: float = -math.inf
    high: float = math.inf
    doubt: Doubt = Doubt.LATTICE
    # The largest m that it rests on.
    last_size: float = math.nan

    def plus(self, amount: float) -> Exponent:
        return self._replace(
            value=self.value + amount, low=self.low + amount, high=self.high + amount
        )


class _Window:
    """Fits slopes against a range of log m, which it splits into an earlier and a later half.

    Its methods take the logs of a curve's values. A slope is positive if the curve falls.
    """

    def __init__(self, logs: Array) -> None:
        self._logs = logs
        half = (len(logs) + 1) // 2
        self._early, self._late = slice(0, len(logs) - half + 1), slice(-half, None)

    def _slope(self, part: slice, values: Array) -> Array:
        centred = self._logs[part] - self._logs[part].mean()
        return -(values[..., part] @ centred) / (centred @ centred)

    def whole_slope(self, values: Array) -> float:
        return float(self._slope(slice(None), values))

    def late_slope(self, values: Array) -> Array:
        return self._slope(self._late, values)

    def moves_away_from_zero(self, values: Array) -> bool:
        """Return whether the values grow in absolute size over the later half."""
        return bool(self.late_slope(values) * values[self._late].mean() < 0)

    def extrapolated(self, values: Array) -> float:
        """Return the slope that the curve would reach if its bend came from a power of log m.

        A factor (log m)^k lowers a slope by k/log m, so the slopes of the two halves are
        extrapolated to 1/log m = 0. Any other bend dies away faster, and has its limit between the
        later slope and this one.
        """
        early, late = float(self._slope(self._early, values)), float(self.late_slope(values))
        if late > max(2 * early, _FLAT):
            # The curve has only begun to fall, and may steepen by any amount.
            return math.inf
        first, second = self._logs[self._early].mean(), self._logs[self._late].mean()
        return float(late + (late - early) * first / (second - first))

    def bends_both_ways(self, values: Array) -> bool:
        """Return whether the slope from size to size rises in some places and falls in others."""
        changes = np.diff(np.diff(values) / np.diff(self._logs))
        return bool(changes.min() < -_VISIBLE_BEND and changes.max() > _VISIBLE_BEND)

    def roughness(self, values: Array) -> float:
        """Return two standard errors of the later slope, from the scatter about m^-p·(log m)^k."""
        logs = self._logs
        design = np.column_stack([np.ones_like(logs), logs, np.log(logs)])
        residuals = values - design @ np.linalg.lstsq(design, values)[0]
        variance = residuals @ residuals / (len(logs) - design.shape[1])
        late = logs[self._late]
        return 2 * math.sqrt(variance / np.sum((late - late.mean()) ** 2))

    def sampling_error(self, draws: Array) -> float:
        """Return the half-width of a 90% interval for the later slope, over the draws of noise.

        Unlike the other methods, it takes the values themselves, of shape (draw, size).
        """
        if len(draws) == 1:
            return 0.0
        each = self.late_slope(shares(draws)) / 2
        return student(len(draws), 0.9) * float(each.std(ddof=1)) / math.sqrt(len(draws))


def exponent_of(logs: Array, curves: Array, twin_share: float) -> Exponent:
    """Return the exponent that a curve falls with, and its interval.

    `logs` holds the values of log m. `curves` has the shape (lattice, draw, size), and its three
    lattices are the law, its twin and its second twin.
    """
    if len(logs) < FEWEST_SIZES:
        return Exponent(last_size=math.exp(logs[-1]) if len(logs) else math.nan)
    count = max(int(np.sum(logs >= _WINDOW_START * logs[-1])), FEWEST_SIZES)
    window, curves = _Window(logs[-count:]), curves[..., -count:]
    with np.errstate(all="ignore"):
        own, twin, second_twin = (np.log(root_mean_square(curve)) for curve in curves)
        growth = float(window.late_slope(twin - second_twin) / window.late_slope(own - twin))

    # Each coarser lattice has `growth` times the error of the one before, so the law's own error is
    # (own − twin)/(growth − 1). That holds only while the lattices drift apart, and not where their
    # curves turn or cross.
    knows_growth = _CLEAR_GROWTH < growth < math.inf and window.moves_away_from_zero(own - twin)
    if knows_growth:
        factors = _LEAST_CORRECTION / (growth - 1), 1 / (growth - 1)
    else:
        factors = 0.0, error_factor(twin_share)
    corrected = [own + factor * (own - twin) for factor in factors]
    slopes = [float(window.late_slope(curve)) for curve in corrected]
    # Without `growth`, the correction is only a bound on the lattice's error. It would add a bend
    # of its own, so the uncorrected curve is extrapolated instead.
    limits = [window.extrapolated(curve) for curve in (corrected if knows_growth else [own])]
    if len(curves[0]) > 1:
        # Several draws mean that this is a noise. One that rests on a few rare cells wanders, so
        # its bend may be chance. We therefore allow the slope over the whole window too.
        limits.append(window.whole_slope(own))
    elif window.bends_both_ways(own):
        # The curve ripples, so the direction of its last bend says nothing about the limit. We
        # allow the same distance on the other side of the slope.
        limits += [2 * slopes[0] - limit for limit in limits if math.isfinite(limit)]
    if np.isnan(slopes).any():
        return Exponent(last_size=math.exp(logs[-1]))

    roughness, sampling = window.roughness(own), window.sampling_error(curves[0])
    margin = math.hypot(roughness, sampling)
    doubts = {
        Doubt.LATTICE: abs(slopes[1] - slopes[0]),
        Doubt.BENDING: abs(limits[0] - slopes[0]) + roughness,
        Doubt.SAMPLING: sampling,
    }
    return Exponent(
        value=slopes[0],
        low=min(slopes + limits) - margin,
        high=max(slopes + limits) + margin,
        doubt=max(doubts, key=doubts.__getitem__),
        last_size=math.exp(logs[-1]),
    )
