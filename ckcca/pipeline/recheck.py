"""Carries finished replicates over to a new version, where that gives the same ones."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ckcca.pipeline import format_1, store
from ckcca.pipeline.simulated import Simulated
from ckcca.pipeline.store import Batch, numbers_in
from ckcca.pipeline.versions import Definition, UserInputs
from ckcca.study.simulation import Replicates


def earlier_versions(simulated: Simulated, folder: Path) -> list[list[Batch]]:
    """The batches of each other version of these settings, the fullest first.

    An edit of the user's own logic or data may touch any few replicates, which no recheck could
    rule out. So batches from before such an edit are not offered.
    """
    own = UserInputs(simulated)
    versions = [
        [batch for batch in Batch.all_in(other) if own.still_mean_the_same(batch.path)]
        for other in sorted(folder.parent.glob("*"))
        if other != folder
    ]
    versions += format_1.versions(simulated, work=folder.parent.parent)
    return sorted(filter(None, versions), key=lambda batches: -len(numbers_in(batches)))


def replicates_of(arrays: dict[str, Any]) -> Replicates:
    return Replicates(arrays["errors"], arrays["epsilons"])


def _most_outlying(errors: np.ndarray) -> int:
    """A change that touches few replicates, such as a mended breakdown, shows there if anywhere."""
    logs = np.log(np.abs(np.nan_to_num(errors)) + 1e-300).reshape(len(errors), -1)
    return int(np.argmax((logs - np.median(logs, axis=0)).max(axis=1, initial=0)))


def _agree(stored: Replicates, fresh: Replicates) -> bool:
    """To rounding, which differs between processors and libraries."""
    return all(
        old.shape == new.shape and np.allclose(old, new, rtol=1e-7, atol=floor, equal_nan=True)
        for old, new, floor in zip(stored, fresh, (1e-12, 0), strict=True)
    )


def recheck(definition: Definition, folder: Path) -> list[str]:
    """Recompute one replicate of each earlier version, and copy those that agree. Returns a log."""
    simulated, log = definition.simulated, []
    recomputed = cache(simulated.replicate)
    held = numbers_in(batch for batch in Batch.all_in(folder) if store.is_whole(batch.path))
    tried: list[int] = []

    def is_reproduced(numbers: list[int], stored: Replicates) -> bool:
        # Replicates that are at hand already go first, since they may refuse it at no cost.
        at_hand = [numbers.index(number) for number in tried if number in numbers]
        for index in [*at_hand, _most_outlying(stored.errors)]:
            tried.append(numbers[index])
            if not _agree(stored.between(index, index + 1), recomputed(numbers[index])):
                return False
        return True

    for version in earlier_versions(simulated, folder):
        batches = [b for b in version if set(b.numbers) - held and store.is_whole(b.path)]
        if not batches:
            continue
        numbers = [number for batch in batches for number in batch.numbers]
        archives = [format_1.upgraded(store.load_arrays(b.path), simulated) for b in batches]
        keeps = is_reproduced(numbers, Replicates.joined(map(replicates_of, archives)))
        definition.refuse_edits()
        if keeps:
            for batch, arrays in zip(batches, archives, strict=True):
                arrays.setdefault("inputs", UserInputs(simulated).record())
                store.save_arrays(batch._replace(folder=folder).path, **arrays)
            held.update(numbers)
        verb = "Kept" if keeps else "Left"
        log.append(f"{verb} {len(numbers)} replicates of {batches[0].folder}")
    return log
