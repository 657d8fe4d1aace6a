"""The parts of our code that a simulation runs, and which earlier results each one reproduces.

A part is a module with all that it imports: the simulation's core, a family, a method, and so on.
"""

import tomllib
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any

from ckcca.calibration.trials import Trials
from ckcca.pipeline.simulated import Simulated
from ckcca.pipeline.sources import PACKAGE, REPRODUCED, Sources
from ckcca.support.user_code import nested_in

# From the oldest. A part that gives the numbers of one gives those of every later one too.
EARLIER_FORMATS = ("format-1", "format-2")
_CALIBRATION = Trials.__module__


@cache
def declarations() -> dict[str, Any]:
    return tomllib.loads((PACKAGE / REPRODUCED).read_text(encoding="utf-8"))


def _module(dotted: str, sources: Sources) -> str:
    """The module that defines what an import names."""
    file = sources.route_to(dotted)[-1]
    words = ["ckcca", *file.removesuffix(".py").split("/")]
    return ".".join(word for word in words if word != "__init__")


def _calibration_imports(sources: Sources) -> tuple[set[str], set[str]]:
    """Those of our own tests of independence, and the others."""
    imports = sources.imports_of(sources.route_to(_CALIBRATION))
    tests = {dotted for dotted in imports if dotted.startswith("ckcca.estimator")}
    return tests, imports - tests


def files_of(part: str, sources: Sources) -> set[str]:
    if part != _CALIBRATION:
        return sources.needed_by([part])
    # Our tests are parts of their own, so that a change in them spares the user's tests.
    _, others = _calibration_imports(sources)
    return sources.needed_by([*others, "ckcca.calibration"]) | set(sources.route_to(part))


def parts_of(simulated: Simulated, user_imports: Iterable[str], sources: Sources) -> list[str]:
    """Those of the classes in its settings, and those that the user's code imports."""
    imports = {*user_imports, *(type(item).__module__ for item in nested_in(simulated))}
    if isinstance(simulated, Trials) and any(isinstance(test, str) for test in simulated.tests):
        tests, _ = _calibration_imports(sources)
        imports |= tests
    modules = {_module(one, sources) for one in imports if one.partition(".")[0] == "ckcca"}
    files = {module: files_of(module, sources) for module in modules}
    # A module that another one imports needs no name of its own.
    return sorted(one for one in modules if not any(files[one] < other for other in files.values()))


def logic_of(part: str, sources: Sources) -> str:
    return sources.logic(files_of(part, sources))


def version_of(part: str, sources: Sources) -> str:
    """The digest of its logic, unless this very logic is declared to give earlier numbers."""
    logic = logic_of(part, sources)
    declared = declarations()["reproduces"].get(part)
    return declared["since"] if declared and declared["logic"] == logic else logic


def formats_reproduced(versions: Collection[str]) -> tuple[str, ...]:
    """The earlier formats whose numbers parts of these versions all give."""
    if not set(versions) <= set(EARLIER_FORMATS):
        return ()
    return EARLIER_FORMATS[max(map(EARLIER_FORMATS.index, versions)) :]
