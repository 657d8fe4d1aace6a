"""The lines that end a run."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from ckcca.config import Study
from ckcca.figures.selection import spoken
from ckcca.report.wording import NO_VERDICT
from ckcca.study.csv_files import Reader
from ckcca.study.verdicts import VERDICTS

MAX_ROWS = 30


def verdict_counts(verdicts: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How many rates got each verdict. A claim's silence is not counted."""

    def counted(found: pd.Series) -> str:
        counts = found.value_counts()
        return ", ".join(
            f"{counts[name]} {name}" for name in ("mismatch", *VERDICTS) if name in counts
        )

    groups = spoken(verdicts).groupby(by, sort=False)
    return groups.verdict.agg(counted).rename("verdicts").reset_index()


def rejection_summary(calibration: pd.DataFrame) -> pd.DataFrame:
    """For each test and level: its mean and worst rate under the nulls, and its mean power."""
    keys = ["test", "level"]
    nulls, links = (calibration[calibration.kind == kind] for kind in ("nulls", "links"))
    columns = {
        "mean level": nulls.groupby(keys).rate.mean(),
        "worst level": nulls.groupby(keys).rate.max(),
        "mean power": links.groupby(keys).rate.mean(),
    }
    return calibration[keys].drop_duplicates().join(pd.DataFrame(columns), on=keys)


def _aligned(table: pd.DataFrame) -> list[str]:
    cells = table.head(MAX_ROWS).map(
        lambda v: v if isinstance(v, str) else f"{v:.3g}".replace("nan", "")
    )
    rows = [list(table.columns), *cells.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    return lines + [f"... and {len(table) - MAX_ROWS} more"] * (len(table) > MAX_ROWS)


def claim_summary(verdicts: pd.DataFrame, own_claims: Sequence[str]) -> pd.Series:
    """By claim. The user's own come first, and stand there even without a verdict."""
    counts = verdict_counts(verdicts, ["claim"]).set_index("claim").verdicts.to_dict()
    by_claim = dict.fromkeys(own_claims, NO_VERDICT) | counts
    return pd.Series(by_claim, name="verdicts").rename_axis("claim")


def summary(read: Reader, study: Study, published: Collection[str], broken: list[str]) -> str:
    output, has_rates = Path(study.settings.output), bool(study.scenarios)
    counts = claim_summary(read("verdicts"), [one.name for one in study.own_claims]).reset_index()
    lines = _aligned(counts) if len(counts) else ["", "No claim speaks of these rates."] * has_rates
    if "calibration.csv" in published:
        lines += _aligned(rejection_summary(read("calibration")))
    made = {Path(name).parts[0] for name in published}
    made -= set() if has_rates else {"verdicts.csv", "rates.csv"}
    places = {
        "Verdicts:": "verdicts.csv",
        "Rates:": "rates.csv",
        "Tests:": "calibration.csv",
        "Figures:": "figures",
        "Report:": "report.html",
    }
    lines += ["", *(f"{label:10}{output / name}" for label, name in places.items() if name in made)]
    if broken:
        lines += ["", "FAILED:", *(f"  {line}" for line in broken)]
    return "\n".join(lines)
