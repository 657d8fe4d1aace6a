"""A claimed exponent against the interval that was measured for it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ckcca.study.limit import reasons
from ckcca.study.limit.exponent import Exponent

VERDICTS = ("tight", "slack", "violated", "pre-asymptotic", "unresolved", "no-claim")
DECIDED = VERDICTS[:3]
UNDECIDED = VERDICTS[3:5]

# What a verdict speaks of, or rests on.
OF_THE_LIMIT = "the limit"
BEYOND_THE_SAMPLES = "the limit, from sizes that no sample reached"
SIMULATED_ONLY = "the simulated sizes only"

DEFAULT_TOLERANCE = 0.1
# A share of a claim of 0 is nothing, so that claim has this margin.
_MARGIN_AT_ZERO = 0.005
# Unless a claim has its own tolerance, it does not pass if it is bolder than the interval by the
# first of these shares. It is violated if it is bolder than a much wider interval by the second.
_TOO_BOLD, _CLEARLY_TOO_BOLD = 0.02, 0.05
_WIDENING = 3


class Verdict(NamedTuple):
    verdict: str
    reason: str = ""


def margin(claimed: float, share: float = DEFAULT_TOLERANCE) -> float:
    """How far from a claim counts as equal to it."""
    if math.isinf(claimed):
        return 0.0
    return share * abs(claimed) if claimed else _MARGIN_AT_ZERO


class Rate(NamedTuple):
    """All the evidence on one error's exponent, which is the least of its parts'."""

    parts: Sequence[Exponent]
    # The verdict where the interval allows more than one.
    undecided: Verdict
    scope: str

    @property
    def value(self) -> float:
        values = [part.value for part in self.parts]
        return math.nan if any(map(math.isnan, values)) else min(values)

    @property
    def low(self) -> float:
        return min(part.low for part in self.parts)

    @property
    def high(self) -> float:
        return min(part.high for part in self.parts)

    @property
    def last_size(self) -> float:
        """The largest m that it rests on, or NaN if none is known."""
        ends = [part.last_size for part in self.parts if not math.isnan(part.last_size)]
        return max(ends, default=math.nan)

    def _widened(self) -> tuple[float, float]:
        """A bend can hide a logarithm of a few times its size. A straight curve hides none."""
        lows, highs = [], []
        for part in self.parts:
            width = 0 if part.low == part.high else _WIDENING * (part.high - part.low)
            lows.append(part.low - width)
            highs.append(part.high + width)
        return min(lows), min(highs)

    def verdict(
        self, claimed: float, tolerance: float | None = None, bound: str = "upper"
    ) -> Verdict:
        """It is decided only if the whole interval gives one answer."""
        low, high = self.low, self.high
        widest_low, widest_high = self._widened()
        if bound == "lower":
            # To fall no faster than a claim is, with the signs turned, to fall at least as fast.
            claimed, low, high, widest_high = -claimed, -high, -low, -widest_low
        near = margin(claimed, tolerance or DEFAULT_TOLERANCE)
        if high < claimed - near:
            return Verdict("violated")
        if low > claimed + near:
            return Verdict("slack")
        is_near = claimed - near <= low and high <= claimed + near
        if tolerance is None and widest_high < claimed - margin(claimed, _CLEARLY_TOO_BOLD):
            return Verdict("violated")
        if tolerance is None and is_near and high < claimed - margin(claimed, _TOO_BOLD):
            return Verdict("unresolved", reasons.TOO_NEAR)
        return Verdict("tight") if is_near else self.undecided
