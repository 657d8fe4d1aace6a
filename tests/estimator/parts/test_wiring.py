"""What the public calls hand to their parts, and what they make of the parts' answers."""

import copy
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn import config_context

from ckcca import (
    ConditionalKernelCCA,
    IndependenceTests,
    UnlearnedZWarning,
    conditional_independence_test,
)
from ckcca.estimator import model as model_module
from ckcca.estimator import preparation
from ckcca.estimator.independence import causal_learn, procedure, sides
from ckcca.estimator.independence.correlation import Correlation
from ckcca.estimator.independence.given import Given

X, Y, Z = np.cumsum(np.random.default_rng(0).normal(size=(3, 40, 2)), axis=0)
LINEAR = {"kernel": "linear", "epsilon": 0.01}
FRAME = pd.DataFrame(np.hstack([X, Y]), columns=list("abcd"))


def prepared(tables, groups=None, **options):
    parameters = ConditionalKernelCCA(**options).get_params()
    return preparation.prepare(tables, groups, parameters, np.random.default_rng(0))


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "polynomial", "delta"])
def test_only_a_kernel_that_allows_it_has_its_columns_moved_or_coded(kernel):
    huge = pd.DataFrame({"n": 2**60 + 1024 * np.arange(40)})
    found = prepared([X + 9, huge], kernel=kernel, standardize=False, epsilon="paper", theta=0.5)
    assert (found.sides[0].points.mean() < 1) == (kernel not in ("polynomial", "delta"))
    assert found.encoders[1].levels == ({0: 40} if kernel == "delta" else {})
    assert (found.sides[0].epsilon, found.tuned_on, found.z_points) == (40**-0.5, None, None)


def test_each_block_gets_its_automatic_gamma_and_only_a_distance_on_z_is_learned():
    found = prepared(
        [X, Y, Z], kernel=("rbf", "rbf", "polynomial"), standardize=(True, False, False)
    )
    for_x, for_y = (side.kernel.gamma for side in found.sides)
    assert np.shape(for_x) == (2,) and for_y == pytest.approx(1 / np.median(pdist(Y) ** 2))
    assert found.z.parameters[0] == pytest.approx(40 / np.square(Z).sum())
    assert_array_equal(found.z_points, Z)
    learned = prepared([X, Y, Z]).z
    again = prepared([X, Y, Z], gamma=("auto", "auto", learned.kernel)).z
    assert again.kernel is learned.kernel and again.epsilon == pytest.approx(learned.epsilon)
    for gamma in ("auto", learned.kernel):
        assert prepared([X, Y, Z], gamma=(1, 1, gamma), epsilon=0.3).z.epsilon == 0.3


def test_a_fit_checks_the_removal_of_z_with_its_groups_and_in_its_own_features(monkeypatch):
    calls, groups = [], np.arange(40) // 2
    monkeypatch.setattr(model_module, "check_removal", lambda *given: calls.append(given) or 0.25)
    model = ConditionalKernelCCA(1, rank=4).fit(X, Y, Z, groups)
    [(solution, blocks, z, labels, sample, _)] = calls
    assert (model.z_error_, model.rank_, z.shape) == (0.25, (4, 4), (40, 2))
    assert tuple(block.epsilon for block in blocks) == model.epsilon_[:2]
    assert solution.values is model.singular_values_
    assert_array_equal([labels[sample.rows], groups[sample.rows]], [sample.groups] * 2)
    assert [side.basis.rank for side in sample.sides] == [4, 4]
    assert ConditionalKernelCCA(**LINEAR).fit(X, Y).z_error_ is None


@pytest.mark.parametrize(
    ("solver", "shown"),
    [
        ("exact", r"\rFactorising: 100%.* 3/3 .*block"),
        ("low_rank", r"\rStreaming at ranks 2, 2 and 2: 100%.* 40\.0/40\.0 .*row"),
    ],
)
def test_each_solver_names_itself_and_counts_its_progress_on_request(capsys, solver, shown):
    for verbose in (False, True):
        model = ConditionalKernelCCA(**LINEAR, solver=solver, verbose=verbose).fit(X, Y, Z)
        assert (model.solver_, model.rank_) == (solver, "full")
        assert bool(re.search(shown, capsys.readouterr().err)) == verbose


def test_one_row_has_residuals_and_g_keeps_the_index_of_y():
    model = ConditionalKernelCCA(**LINEAR).fit(X, Y, Z)
    assert_allclose(model.residuals(X[:1], Y[:1], Z[:1]), np.array(model.residuals(X, Y, Z))[:, :1])
    assert model.importances(X[:2], Y[:2])[0].shape == (2, 2)
    with config_context(transform_output="pandas"):
        y = pd.DataFrame(Y, index=range(100, 140))
        outputs = model.transform(X, y)[1], model.residuals(X, y, Z)[1]
    assert all(output.index.equals(y.index) for output in outputs)


def test_the_plots_are_given_the_fits_own_labels_and_the_users_style(monkeypatch):
    for name in ("plot_pairs", "plot_against_columns"):
        monkeypatch.setitem(vars(model_module), name, lambda *given, **style: (*given, style))
    for blocks, suffix in [((X, Y, Z), " given Z"), ((X, Y), "")]:
        model = ConditionalKernelCCA(**LINEAR).fit(*blocks)
        _, _, titles, *rest = model.plot_residuals(*(block[:1] for block in blocks), s=3)
        assert rest == [suffix, {"s": 3}]
        assert titles[1].startswith(f"2: singular value {model.singular_values_[1]:.2f}, partial")
    variates, columns, style = model.plot_variates(X, Y, 1, max_columns=7, s=3)
    assert ([variate.label for variate in variates], columns, style) == (
        ["f(X)", "g(Y)"],
        7,
        {"s": 3},
    )
    assert_allclose([v.values for v in variates], np.array(model.transform(X, Y))[..., 1])
    assert_allclose([v.importances for v in variates], np.array(model.importances(X, Y))[..., 1])


REFUSALS = [
    (lambda m: m.fit(X, None), r"The fit requires y .* is None\."),
    (lambda m: m.importances(X, None), r"The importances need y\."),
    (lambda m: m.score(X, None), r"The score and the residuals need y\."),
    (lambda m: m.score(X[:1], Y[:1]), r"X has 1 sample.*"),
    (lambda m: m.score(X, Y, Z), r"The fit had no Z, .* on Z\."),
    (
        lambda m: m.fit(X, Y, Z).score(X, Y),
        r"The fit had Z, .*enable_metadata_routing=True\) first\.",
    ),
    (lambda m: m.plot_variates(X, None), r"The plot of the variates needs y\."),
    (lambda m: m.plot_variates(X, Y, 2), r"component must be .* from 0 to 1; got 2\."),
    (lambda m: m.set_params(gamma=(1,)).fit(X, Y), r"gamma takes one value.*"),
    (
        lambda m: m.set_params(rank=3, tol=0.1).fit(X, Y),
        r"A number for rank .* on Z that .*'full'.* accuracy\.",
    ),
    (lambda _: conditional_independence_test([[[1]]], Y), r"X must be a table.*"),
    (lambda _: conditional_independence_test(X, Y, [[[1]]]), r"Z must be a table.*"),
    (lambda _: conditional_independence_test(X, Y, groups=[[[1]]]), r"groups must be a table.*"),
    (lambda _: conditional_independence_test(X * np.inf, Y), r"X contains infinity.*"),
    (lambda _: conditional_independence_test(X, Y * np.inf), r"Y contains infinity.*"),
    (lambda _: conditional_independence_test(X, Y, Z * np.inf), r"Z contains infinity.*"),
    (lambda _: causal_learn._Adapter(X, cache_path="a"), r"The test 'ckcca' .* no cache_path\."),
]


@pytest.mark.parametrize(("call", "message"), REFUSALS, ids=range(len(REFUSALS)))
def test_a_public_call_says_what_it_lacks(call, message):
    with pytest.raises(ValueError, match=f"^{message}$"):
        call(ConditionalKernelCCA(**LINEAR).fit(X, Y))


def test_a_test_passes_on_its_seed_and_its_groups_and_correlates_single_columns(monkeypatch):
    made, groups = [], np.arange(40) // 2
    monkeypatch.setattr(procedure, "Given", lambda *given: made.append(given[-1]) or Given(*given))
    single, mixed, reverse = (
        conditional_independence_test(x, y, groups=groups, random_state=seed)
        for x, y, seed in [(X[:, 0], Y[:, 0], 5), (X, Y[:, 0], 5), (X[:, 0], Y, 6)]
    )
    assert made[0] == made[1] != made[2]
    assert single.correlation == pytest.approx(np.corrcoef(X[:, 0], Y[:, 0])[0, 1])
    assert single._correlation.freedom == 19
    assert np.isnan([mixed.correlation, *reverse.confidence_interval(), *Correlation()]).all()


def test_the_later_of_two_levels_is_the_larger_and_z_is_on_a_common_scale():
    flag = pd.DataFrame({"flag": np.where(X[:, 0] > X[0, 0], "a", "b")})
    for table in (flag, flag[::-1]):
        column = Given(None, 40, None, 0).side("X", table).column.values
        assert np.corrcoef(column, table.flag == "b")[0, 1] == pytest.approx(1)
    groups = np.argsort(np.argsort(Z[:, 0])) // 4
    given = Given(1e9 * Z + 1e12, 40, groups, 0)
    assert_allclose(given.regressor.z, (Z - np.median(Z, axis=0)) / Z.std(axis=0), atol=1e-9)
    sampled = groups[given.regressor.search.sample]
    assert all((sampled[a] != sampled[b]).all() for a, b in given._neighbours)


def test_a_warning_of_the_test_names_the_users_own_line(monkeypatch):
    monkeypatch.setattr(sides, "resemblance", lambda *_: 0.9)
    tests = IndependenceTests(FRAME)
    with pytest.warns(UnlearnedZWarning) as caught:
        conditional_independence_test(X[:, 0], Y[:, 0])
        tests("a", "b")
        tests._pvalue_for_search("a", "b", None)
    assert [warning.filename for warning in caught] == [__file__] * 3


def test_a_row_of_pairs_holds_the_result_and_columns_are_found_by_name_first():
    tests = IndependenceTests(FRAME[["a", "c"]])
    row, result = tests.pairs(progress=False).iloc[0], tests("a", "c", None)
    names = "rows", "correlation", "allowance", "statistic", "pvalue"
    assert [row[name] for name in names] == [getattr(result, name) for name in names]
    assert (row.ci_low, row.ci_high) == result.confidence_interval()
    assert sum(isinstance(kept, Given) for kept in tests._kept.values()) == 1
    assert not {"_kept", "_results"} & set(tests.__getstate__()) and not copy.copy(tests)._kept
    named = IndependenceTests(FRAME.set_axis(["ab", (1, 2), 7, "d"], axis=1))
    assert [named._positions(name) for name in ("ab", (1, 2), (7, "d"))] == [(0,), (1,), (2, 3)]
    with pytest.raises(KeyError, match="no column 0"):
        named._positions(0)
