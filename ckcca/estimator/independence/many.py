"""IndependenceTests: many tests on one table, which share their regressions."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from itertools import chain, combinations
from numbers import Integral
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache

from ckcca.estimator.data.reading import Columns, check_rows, read_groups
from ckcca.estimator.independence.adjustment import adjustment_named
from ckcca.estimator.independence.given import Given
from ckcca.estimator.independence.missing import check_policy, complete_rows, table_with_holes
from ckcca.estimator.independence.procedure import compare, pvalue_for_search, seed_from
from ckcca.estimator.independence.result import IndependenceResult
from ckcca.estimator.threads import serial_blas
from ckcca.support.progress import Bar

# The bytes of regressions that are kept, and the number of results.
_MEMORY, _RESULTS = 2**28, 2**15
# What a kept object takes beside its large arrays.
_OVERHEAD = 2**14

type Positions = tuple[int, ...]


class IndependenceTests:
    """Tests of conditional independence among the columns of one table.

    Each result equals that of `conditional_independence_test` on the same columns. But a column is
    regressed on a set of columns only once, so a search through many tests is faster. The
    regressions that were used last are kept, up to 256 MB.

    Parameters
    ----------
    data : frame or array of m rows
        It is copied, so later changes to it have no effect.
    groups : m labels or a column's name, optional
        Rows with one label, such as a subject's, may depend on each other.
    nan_policy : "raise" or "omit"
        With "omit", each test leaves out the rows that lack a value in one of its own columns.
    random_state : int, RandomState or None
        As in `conditional_independence_test`. One seed is drawn from it for all tests.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from ckcca import IndependenceTests
    >>> a, b, c = np.random.default_rng(0).normal(size=(3, 300)).cumsum(axis=0)
    >>> tests = IndependenceTests(pd.DataFrame({"a": a, "b": b, "c": c}))
    >>> tests("a", "c").pvalue < 0.05 < tests("a", "c", ["b"]).pvalue
    True
    """

    def __init__(
        self, data: Any, groups: Any = None, nan_policy: str = "raise", random_state: Any = 0
    ) -> None:
        check_policy(nan_policy)
        self._data = table_with_holes(data, "data").copy()
        frame = pd.DataFrame(self._data, copy=False)
        self._labels = frame.columns.tolist()
        self._nan_policy, self._seed = nan_policy, seed_from(random_state)
        self._variables = list(range(self._data.shape[1]))
        self._groups = {}
        if groups is not None and pd.api.types.is_scalar(groups):
            self._variables.remove(position := self._position(groups))
            self._groups["groups"] = self._columns((position,))
        elif groups is not None:
            self._groups["groups"] = table_with_holes(groups, "groups").copy()
            check_rows({"data": self._data, **self._groups})
        self._incomplete = set(np.flatnonzero(frame.isna().any()))
        self._start_empty()

    def __call__(self, x: Any, y: Any, given: Any = ()) -> IndependenceResult:
        """Test whether `x` and `y` are independent given the columns in `given`.

        Parameters
        ----------
        x, y, given : a column or a list of columns
            By name, or by position unless the table's names are whole numbers. `given` may also
            be "rest", for all the other columns.

        Returns
        -------
        IndependenceResult

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import IndependenceTests
        >>> data = np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=1)
        >>> IndependenceTests(data)(0, [1, 2]).rows
        300
        """
        return self._answer(compare, *self._blocks(x, y, given))

    def pairs(
        self, given: Any = "rest", adjust: str | None = "holm", progress: bool = True
    ) -> pd.DataFrame:
        """Test every pair of columns.

        Parameters
        ----------
        given : "rest", or a list of columns
            With "rest", each pair is tested given all other columns. With a list, the pairs are
            those of the other columns, and each is tested given the list, which may be empty.
        adjust : "holm", "bonferroni", "fdr_bh", "fdr_by" or None
            The correction for the number of pairs. The first two bound the chance of any false
            link. The next two bound the expected share of false ones among those found.
        progress : bool
            Whether to show a progress bar, once the tests have taken a second.

        Returns
        -------
        pandas.DataFrame
            A row for each pair, with `x`, `y`, `rows`, `correlation` and its 95% interval from
            `ci_low` to `ci_high`, `allowance`, `statistic`, `pvalue` and `adjusted_pvalue`.

        Examples
        --------
        >>> import numpy as np
        >>> from ckcca import IndependenceTests
        >>> data = np.random.default_rng(0).normal(size=(300, 3)).cumsum(axis=1)
        >>> found = IndependenceTests(data).pairs()
        >>> found.loc[found.adjusted_pvalue < 0.05, ["x", "y"]].values.tolist()
        [[0, 1], [1, 2]]
        """
        adjusted = adjustment_named(adjust)
        rest = self._means_rest(given)
        fixed = () if rest or given is None else self._positions(given)
        tested = [j for j in self._variables if j not in fixed]
        if len(tested) < 2:
            raise ValueError(f"A pair needs two columns that are not given; got {len(tested)}.")
        rows, labels = [], self._labels
        for x, y in Bar(list(combinations(tested, 2)), unit="pair", delay=1, disable=not progress):
            z = tuple(j for j in tested if j not in (x, y)) if rest else fixed
            result = self._answer(compare, (x,), (y,), z)
            rows.append({"x": labels[x], "y": labels[y], **_as_row(result)})
        found = pd.DataFrame(rows)
        return found.assign(adjusted_pvalue=adjusted(found["pvalue"].to_numpy()))

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle starts with nothing kept."""
        return {k: v for k, v in vars(self).items() if k not in ("_kept", "_results", "_lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_empty()

    def _start_empty(self) -> None:
        self._kept: LRUCache = LRUCache(_MEMORY, getsizeof=_size)
        self._results: LRUCache = LRUCache(_RESULTS)
        self._lock = Lock()

    def _pvalue_for_search(self, x: Any, y: Any, given: Any) -> float:
        return self._answer(pvalue_for_search, *self._blocks(x, y, given))

    def _blocks(self, x: Any, y: Any, given: Any) -> list[Positions]:
        blocks = [self._positions(x), self._positions(y)]
        if self._means_rest(given):
            blocks.append(tuple(j for j in self._variables if j not in blocks[0] + blocks[1]))
        else:
            blocks.append(() if given is None else self._positions(given))
        if not blocks[0] or not blocks[1]:
            raise ValueError("x and y each need at least one column.")
        [(commonest, uses)] = Counter(chain(*blocks)).most_common(1)
        if uses > 1:
            raise ValueError(f"Column {self._labels[commonest]} stands twice among x, y and given.")
        return blocks

    def _means_rest(self, given: Any) -> bool:
        rest = isinstance(given, str) and given == "rest"
        if rest and given in self._labels:
            raise ValueError(
                'given="rest" stands for all other columns, but the table has a column of that '
                'name. Pass ["rest"] for that column alone, or rename it.'
            )
        return rest

    def _answer[Answer](
        self, question: Callable[..., Answer], x: Positions, y: Positions, z: Positions
    ) -> Answer:
        """The kept answer, or a new one. `question` is `compare` or `pvalue_for_search`."""
        key = question, x, y, z
        with self._lock, serial_blas():
            if key not in self._results:
                try:
                    self._results[key] = self._test(question, x, y, z)
                except ValueError as error:
                    names = ([self._labels[j] for j in block] for block in (x, y, z))
                    where = "Here X is {}, Y is {} and Z is {}.".format(*names)
                    raise ValueError(f"{error} {where}") from error
            return self._results[key]

    def _test[Answer](
        self, question: Callable[..., Answer], x: Positions, y: Positions, z: Positions
    ) -> Answer:
        blocks = {"X": x, "Y": y, "Z": z}

        @cache
        def tables() -> dict[str, Columns]:
            """The blocks' complete rows. They are cut out only if a regression has to be run."""
            taken = {name: self._columns(at) for name, at in blocks.items() if at}
            return complete_rows(taken | self._groups, self._nan_policy)

        # The columns that have holes decide which rows are left.
        key = z, frozenset(self._incomplete.intersection(x + y + z))
        given = self._kept.pop(key, None)
        if given is None:
            groups = read_groups(tables().get("groups"), tables()["X"])
            given = Given(tables().get("Z"), len(tables()["X"]), groups, self._seed)
        sides = {}
        for name in ("X", "Y"):
            own = key, blocks[name]
            kept = own in self._kept
            sides[own] = self._kept.pop(own) if kept else given.side(name, tables()[name])
        answer = question(given, *sides.values(), stacklevel=5)
        # They are put back only now, so that they are weighed with what this test added to them.
        for own, side in sides.items():
            self._keep(own, side)
        self._keep(key, given)
        return answer

    def _columns(self, at: Positions) -> Columns:
        return self._data.take(list(at), axis=1)

    def _keep(self, key: Hashable, value: Any) -> None:
        if _size(value) <= self._kept.maxsize:
            self._kept[key] = value

    def _positions(self, columns: Any) -> Positions:
        is_name = isinstance(columns, str | bytes) or (
            isinstance(columns, tuple) and columns in self._labels
        )
        several = isinstance(columns, Iterable) and not is_name
        return tuple(map(self._position, columns if several else [columns]))

    def _position(self, column: Any) -> int:
        labels = self._labels
        if isinstance(column, bool | np.bool_):
            raise TypeError("Columns are chosen by name or by position, and not by a mask.")
        if labels.count(column) > 1:
            raise ValueError(f"The table has {labels.count(column)} columns named {column!r}.")
        if column in labels:
            return labels.index(column)
        numbered = any(isinstance(label, Integral) for label in labels)
        if (
            isinstance(column, Integral)
            and not numbered
            and -len(labels) <= int(column) < len(labels)
        ):
            return int(column) % len(labels)
        raise KeyError(f"The table has no column {column!r}. Its columns are {labels}.")


def _size(kept: Any) -> int:
    return _OVERHEAD + (0 if kept is None else kept.nbytes)


def _as_row(result: IndependenceResult) -> dict[str, float]:
    low, high = result.confidence_interval()
    return {
        "rows": result.rows,
        "correlation": result.correlation,
        "ci_low": low,
        "ci_high": high,
        "allowance": result.allowance,
        "statistic": result.statistic,
        "pvalue": result.pvalue,
    }
