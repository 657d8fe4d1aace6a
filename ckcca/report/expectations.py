"""Which rows of the rates table fail a run."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ckcca.config.expectation import Expectation


def _name(row: Any) -> str:
    components = "" if pd.isna(row.components) else f" ({row.components} components)"
    return f"{row.scenario}, {row.quantity}{components}, theta {row.theta:g}"


def _selected(rates: pd.DataFrame, expectation: Expectation) -> pd.DataFrame:
    for column in ("scenario", "quantity", "components"):
        if wanted := getattr(expectation, column):
            rates = rates[rates[column].isin(wanted)]
    if expectation.theta:
        rates = rates[np.isclose(rates[["theta"]], expectation.theta, 1e-9, 0).any(axis=1)]
    return rates


def _faults(row: Any, expectation: Expectation) -> Iterator[str]:
    for column in ("verdict_printed", "verdict_corrected"):
        allowed, found = getattr(expectation, column), getattr(row, column)
        if allowed and found not in allowed:
            yield f"{column} is {found}, expected {' or '.join(allowed)}"
    target, tolerance = expectation.exponent, expectation.tolerance
    if tolerance and not abs(row.measured - target) <= tolerance:
        found = "unresolved" if np.isnan(row.measured) else f"{row.measured:.4f}"
        yield f"the exponent is {found}, expected {target:g} ± {tolerance:g}"


def broken_rows(rates: pd.DataFrame, expectations: Sequence[Expectation]) -> list[str]:
    """A line for each mismatch and each broken expectation."""
    mismatches = rates[(rates.quantity == "noise") & (rates.verdict_corrected == "mismatch")]
    lines = [
        f"{_name(row)}: mismatch, the noise is outside its band in errors.csv"
        for row in mismatches.itertuples()
    ]
    for index, expectation in enumerate(expectations):
        rows = _selected(rates, expectation)
        if rows.empty:
            lines.append(f"expect[{index}] selects no row of rates.csv")
        for row in rows.itertuples():
            lines += [
                f"{_name(row)}: {fault} (expect[{index}])" for fault in _faults(row, expectation)
            ]
    return lines
