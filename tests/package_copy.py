"""A copy of the package that a test may edit, and then run in its own process."""

import re
import shutil
import sys
from contextlib import contextmanager
from importlib import import_module, invalidate_caches

from helpers import ROOT

from ckcca.pipeline import sources


def _take_out_ours():
    names = [name for name in sys.modules if name.partition(".")[0] in ("ckcca", "helpers")]
    return {name: sys.modules.pop(name) for name in names}


class PackageCopy:
    def __init__(self, folder):
        self.folder = folder / "ckcca"
        shutil.copytree(ROOT / "ckcca", self.folder)

    def write(self, name, text):
        path = self.folder / name
        path.write_text(text)
        # The bytecode cache misses an edit made within the same second.
        for cached in path.parent.glob(f"__pycache__/{path.stem}.*"):
            cached.unlink()

    def append(self, name, text):
        self.write(name, (self.folder / name).read_text() + text)

    def set_constant(self, constant, value):
        """Wherever it is defined, in the folder that `constant` names first."""
        folder, name = constant.split("/")
        line = re.compile(rf"^{name} = .*$", re.MULTILINE)
        (path,) = (p for p in (self.folder / folder).rglob("*.py") if line.search(p.read_text()))
        self.write(path, line.sub(f"{name} = {value}", path.read_text()))

    @contextmanager
    def imported(self):
        """Yields the tests' helpers, which then use the copy. A recheck samples its least."""
        original = _take_out_ours()
        sys.path.insert(0, str(self.folder.parent))
        invalidate_caches()
        # Both save time alone: unedited files are compiled once, and parsed once.
        writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            import_module(sources.__name__)._parsed = sources._parsed
            import_module("ckcca.pipeline.recheck").SECONDS = 0
            yield import_module("helpers")
        finally:
            sys.dont_write_bytecode = writes_no_bytecode
            sys.path.remove(str(self.folder.parent))
            _take_out_ours()
            sys.modules.update(original)
