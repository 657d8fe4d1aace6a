"""The tables' form on disk."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

# From a table's name to the table.
Reader = Callable[[str], pd.DataFrame]

_TYPES = dict.fromkeys(("components", "m", "m_min", "m_max"), "Int64") | dict.fromkeys(
    ("theta", "adaptive_ratio"), "float64"
)
# Names such as "NA" or "007" are text.
_TEXT = dict.fromkeys(
    ("scenario", "lattice_twin", "claim", "method", "quantity", "law", "test", "scope", "reason"),
    "str",
)


def typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers stay whole, even in a column with gaps."""
    return frame.astype({column: kind for column, kind in _TYPES.items() if column in frame})


def to_csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()


def read_csv(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=_TEXT | _TYPES, keep_default_na=False, na_values=[""])
    # With no row to go by, pandas takes the other columns for objects.
    untyped = set(table) - {*_TEXT, *_TYPES} if table.empty else ()
    return table.astype(dict.fromkeys(untyped, float))


def reader(output: Path) -> Reader:
    return cache(lambda name: read_csv(output / f"{name}.csv"))
