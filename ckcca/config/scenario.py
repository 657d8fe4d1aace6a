"""One entry of `scenarios`: a law, with the study's grid and what it overrides."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ckcca.config.grid import Grid
from ckcca.methods import Schedule
from ckcca.quantities import QUANTITIES
from ckcca.scenarios import FAMILIES
from ckcca.scenarios.family import MAX_STREAMED_SIZE, Family
from ckcca.study.experiment import Experiment, basis_epsilon, is_measurable
from ckcca.study.trial import try_user_code
from ckcca.support.fields import refuse_unknown_keys, suggestion

_KERNEL_FREE = ", ".join(name for name, one in QUANTITIES.items() if not one.needs_kernels)


class Entry(NamedTuple):
    experiment: Experiment
    replicates: int


def read_entry(entry: Any, shared: Grid, seed: int, folder: Path) -> Entry:
    """Its keys alone, which is cheap. `tried` does the rest."""
    if not isinstance(entry, dict):
        raise ValueError("expected `key: value` pairs, starting with family")
    if not entry.get("family"):
        raise ValueError(f"the key family is required; choose from {', '.join(FAMILIES)}")
    if (kind := FAMILIES.get(str(entry["family"]))) is None:
        raise ValueError(
            f"family {entry['family']!r} is unknown; {suggestion(entry['family'], FAMILIES)}"
        )
    refuse_unknown_keys(entry, [*kind.known_keys(), *Grid.known_keys(), "family"])
    own = {key: entry[key] for key in kind.known_keys() if key in entry}
    family = kind.model_validate(own, context=folder)
    overrides = {key: entry[key] for key in Grid.known_keys() if key in entry}
    changed = Grid.model_validate(overrides, context=folder)
    grid = shared.model_copy(update={key: getattr(changed, key) for key in overrides})
    _check_largest_size(family, grid)

    schedule = Schedule(grid.epsilon_scale, grid.epsilon_scale_z, grid.theta_z)
    experiment = Experiment(
        family,
        grid.m,
        grid.theta,
        seed,
        grid.epsilon_scale,
        grid.components,
        grid.filter,
        tuple(schedule if method == Schedule() else method for method in grid.methods),
        grid.quantities,
    )
    if readers := [method.name for method in grid.methods if method.takes_rows]:
        if grid.m[0] > grid.max_rows:
            raise ValueError(
                f"{readers[0]} reads the rows, but no m is within max_rows, {grid.max_rows:,}"
            )
        experiment = replace(experiment, row_limit=max(m for m in grid.m if m <= grid.max_rows))
    return Entry(experiment, grid.replicates)


def tried(entry: Entry) -> Entry:
    """With its law built and checked, and the user's code run once. This can take seconds."""
    given = entry.experiment
    epsilons = (basis_epsilon(given.epsilon_scale, m) for m in (given.sizes[0], given.sizes[-1]))
    experiment = replace(given, family=given.family.settled(*epsilons))
    _check_pairings(experiment)
    try_user_code(experiment)
    return Entry(experiment, entry.replicates)


def _check_largest_size(family: Family, grid: Grid) -> None:
    if grid.m[-1] > (largest := family.largest_size()):
        hint = "; a continuous law draws every row, so start with an m of its own, up to 1e7"
        raise ValueError(
            f"m goes to {grid.m[-1]:.3g}, but this law's limit is {largest:.0e}"
            + (hint if largest == MAX_STREAMED_SIZE else "")
        )


def _check_pairings(experiment: Experiment) -> None:
    """Every method must have a quantity, and every quantity a method."""
    law = experiment.law  # Building it runs the checks that need numerics.
    for method in experiment.methods:
        if not experiment.quantities_of(method):
            raise ValueError(
                f"{method.name} has kernels of its own, so it cannot be measured on "
                f"{', '.join(one.name for one in experiment.quantities)}; "
                f"add to quantities one of {_KERNEL_FREE}"
            )
        if not method.shares_kernels and not law.spans_everything:
            raise ValueError(
                f"{method.name} has kernels of its own, which span every function, but this "
                "law's kernels are not known to, so its V is not what that would estimate; "
                "leave it out of this scenario's methods"
            )
    for quantity in experiment.quantities:
        if not any(is_measurable(method, quantity) for method in experiment.methods):
            raise ValueError(
                f"{quantity.name} needs the law's own kernels, but {experiment.methods[0].name} "
                f"has its own; measure {_KERNEL_FREE}, or add another method"
            )
