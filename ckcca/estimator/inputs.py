"""From a user's array, list or DataFrame to a block's points: checked, coded and scaled."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy.sparse import issparse

from ckcca.operators.moments import Array

Table: TypeAlias = np.ndarray | pd.DataFrame

_NUMERIC_KINDS = "biuf"
_ROWS_FOR_MEDIAN = 1024
# Distinct numbers, for each word among them, that mark a column of text as measurements.
_FEWEST_MEASUREMENTS = 10
# A column that varies by less than this share of its size holds only rounding.
_ROUNDING = 64 * np.finfo(float).eps


def as_table(data: Any, name: str) -> Table:
    """A numeric 2-D array where the data is one, and otherwise a DataFrame."""
    if issparse(data):
        raise TypeError(f"{name} is sparse, and dense data is required: use {name}.toarray().")
    if isinstance(data, pd.Series | pd.Categorical):
        column = pd.Series(data)
        data = pd.DataFrame(column.array, index=column.index)
    if not isinstance(data, pd.DataFrame):
        data = _as_matrix(data, name)
    if 0 in data.shape:
        what = "feature(s)" if len(data) else "sample(s)"
        raise ValueError(
            f"{name} has 0 {what} (shape={data.shape}) while a minimum of 1 is required."
        )
    if isinstance(data, np.ndarray) and data.dtype.kind not in _NUMERIC_KINDS:
        return pd.DataFrame(data)
    return data


def _as_matrix(data: Any, name: str) -> np.ndarray:
    if np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values. Drop or impute those rows.")
    try:
        matrix = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} has rows of different lengths.") from error
    if matrix.dtype.kind in "US":
        # numpy turns the numbers of a list into strings as soon as one entry is a string.
        matrix = np.asarray(data, dtype=object)
    # scikit-learn's convention: a flat X could be one row or one column.
    if matrix.ndim == 1 and name != "X":
        return matrix[:, None]
    if matrix.ndim != 2:
        raise ValueError(
            f"{name} must be a table of rows and columns, got a {matrix.ndim}-D array. "
            f"Reshape your data: np.reshape({name}, (-1, 1)) makes it a single column."
        )
    return matrix


def check_rows(tables: dict[str, Table]) -> None:
    """Refuse blocks whose rows cannot be paired by position."""
    if len({len(table) for table in tables.values()}) > 1:
        counts = ", ".join(f"{name} has {len(table)}" for name, table in tables.items())
        raise ValueError(f"The blocks have inconsistent numbers of samples: {counts} rows.")
    indexes = [(name, t.index) for name, t in tables.items() if isinstance(t, pd.DataFrame)]
    for (name, index), (other_name, other) in combinations(indexes, 2):
        if not index.equals(other) and index.isin(other).all() and other.isin(index).all():
            raise ValueError(
                f"{other_name} has the row labels of {name} in another order, but rows are paired "
                f"by position. Use {other_name}.loc[{name}.index] to pair them by label, or "
                f"{other_name}.to_numpy() if they are in order already."
            )


def _column_names(table: Table) -> list[Hashable] | None:
    return list(table.columns) if isinstance(table, pd.DataFrame) else None


def _categories(table: Table, name: str) -> dict[int, pd.Index]:
    """The levels of each string or categorical column, by the column's position."""
    if isinstance(table, np.ndarray):
        return {}
    columns = {j: table.iloc[:, j] for j, t in enumerate(table.dtypes) if t.kind == "O"}
    categories = {
        j: pd.Index(np.asarray(column.dropna().unique(), dtype=object))
        for j, column in columns.items()
        if infer_dtype(column) in ("categorical", "string", "bytes")
        or any(isinstance(value, str) for value in column)
    }
    for j, levels in categories.items():
        if not isinstance(columns[j].dtype, pd.CategoricalDtype):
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


def _numbers(table: Table, categories: dict[int, pd.Index], name: str) -> Array:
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
        raise ValueError(f"{name} contains {cause} in column {label}, row {row}.")
    return values


def _frame_numbers(frame: pd.DataFrame, categories: dict[int, pd.Index], name: str) -> Array:
    if not categories and all(dtype.kind in _NUMERIC_KINDS for dtype in frame.dtypes):
        return np.asfortranarray(frame.to_numpy(dtype=float, na_value=np.nan, copy=True))
    values = np.empty(frame.shape, order="F")
    for j, (label, column) in enumerate(frame.items()):
        if column.dtype.kind == "c":
            raise ValueError(f"Complex data not supported: {name}, column {label}.")
        try:
            if j in categories:
                codes, levels = column.factorize()
                values[:, j] = np.append(categories[j].get_indexer(levels), np.nan)[codes]
            elif column.dtype.kind in "mM":
                raise TypeError("convert dates and durations to numbers first")
            else:
                values[:, j] = column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}, column {label}, is not numeric: {error}") from error
    return values


@dataclass
class Encoder:
    """What a fit learnt of a block's columns, so that new rows are read in the same way."""

    name: str
    names: list[Hashable] | None
    categories: dict[int, pd.Index]
    centre: Array
    scale: Array

    @classmethod
    def learn(
        cls, table: Table, name: str, *, standardize: bool, shift_invariant: bool
    ) -> tuple["Encoder", Array]:
        """The encoder of a training table, and that table's points."""
        categories = _categories(table, name)
        points = _numbers(table, categories, name)
        centre, scale = np.zeros(points.shape[1]), np.ones(points.shape[1])
        if shift_invariant or standardize:
            # Unlike the mean, a median keeps the bulk's digits however large an outlier is.
            centre = np.median(points[:: 1 + len(points) // _ROWS_FOR_MEDIAN], axis=0)
        if standardize:
            mean, scale = _mean_and_deviation(points, centre)
            centre = centre if shift_invariant else mean
        centre[list(categories)], scale[list(categories)] = 0, 1
        encoder = cls(name, _column_names(table), categories, centre, scale)
        return encoder, encoder._rescale(points)

    @property
    def levels(self) -> dict[int, int]:
        """The number of levels of each categorical column, by position."""
        return {j: len(levels) for j, levels in self.categories.items()}

    def encode(self, table: Table) -> Array:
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
        return self._rescale(_numbers(table, self.categories, self.name))

    def _rescale(self, values: Array) -> Array:
        values -= self.centre
        values /= self.scale
        return values


def _mean_and_deviation(values: Array, median: Array) -> tuple[Array, Array]:
    """Column means and standard deviations (ddof 0). A constant column gets deviation 1."""
    unit = values - median
    reach = np.maximum(unit.max(axis=0), -unit.min(axis=0))
    # Squares of the raw values could overflow or vanish.
    unit /= np.where(reach > 0, reach, 1)
    mean = unit.mean(axis=0)
    unit -= mean
    deviation = np.sqrt(np.einsum("ij,ij->j", unit, unit) / len(unit))
    # Scaled up, rounding would pass for data. An infinite deviation erases it.
    deviation = np.where(reach > _ROUNDING * np.abs(median), reach * deviation, np.inf)
    return median + reach * mean, np.where(reach > 0, deviation, 1)
