"""What an experiment found about one statement."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ckcca.audit.causes import CAUSES

COLUMNS = (
    *("claim", "status", "evidence", "correction", "statement", "cases", "violations"),
    *("correction_holds", "where", "cause", "severity", "summary"),
)
# Two routes to one number agree if they are this close.
AGREEMENT = 1e-9
# The same, where a route divides by something small and so magnifies rounding.
ROUGH_AGREEMENT = 1e-6


class Finding(NamedTuple):
    """`printed` and `corrected` hold, for each case tried, whether the statement was satisfied.

    Mathematics in the texts is inline TeX between single dollar signs.
    """

    claim: str
    where: str
    statement: str
    evidence: str
    printed: list[bool]
    correction: str = ""
    corrected: list[bool] | None = None
    # Whether the cases showed room between the printed bound and the corrected one.
    has_room: bool = False
    # A key of CAUSES. It is reported only if a case fails.
    cause: str = "unexplained"

    @property
    def status(self) -> str:
        if not all(self.printed):
            return "false-as-printed"
        return "loose" if self.has_room and all(self.corrected or [False]) else "holds"

    def row(self) -> dict[str, Any]:
        cause = "" if all(self.printed) else self.cause
        severity, summary = CAUSES[cause] if cause else ("", "")
        return {
            "claim": self.claim,
            "status": self.status,
            "evidence": self.evidence,
            "correction": self.correction,
            "statement": self.statement,
            "cases": len(self.printed),
            "violations": self.printed.count(False),
            "correction_holds": all(self.corrected) if self.corrected else None,
            "where": self.where,
            "cause": cause,
            "severity": severity,
            "summary": summary,
        }


def at_most(values: Iterable[float], limit: float) -> list[bool]:
    """Whether each value is within the limit. NaN is not."""
    return [bool(value <= limit) for value in values]
