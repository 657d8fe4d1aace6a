"""What the built-in laws are made of. A law draws the arguments of a test."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
lazy import pandas as pd


class Dataset(NamedTuple):
    """The arguments of a test. A block is a vector, a matrix or a frame."""

    x: Any
    y: Any
    z: Any = None
    groups: np.ndarray | None = None


DatasetSampler = Callable[[Generator, int], Dataset]


def frame(**columns: np.ndarray) -> Any:
    return pd.DataFrame(columns)


# Z is typed as Any in the laws, since mypy takes minutes over their arithmetic on typed arrays.
def from_z(columns: int, sample: str, block: Callable[[Generator, Any], Any]) -> DatasetSampler:
    """X and Y are drawn apart by `block`, from a Z of shape (columns, m) and this distribution."""

    def law(rng: Generator, m: int) -> Dataset:
        z = getattr(rng, sample)(size=(columns, m))
        return Dataset(block(rng, z), block(rng, z), z.T)

    return law


def noise(rng: Generator, z: np.ndarray) -> np.ndarray:
    return rng.normal(size=z.shape[1:])
