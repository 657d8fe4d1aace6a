"""The files and packages that the user's code reads, as far as they can be watched."""

import ast
import json
import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ckcca.pipeline import store
from ckcca.pipeline.simulated import Simulated
from ckcca.support.fingerprint import fingerprint
from ckcca.support.imports import imported_names
from ckcca.support.meaning import meaning, statements_in_use
from ckcca.support.user_code import user_code_in
from ckcca.support.user_files import file_digest, is_installed


def installed_digest(package: str) -> str | None:
    """Of every file of an installed package, since its author may not have raised its version."""
    spec = None if package in sys.stdlib_module_names else find_spec(package)
    if spec is None:
        return None
    places = [Path(place) for place in spec.submodule_search_locations or [spec.origin or ""]]
    if not all(is_installed(str(place)) for place in places):
        return None
    files = (path for place in places for path in sorted([place, *place.rglob("*")]))
    kept = (path for path in files if path.is_file() and "__pycache__" not in path.parts)
    return fingerprint([(path.name, file_digest(path)) for path in kept])


class UserInputs:
    """Stored results name these files relative to the user's code, so that a project can move."""

    def __init__(self, simulated: Simulated) -> None:
        self._codes = [(code, code.path) for code in user_code_in(simulated) if code.path]
        self.home = self._codes[0][1].parent if self._codes else Path()
        self._meaning = cache(self._meaning_of)

    def read_so_far(self) -> set[Path]:
        return {path for code, _ in self._codes for path in code.file.inputs}

    def _sources(self) -> set[Path]:
        return {path for code, _ in self._codes for path in code.file.sources}

    def _names_in(self, path: Path) -> list[str]:
        """The functions and classes of this file that the settings name."""
        return [code.name for code, file in self._codes if file == path]

    def _meaning_of(self, path: Path) -> str:
        return meaning(path, self._names_in(path))

    def statements(self) -> list[ast.stmt]:
        """Those of its Python files that the settings can reach."""
        used = (statements_in_use(path, self._names_in(path)) for path in self.read_so_far())
        return [statement for statements in used for statement in statements or []]

    def imports(self) -> list[str]:
        """What its Python files import, as dotted names."""
        return imported_names(self.statements())

    def record(self) -> str:
        """Of what this process has read, to be stored with what it has computed."""
        names = {os.path.relpath(path, self.home): path for path in self.read_so_far()}
        return json.dumps({name: self._meaning(path) for name, path in names.items()})

    def recorded_in(self, archive: Path) -> dict[Path, str]:
        """Each file that its job read, with the digest of what that file meant then."""
        if not self._codes:
            return {}
        stored = store.load_arrays(archive, only=["inputs"])
        record = json.loads(str(stored.get("inputs", "{}")))
        return {(self.home / name).resolve(): digest for name, digest in record.items()}

    def are_as_recorded_in(self, archive: Path) -> bool:
        recorded = self.recorded_in(archive)
        # A module that is imported only now may change anything, just by being loaded.
        if not self._sources() <= recorded.keys():
            return False
        return all(self._meaning(path) == was for path, was in recorded.items())
