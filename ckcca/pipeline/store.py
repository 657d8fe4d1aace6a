"""Files that are whole or absent, and that can tell when they have been damaged."""

import hashlib
import json
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

PARTIAL_PREFIX = ".ckcca-partial-"


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(PARTIAL_PREFIX + uuid.uuid4().hex)
    partial.write_bytes(content)
    partial.replace(path)


def _label(path: Path, names: Iterable[str]) -> str:
    return f"{path.parent.name}/{path.name}: {' '.join(sorted(names))}"


def save_arrays(path: Path, **arrays: Any) -> None:
    buffer = BytesIO()
    # The label tells a file that has lost a member, been renamed or come from another scenario.
    np.savez(buffer, label=_label(path, arrays), **arrays)
    write_atomically(path, buffer.getvalue())


def load_arrays(path: Path) -> dict[str, Any]:
    """Raises ValueError unless the archive's checksums and its label are right."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Reading a member to its end verifies it, so do that before anything is parsed.
            arrays = {
                name.removesuffix(".npy"): np.load(BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        label = arrays.pop("label")
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, OSError) as error:
        raise ValueError(f"{path} is damaged; run again to recompute it ({error})") from None
    if label != _label(path, arrays):
        raise ValueError(f"{path} holds the data of {label}; run again to recompute it")
    return arrays


def keep_if_whole(path: Path) -> bool:
    """Delete a damaged archive, so that its job runs again."""
    try:
        load_arrays(path)
    except ValueError:
        path.unlink(missing_ok=True)
        return False
    return True


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def publish(folder: Path, files: Mapping[str, bytes], receipt: Path) -> None:
    """Write a stage's results, and last a receipt with their hashes."""
    for name, content in files.items():
        write_atomically(folder / name, content)
    write_atomically(receipt, json.dumps({n: _digest(c) for n, c in files.items()}).encode())


def withdraw_if_changed(folder: Path, receipt: Path) -> None:
    """Delete a receipt whose files are gone, edited or another config's: its stage runs again."""
    try:
        listed = json.loads(receipt.read_bytes()).items()
        if all(_digest((folder / name).read_bytes()) == digest for name, digest in listed):
            return
    except (OSError, ValueError, AttributeError):
        pass
    receipt.unlink(missing_ok=True)
