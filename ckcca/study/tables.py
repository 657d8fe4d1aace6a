"""The study's tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ckcca.study import probability, schedules
from ckcca.study.csv_files import typed
from ckcca.study.outcome import Outcome, Row
from ckcca.study.twins import lattice_twins
from ckcca.theory.claims import Claim

_LABELS = "method quantity components theta"
_ERRORS = f"{_LABELS} m epsilon rms se bias predicted resolved band_low band_high"
_RATES = (
    f"{_LABELS} m_min m_max measured ci_low ci_high predicted limit printed corrected "
    "verdict_printed verdict_corrected limit_low limit_high limit_m scope"
)
_VERDICTS = f"{_LABELS} claimed measured verdict limit limit_low limit_high limit_m scope reason"


class Tables(NamedTuple):
    """DataFrames with the columns of the CSV files of the same names."""

    errors: pd.DataFrame
    rates: pd.DataFrame
    bounds: pd.DataFrame
    schedules: pd.DataFrame
    replicates: pd.DataFrame
    verdicts: pd.DataFrame
    # None unless the config has a calibration.
    calibration: pd.DataFrame | None = None


def _frame(rows: Iterable[Row], columns: str) -> pd.DataFrame:
    return typed(pd.DataFrame(list(rows), columns=columns.split()))


def _replicates(outcomes: Mapping[str, Outcome]) -> pd.DataFrame:
    named = [(name, *item) for name, one in outcomes.items() for item in one.curves.items()]
    labels = _frame(
        ({"scenario": name} | series.labels() for name, series, _ in named), f"scenario {_LABELS}"
    )
    curves = [curve for _, _, curve in named]
    # As categories, a label costs a byte in each of up to 5e7 rows.
    labels = labels.astype({"method": "category", "quantity": "category"})
    table = labels.take(np.repeat(labels.index, [curve.errors.size for curve in curves]))
    none = [np.zeros(0, dtype=int)]
    return table.reset_index(drop=True).assign(
        m=np.concatenate(none + [np.repeat(c.sizes, len(c.errors)) for c in curves]),
        replicate=np.concatenate(none + [np.arange(c.errors.size) % len(c.errors) for c in curves]),
        value=np.concatenate(none + [c.errors.T.ravel() for c in curves]),
    )


def tabulate(outcomes: Mapping[str, Outcome], claims: Sequence[Claim], delta: float) -> Tables:
    def collect(rows_of: Callable[[Outcome], Iterable[Row]], columns: str) -> pd.DataFrame:
        rows = ({"scenario": name} | row for name, one in outcomes.items() for row in rows_of(one))
        return _frame(rows, f"scenario {columns}")

    verdicts = (
        {"claim": claim.name, "scenario": name} | row
        for claim in claims
        for name, outcome in outcomes.items()
        for row in outcome.verdict_rows(claim, name)
    )
    twins = lattice_twins({name: outcome.experiment for name, outcome in outcomes.items()})
    return Tables(
        errors=collect(Outcome.error_rows, _ERRORS),
        rates=collect(Outcome.rate_rows, _RATES),
        bounds=collect(lambda one: probability.bound_rows(one, delta), probability.COLUMNS),
        schedules=collect(lambda one: [schedules.schedule_row(one)], schedules.COLUMNS).assign(
            lattice_twin=[twins.get(name) for name in outcomes]
        ),
        replicates=_replicates(outcomes),
        verdicts=_frame(verdicts, f"claim scenario {_VERDICTS}"),
    )
