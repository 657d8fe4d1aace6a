"""From a plan's stored computations to the CSV files."""

import json

import numpy as np
import pandas as pd

from ckcca.audit.finding import Finding
from ckcca.audit.theorems import with_study
from ckcca.pipeline import store
from ckcca.pipeline.plan import Plan
from ckcca.study.csv_files import to_csv
from ckcca.study.outcome import Outcome
from ckcca.study.prediction import Prediction
from ckcca.study.tables import Tables, tabulate


def _outcome(plan: Plan, name: str) -> Outcome:
    experiment, replicates = plan.study.scenarios[name]
    errors = np.full((replicates, *experiment.empty_grid().shape), np.nan)
    for batch in plan.batches[name]:
        stored = store.load_arrays(batch.path)["errors"]
        errors[batch.first : batch.stop] = stored[: replicates - batch.first]
    prediction = Prediction(**store.load_arrays(plan.predictions[name]))
    return Outcome(experiment, prediction, errors)


def _audit_tables(plan: Plan, tables: Tables) -> dict[str, pd.DataFrame]:
    """Without an audit they are empty, so that an earlier run's do not linger."""
    stored = store.load_arrays(plan.audit)["audit"].item() if plan.audit else "[[], [], []]"
    findings, blocks, canonical = json.loads(stored)
    # The theorems are about the paper's own filter.
    papers = [name for name, one in plan.study.scenarios.items() if one.experiment.filter == 1]
    rates = tables.rates[tables.rates.scenario.isin(papers)].to_dict("records")
    bounds = tables.bounds.to_dict("records")
    claims = [with_study(Finding(*finding), rates, bounds).row() for finding in findings]
    return {
        "claims": pd.DataFrame(
            claims or {"claim": [], "status": [], "evidence": [], "correction": []}
        ),
        "blocks": pd.DataFrame(blocks or {"span": []}),
        "canonical": pd.DataFrame(canonical or {"law": []}),
    }


def table_files(plan: Plan) -> dict[str, bytes]:
    outcomes = {name: _outcome(plan, name) for name in plan.study.scenarios}
    tables = tabulate(outcomes, plan.study.settings.delta)
    frames = tables._asdict() | _audit_tables(plan, tables)
    return {f"{name}.csv": to_csv(frame) for name, frame in frames.items()}
