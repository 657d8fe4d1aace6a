"""Exponents that a user states are checked before a claim is judged by them.

The exact bias falls at least like ε^s, by the paper's Lemma 2. If it does not, the fault lies in
what was stated, and not in the claim that used it.
"""

import math

from ckcca.study.limit import reasons
from ckcca.study.limit.evidence import Evidence
from ckcca.study.verdicts import OF_THE_LIMIT, UNDECIDED, Rate, Verdict
from ckcca.theory.claims import Claim

_SMOOTHNESS = {"r", "q", "t", "s"}


def objection(
    claim: Claim, verdict: Verdict, evidence: Evidence, s: float, b: float
) -> Verdict | None:
    """What must be said in place of this verdict, if anything. `b` is the order of the HS bias."""
    used = [s] * bool(claim.variables & _SMOOTHNESS) + [b] * ("b" in claim.variables)
    stated = max((order for order in used if not math.isnan(order)), default=0)
    if not stated:
        return None
    order = evidence.exact_bias_order()
    of_the_stated = Rate([order], Verdict("unresolved"), OF_THE_LIMIT).verdict(stated).verdict
    is_contradicted = of_the_stated == "violated"
    if is_contradicted or (verdict.verdict == "violated" and of_the_stated in UNDECIDED):
        return Verdict("unresolved", reasons.stated_too_high(order, stated, is_contradicted))
    return None
