"""Hashes of settings, from which seeds and the names of stored files derive."""

import hashlib
from typing import Any

import numpy as np
from pydantic import BaseModel

from ckcca.scenarios.user_code import UserCode


def fingerprint(value: Any, with_sources: bool = True) -> str:
    """A hash of values alone: not of key order, file locations or the machine."""

    def plain(item: Any) -> Any:
        if isinstance(item, BaseModel):
            return type(item).__name__, plain(dict(item))
        if isinstance(item, dict):
            return sorted((key, plain(entry)) for key, entry in item.items())
        if isinstance(item, list | tuple):
            return [plain(entry) for entry in item]
        if isinstance(item, np.ndarray):
            return item.shape, hashlib.sha256(item.tobytes()).hexdigest()
        if isinstance(item, UserCode):
            return item.name, item.digest if with_sources else ""
        return item

    return hashlib.sha256(ascii(plain(value)).encode()).hexdigest()[:20]
