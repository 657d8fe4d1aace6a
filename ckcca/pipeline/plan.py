"""Which files a study needs. Each is named by a hash of the settings and code that make it.

So an edit reruns just what it touches, and nothing depends on Snakemake's own records.
"""

import hashlib
import math
import pickle
import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ckcca.config import Study
from ckcca.figures import CAPTIONS
from ckcca.pipeline import store
from ckcca.scenarios.fingerprint import fingerprint
from ckcca.study.experiment import Experiment

PACKAGE = Path(__file__).parent.parent
SIMULATION_CODE = ("operators/*", "scenarios/*", "study/experiment.py", "study/simulation.py")
PREDICTION_CODE = ("study/limits.py", "study/linearisation.py", "study/prediction.py")
ANALYSIS_CODE = ("operators/*", "scenarios/*", "theory/*", "study/*", "audit/*")

# A job should outlast its own start-up by far, and a scheduler's queueing too.
LOCAL_JOB_SECONDS = 10
CLUSTER_JOB_SECONDS = 600
DEFINITION = "experiment.pickle"


def code_hash(*patterns: str) -> str:
    files = sorted(path for pattern in patterns for path in PACKAGE.glob(pattern) if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


class Batch(NamedTuple):
    """The replicates first, …, stop − 1 of one scenario."""

    folder: Path
    first: int
    stop: int

    @classmethod
    def at(cls, path: Path) -> "Batch | None":
        found = re.fullmatch(r"replicates-(\d+)-(\d+)\.npz", path.name)
        return cls(path.parent, int(found[1]), int(found[2])) if found else None

    @property
    def path(self) -> Path:
        return self.folder / f"replicates-{self.first}-{self.stop}.npz"


def cover(folder: Path, replicates: int, per_job: int) -> list[Batch]:
    """Batches for replicates 0, 1, …: the stored ones, and new ones only for what they lack."""
    found = filter(None, map(Batch.at, folder.glob("*.npz")))
    stored = sorted(
        (b for b in found if b.first < replicates and store.keep_if_whole(b.path)),
        key=lambda batch: (batch.first, -batch.stop),
    )
    batches, done = [], 0
    for batch in [*stored, Batch(folder, replicates, replicates)]:
        if (missing := batch.first - done) > 0:
            jobs = math.ceil(missing / per_job)
            edges = [done + missing * job // jobs for job in range(jobs + 1)]
            batches += [Batch(folder, first, stop) for first, stop in pairwise(edges)]
            done = batch.first
        if done < min(batch.stop, replicates):
            batches.append(batch)
            done = batch.stop
    return batches


class Plan:
    """Made once, by the process that holds the folder's lock. Jobs read its stored copy."""

    def __init__(self, study: Study, on_cluster: bool) -> None:
        settings = study.settings
        self.study = study
        self.output = Path(settings.output)
        self.work = self.output / "work"
        job_seconds = settings.job_seconds or (
            CLUSTER_JOB_SECONDS if on_cluster else LOCAL_JOB_SECONDS
        )
        simulation_code, prediction_code = code_hash(*SIMULATION_CODE), code_hash(*PREDICTION_CODE)
        self.batches: dict[str, list[Batch]] = {}
        self.predictions: dict[str, Path] = {}
        for name, (experiment, replicates) in study.scenarios.items():
            folder = self.work / fingerprint((experiment.__getstate__(), simulation_code))
            _write_if_different(folder / DEFINITION, pickle.dumps(experiment))
            per_job = max(int(job_seconds / experiment.seconds_per_replicate()), 1)
            self.batches[name] = cover(folder, replicates, per_job)
            self.predictions[name] = folder / f"prediction-{prediction_code}.npz"
            store.keep_if_whole(self.predictions[name])

        analysis_code = code_hash(*ANALYSIS_CODE)
        audit = self.work / "audit" / f"{settings.seed}-{analysis_code}.npz"
        self.audit = audit if settings.audit else None
        store.keep_if_whole(audit)
        sources = [
            (name, self.predictions[name].parent.name, replicates)
            for name, (_, replicates) in study.scenarios.items()
        ]
        tables = fingerprint(
            (sources, settings.delta, settings.audit, analysis_code, code_hash("pipeline/*"))
        )
        self.figures_key = fingerprint((tables, code_hash("figures/*")))
        report = fingerprint((self.figures_key, study.given, code_hash("report/*")))
        self.tables = self._receipt("tables", tables)
        # Loading matplotlib costs as much as drawing a small figure, so a job draws several.
        parts = min(max(len(study.scenarios) // 4, 2), len(CAPTIONS))
        self.figure_kinds = [list(CAPTIONS)[part::parts] for part in range(parts)]
        self.figures = [self._receipt(f"figures-{part}", self.figures_key) for part in range(parts)]
        self.report = self._receipt("report", report)
        self.passed = self._receipt("passed-all", report)
        self.tables_passed = self._receipt("passed-tables", report)
        self.summary = self.work / "summary.txt"
        self.path = self.work / "plan.pickle"
        _write_if_different(self.path, pickle.dumps(self))

    def _receipt(self, stage: str, key: str) -> Path:
        receipt = self.work / "receipts" / f"{stage}-{key}.json"
        store.withdraw_if_changed(self.output, receipt)
        return receipt

    def computations(self) -> list[str]:
        """Every stored simulation, prediction and audit that the tables are made from."""
        paths = [batch.path for batches in self.batches.values() for batch in batches]
        paths += [*self.predictions.values(), *([self.audit] if self.audit else [])]
        return list(dict.fromkeys(map(str, paths)))

    def print_summary(self) -> None:
        if self.summary.exists():
            print(self.summary.read_text(encoding="utf-8"), flush=True)


def _write_if_different(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        store.write_atomically(path, content)


def load_experiment(folder: str | Path) -> Experiment:
    return pickle.loads((Path(folder) / DEFINITION).read_bytes())
