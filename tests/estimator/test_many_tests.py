"""IndependenceTests gives what single calls give, with less work, and plugs into causal-learn."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from causallearn.search.ConstraintBased import PC
from causallearn.search.ConstraintBased.CDNOD import cdnod
from causallearn.search.ConstraintBased.FCI import fci
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT

from ckcca import IndependenceTests, conditional_independence_test, register_with_causal_learn
from ckcca.estimator.independence import many
from ckcca.estimator.independence.adjustment import adjustment_named
from ckcca.estimator.independence.given import Given


@pytest.fixture
def chain(rng):
    """a → b → c, and a category that has nothing to do with them."""
    a, b, c = rng.normal(size=(3, 120))
    b = np.tanh(2 * a) + b / 2
    return pd.DataFrame({"a": a, "b": b, "c": b + c / 2, "site": rng.choice(list("xyz"), 120)})


@pytest.fixture
def regressed(monkeypatch):
    """The columns that have been regressed, once for each regression."""
    columns, side = [], Given.side

    def counted(self, name, table):
        columns.extend(table.columns)
        return side(self, name, table)

    monkeypatch.setattr(Given, "side", counted)
    return columns


def everything(result):
    return *result, result.looks, result.rows, result.explained, repr(result.confidence_interval())


@pytest.mark.parametrize("memory", [2**28, 1])
def test_results_equal_single_calls_whatever_came_before(chain, memory, monkeypatch):
    monkeypatch.setattr(many, "_MEMORY", memory)
    chain.loc[:9, "a"] = chain.loc[5:19, "site"] = None
    groups = np.arange(120) // 3
    tests = IndependenceTests(chain, groups, "omit", random_state=3)
    for x, y, z in [("a", "c", ["b"]), ("site", "c", ["b"]), ("c", "a", ["b"]), ("c", "b", [])]:
        blocks = chain[x], chain[y], chain[z]
        single = conditional_independence_test(*blocks, groups, 3, nan_policy="omit")
        assert everything(tests(x, y, z)) == everything(single)
        assert single.rows == len(chain[[x, y, *z]].dropna())


def test_each_column_is_regressed_on_each_set_once(chain, regressed):
    IndependenceTests(chain).pairs(given=["b"])
    assert sorted(regressed) == ["a", "c", "site"]


def test_the_oldest_regressions_go_when_the_memory_is_full(chain, regressed, monkeypatch):
    monkeypatch.setattr(many, "_MEMORY", 2**17)
    tests = IndependenceTests(chain)
    tests.pairs(given=[])
    assert 0 < tests._kept.currsize <= 2**17
    assert len(regressed) > 4


def test_pairs_finds_the_chain_and_adjusts_for_their_number(chain):
    tests = IndependenceTests(chain.drop(columns="site"))
    found = tests.pairs(adjust="bonferroni").set_index(["x", "y"])
    assert list(found.index[found.adjusted_pvalue < 0.05]) == [("a", "b"), ("b", "c")]
    assert list(found.adjusted_pvalue) == list(np.minimum(3 * found.pvalue, 1))
    row, result = found.loc["a", "c"], tests(0, -1, "b")
    assert (row.pvalue, row.ci_low, row.ci_high) == (result.pvalue, *result.confidence_interval())


def test_pairs_shows_its_progress_unless_told_not_to(chain, monkeypatch, capsys):
    bar = many.Bar
    monkeypatch.setattr(many, "Bar", lambda items, delay, **options: bar(items, **options))
    tests = IndependenceTests(chain[["a", "b"]])
    tests.pairs(progress=False)
    assert not capsys.readouterr().err
    tests.pairs()
    assert "1/1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("holm", [0.09, 0.04, 0.09, 0.6]),
        ("bonferroni", [0.16, 0.04, 0.12, 1]),
        ("fdr_bh", [0.16 / 3, 0.04, 0.16 / 3, 0.6]),
        (None, [0.04, 0.01, 0.03, 0.6]),
    ],
)
def test_adjustments_match_a_calculation_by_hand(name, expected):
    assert adjustment_named(name)(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx(expected)


def test_a_column_of_groups_is_not_tested_and_later_edits_change_nothing(chain):
    data = chain[["a", "c"]].assign(subject=np.arange(120) // 4)
    expected = conditional_independence_test(data.a, data.c, groups=data.subject).pvalue
    tests = IndependenceTests(data, groups="subject")
    data.loc[:, "a"] = 0.0
    assert list(pickle.loads(pickle.dumps(tests)).pairs().pvalue) == [expected]


def test_rest_means_the_other_columns_unless_a_column_has_that_name(chain):
    tests = IndependenceTests(chain.assign(subject=np.arange(120) // 2), groups="subject")
    assert tests("a", "c", "rest") is tests("a", "c", ["b", "site"])
    assert tests(["a", "site"], "c", "rest") is tests(["a", "site"], "c", "b")
    named = IndependenceTests(chain.rename(columns={"b": "rest"}))
    assert named("a", "c", ["rest"]) is named("a", "c", 1)
    for ambiguous in (lambda: named("a", "c", "rest"), named.pairs):
        with pytest.raises(ValueError, match="has a column of that name"):
            ambiguous()


def test_bad_questions_name_their_cause(chain):
    chain.loc[3, "c"] = np.nan
    tests = IndependenceTests(chain)
    for call, error, message in [
        (lambda: tests("a", "d"), KeyError, "no column 'd'"),
        (lambda: tests("a", 4), KeyError, "no column 4"),
        (lambda: tests("a", "b", ["a"]), ValueError, "a stands twice"),
        (lambda: tests([], "b"), ValueError, "at least one column"),
        (lambda: tests("a", [True, False]), TypeError, "not by a mask"),
        (lambda: tests("a", "c"), ValueError, 'column c, row 3.*nan_policy="omit"'),
        (lambda: tests.pairs(adjust="sidak"), ValueError, "one of .*holm"),
        (lambda: tests.pairs(["a", "b", "c"]), ValueError, "two columns"),
        (lambda: IndependenceTests(chain, nan_policy="drop"), ValueError, "'raise' or 'omit'"),
        (lambda: IndependenceTests(chain, groups=[1, 2]), ValueError, "groups has 2"),
    ]:
        with pytest.raises(error, match=message):
            call()


def with_holes(data):
    holes = np.random.default_rng(1).random(data.shape) < [0.1, 0, 0]
    return np.where(holes, np.nan, data)


QUIET = {"show_progress": False}
SEARCHES = {
    "PC": lambda data: pc(data, 0.01, "ckcca", **QUIET).G,
    "FCI": lambda data: fci(data, "ckcca", 0.01, **QUIET)[0],
    "CD-NOD": lambda data: cdnod(data, np.arange(120.0)[:, None], 0.01, "ckcca", **QUIET).G,
    "missing-value PC": lambda data: pc(with_holes(data), 0.01, "ckcca", mvpc=True, **QUIET).G,
}


@pytest.mark.parametrize("name", SEARCHES)
def test_each_search_of_causal_learn_finds_the_chain(chain, name):
    register_with_causal_learn()
    graph = SEARCHES[name](chain[["a", "b", "c"]].to_numpy()).graph
    assert np.argwhere(np.triu(graph != 0)).tolist() == [[0, 1], [1, 2]]


def edges(found):
    return np.argwhere(np.triu(found.G.graph != 0)).tolist()


def test_searches_for_missing_values_keep_an_edge_that_has_no_correlation(rng):
    register_with_causal_learn()
    a, noise, idle = rng.normal(size=(3, 300))
    data = with_holes(np.column_stack([a, np.cos(2 * a) + 0.3 * noise, idle]))
    assert edges(pc(data, 0.01, "mv_fisherz", **QUIET)) == []
    assert edges(pc(data, 0.01, "ckcca", mvpc=True, **QUIET)) == [[0, 1]]
    time = np.arange(300.0)[:, None]
    assert edges(cdnod(data, time, 0.01, "ckcca", mvcdnod=True, **QUIET)) == [[0, 1]]


def test_other_tests_keep_the_correction_for_missing_values(rng):
    register_with_causal_learn()
    register_with_causal_learn()
    assert PC.skeleton_correction.__wrapped__ is inspect.unwrap(PC.skeleton_correction)
    data = with_holes(rng.normal(size=(200, 3)).cumsum(axis=1))
    found = pc(data, 0.01, "mv_fisherz", mvpc=True, **QUIET)
    assert found.test.method == "mc_fisherz"
    assert found.prt_m["m"] == [0]


@pytest.mark.parametrize("mvpc", [False, True])
def test_pc_takes_dates_and_categories_with_holes(rng, mvpc):
    register_with_causal_learn()
    days, site = rng.uniform(0, 1000, 200), rng.choice(list("xyz"), 200)
    table = pd.DataFrame(
        {
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"),
            "site": pd.Categorical(site),
            "y": days / 300 + 2 * (site == "y") + rng.normal(size=200),
        }
    )
    table = table.mask(rng.random(table.shape) < 0.03)
    assert edges(pc(table.to_numpy(), 0.01, "ckcca", mvpc=mvpc, **QUIET)) == [[0, 2], [1, 2]]


def test_a_search_gets_the_p_value_of_a_single_call_or_zero_if_that_is_tiny(chain):
    register_with_causal_learn()
    data = chain[["a", "b", "c"]].to_numpy()
    test, (a, b, c) = CIT(data, "ckcca"), data.T
    assert test(2, 0, [1]) == conditional_independence_test(a, c, b).pvalue
    assert test(1, 2) == 0 < conditional_independence_test(b, c).pvalue < 1e-8
    assert pickle.loads(pickle.dumps(test))(0, 2, [1]) == test(0, 2, [1])
