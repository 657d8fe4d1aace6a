"""The workflow's jobs: `python -m ckcca.pipeline.jobs JOB ARGUMENT...`.

Each imports only what it needs, because every job starts a fresh interpreter.
"""

import json
import pickle
import sys
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ckcca.pipeline import store

if TYPE_CHECKING:
    from ckcca.pipeline.plan import Plan


def _plan(path: str) -> "Plan":
    return pickle.loads(Path(path).read_bytes())


def simulate(output: str) -> None:
    from ckcca.pipeline.plan import Batch, load_experiment
    from ckcca.study import simulation

    batch = Batch.at(Path(output))
    assert batch is not None
    errors = simulation.simulate(load_experiment(batch.folder), range(batch.first, batch.stop))
    libraries = [f"{name} {version(name)}" for name in ("numpy", "scipy", "finufft")]
    store.save_arrays(batch.path, errors=errors, libraries=libraries)


def predict(output: str) -> None:
    from ckcca.pipeline.plan import load_experiment
    from ckcca.study import prediction

    path = Path(output)
    store.save_arrays(path, **prediction.predict(load_experiment(path.parent))._asdict())


def audit(seed: str, output: str) -> None:
    from ckcca.audit.run import run_audit

    store.save_arrays(Path(output), audit=json.dumps(run_audit(int(seed))))


def tables(plan_path: str) -> None:
    from ckcca.figures import CAPTIONS, files_of
    from ckcca.pipeline.collect import table_files

    plan = _plan(plan_path)
    files = table_files(plan)
    # What was made from the earlier tables must not outlive them.
    outdated = [path for kind in CAPTIONS for path in files_of(kind, plan.output)]
    for path in [*outdated, plan.output / "report.html", plan.output / "rates.tex"]:
        path.unlink(missing_ok=True)
    store.publish(plan.output, files, plan.tables)


def figures(plan_path: str, part: str) -> None:
    from ckcca.figures.render import figure_files

    plan = _plan(plan_path)
    files: dict[str, bytes] = {}
    for kind in plan.figure_kinds[int(part)]:
        files |= figure_files(kind, plan.output)
    store.publish(plan.output, files, plan.figures[int(part)])


def report(plan_path: str) -> None:
    from ckcca.report.html import report_html
    from ckcca.report.latex import rates_latex

    plan = _plan(plan_path)
    # Stored replicates may be older than the installed libraries.
    stored = (store.load_arrays(batch.path) for each in plan.batches.values() for batch in each)
    simulated_with = {str(library) for arrays in stored for library in arrays["libraries"]}
    files = {
        "report.html": report_html(plan.study, sorted(simulated_with)),
        "rates.tex": rates_latex(plan.output),
    }
    store.publish(plan.output, {name: text.encode() for name, text in files.items()}, plan.report)


def check(plan_path: str, receipt: str) -> None:
    from ckcca.report.expectations import broken_rows
    from ckcca.report.summary import summary
    from ckcca.study.csv_files import read_csv

    plan = _plan(plan_path)
    rates = read_csv(plan.output / "rates.csv")
    broken = broken_rows(rates, plan.study.settings.expect)
    # Snakemake prints this last, whether the run passes or fails.
    store.write_atomically(plan.summary, summary(rates, plan.output, broken).encode())
    if broken:
        sys.exit(1)
    store.publish(plan.output, {}, Path(receipt))


if __name__ == "__main__":
    jobs = (simulate, predict, audit, tables, figures, report, check)
    {job.__name__: job for job in jobs}[sys.argv[1]](*sys.argv[2:])
