"""The stored work of one scenario or law, and the jobs that would complete it."""

import math
from itertools import pairwise
from pathlib import Path

from ckcca.config.scenario import Entry
from ckcca.pipeline import store
from ckcca.pipeline.recheck import earlier_versions, replicates_of
from ckcca.pipeline.simulated import Simulated, SimulatedScenario
from ckcca.pipeline.store import Batch, numbers_in
from ckcca.pipeline.versions import PREDICTION_CODE, Definition, code_hash
from ckcca.study.simulation import Replicates
from ckcca.support.fingerprint import fingerprint


def covering_batches(
    folder: Path, stored: list[Batch], replicates: int, per_job: int
) -> list[Batch]:
    """Batches for replicates 0, 1, …: the stored ones, and new ones only for what they lack."""
    ordered = sorted((b for b in stored if b.first < replicates), key=lambda b: (b.first, -b.stop))
    batches, done = [], 0
    for batch in [*ordered, Batch(folder, replicates, replicates)]:
        if (missing := batch.first - done) > 0:
            jobs = math.ceil(missing / per_job)
            edges = [done + missing * job // jobs for job in range(jobs + 1)]
            batches += [Batch(folder, first, stop) for first, stop in pairwise(edges)]
            done = batch.first
        if done < min(batch.stop, replicates):
            batches.append(batch)
            done = batch.stop
    return batches


class StoredWork:
    """Making one only reads."""

    def __init__(self, simulated: Simulated, replicates: int, behaviour: str, work: Path) -> None:
        self.replicates = replicates
        self.definition, self.folder = Definition.of(simulated, behaviour, work)
        self.damaged = [path for path in self.folder.glob("*.npz") if not store.is_whole(path)]
        self.missing = set(range(self.replicates)) - numbers_in(self.stored())
        self.recheck = self._recheck_due()

    def stored(self) -> list[Batch]:
        return [batch for batch in Batch.all_in(self.folder) if batch.path not in self.damaged]

    def _recheck_due(self) -> Path | None:
        """The record to make, if an earlier version holds replicates that this one lacks."""
        versions = earlier_versions(self.definition.simulated, self.folder) if self.missing else []
        offers = [batch for version in versions for batch in version]
        key = fingerprint(sorted((batch.folder.name, batch.first, batch.stop) for batch in offers))
        record = self.folder / f"recheck-{key}.txt"
        return record if self.missing & numbers_in(offers) and not record.exists() else None

    def save(self) -> None:
        self.definition.save(self.folder)
        while self.damaged:
            # Scenarios with the same settings share a folder.
            self.damaged.pop().unlink(missing_ok=True)

    def batches(self, per_job: int = 1) -> list[Batch]:
        return covering_batches(self.folder, self.stored(), self.replicates, per_job)

    def batches_lasting(self, seconds: float) -> list[Batch]:
        each = self.definition.simulated.seconds_per_replicate()
        return self.batches(max(int(seconds / each), 1))

    def finished(self) -> Replicates:
        parts, done = [], 0
        for batch in self.batches():
            stored = replicates_of(store.load_arrays(batch.path))
            parts.append(stored.between(done - batch.first, self.replicates - batch.first))
            done = batch.stop
        return Replicates.joined(parts)


class ScenarioWork(StoredWork):
    """A scenario has a prediction too."""

    def __init__(self, entry: Entry, work: Path) -> None:
        self.experiment = entry.experiment
        # Stated exponents move no sample, so they are no setting; but they move the prediction.
        behaviour = fingerprint((entry.behaviour, dict(self.experiment.family).get("regularity")))
        super().__init__(SimulatedScenario(self.experiment), entry.replicates, behaviour, work)
        self.prediction = self.folder / f"prediction-{code_hash(*PREDICTION_CODE)}.npz"
