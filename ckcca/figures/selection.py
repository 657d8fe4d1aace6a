"""The rows that the headline figure shows and the report's sentences quote."""

from typing import Any

import pandas as pd

from ckcca.study.verdicts import DECIDED, SIMULATED_ONLY

# The columns that name a rate.
SERIES = ["scenario", "method", "quantity", "components", "theta"]
# Bad news first.
TELLING = ("mismatch", "violated", "tight", "slack", "pre-asymptotic", "unresolved")


def spoken(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The rows on which a claim is not silent."""
    return verdicts[verdicts.verdict != "no-claim"]


def components_suffix(row: Any) -> str:
    """What follows a quantity's name, as in "subspace_x (2)"."""
    return "" if pd.isna(row.components) else f" ({row.components})"


def found_exponent(rows: pd.DataFrame) -> pd.Series:
    """What each verdict rests on: the limit or its bound, or the slope where rows are read."""
    limits = rows.limit.fillna(rows.limit_high)
    return limits.mask(rows.scope == SIMULATED_ONLY, rows.measured)


def most_telling_first(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Rows on which a claim speaks: by verdict, then by how far the measurement falls short."""
    rows = spoken(verdicts)
    keys = {"rank": rows.verdict.map(TELLING.index), "excess": found_exponent(rows) - rows.claimed}
    return rows.assign(**keys).sort_values(list(keys)).drop(columns=list(keys))


def smoothness(schedules: pd.DataFrame) -> pd.Series:
    """By scenario: the least of r, q and t, which is unknown if one of them is."""
    return schedules.set_index("scenario")[["r", "q", "t"]].min(axis=1, skipna=False)


def counterexamples(rates: pd.DataFrame, schedules: pd.DataFrame) -> pd.DataFrame:
    """Rates that violate the printed exponent: the least smooth law's first, the worst first."""
    violated = rates[rates.verdict_printed == "violated"]
    keys = {
        "smoothness": violated.scenario.map(smoothness(schedules)),
        "excess": found_exponent(violated) - violated.printed,
    }
    return violated.assign(**keys).sort_values(list(keys))


def contrasting_scenarios(rates: pd.DataFrame, schedules: pd.DataFrame) -> list[str]:
    """Of the rates of one quantity: a counterexample's, then those with the most verdicts."""
    evidence = pd.DataFrame(
        {"decided": rates.verdict_corrected.isin(DECIDED), "measured": rates.measured.notna()}
    )
    totals = evidence.groupby(rates.scenario, sort=False).sum()
    fullest = totals.sort_values(list(totals), ascending=False).index
    return list(dict.fromkeys([*counterexamples(rates, schedules).scenario.head(1), *fullest]))


def first_level(calibration: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    level = calibration.level.iloc[0]
    return calibration[calibration.level == level], level
