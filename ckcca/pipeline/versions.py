"""Where a scenario's work is stored: `work/<settings>/<version>/`.

The version is a hash of everything else that could move a result: our code, the libraries, and
the user's code with all that it reads. `recheck` carries work over from one version to the next.
"""

import hashlib
import json
import os
import pickle
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, cast

from ckcca.pipeline import store
from ckcca.pipeline.simulated import Simulated, SimulatedScenario
from ckcca.study.experiment import Experiment
from ckcca.support.fingerprint import fingerprint
from ckcca.support.meaning import meaning
from ckcca.support.user_code import user_code_in
from ckcca.support.user_files import file_digest

PACKAGE = Path(__file__).parent.parent
_SHARED = ("support/*", "operators/*", "scenarios/*", "methods/*", "quantities/*", "theory/*")
SIMULATION_CODE = (*_SHARED, "study/experiment.py", "study/simulation.py")
PREDICTION_CODE = ("study/prediction.py", "study/noise_test.py")
ANALYSIS_CODE = (*_SHARED, "study/*", "audit/*")
ESTIMATOR_CODE = ("estimator/**/*.py", "calibration/*.py")
_DEFINITION = "definition.pickle"


@cache
def code_hash(*patterns: str) -> str:
    files = sorted(path for pattern in patterns for path in PACKAGE.glob(pattern) if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


_version = cache(version)


def libraries(*more: str) -> list[str]:
    return [f"{name} {_version(name)}" for name in ("numpy", "scipy", "finufft", *more)]


class UserInputs:
    """The files that the user's code reads. Stored results name them relative to it."""

    def __init__(self, simulated: Simulated) -> None:
        self._codes = [(code, code.path) for code in user_code_in(simulated) if code.path]
        self._home = self._codes[0][1].parent if self._codes else Path()
        self._meaning = cache(self._meaning_of)

    def read_so_far(self) -> set[Path]:
        return {path for code, _ in self._codes for path in code.file.inputs}

    def _meaning_of(self, path: Path) -> str:
        return meaning(path, [code.name for code, file in self._codes if file == path])

    def record(self) -> str:
        """Of what this process has read, to be stored with what it has computed."""
        names = {os.path.relpath(path, self._home): path for path in self.read_so_far()}
        return json.dumps({name: self._meaning(path) for name, path in names.items()})

    def recorded_in(self, archive: Path) -> dict[Path, str]:
        """Each file that its job read, with the digest of what that file meant then."""
        if not self._codes:
            return {}
        try:
            stored = store.load_arrays(archive, only=["inputs"])
        except store.RunError:
            return {}
        record = json.loads(str(stored.get("inputs", "{}")))
        return {(self._home / name).resolve(): digest for name, digest in record.items()}

    def still_mean_the_same(self, archive: Path) -> bool:
        return all(self._meaning(path) == was for path, was in self.recorded_in(archive).items())


class Definition(NamedTuple):
    """All that a job needs to know. It lies beside the job's output."""

    simulated: Simulated
    # The user's files, with their digests.
    inputs: dict[Path, str]
    libraries: list[str]

    @classmethod
    def of(cls, simulated: Simulated, behaviour: str, work: Path) -> tuple["Definition", Path]:
        """With the folder for its work. `behaviour` is a hash of what the user's code gives."""
        settings, own = work / simulated.settings_key(), UserInputs(simulated)
        # The trial before the run may have missed a file that only a larger sample reads.
        paths = own.read_so_far().union(*map(own.recorded_in, settings.glob("*/*.npz")))
        inputs = {path: file_digest(path) for path in paths}
        used = libraries(*["scikit-learn"] * simulated.runs_estimator)
        code = code_hash(*SIMULATION_CODE, *ESTIMATOR_CODE * simulated.runs_estimator)
        contents = sorted((path.name, digest) for path, digest in inputs.items())
        folder = settings / fingerprint((settings.name, code, used, contents, behaviour))
        return cls(simulated, inputs, used), folder

    @classmethod
    def load(cls, folder: Path) -> "Definition":
        return pickle.loads((folder / _DEFINITION).read_bytes())

    @property
    def experiment(self) -> Experiment:
        """For a prediction, which only a scenario has."""
        return cast(SimulatedScenario, self.simulated).experiment

    def save(self, folder: Path) -> None:
        store.write_if_different(folder / _DEFINITION, pickle.dumps(self))

    def refuse_edits(self) -> None:
        """Call after computing, so that no result is stored under a version that it is not of."""
        for path, digest in self.inputs.items():
            if file_digest(path) != digest:
                raise store.RunError(f"{path} was edited during the run; run again")

    def store_result(self, path: Path, **arrays: Any) -> None:
        self.refuse_edits()
        store.save_arrays(path, inputs=UserInputs(self.simulated).record(), **arrays)
