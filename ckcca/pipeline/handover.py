"""From `ckcca run` to the Snakefile: the config file and its overrides, as they were typed.

Snakemake misreads numbers, hides line numbers and refuses a key as short as `m`. So they bypass
it, in the environment.
"""

import json
import os

_VARIABLE = "CKCCA_CONFIG"


def hand_over(files: list[str], overrides: dict[str, str]) -> None:
    os.environ[_VARIABLE] = json.dumps([files, overrides])


def handed_over() -> tuple[list[str], dict[str, str]]:
    """Both are empty if Snakemake was started by itself."""
    files, overrides = json.loads(os.environ.get(_VARIABLE, "[[], {}]"))
    return files, overrides
