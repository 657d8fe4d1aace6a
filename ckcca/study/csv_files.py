"""The tables' form on disk."""

from pathlib import Path

import pandas as pd

_WHOLE = ("components", "m", "m_min", "m_max", "m_paper")


def typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers stay whole, even in a column with gaps."""
    return frame.astype({column: "Int64" for column in _WHOLE if column in frame})


def to_csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False, float_format="%.12g", lineterminator="\n").encode()


def read_csv(path: Path) -> pd.DataFrame:
    # Names such as "NA" or "007" are text.
    types = {"scenario": "str", "lattice_twin": "str"} | dict.fromkeys(_WHOLE, "Int64")
    return pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
