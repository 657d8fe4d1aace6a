"""The study's tables, and their CSV files."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ckcca.study.outcome import Outcome, Row
from ckcca.study.probability import bound_rows
from ckcca.study.schedules import schedule_row

_COLUMNS = {
    "bounds": "theorem theta m quantile bound constant log10_m_informative",
    "schedules": "r q t alpha s bias_order noise_growth paper_theta paper_exponent best_theta "
    "best_exponent error m_paper m_best saving",
}
_WHOLE = ("components", "m", "m_min", "m_max", "m_paper")


class Tables(NamedTuple):
    """DataFrames with the columns of the CSV files of the same names."""

    errors: pd.DataFrame
    rates: pd.DataFrame
    bounds: pd.DataFrame
    schedules: pd.DataFrame
    replicates: pd.DataFrame


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype({column: "Int64" for column in _WHOLE if column in frame})


def _replicates(name: str, outcome: Outcome) -> pd.DataFrame:
    experiment = outcome.experiment
    values = outcome.errors.transpose(3, 1, 2, 0)
    quantity, theta, size, replicate = np.indices(values.shape).reshape(4, -1)
    names, components = zip(*experiment.quantities, strict=True)
    return pd.DataFrame(
        {
            "scenario": name,
            "quantity": pd.array(names, dtype="string")[quantity],
            "components": pd.array(components, dtype="Int64")[quantity],
            "theta": np.array(experiment.thetas)[theta],
            "m": np.array(experiment.sizes)[size],
            "replicate": replicate,
            "value": values.ravel(),
        }
    )


def tabulate(outcomes: Mapping[str, Outcome], delta: float) -> Tables:
    def collect(rows_of: Callable[[Outcome], Iterable[Row]], table: str = "") -> pd.DataFrame:
        rows = [{"scenario": name} | row for name, one in outcomes.items() for row in rows_of(one)]
        columns = ["scenario", *_COLUMNS[table].split()] if table else None
        return _typed(pd.DataFrame(rows, columns=columns))

    return Tables(
        errors=collect(Outcome.error_rows).astype({"band_low": float, "band_high": float}),
        rates=collect(Outcome.rate_rows),
        bounds=collect(lambda outcome: bound_rows(outcome, delta), "bounds"),
        schedules=collect(lambda outcome: [schedule_row(outcome)], "schedules"),
        replicates=pd.concat([_replicates(*item) for item in outcomes.items()], ignore_index=True),
    )


def to_csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()


def read_csv(path: Path) -> pd.DataFrame:
    # Names such as "NA" or "007" are text.
    frame = pd.read_csv(path, dtype={"scenario": str}, keep_default_na=False, na_values=[""])
    return _typed(frame)
