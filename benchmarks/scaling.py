"""A whole run with ten times as much of one thing, beside the usual run."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.commands import CKCCA, command
from benchmarks.measure import Row

IN_PYTHON = [sys.executable, "-c", "import ckcca; ckcca.run_study('config.yaml')"]


def _config(m: int = 1, replicates: int = 1, thetas: int = 1, scenarios: int = 1) -> dict[str, Any]:
    laws = {
        f"lattice {n}": {"family": "shift", "beta": 2 + n / 10, "points": 41}
        for n in range(2 * scenarios)
    }
    laws |= {
        f"circle {n}": {"family": "cells", "scale": 1 + n / 10, "m": {"min": 1e3, "max": 3e5 * m}}
        for n in range(scenarios)
    }
    return {
        "replicates": 20 * replicates,
        "theta": [(n + 1) / (20 * thetas) for n in range(8 * thetas)],
        "scenarios": laws,
    }


def _run(config: dict[str, Any], words: list[str]) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(json.dumps(config))
        return command(words, Path(folder))


def rows(quick: bool) -> Iterator[Row]:
    usual, usual_mb = _run(_config(), [*CKCCA, "run"])
    name = f"the usual run ({usual_mb:.0f} MB)"
    yield Row("its tables from `run_study`, one core", *_run(_config(), IN_PYTHON), name, usual)
    for axis in () if quick else ("m", "replicates", "thetas", "scenarios"):
        larger = _run(_config(**{axis: 10}), [*CKCCA, "run"])
        yield Row(f"ten times the {axis}", *larger, f"ten times {name}", 10 * usual)
