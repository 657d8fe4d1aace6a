"""What an experiment found about one statement."""

from collections.abc import Iterable
from typing import Any, NamedTuple

# Two routes to one number agree if they are this close.
AGREEMENT = 1e-9


class Finding(NamedTuple):
    """`printed` and `corrected` hold, for each case tried, whether the statement was satisfied."""

    claim: str
    statement: str
    evidence: str
    printed: list[bool]
    correction: str = ""
    corrected: list[bool] | None = None
    # Whether the cases showed room between the printed bound and the corrected one.
    has_room: bool = False

    @property
    def status(self) -> str:
        if not all(self.printed):
            return "false-as-printed"
        return "loose" if self.has_room and all(self.corrected or [False]) else "holds"

    def row(self) -> dict[str, Any]:
        return {
            "claim": self.claim,
            "status": self.status,
            "evidence": self.evidence,
            "correction": self.correction,
            "statement": self.statement,
            "cases": len(self.printed),
            "violations": self.printed.count(False),
            "correction_holds": all(self.corrected) if self.corrected else None,
        }


def at_most(values: Iterable[float], limit: float) -> list[bool]:
    """Whether each value is within the limit. NaN is not."""
    return [bool(value <= limit) for value in values]
