"""What the Snakefile does before any job: read the config, lock the folder, make the plan."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ckcca.cli import CONFIG_VARIABLE
from ckcca.config import ConfigError, load_study
from ckcca.config.reading import parse_yaml
from ckcca.pipeline.plan import Plan
from ckcca.pipeline.store import PARTIAL_PREFIX

# Held until the process ends. The system releases such a lock even after kill -9.
_locks: list[FileLock] = []


def launch(workflow: Any) -> Plan:
    """Exits with a one-line message if the config is bad or the folder is in use."""
    given = workflow.config_settings
    files, typed = json.loads(os.environ.get(CONFIG_VARIABLE, "[[], {}]"))
    files += given.configfiles
    try:
        overrides = given.config | {
            key: parse_yaml(os.fsencode(text)) for key, text in typed.items()
        }
        if len(files) > 1:
            raise ConfigError("give one config file: files are not merged")
        study = load_study(files[0] if files else "config.yaml", **overrides)
    except ConfigError as error:
        sys.exit(f"Config error: {error}")
    output = Path(study.settings.output)
    try:
        _locks.append(FileLock(output / "work" / "lock"))
        _locks[-1].acquire(blocking=False)
    except Timeout:
        sys.exit(f"Another run is using {output.resolve()}. Wait for it, or set another `output`.")
    except OSError as error:
        sys.exit(f"Config error: output: cannot write to {output}: {error.strerror}")
    for abandoned in output.glob(f"**/{PARTIAL_PREFIX}*"):
        abandoned.unlink(missing_ok=True)
    return Plan(study, on_cluster=workflow.non_local_exec)
