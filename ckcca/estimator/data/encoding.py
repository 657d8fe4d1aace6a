"""From a table to a block's points: checked, coded and scaled."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ckcca.estimator.data.reading import EXACT_INTEGERS, NUMERIC_KINDS, Columns
from ckcca.operators.moments import Array

_ROWS_FOR_MEDIAN = 1024
# Moments are summed over pieces of about this many values, which fit the processor's cache.
_VALUES_AT_ONCE = 2**16
# Distinct numbers, for each word among them, that mark a column of text as measurements.
_FEWEST_MEASUREMENTS = 10
# Values beyond this many typical sizes are clipped, or the squares of the others would underflow.
_FARTHEST = 1e50


def _column_names(table: Columns) -> list[Hashable] | None:
    return list(table.columns) if isinstance(table, pd.DataFrame) else None


def _dtypes(table: Columns) -> list[np.dtype]:
    return list(table.dtypes) if isinstance(table, pd.DataFrame) else [table.dtype] * table.shape[1]


def _huge_integers(table: Columns) -> dict[int, pd.Series]:
    """The columns of whole numbers that floats would round, by position."""
    wide = [j for j, dtype in enumerate(_dtypes(table)) if dtype.kind in "iuO"]
    if not wide:
        return {}
    frame = pd.DataFrame(table, copy=False)
    columns = {j: frame.iloc[:, j] for j in wide}
    return {
        j: column
        for j, column in columns.items()
        if infer_dtype(column, skipna=False) == "integer"
        and not column.hasnans
        and max(int(column.max()), -int(column.min())) > EXACT_INTEGERS
    }


def _levels(column: pd.Series) -> pd.Index:
    return pd.Index(np.asarray(column.dropna().unique(), dtype=object), dtype=object)


def _categories(table: Columns, name: str) -> dict[int, pd.Index]:
    """The levels of each string or categorical column, by the column's position."""
    if isinstance(table, np.ndarray):
        return {}
    columns = {j: table.iloc[:, j] for j, t in enumerate(table.dtypes) if t.kind in "OUS"}
    categories = {
        j: _levels(column)
        for j, column in columns.items()
        if column.dtype.type is pd.CategoricalDtype.type
        or infer_dtype(column) in ("string", "bytes")
        or any(isinstance(value, str) for value in column)
    }
    for j, levels in categories.items():
        if columns[j].dtype.type is not pd.CategoricalDtype.type:
            _refuse_numbers_as_text(levels, f"{name}, column {table.columns[j]},")
    return categories


def _refuse_numbers_as_text(levels: pd.Index, where: str) -> None:
    """One "?" in a file turns a column of measurements into text, and then into useless levels."""
    numbers = np.asarray(pd.to_numeric(levels, errors="coerce"), dtype=float)
    words, numbers = levels[np.isnan(numbers)], numbers[np.isfinite(numbers)]
    # Whole numbers alone may well be codes.
    suspect = len(words) > 0 or (numbers % 1).any()
    if suspect and len(numbers) >= _FEWEST_MEASUREMENTS * max(len(words), 1):
        cause = f"numbers and the text {words[0]!r}" if len(words) else "numbers as text"
        raise ValueError(
            f"{where} holds {cause}. Convert it with pandas.to_numeric, or if these are "
            "categories, with astype('category')."
        )


def _numbers(table: Columns, categories: dict[int, pd.Index], name: str) -> Array:
    """A fresh float array in which a category is its code, and an unseen one is −1."""
    if isinstance(table, np.ndarray) and not categories:
        values = np.array(table, dtype=float, order="F")
    else:
        values = _frame_numbers(pd.DataFrame(table), categories, name)
    finite = np.isfinite(values)
    if not finite.all():
        row, column = np.argwhere(~finite)[0]
        label = table.columns[column] if isinstance(table, pd.DataFrame) else column
        cause = "NaN (a missing value)" if np.isnan(values[row, column]) else "infinity"
        raise ValueError(
            f"{name} contains {cause} in column {label}, row {row}. Drop such rows from every "
            "block, or impute the values."
        )
    return values


def _frame_numbers(frame: pd.DataFrame, categories: dict[int, pd.Index], name: str) -> Array:
    if not categories and all(dtype.kind in NUMERIC_KINDS for dtype in frame.dtypes):
        return np.asfortranarray(frame.to_numpy(dtype=float, na_value=np.nan, copy=True))
    values = np.empty(frame.shape, order="F")
    for j, (label, column) in enumerate(frame.items()):
        if column.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: {name}, column {label}.")
        try:
            if j in categories:
                codes, levels = column.factorize()
                values[:, j] = np.append(categories[j].get_indexer(levels), np.nan)[codes]
            else:
                values[:, j] = _times_as_seconds(column).to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}, column {label}, is not numeric: {error}") from error
    return values


def _times_as_seconds(column: pd.Series) -> pd.Series:
    """A duration in seconds, a date in seconds since 1970, and any other column as it is.

    A date without a time zone counts as one in UTC, and a time of day as the time since midnight.
    """
    kind = infer_dtype(column)
    if kind == "period":
        column, kind = pd.Series(pd.PeriodIndex(column).to_timestamp()), "datetime"
    if kind == "time":
        column, kind = column.map(str, na_action="ignore"), "timedelta"
    if kind in ("date", "datetime", "datetime64"):
        # In whole seconds, the origin leaves the column its own unit, and so its range of years.
        origin = pd.Timestamp(0, tz="UTC").as_unit("s")
        return (pd.to_datetime(column, utc=True) - origin).dt.total_seconds()
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column).dt.total_seconds()
    return column


@dataclass
class Encoder:
    """What a fit learnt of a block's columns, so that new rows are read in the same way.

    `origins` are subtracted from columns of huge integers before those become floats.
    """

    name: str
    names: list[Hashable] | None
    categories: dict[int, pd.Index]
    origins: dict[int, int]
    centre: Array
    scale: Array
    bounds: tuple[Array, Array] | None = None

    @classmethod
    def learn(
        cls,
        table: Columns,
        name: str,
        *,
        standardize: bool,
        shift_invariant: bool,
        only_equality: bool = False,
    ) -> tuple[Encoder, Array]:
        """The encoder of a training table, and that table's points."""
        categories, origins, width = _categories(table, name), {}, table.shape[1]
        for j, column in _huge_integers(table).items():
            if only_equality:
                categories[j] = _levels(column)
            elif shift_invariant or standardize:
                origins[j] = int(column.sort_values().iloc[len(column) // 2])
            elif column.astype(float).nunique() < column.nunique():
                raise ValueError(
                    f"{name}, column {column.name}, holds integers above 2^53 that would merge as "
                    "floats. Number them from 0, or cast them with astype('category')."
                )
        names = _column_names(table)
        encoder = cls(name, names, categories, origins, np.zeros(width), np.ones(width))
        points = encoder._read(table)
        if standardize:
            encoder.bounds = _bounds(points)
            np.clip(points, *encoder.bounds, out=points)
        if shift_invariant or standardize:
            # Unlike the mean, a median keeps the bulk's digits however large an outlier is.
            encoder.centre = np.median(points[:: 1 + len(points) // _ROWS_FOR_MEDIAN], axis=0)
        if standardize:
            mean, encoder.scale = _mean_and_deviation(points, encoder.centre, _rounding(table))
            encoder.centre = encoder.centre if shift_invariant else mean
        encoder.centre[list(categories)], encoder.scale[list(categories)] = 0, 1
        return encoder, encoder._rescale(points)

    @property
    def levels(self) -> dict[int, int]:
        """The number of levels of each categorical column, by position."""
        return {j: len(levels) for j, levels in self.categories.items()}

    def encode(self, table: Columns) -> Array:
        """New rows as points. Named columns are matched by name, in any order."""
        if table.shape[1] != len(self.centre):
            raise ValueError(
                f"{self.name} has {table.shape[1]} features, but ConditionalKernelCCA is "
                f"expecting {len(self.centre)} features as input."
            )
        names = _column_names(table)
        if names and self.names and names != self.names:
            if set(names) == set(self.names) and len(set(names)) == len(names):
                table = pd.DataFrame(table)[self.names]
            # The labels 0, 1, 2 … are those of a table that has no names.
            elif list(range(len(names))) not in (names, self.names):
                raise ValueError(f"{self.name} has columns {names}, but the fit had {self.names}.")
        return self._rescale(self._read(table))

    def _read(self, table: Columns) -> Array:
        values = _numbers(table, self.categories, self.name)
        for j, origin in self.origins.items():
            values[:, j] = pd.DataFrame(table).iloc[:, j].to_numpy(dtype=object) - origin
        return values if self.bounds is None else np.clip(values, *self.bounds, out=values)

    def _rescale(self, values: Array) -> Array:
        values -= self.centre
        values /= self.scale
        return values


def _bounds(values: Array) -> tuple[Array, Array]:
    """The limits for clipping. Each value counts once, so a common huge code cannot set them."""
    sizes = [np.unique(np.abs(c[c != 0])) for c in values[:: 1 + len(values) // _ROWS_FOR_MEDIAN].T]
    typical = np.array([size[(len(size) - 1) // 2] if len(size) else np.inf for size in sizes])
    with np.errstate(over="ignore"):
        return -_FARTHEST * typical, _FARTHEST * typical


def _rounding(table: Columns) -> Array:
    """The share of its size by which arithmetic in each column's own precision can move it."""
    kinds = (f"f{dtype.itemsize}" if dtype.kind == "f" else "f8" for dtype in _dtypes(table))
    return np.array([info.nmant * float(info.eps) for info in map(np.finfo, kinds)])


def _mean_and_deviation(values: Array, median: Array, rounding: Array) -> tuple[Array, Array]:
    """Column means and standard deviations (ddof 0). A constant column gets deviation 1."""
    reach = np.maximum(values.max(axis=0) - median, median - values.min(axis=0))
    sums, squares = np.zeros((2, len(median)))
    step = 1 + _VALUES_AT_ONCE // len(median)
    for start in range(0, len(values), step):
        unit = values[start : start + step] - median
        # Squares of the raw values could overflow or vanish.
        unit /= np.where(reach > 0, reach, 1)
        sums += unit.sum(axis=0)
        squares += np.einsum("ij,ij->j", unit, unit)
    mean = sums / len(values)
    # The mean is seldom far from the median, so this difference loses few digits.
    deviation = np.sqrt(np.maximum(squares / len(values) - mean**2, 0))
    # Scaled up, rounding would pass for data. An infinite deviation erases it.
    deviation = np.where(reach > rounding * np.abs(median), reach * deviation, np.inf)
    return median + reach * mean, np.where(reach > 0, deviation, 1)
