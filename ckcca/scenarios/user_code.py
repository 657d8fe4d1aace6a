"""Functions and classes from the user's own Python files."""

import hashlib
import sys
from dataclasses import dataclass
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from ckcca.scenarios.fields import beside_config, suggestion


@dataclass(frozen=True)
class UserCode:
    """A function or class in the user's own file, written `file.py:name`."""

    path: Path
    name: str
    digest: str

    @classmethod
    def parse(cls, value: Any, info: ValidationInfo) -> "UserCode":
        file, _, name = str(value).rpartition(":")
        if not file.endswith(".py"):
            raise ValueError(f"expected file.py:name, not {value!r}")
        path = beside_config(file, info)
        code = cls(path, name, hashlib.sha256(path.read_bytes()).hexdigest())
        code.load()
        return code

    def load(self) -> Any:
        module_name = f"ckcca_user_{self.digest}"
        if module_name not in sys.modules:
            source = self.path.read_bytes()
            if hashlib.sha256(source).hexdigest() != self.digest:
                raise ValueError(f"{self.path} was edited during the run; run again")
            spec = spec_from_file_location(module_name, self.path)
            assert spec is not None
            sys.modules[module_name] = module = module_from_spec(spec)
            # So that it can import its neighbours. Last, so that they shadow no library.
            sys.path.append(str(self.path.parent))
            try:
                # Not the loader: its bytecode cache misses an edit made within the same second.
                exec(compile(source, self.path, "exec"), vars(module))
            except Exception as error:
                del sys.modules[module_name]
                raise ValueError(f"{self.path} fails to load: {error!r}") from None
        found = vars(sys.modules[module_name])
        if self.name not in found:
            public = [name for name in found if callable(found[name])]
            raise ValueError(f"{self.path} has no {self.name!r}; {suggestion(self.name, public)}")
        return found[self.name]
