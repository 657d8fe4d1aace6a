"""The whole config, checked before any job starts."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from ckcca.config.expectation import Expectation
from ckcca.config.grid import Grid
from ckcca.config.reading import ConfigError, read_yaml
from ckcca.scenarios import FAMILIES, fields
from ckcca.scenarios.family import MAX_STREAMED_SIZE
from ckcca.scenarios.fields import Number, Whole, suggestion
from ckcca.study.experiment import Experiment

MAX_SCENARIOS = 200
MAX_GRID_POINTS = 10**6
MAX_STORED_VALUES = 5 * 10**7


def _folder(name: str) -> str:
    # Snakemake reads braces as wildcards, and passes wildcards to cluster jobs in a quoted list.
    if not name.isprintable() or not name.strip() or set(name) & set("{},'\"$`\\"):
        raise ValueError("give a folder whose name has none of { } , ' \" $ ` \\")
    return str(Path(name).expanduser())


class TopLevel(Grid):
    seed: Annotated[Whole, Field(ge=0)] = 1
    scenarios: Annotated[dict[Any, Any], Field(min_length=1, max_length=MAX_SCENARIOS)]
    expect: Annotated[
        list[Expectation], BeforeValidator(lambda v: [] if v is None else fields.listed(v))
    ] = Field(default_factory=list)
    delta: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    audit: bool = True
    output: Annotated[str, AfterValidator(_folder)] = "results"
    job_seconds: Annotated[Number, Field(gt=0)] | None = None


class Scenario(NamedTuple):
    experiment: Experiment
    replicates: int


@dataclass(frozen=True)
class Study:
    settings: TopLevel
    scenarios: dict[str, Scenario]
    # The config as it was given, for the report.
    given: dict[str, Any]


@contextmanager
def _at(*keys: object) -> Iterator[None]:
    """Report a failed check under its key."""
    try:
        yield
    except ValidationError as error:
        # A check of our own explains more than a bound does, as in the two halves of [1,000].
        first = min(error.errors(), key=lambda found: found["type"] != "value_error")
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            cause = "this key is required"
        elif first["type"] != "value_error" and isinstance(first["input"], str | int | float):
            cause += f", not {first['input']}"
        raise ConfigError(_located((*keys, *first["loc"]), cause)) from None
    except (ValueError, OverflowError) as error:
        raise ConfigError(_located(keys, str(error))) from None


def _located(keys: tuple[object, ...], cause: str) -> str:
    path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
    return f"{path[1:]}: {cause}" if path else cause


def _scenario(entry: Any, top: TopLevel, folder: Path) -> Scenario:
    if not isinstance(entry, dict):
        raise ValueError("expected `key: value` pairs, starting with family")
    if not entry.get("family"):
        raise ValueError(f"the key family is required; choose from {', '.join(FAMILIES)}")
    if (kind := FAMILIES.get(str(entry["family"]))) is None:
        raise ValueError(
            f"family {entry['family']!r} is unknown; {suggestion(entry['family'], FAMILIES)}"
        )
    fields.refuse_unknown_keys(entry, [*kind.known_keys(), *Grid.known_keys(), "family"])
    own = {key: entry[key] for key in kind.known_keys() if key in entry}
    family = kind.model_validate(own, context=folder)
    overrides = {key: entry[key] for key in Grid.known_keys() if key in entry}
    changed = Grid.model_validate(overrides, context=folder)
    grid = top.model_copy(update={key: getattr(changed, key) for key in overrides})
    experiment = Experiment(
        family, grid.m, grid.theta, top.seed, grid.epsilon_scale, grid.components, grid.filter
    )
    largest = family.largest_size()
    if grid.m[-1] > largest:
        hint = "; a continuous law draws every row, so start with an m of its own, up to 1e7"
        raise ValueError(
            f"m goes to {grid.m[-1]:.3g}, but this law's limit is {largest:.0e}"
            + (hint if largest == MAX_STREAMED_SIZE else "")
        )
    _ = experiment.law  # Building it runs the checks that need numerics.
    return Scenario(experiment, grid.replicates)


def _check_size(scenarios: Mapping[str, Scenario]) -> None:
    points = values = 0
    for experiment, replicates in scenarios.values():
        grid = len(experiment.sizes) * len(experiment.thetas)
        points += grid
        values += grid * replicates * (2 + 2 * experiment.components)
    if points > MAX_GRID_POINTS:
        raise ValueError(f"m × theta has {points:,} points; the limit is {MAX_GRID_POINTS:,}")
    if values > MAX_STORED_VALUES:
        raise ValueError(
            f"replicates × m × theta × quantities could reach {values:,} values; "
            f"the limit is {MAX_STORED_VALUES:,}"
        )


def _check_selection(expectation: Expectation, scenarios: Mapping[str, Scenario]) -> None:
    for name in expectation.scenario:
        if name not in scenarios:
            raise ValueError(f"there is no scenario {name!r}; {suggestion(name, scenarios)}")
    chosen = [scenarios[name].experiment for name in expectation.scenario or scenarios]
    for theta in expectation.theta:
        if not any(math.isclose(theta, run) for one in chosen for run in one.thetas):
            raise ValueError(f"theta {theta:g} is not in the grid")


def _study(given: Any, folder: Path) -> Study:
    with _at():
        top = TopLevel.model_validate(given, context=folder)
    scenarios: dict[str, Scenario] = {}
    for key, entry in top.scenarios.items():
        with _at("scenarios", str(key)):
            name = fields.name(key)
            if name in scenarios:
                raise ValueError("this name is used twice")
            scenarios[name] = _scenario(entry, top, folder)
    with _at("scenarios"):
        _check_size(scenarios)
    for index, expectation in enumerate(top.expect):
        with _at("expect", index):
            _check_selection(expectation, scenarios)
    return Study(top, scenarios, given)


def load_study(config: str | Path | Mapping[str, Any], /, **overrides: Any) -> Study:
    """A study from a file or a mapping. Files that it names are found beside the config."""
    if isinstance(config, Mapping):
        return _study({**config, **overrides}, Path.cwd())
    try:
        given = read_yaml(Path(config))
        return _study(given | overrides if isinstance(given, dict) else given, Path(config).parent)
    except ConfigError as error:
        raise ConfigError(f"{config}: {error}") from None
