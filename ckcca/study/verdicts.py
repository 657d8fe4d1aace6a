"""A claimed exponent against the measured slope and the exact curve's limit."""

import math

from ckcca.study.slopes import Slope


def _compare(exponent: float, claimed: float) -> str:
    tolerance = max(0.005, 0.1 * claimed)
    if abs(exponent - claimed) <= tolerance:
        return "tight"
    return "slack" if exponent > claimed else "violated"


def verdict(slope: Slope, limit: float, claimed: float, noise_agrees: bool) -> str:
    """The theorems are asymptotic upper bounds, so the slope and the limit must agree."""
    if not noise_agrees:
        return "mismatch"
    if math.isnan(claimed):
        return "no-claim"
    if math.isnan(slope.measured):
        return "unresolved"
    found = _compare(slope.ci_low, claimed)
    if found != _compare(slope.ci_high, claimed):
        return "unresolved"
    if found == _compare(0, claimed) == "tight":
        # The claim is so small that an error which never falls would pass too.
        return "unresolved"
    return found if found == _compare(limit, claimed) else "pre-asymptotic"
