"""Reading tables and parameters: what each kind of value becomes, and what each refusal says."""

import datetime
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import eye_array

from ckcca import ConditionalKernelCCA, IndependenceTests
from ckcca.estimator import storage
from ckcca.estimator.data import parameters
from ckcca.estimator.data.encoding import Encoder
from ckcca.estimator.data.reading import as_table, check_rows, read_blocks, read_groups
from ckcca.estimator.independence import missing
from ckcca.estimator.independence.adjustment import adjustment_named
from ckcca.estimator.on_request import OnRequest
from ckcca.estimator.settings import check_settings


def learn(data, standardize=False, shift_invariant=False, **options):
    table = as_table(data, "X")
    return Encoder.learn(
        table, "X", standardize=standardize, shift_invariant=shift_invariant, **options
    )


@pytest.mark.parametrize("rows", [9, 3000])
@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_columns_are_centred_as_the_kernel_allows_and_scaled_by_their_deviation(rng, rows, unit):
    plain = rng.lognormal(size=(rows, 2)) * [1, -3]
    data = np.column_stack([plain * unit, np.full(rows, 7.0)])
    by_mean = np.column_stack([(plain - plain.mean(axis=0)) / plain.std(axis=0), np.zeros(rows)])
    assert_array_equal(learn(data)[1], data)
    assert_allclose(learn(data, standardize=True)[1], by_mean, atol=1e-12)
    encoder, points = learn(data, standardize=True, shift_invariant=True)
    assert_allclose(points - points.mean(axis=0), by_mean, atol=1e-12)
    assert_allclose(np.median(points, axis=0), 0, atol=0.05 * (rows > 9) + 1e-12)
    assert encoder.scale[2] == 1
    assert_array_equal(encoder.encode(data), points)
    assert_allclose(learn(data, shift_invariant=True)[1], points * encoder.scale)


def test_a_huge_code_is_clipped_in_training_rows_and_in_new_ones_however_common():
    data = np.column_stack([[1, 2, 3, 0, 0, -1e300, *[1e300] * 9], np.zeros(15)])
    encoder, points = learn(data, standardize=True, shift_invariant=True)
    assert 1e20 < encoder.scale[0] < 1e100
    assert_array_equal(encoder.encode(2 * data[5:7]), points[5:7])
    assert encoder.encode(np.array([[0, 1e300]]))[0, 1] == 1e300


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (pd.Timestamp("1970-01-02 00:00:01"), 86_401),
        (pd.Timestamp("1970-01-01 03:00+02:00"), 3600),
        (datetime.date(1970, 1, 3), 172_800),
        (np.datetime64("1170-01-01", "s"), -2 * 146_097 * 86_400),
        (pd.Period("1970-02", "M"), 31 * 86_400),
        (datetime.time(1, 2, 3), 3723),
        (datetime.timedelta(minutes=2), 120),
        (True, 1),
    ],
)
@pytest.mark.parametrize("dtype", [None, object])
def test_a_time_is_its_seconds_and_a_missing_one_is_named(value, seconds, dtype):
    assert learn(pd.Series([value], dtype=dtype))[1] == seconds
    with pytest.raises(ValueError, match=r"^X contains NaN \(a missing value\) in column t, row 1"):
        learn(pd.DataFrame({"t": pd.Series([value, None], dtype=dtype)}))


def test_levels_are_coded_as_they_appear_whatever_their_type_and_are_not_scaled():
    frame = pd.DataFrame(
        {
            "s": ["b", "a", "b"],
            "b": [b"x", b"x", b"y"],
            "c": pd.Categorical([9, 3, 5]),
            "m": [1, "a", 1],
        }
    )
    encoder, points = learn(frame, standardize=True)
    assert_array_equal(points.T, [[0, 1, 0], [0, 0, 1], [0, 1, 2], [0, 1, 0]])
    assert encoder.levels == {0: 2, 1: 2, 2: 3, 3: 2}
    assert_array_equal(encoder.encode(frame.assign(s="new")[::-1])[0], [-1, 1, 2, 0])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("dtype", ["int64", "Int64", object])
def test_huge_integers_keep_their_differences_or_become_levels(sign, dtype):
    steps = np.array([5, 0, 1, 2, 9])
    column = pd.Series(sign * (2**60 + steps), dtype=dtype)
    assert_array_equal(learn(column, shift_invariant=True)[1][:, 0], sign * (steps - 2))
    assert_allclose(learn(column, standardize=True)[1][:, 0], sign * (steps - 3.4) / steps.std())
    assert learn(column, only_equality=True)[0].levels == {0: 5}
    assert learn(pd.Series([2**53, 0]), only_equality=True)[0].levels == {}
    assert_array_equal(learn(np.array([2**60, 0]))[1], [[2**60], [0]])


DIGITS = [str(number) for number in range(10)]
SHUFFLED = pd.DataFrame({"a": [1, 2]}, index=[1, 0])
NAMED = pd.DataFrame({"a": [1.0], "b": [2.0]})
REFUSALS = [
    (lambda: as_table(eye_array(2), "y"), r"y is sparse.* y\.toarray\(\)\."),
    (lambda: as_table(np.ones((0, 2)), "Z"), r"Z has 0 sample\(s\) \(shape=\(0, 2\)\) .*\."),
    (lambda: as_table(np.ones((2, 0)), "y"), r"y has 0 feature\(s\) \(shape=\(2, 0\)\) .*\."),
    (lambda: as_table(pl.LazyFrame({"a": [1]}), "y"), r"y is a lazy frame\. Collect it first\."),
    (lambda: as_table(np.ma.masked_equal([1, 2], 1), "y"), r"y has masked values\..*"),
    (lambda: as_table([[1], [1, 2]], "y"), r"y has rows of different lengths\."),
    (lambda: as_table(np.ones((1, 1, 1)), "y"), r"y must be a table .* 3-D .*reshape\(y, .*"),
    (lambda: read_blocks([1, 2], least_rows=1), r"X must be a table .* 1-D .*"),
    (lambda: read_blocks([[1]], [1], least_rows=2), r"X has 1 sample, .* at least 2\."),
    (
        lambda: read_blocks([[1]], [1], [1, 2], least_rows=1),
        r".*: X has 1, y has 1, Z has 2 rows\.",
    ),
    (
        lambda: check_rows({"X": SHUFFLED[::-1], "Z": SHUFFLED}),
        r"Z has the row labels of X .*Z\.loc\[X\.index\].*Z\.to_numpy\(\).*",
    ),
    (lambda: read_groups([1], np.ones(2)), r".*: X has 2, groups has 1 rows\."),
    (lambda: read_groups([[1, 2, 3]], np.ones(1)), r"groups must .* got 3 columns\."),
    (lambda: read_groups([1, 2, None], np.ones(3)), r"groups contains NaN .* row 2\. .* block\."),
    (lambda: read_groups([4, 4], np.ones(2)), r"groups has one value, .* independent\."),
    (lambda: read_groups([[[1]]], np.ones(1)), r"groups must be a table .*"),
    (
        lambda: learn([[1, 2], [3, 4], [5, np.inf]]),
        r"X contains infinity in column 1, row 2\..* values\.",
    ),
    (lambda: learn(NAMED.assign(c=1j)), r"Complex data not supported: X, column c\."),
    (lambda: learn(NAMED.assign(c=[{}])), r"X, column c, is not numeric: .*dict.*"),
    (lambda: learn(pd.Series(["a", None])), r"X contains NaN .* row 1\..*"),
    (
        lambda: learn(pd.DataFrame({"n": [*DIGITS, "?"]})),
        r"X, column n, holds numbers and the text '\?'\. .*'category'\)\.",
    ),
    (lambda: learn([*DIGITS[1:], "0.5"]), r"X, column 0, holds numbers as text\..*"),
    (
        lambda: learn(pd.DataFrame({"n": [2**60, 2**60 + 1]})),
        r"X, column n, holds integers .*'category'\)\.",
    ),
    (lambda: learn(NAMED)[0].encode(np.ones((1, 3))), r"X has 3 features, .* expecting 2 .*"),
    (
        lambda: learn(NAMED)[0].encode(NAMED[["a", "a"]]),
        r"X has columns \['a', 'a'\], .* \['a', 'b'\]\.",
    ),
    (
        lambda: parameters.per_block("gamma", [1] * 4, 2),
        r"gamma takes .* each of X, y; got 4 values\.",
    ),
    (lambda: parameters.check_kernel(3, "y"), r"The kernel of y .*'rbf'.*; got 3\."),
    (lambda: parameters.standardizes(1, "rbf", "Z"), r"standardize for Z .*; got 1\."),
    (lambda: parameters.make_epsilon(np.inf, 1, 1, "y"), r"epsilon for y .*'paper'.*; got inf\."),
    (lambda: missing.check_policy(["omit"]), r"nan_policy must be .*; got \['omit'\]\."),
    (
        lambda: missing.complete_rows({"X": NAMED, "Y": NAMED.assign(b=None)}, "raise"),
        r'Y contains NaN .* column b, row 0\. Pass nan_policy="omit" to .* test\.',
    ),
    (
        lambda: missing.complete_rows({"X": np.array([[1, np.nan]])}, "raise"),
        r"X contains NaN .* column 1, row 0\..*",
    ),
    (
        lambda: missing.complete_rows(
            {"X": NAMED * np.nan, "Y": NAMED, "Z": NAMED * np.nan}, "omit"
        ),
        r"No row is left without a missing value in X or Z\.",
    ),
    (lambda: adjustment_named("sidak"), r"adjust must be one of \['holm', .*; got 'sidak'\."),
    (lambda: IndependenceTests([[[1]]]), r"data must be a table .*"),
    (lambda: IndependenceTests(NAMED, [1, 2]), r".*: data has 1, groups has 2 rows\."),
    (lambda: IndependenceTests(NAMED, [[[1]]]), r"groups must be a table .*"),
    (lambda: IndependenceTests(NAMED)("a", []), r"x and y each need at least one column\."),
    (lambda: IndependenceTests(NAMED)(-1, "a", 1), r"Column b stands twice .*"),
    (lambda: IndependenceTests(NAMED)(-2, 2), r"The table has no column 2\. .*\['a', 'b'\]\."),
    (lambda: IndependenceTests(NAMED)(0, -3), r"The table has no column -3\..*"),
    (lambda: IndependenceTests(NAMED)(0, True), r"Columns are chosen by name .* mask\."),
    (lambda: IndependenceTests(NAMED[["a", "a"]])("a", 1), r"The table has 2 columns named 'a'\."),
    (lambda: IndependenceTests(NAMED).pairs("a"), r"A pair needs two .*; got 1\."),
    (
        lambda: IndependenceTests(NAMED)("b", 0),
        r".*rows.*\. Here X is \['b'\], Y is \['a'\] and Z is \[\]\.",
    ),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS, ids=range(len(REFUSALS)))
def test_a_refusal_names_the_block_the_place_and_the_cause(call, message):
    with pytest.raises((ValueError, TypeError, KeyError)) as caught:
        call()
    assert re.fullmatch(message, caught.value.args[0])


@pytest.mark.parametrize(
    "column",
    [
        DIGITS,
        [*DIGITS[1:], "?"],
        [*DIGITS, "?", "!"],
        pd.Categorical([*DIGITS, "?"]),
        [*DIGITS, "inf"],
    ],
)
def test_text_that_may_well_be_codes_is_a_category(column):
    assert learn(column)[0].levels == {0: len(column)}


def test_lists_keep_each_values_type_and_other_libraries_their_categories():
    assert as_table([[1.5, "a"], [2, "b"]], "X").to_numpy().tolist() == [[1.5, "a"], [2, "b"]]
    assert as_table([[1.5, b"a"]], "X").iloc[0, 0] == 1.5
    assert len(read_blocks([[1]], [1], np.ones((1, 0)), least_rows=1)) == 2
    assert as_table([[2**53 + 1, 0.5]], "X").iloc[0, 0] == 2**53 + 1
    assert type(as_table([[1, 0.5]], "X")) is type(as_table(np.array([1e300]), "X")) is np.ndarray
    table = as_table(pl.Series(DIGITS, dtype=pl.Categorical), "X")
    assert (list(table), table[0].dtype, table.index.max()) == ([0], "category", -1)
    check_rows({"X": SHUFFLED, "y": SHUFFLED.set_axis([0, 0]), "Z": SHUFFLED.set_axis([0, 7])})
    masked = missing.table_with_holes(np.ma.masked_equal([1, 2, 3], 2), "X")
    assert_array_equal(missing.complete_rows({"X": masked}, "omit")["X"], [[1], [3]])


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("n_components", [1, np.int8(3)], [0, 1.0, "1"]),
        ("solver", ["auto", "exact", "low_rank"], ["EXACT", None]),
        ("tol", ["auto", 1e-300, 2], [0, np.inf, "1"]),
        ("rank", ["auto", "full", 1, (1, 2), [3, 4]], [0, (1,), (1, 0), (1, 2, 3), "all"]),
        ("degree", [1], [0, 1.5]),
        ("coef0", [0, 2.5], [-0.1, np.nan, np.inf, None]),
        ("theta", [0.01], [0, np.nan]),
        ("max_memory_mb", [0.5], [-1, "auto"]),
        ("verbose", [True, 2, np.False_], ["yes", None]),
    ],
)
def test_each_setting_takes_its_range_and_no_more(name, good, bad):
    defaults = ConditionalKernelCCA().get_params()
    for value in good:
        check_settings(defaults | {name: value})
    for value in bad:
        with pytest.raises(
            ValueError, match=f"'{name}' parameter must be .*got {re.escape(repr(value))}"
        ):
            check_settings(defaults | {name: value})


GAMMAS = {
    "number": 0.01,
    "array": [0, 2],
    "singular matrix": [[1e9, 3e9], [3e9, 9e9 - 1e-3]],
    "negative": [-1, 2],
    "infinite": [np.inf, 2],
    "text": ["1", "2"],
    "asymmetric": [[1, 1], [0, 1]],
    "indefinite": [[1e-12, 0], [0, -1e-12]],
    "zero": 0,
}


@pytest.mark.parametrize(
    ("kernel", "taken", "offered"),
    [
        ("polynomial", 1, "number"),
        ("laplacian", 2, "2 non-negative numbers"),
        ("rbf", 3, "matrix of that size"),
    ],
)
def test_each_kernel_takes_the_forms_of_gamma_that_it_offers(kernel, taken, offered):
    encoder = learn(NAMED)[0]
    for gamma in list(GAMMAS.values())[:taken]:
        made = parameters.make_kernel(kernel, gamma, 2, 1, encoder)
        assert_array_equal(made.gamma, np.array(gamma, float), strict=True)
    for gamma in list(GAMMAS.values())[taken:]:
        with pytest.raises(ValueError, match=f"^gamma for X must be 'auto' or .*{offered}; got"):
            parameters.make_kernel(kernel, gamma, 2, 1, encoder)
    assert parameters.make_kernel(kernel, "auto", 2, 1, encoder).gamma == 1


def test_epsilon_is_given_or_follows_the_papers_schedule():
    made = [parameters.make_epsilon(epsilon, 0.5, 16, "X") for epsilon in (3, "paper", "auto")]
    assert made == [3, 0.25, 1]
    assert parameters.per_block("epsilon", (1, 2, 3), 2) == [1, 2]


def test_plain_values_survive_storage_with_their_types():
    levels = pd.Index([(1, 2), (3, 4)], dtype=object, tupleize_cols=False)
    state = {"nested": [(1, {"a": None})], "levels": levels, "numbers": pd.Index([1], dtype=object)}
    packed = pickle.dumps(storage.pack(state | {"later": OnRequest(lambda: 5)}))
    assert b"pandas" not in packed and b"ckcca.estimator" not in packed
    found = storage.unpack(pickle.loads(packed))
    assert (found["nested"], found["later"]()) == (state["nested"], 5)
    for name in ("levels", "numbers"):
        pd.testing.assert_index_equal(found[name], state[name], exact=True)
