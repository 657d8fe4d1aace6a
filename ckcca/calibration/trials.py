"""One law's draws over a grid of m, each put to every test."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ckcca.calibration.links import LINKS
from ckcca.calibration.nulls import NULLS
from ckcca.study.simulation import Replicates
from ckcca.support.fingerprint import fingerprint
from ckcca.support.user_code import UserCode, UserCodeError, user_code_in
lazy from ckcca.estimator import conditional_independence_test

# A built-in's name, or the user's function.
NameOrCode = str | UserCode


def _ours(x: Any, y: Any, z: Any, groups: Any) -> Any:
    return conditional_independence_test(x, y, z, groups=groups)


def _without_z(x: Any, y: Any, z: Any, groups: Any) -> Any:
    """The negative control: it leaves Z in, so it must reject wherever Z confounds."""
    return _ours(x, y, None, groups)


TESTS = {"ckcca": _ours, "without_z": _without_z}


def built_in_laws(kind: str) -> Mapping[str, Any]:
    return NULLS if kind == "nulls" else LINKS


def name_of(chosen: NameOrCode) -> str:
    return chosen if isinstance(chosen, str) else chosen.name


def _p_value(test: NameOrCode, x: Any, y: Any, z: Any = None, groups: Any = None) -> float:
    function = TESTS[test] if isinstance(test, str) else test
    defined = function.load() if isinstance(function, UserCode) else function
    takes_groups = "groups" in inspect.signature(defined).parameters
    result = function(x, y, z, **({"groups": groups} if takes_groups else {}))
    value = getattr(result, "pvalue", result)
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise UserCodeError(f"{name_of(test)} must return a p-value from 0 to 1, not {value!r:.60}")
    return float(value)


@dataclass(frozen=True)
class Trials:
    # "nulls" or "links".
    kind: str
    law: NameOrCode
    tests: tuple[NameOrCode, ...]
    sizes: tuple[int, ...]
    seed: int

    def settings_key(self) -> str:
        return fingerprint(self)

    def draw(self, replicate: int, size: int) -> Any:
        """Afresh for each test, so that none can spoil another's."""
        key = int(fingerprint((self.kind, name_of(self.law))), 16), size, replicate
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
        law = built_in_laws(self.kind)[self.law] if isinstance(self.law, str) else self.law
        blocks = law(rng, size)
        if not isinstance(blocks, tuple) or not 2 <= len(blocks) <= 4:
            raise UserCodeError(f"{name_of(self.law)} must return (x, y, z) or (x, y, z, groups)")
        return blocks

    def _p_values(self, replicate: int, size: int) -> list[float]:
        return [_p_value(test, *self.draw(replicate, size)) for test in self.tests]

    def replicate(self, number: int) -> Replicates:
        """Its `errors` are p-values, of shape (1, test, m)."""
        values = np.transpose([self._p_values(number, size) for size in self.sizes])
        return Replicates(values[None], np.zeros((1, 0, len(self.sizes), 3)))

    def try_user_code(self) -> None:
        """Raises if what the user's code gives on one draw is unusable."""
        if not any(user_code_in(self)):
            return
        first, again = (self._p_values(0, self.sizes[0]) for _ in range(2))
        if not np.allclose(first, again, rtol=1e-9):
            raise UserCodeError("a law must draw from its rng alone, and a test must seed itself")

    def seconds_per_replicate(self) -> float:
        return len(self.tests) * sum(0.06 + 1e-4 * size for size in self.sizes)

    def megabytes(self, replicates: int) -> float:
        return 150 + 1e-3 * self.sizes[-1]
