"""The study's tables, and their CSV files."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ckcca.scenarios.circle import CircleFamily
from ckcca.scenarios.fingerprint import fingerprint
from ckcca.study.csv_files import typed
from ckcca.study.experiment import QUANTITY_NAMES
from ckcca.study.outcome import Outcome, Row
from ckcca.study.probability import bound_rows
from ckcca.study.schedules import schedule_row

_COLUMNS = {
    "bounds": "theorem theta m quantile bound constant log10_m_informative",
    "schedules": "r q t alpha s bias_order noise_growth paper_theta paper_exponent best_theta "
    "best_exponent error m_paper m_best saving",
}


class Tables(NamedTuple):
    """DataFrames with the columns of the CSV files of the same names."""

    errors: pd.DataFrame
    rates: pd.DataFrame
    bounds: pd.DataFrame
    schedules: pd.DataFrame
    replicates: pd.DataFrame


def _replicates(name: str, outcome: Outcome) -> pd.DataFrame:
    experiment = outcome.experiment
    values = outcome.errors.transpose(3, 1, 2, 0)
    quantity, theta, size, replicate = np.indices(values.shape).reshape(4, -1)
    names, components = zip(*experiment.quantities, strict=True)
    return pd.DataFrame(
        {
            "scenario": name,
            "quantity": pd.Categorical(names, QUANTITY_NAMES)[quantity],
            "components": pd.array(components, dtype="Int64")[quantity],
            "theta": np.array(experiment.thetas)[theta],
            "m": np.array(experiment.sizes)[size],
            "replicate": replicate,
            "value": values.ravel(),
        }
    )


def _lattice_twins(outcomes: Mapping[str, Outcome]) -> list[str | None]:
    """For each continuous scenario on the circle, a lattice scenario that is otherwise the same."""
    keys: dict[str, tuple[str, bool]] = {}
    for name, outcome in outcomes.items():
        experiment = outcome.experiment
        if isinstance(family := experiment.family, CircleFamily):
            law = family.model_copy(update={"points": None, "tolerance": None})
            shared = fingerprint((law, experiment.filter, experiment.epsilon_scale))
            keys[name] = shared, family.points is None
    lattices = {shared: name for name, (shared, continuous) in keys.items() if not continuous}
    twins = {
        name: lattices.get(shared) for name, (shared, continuous) in keys.items() if continuous
    }
    return [twins.get(name) for name in outcomes]


def tabulate(outcomes: Mapping[str, Outcome], delta: float) -> Tables:
    def collect(rows_of: Callable[[Outcome], Iterable[Row]], table: str = "") -> pd.DataFrame:
        rows = [{"scenario": name} | row for name, one in outcomes.items() for row in rows_of(one)]
        columns = ["scenario", *_COLUMNS[table].split()] if table else None
        return typed(pd.DataFrame(rows, columns=columns))

    return Tables(
        errors=collect(Outcome.error_rows).astype({"band_low": float, "band_high": float}),
        rates=collect(Outcome.rate_rows),
        bounds=collect(lambda outcome: bound_rows(outcome, delta), "bounds"),
        schedules=collect(lambda outcome: [schedule_row(outcome)], "schedules").assign(
            lattice_twin=_lattice_twins(outcomes)
        ),
        replicates=pd.concat([_replicates(*item) for item in outcomes.items()], ignore_index=True),
    )
