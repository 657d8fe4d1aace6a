"""Opens results folders of stored format 2, which had `work/<settings>/<version>/`."""

import re
from itertools import product
from pathlib import Path

from ckcca.pipeline import store
from ckcca.pipeline.simulated import Simulated, SimulatedScenario
from ckcca.pipeline.store import Batch
from ckcca.support.fingerprint import fingerprint
from ckcca.support.user_code import user_code_in

# Of the one release that wrote it, without and with the estimator.
_CODE_HASHES = ("77bd5bea9665", "aebef9bfac8c")


def _is_by_the_release(batch: Batch, simulated: Simulated) -> bool:
    """And not by an edited copy of it. The hash of the code is part of the folder's name."""
    if any(user_code_in(simulated)):
        # So are the last bits of a trial of the user's code. That leaves it to the recheck.
        return True
    trials = [""]
    if isinstance(simulated, SimulatedScenario):
        stated = dict(simulated.experiment.family).get("regularity")
        trials = [fingerprint(("", regularity)) for regularity in (stated, None)]
    libraries = store.load_arrays(batch.path, only=["libraries"])["libraries"].tolist()
    return batch.folder.name in (
        fingerprint((batch.folder.parent.name, code, libraries, [], trial))
        for code, trial in product(_CODE_HASHES, trials)
    )


def _own_batches(folder: Path) -> list[Batch]:
    """Format 2 copied in all of another version's batches if one replicate agreed. Not those."""
    records = "".join(path.read_text(errors="replace") for path in folder.glob("recheck-*.txt"))
    origins = re.findall(rf"^Kept .*/{folder.parent.name}/(\w+)$", records, re.MULTILINE)
    return [
        batch
        for batch in Batch.whole_in(folder)
        if not any((folder.parent / origin / batch.path.name).exists() for origin in origins)
    ]


def versions(simulated: Simulated, work: Path) -> list[list[Batch]]:
    """Its batches of these settings, in lists that are each of one version."""
    folders = sorted((work / simulated.settings_key()).glob("[0-9a-f]" * 20))
    return [
        [batch for batch in _own_batches(folder) if _is_by_the_release(batch, simulated)]
        for folder in folders
    ]
