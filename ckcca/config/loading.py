"""From a file or a mapping to a study, checked before any job starts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ckcca.calibration.trials import name_of
from ckcca.config.cross_checks import check_claim, check_expectation, check_figures, check_size
from ckcca.config.locations import reported_at
from ckcca.config.overrides import overridden
from ckcca.config.reading import ConfigError, read_yaml
from ckcca.config.scenario import read_entry, tried
from ckcca.config.study import Study, TopLevel
from ckcca.support import fields
from ckcca.support.user_files import user_file


def _study(given: Any, folder: Path) -> Study:
    user_file.cache_clear()
    with reported_at():
        top = TopLevel.model_validate(given, context=folder)
    if not top.scenarios and not top.calibration:
        raise ConfigError("scenarios: this key is required, unless there is a calibration")
    study = Study(top, {}, [], [], given)
    for key, entry in top.scenarios.items():
        with reported_at("scenarios", str(key)):
            name = fields.name(key)
            if name in study.scenarios:
                raise ValueError("this name is used twice")
            study.scenarios[name] = read_entry(entry, top, top.seed, folder)
    with reported_at("scenarios"):
        check_size(study.scenarios)
    # The costly checks come only now that the study is known to be within its limits.
    for trials in top.calibration.trials(top.seed) if top.calibration else ():
        with reported_at("calibration", trials.kind, name_of(trials.law)):
            trials.try_user_code()
            study.trials.append(trials)
    for name, entry in study.scenarios.items():
        with reported_at("scenarios", name):
            study.scenarios[name] = tried(entry)
    for key, claim in top.claims.items():
        with reported_at("claims", str(key)):
            study.own_claims.append(claim.named(fields.name(key)))
            check_claim(study.own_claims[-1], study)
    for index, expectation in enumerate(top.expect):
        with reported_at("expect", index):
            check_expectation(expectation, study)
    check_figures(study)
    return study


def load_study(config: str | Path | Mapping[str, Any], /, **overrides: Any) -> Study:
    """A study from a file or a mapping. Files that it names are found beside the config."""
    if isinstance(config, Mapping):
        return _study(overridden(dict(config), overrides), Path.cwd())
    try:
        return _study(overridden(read_yaml(Path(config)), overrides), Path(config).parent)
    except ConfigError as error:
        raise ConfigError(f"{config}: {error}") from None
