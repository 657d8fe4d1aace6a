"""Which files a study needs, and the keys that tell Snakemake when they are out of date."""

import pickle
from pathlib import Path

from ckcca.calibration.trials import name_of
from ckcca.config import Study
from ckcca.pipeline import format_1, store
from ckcca.pipeline.ledger import Ledger
from ckcca.pipeline.stored_work import ScenarioWork, StoredWork
from ckcca.pipeline.versions import ANALYSIS_CODE, code_hash, libraries
from ckcca.support.fingerprint import fingerprint

FORMAT = 2
TABLES = (
    *("errors", "rates", "verdicts", "bounds", "schedules", "replicates"),
    *("claims", "blocks", "canonical"),
)
REPORTS = ("report.html", "rates.tex", "rates-all.tex")


class Plan:
    """Making one only reads. Jobs on this machine load the copy that `save` leaves."""

    def __init__(self, study: Study) -> None:
        settings = study.settings
        self.study = study
        self.output = Path(settings.output)
        self.work = self.output / "work"
        self.path = self.work / "plan.pickle"
        self.summary = self.work / "summary.txt"
        self.ledger = Ledger(self.output)
        self.pages = study.pages
        self.reports = REPORTS
        self.tables = [f"{name}.csv" for name in (*TABLES, *["calibration"] * bool(study.trials))]
        figures = [f"figures/{name}.{kind}" for name in self.pages for kind in ("png", "pdf")]
        self.published = [*self.tables, *figures, *REPORTS]
        self._check_work_folder()
        self.ledger.refuse_foreign(self.published)

        self.scenarios = {
            name: ScenarioWork(one, self.work) for name, one in study.scenarios.items()
        }
        replicates = settings.calibration.replicates if settings.calibration else 0
        self.trials = [
            (one, StoredWork(one, replicates, tried, self.work)) for one, tried in study.trials
        ]
        # All that has replicates, by its name in the log.
        self.works: dict[str, StoredWork] = {
            **{f"calibration.{one.kind}: {name_of(one.law)}": work for one, work in self.trials},
            **self.scenarios,
        }
        analysis = fingerprint((code_hash(*ANALYSIS_CODE), libraries()))
        self.audit = (
            self.work / "audit" / f"{settings.seed}-{analysis}.npz" if settings.audit else None
        )
        self.keys = self._keys(analysis)

    def _keys(self, analysis: str) -> dict[str, str]:
        """For each stage, a hash of all that its files depend on."""
        study, settings = self.study, self.study.settings
        sources = (
            [(name, work.folder.name, work.replicates) for name, work in self.works.items()],
            study.claims,
            (settings.delta, settings.audit, settings.calibration and settings.calibration.levels),
        )
        tables = fingerprint((sources, analysis, code_hash("pipeline/*", "calibration/*")))
        figures = fingerprint((tables, self.pages, code_hash("figures/*")))
        # The config's code selects the rows that an expectation checks.
        reporting = code_hash("report/*", "report/findings/*", "config/*")
        report = fingerprint((figures, study.given, reporting))
        return {"tables": tables, "figures": figures, "report": report}

    def _check_work_folder(self) -> None:
        marker = self.work / "format"
        if marker.is_file():
            found = marker.read_text(encoding="utf-8", errors="replace").strip()
            if found != str(FORMAT):
                raise store.RunError(
                    f"{self.work} has stored format {found[:20]!r}, and this ckcca reads up to "
                    f"{FORMAT}. Upgrade ckcca, or set another `output`."
                )
            return
        # A run that was killed at once leaves only its empty lock, and perhaps half a marker.
        found_there = (
            p for p in self.work.glob("*") if not p.name.startswith(store.PARTIAL_PREFIX)
        )
        is_used = any(path.name != "lock" or path.stat().st_size for path in found_there)
        if is_used and not format_1.is_work_folder(self.work):
            raise store.RunError(
                f"This study would write into {self.work}, which ckcca did not make. "
                "Move that away, or set another `output`."
            )

    def key_file(self, stage: str) -> Path:
        """It is rewritten just when the stage's results would change, and is that stage's input."""
        return self.work / "keys" / stage

    def save(self) -> list[tuple[Path, Path]]:
        """For the holder of the lock. Returns the edited results that it has moved aside."""
        store.write_if_different(self.work / "format", f"{FORMAT}\n".encode())
        for pattern in ("", "figures/", "work/**/"):
            for abandoned in self.output.glob(f"{pattern}{store.PARTIAL_PREFIX}*"):
                abandoned.unlink(missing_ok=True)
        for work in self.works.values():
            work.save()
        if self.audit and not store.is_whole(self.audit):
            self.audit.unlink(missing_ok=True)
        for stage, key in self.keys.items():
            store.write_if_different(self.key_file(stage), key.encode())
        store.write_if_different(self.path, pickle.dumps(self))
        return self.ledger.clear_changed(self.published)
