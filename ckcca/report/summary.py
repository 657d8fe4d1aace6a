"""The lines that end a run."""

from pathlib import Path

import pandas as pd

MAX_ROWS = 30


def verdict_counts(rates: pd.DataFrame) -> pd.DataFrame:
    """For each scenario and theorem, how many rates got each verdict."""
    claimed = rates[(rates.quantity != "noise") & (rates.verdict_corrected != "no-claim")]
    theorem = claimed.quantity.map(lambda name: "1 (HS)" if name == "hs" else "2 (subspaces)")

    def counted(verdicts: pd.Series) -> str:
        return ", ".join(f"{count} {name}" for name, count in verdicts.value_counts().items())

    groups = claimed.assign(theorem=theorem).groupby(["scenario", "theorem"], sort=False)
    columns = {"verdict_printed": "as printed", "verdict_corrected": "as corrected"}
    return groups[list(columns)].agg(counted).rename(columns=columns).reset_index()


def summary(rates: pd.DataFrame, output: Path, broken: list[str]) -> str:
    counts = verdict_counts(rates)
    rows = [list(counts.columns), *counts.head(MAX_ROWS).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]
    if counts.empty:
        lines = ["", "The theorems claim nothing on this grid."]
    elif len(counts) > MAX_ROWS:
        lines.append(f"... and {len(counts) - MAX_ROWS} more")
    made = {"Rates:": "rates.csv", "Figures:": "figures/exponents.png", "Report:": "report.html"}
    lines.append("")
    for label, name in made.items():
        if (output / name).exists():
            lines.append(f"{label:9}{output / Path(name).parts[0]}")
    if broken:
        lines += ["", "FAILED:", *(f"  {line}" for line in broken)]
    return "\n".join(lines)
