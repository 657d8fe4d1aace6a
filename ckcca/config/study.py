"""The whole config, checked before any job starts."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from ckcca.calibration.trials import Trials, name_of
from ckcca.config.calibration import Calibration
from ckcca.config.claims import OwnClaim
from ckcca.config.expectation import Expectation
from ckcca.config.figures import Figures, requests
from ckcca.config.grid import Grid
from ckcca.config.overrides import overridden
from ckcca.config.reading import ConfigError, read_yaml
from ckcca.config.scenario import Entry, read_entry
from ckcca.figures.pages import FIGURES, WITHOUT_SCENARIOS, Page, plan_pages
from ckcca.operators.filters import tikhonov
from ckcca.study.experiment import Experiment
from ckcca.support import fields
from ckcca.support.fields import Number, Whole, suggestion
from ckcca.support.user_files import user_file
from ckcca.theory.claims import BUILT_IN, Claim

MAX_CLAIMS = 100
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
    scenarios: Annotated[dict[Any, Any], Field(min_length=1, max_length=MAX_SCENARIOS)] = Field(
        default_factory=dict
    )
    calibration: Calibration | None = None
    claims: Annotated[
        dict[Any, OwnClaim], BeforeValidator(lambda v: v or {}), Field(max_length=MAX_CLAIMS)
    ] = Field(default_factory=dict)
    expect: Annotated[
        list[Expectation], BeforeValidator(lambda v: [] if v is None else fields.listed(v))
    ] = Field(default_factory=list)
    figures: Annotated[Figures, BeforeValidator(lambda v: {} if v is None else v)] = Field(
        None, validate_default=True
    )
    delta: Annotated[Number, Field(gt=0, lt=1)] = 0.05
    audit: bool = True
    output: Annotated[str, AfterValidator(_folder)] = "results"
    job_seconds: Annotated[Number, Field(gt=0)] | None = None


@dataclass(frozen=True)
class Study:
    settings: TopLevel
    scenarios: dict[str, Entry]
    own_claims: list[Claim]
    # Each law of the calibration, with a hash of what the user's code did in its trial.
    trials: list[tuple[Trials, str]]
    # The config as it was given, for the report.
    given: dict[str, Any]

    @property
    def claims(self) -> list[Claim]:
        return [*self.own_claims, *BUILT_IN]

    @property
    def experiments(self) -> dict[str, Experiment]:
        return {name: entry.experiment for name, entry in self.scenarios.items()}

    @property
    def with_ridge(self) -> list[str]:
        """The scenarios that have the paper's own filter, of which alone its theorems speak."""
        return [name for name, one in self.experiments.items() if one.filter == tikhonov]

    @cached_property
    def pages(self) -> dict[str, Page]:
        """The figures, by file name."""
        audit, asked = self.settings.audit, requests(self.settings.figures)
        return plan_pages(self.experiments, self.claims, audit, bool(self.trials), asked)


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


def _check_size(scenarios: Mapping[str, Entry]) -> None:
    points = values = 0
    for experiment, replicates, _ in scenarios.values():
        points += len(experiment.sizes) * len(experiment.runs)
        values += len(experiment.sizes) * experiment.most_series() * replicates
    if points > MAX_GRID_POINTS:
        raise ValueError(f"m × theta has {points:,} points; the limit is {MAX_GRID_POINTS:,}")
    if values > MAX_STORED_VALUES:
        raise ValueError(
            f"replicates × m × theta × quantities could reach {values:,} values; "
            f"the limit is {MAX_STORED_VALUES:,}"
        )


def _check_names(kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(
                f"there is no {kind} {name!r} here; {suggestion(name, dict.fromkeys(known))}"
            )


def _selected(
    study: Study, scenarios: Sequence[str], methods: Sequence[str], quantities: Sequence[str]
) -> list[Experiment]:
    """The selected scenarios, once it is clear that each name stands for something measured."""
    _check_names("scenario", scenarios, list(study.scenarios))
    chosen = [study.scenarios[name].experiment for name in scenarios or study.scenarios]
    _check_names("method", methods, [method.name for one in chosen for method in one.methods])
    _check_names("quantity", quantities, [kind.name for one in chosen for kind in one.quantities])
    for name in methods if quantities else ():
        found = (one.quantities_of(m) for one in chosen for m in one.methods if m.name == name)
        if not {kind.name for kinds in found for kind in kinds} & set(quantities):
            raise ValueError(f"{name} is not measured on {' or '.join(quantities)}")
    return chosen


def _check_claim(claim: Claim, study: Study) -> None:
    if [one.name for one in study.claims].count(claim.name) > 1:
        raise ValueError("this name is taken")
    chosen = _selected(study, claim.scenarios, claim.methods, claim.quantities)
    speakers = {
        method.name
        for one in chosen
        for method in one.methods
        if method.takes_theta or not claim.needs_theta
        if any(kind.name in claim.quantities for kind in one.quantities_of(method))
    }
    if not speakers or set(claim.methods) - speakers:
        whose = " or ".join(sorted(set(claim.methods) - speakers)) or "its methods"
        raise ValueError(f"the formula uses theta, which is no parameter of {whose}")


def _check_expectation(expectation: Expectation, study: Study) -> None:
    _check_names("claim", expectation.claim, [claim.name for claim in study.claims])
    wanted = expectation.selection()
    chosen = _selected(study, expectation.scenario, wanted["method"], wanted["quantity"])
    for theta in expectation.theta:
        if not any(math.isclose(theta, run) for one in chosen for run in one.thetas):
            raise ValueError(f"theta {theta:g} is not in the grid")


def _check_figures(study: Study) -> None:
    figures = study.settings.figures
    own = {name: keys.scenarios for name in FIGURES if (keys := getattr(figures, name))}
    with _at("figures", "scenarios"):
        _check_names("scenario", figures.scenarios, list(study.scenarios))
    for name, scenarios in own.items():
        with _at("figures", name, "scenarios"):
            if scenarios and name in WITHOUT_SCENARIOS:
                raise ValueError("this figure shows no scenario; it takes only a width")
            _check_names("scenario", scenarios, list(study.scenarios))
    for name, scenarios in own.items():
        pages = (
            page for file, page in study.pages.items() if re.fullmatch(rf"{name}(-\d+)?", file)
        )
        shown = {scenario for page in pages for scenario in page.scenarios}
        if absent := [scenario for scenario in scenarios if scenario not in shown]:
            cause = f"this figure has nothing to show for {absent[0]!r}; see docs/config.md#figures"
            raise ConfigError(_located(("figures", name, "scenarios"), cause))


def _study(given: Any, folder: Path) -> Study:
    user_file.cache_clear()
    with _at():
        top = TopLevel.model_validate(given, context=folder)
    if not top.scenarios and not top.calibration:
        raise ConfigError("scenarios: this key is required, unless there is a calibration")
    study = Study(top, {}, [], [], given)
    for trials in top.calibration.trials(top.seed) if top.calibration else ():
        with _at("calibration", trials.kind, name_of(trials.law)):
            study.trials.append((trials, trials.try_user_code()))
    for key, entry in top.scenarios.items():
        with _at("scenarios", str(key)):
            name = fields.name(key)
            if name in study.scenarios:
                raise ValueError("this name is used twice")
            study.scenarios[name] = read_entry(entry, top, top.seed, folder)
    with _at("scenarios"):
        _check_size(study.scenarios)
    for key, claim in top.claims.items():
        with _at("claims", str(key)):
            study.own_claims.append(claim.named(fields.name(key)))
            _check_claim(study.own_claims[-1], study)
    for index, expectation in enumerate(top.expect):
        with _at("expect", index):
            _check_expectation(expectation, study)
    _check_figures(study)
    return study


def load_study(config: str | Path | Mapping[str, Any], /, **overrides: Any) -> Study:
    """A study from a file or a mapping. Files that it names are found beside the config."""
    if isinstance(config, Mapping):
        return _study(overridden(dict(config), overrides), Path.cwd())
    try:
        return _study(overridden(read_yaml(Path(config)), overrides), Path(config).parent)
    except ConfigError as error:
        raise ConfigError(f"{config}: {error}") from None
