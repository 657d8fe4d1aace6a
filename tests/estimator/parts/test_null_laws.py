"""The p-value of one look and of all together, against known laws and enumeration."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ckcca.estimator.independence import looks, null_laws, procedure
from ckcca.estimator.independence.correlation import ColumnResidual, Correlation
from ckcca.estimator.independence.events import Events, coincidence_pvalue
from ckcca.estimator.independence.looks import Look
from ckcca.estimator.independence.null_laws import Cumulants
from ckcca.estimator.independence.residuals import ResidualBlock
from ckcca.estimator.independence.result import IndependenceResult
from ckcca.estimator.independence.sides import Nonlinear


def block(values, shrinkage=1.0, expected=0.0, groups=None, unlearned=0.0):
    ones = np.ones(len(values))
    return ResidualBlock.of(values, shrinkage * ones, unlearned, expected * ones, groups)


@pytest.mark.parametrize("freedom", [1, 5, 900])
def test_the_tail_of_a_chi_square_is_exact_at_any_scale(freedom):
    for scale in (1e-9, 1, 1e9):
        mean, variance, skewness = stats.chi2.stats(freedom, scale=scale, moments="mvs")
        law = Cumulants(mean, variance, skewness * variance**1.5)
        assert law.tail(stats.chi2.isf(0.01, freedom, scale=scale)) == pytest.approx(0.01)
        assert law.tail(-mean) == Cumulants(mean, 1e-20 * variance, 0).tail(2 * mean) == 1
    assert Cumulants(5, 4, -1).tail(7) == pytest.approx(stats.norm.sf(1), abs=1e-3)
    assert Cumulants(0, 0, 0).tail(1) == 1


@pytest.mark.parametrize("columns", [1, 3])
def test_flips_of_rows_have_the_cumulants_of_their_enumeration(rng, columns):
    factors, scale = list(rng.normal(size=(3, 9, columns))), rng.uniform(1, 2, 9)
    products = np.einsum("ia,ib,ic->iabc", *factors).reshape(9, -1)
    signs = np.array(list(itertools.product([-1, 1], repeat=9)))
    flipped = np.square(signs * scale @ products).sum(axis=1)
    observed, law = null_laws.flipped_law(factors, scale, None)
    assert observed == pytest.approx(np.square(products.sum(axis=0)).sum())
    assert law == pytest.approx((flipped.mean(), *stats.moment(flipped, [2, 3])))


@pytest.mark.parametrize("grouped", [False, True])
def test_batches_hold_every_unit_once_and_are_alike_in_size(rng, monkeypatch, grouped):
    monkeypatch.setattr(null_laws, "_VALUES", 60)
    monkeypatch.setattr(null_laws, "_FEWEST_UNITS", 4)
    a, b, scale = rng.normal(size=(100, 2)), rng.normal(size=(100, 3)), rng.uniform(1, 2, 100)
    groups = rng.permutation(np.arange(100) % 23) if grouped else None
    products = np.einsum("ia,ib->iab", a, b).reshape(100, 6)
    units = (np.eye(23)[groups].T if grouped else np.eye(100)) * scale @ products
    sums, batches = zip(*null_laws._units([a, b], scale, groups), strict=True)
    assert_allclose(sum(sums), products.sum(axis=0))
    assert_allclose(np.sort(np.vstack(batches), axis=0), np.sort(units, axis=0))
    assert [len(batch) for batch in batches] == ([8, 8, 7] if grouped else [10] * 10)


def test_redrawn_variances_are_those_of_the_dense_covariance(rng):
    groups = np.arange(60) // 3
    values = rng.normal(size=(2, 60, 2)) * [1, 3] + rng.normal(size=(2, 20, 2))[:, groups]
    sizes, scale, weights = (
        rng.uniform(1, 4, (2, 60)),
        rng.uniform(1, 2, 60),
        rng.normal(size=(60, 2)),
    )
    shapes = [v.T @ v / np.square(v).sum() for v in values]
    rows = zip(weights * scale[:, None], *sizes, strict=True)
    dense = sum(np.kron(np.outer(w, w), np.kron(a * shapes[0], b * shapes[1])) for w, a, b in rows)
    together = (groups[:, None] == groups) & ~np.eye(60, dtype=bool)
    within = [(v @ v.T)[together].mean() / np.square(v).sum(axis=1).mean() for v in values]
    # Each row has two companions.
    for labels, inflation in [(None, 1), (groups, 1 + 2 * np.prod(within))]:
        x, y = (block(v, 1, size, labels) for v, size in zip(values, sizes, strict=True))
        found = null_laws.redrawn_variances(x, y, weights, scale)
        assert_allclose(np.sort(found), inflation * np.linalg.eigvalsh(dense))


@pytest.mark.parametrize("shift", [0, 1.5])
@pytest.mark.parametrize("expected", [0, 0.1, 3])
def test_a_look_at_two_columns_is_a_test_of_their_mean_product(rng, shift, expected):
    a, b = rng.normal(size=(2, 5000, 1))
    b += a * (0.05 - np.mean(a * b))
    x, y = block(a, 0.8, expected), block(b, 0.5, expected)
    # Shrinkage has made the products too small, by the mean of the two factors.
    variance = max(np.square(a * b).sum(), null_laws._MARGIN * 5000 * expected**2) / 0.4**0.5
    truth = stats.ncx2.sf(np.sum(a * b) ** 2 / variance, 1, shift**2)
    assert null_laws.pvalue(x, y, None, None, shift) == pytest.approx(truth, rel=0.06)
    assert null_laws.pvalue(x, block(0 * b), None, None, shift) == 1


def test_rare_events_that_never_coincide_are_no_link():
    a, b = np.eye(400)[:, :5].sum(axis=1), np.eye(400)[:, 5:10].sum(axis=1)
    x, y = (block((v - v.mean())[:, None], expected=v.var()) for v in (a, b))
    assert null_laws.pvalue(x, y, None, None, 0) > 0.5


def test_events_are_the_departures_that_are_repeated_but_rare():
    rows = np.arange(200)[:, None]
    columns = 7.0 - (rows < [1, 2, 20, 90])
    ridge = SimpleNamespace(
        residual=lambda values: values - np.linspace(-1, 2, len(values))[:, None]
    )
    events = Events.of(columns, ridge)
    assert_array_equal(events.happened, rows < [2, 20])
    assert_allclose(events.chances[:, 1], np.linspace(-1, 2, 200).clip(0, 1), atol=1e-12)
    assert Events.of(columns[:80, 2:], ridge).happened.sum() == 20
    assert Events.of(columns[:79, 2:3], ridge) is None


@pytest.mark.parametrize("shift", [0, 0.5])
def test_coincidences_have_a_poisson_tail_for_the_likelier_way_and_for_each_pair(shift):
    rows = np.arange(100)[:, None]
    x = Events(np.hstack([rows < 4, rows > 96]), np.full((100, 2), 0.01))
    y = Events(np.hstack([rows < 6, rows == 50, rows == 51]), np.full((100, 3), 0.05))
    expected = 6 * stats.poisson.sf(3, 4 * 0.05 + shift * 4**0.5)
    assert coincidence_pvalue(x, y, shift) == pytest.approx(expected)
    assert coincidence_pvalue(y, x, shift) == pytest.approx(expected)
    apart = Events(rows == 50, np.full((100, 1), 0.01))
    assert coincidence_pvalue(Events(rows < 4, apart.chances), apart, shift) == 1
    assert coincidence_pvalue(x, y, 9) == 1


@pytest.mark.parametrize("others", [1, 7])
def test_independent_uniform_looks_combine_to_a_uniform_p_value(rng, others):
    names = [*looks._MONOTONE[: 1 + (others > 1)], *looks._OTHERS[:others]]
    draws = stats.qmc.Sobol(len(names), rng=rng).random(512)
    found = [
        looks.combine({n: Look(p, p) for n, p in zip(names, row, strict=True)}) for row in draws
    ]
    statistics, pvalues, allowances = np.transpose(found)
    assert stats.kstest(pvalues, "uniform").statistic < 0.03
    shares = np.array(list(looks.shares_of(dict.fromkeys(reversed(names))).values()))
    assert shares.sum() == pytest.approx(1)
    assert shares.min() >= looks.LEAST_SHARE == pytest.approx(shares.min() * others / 7)
    assert_allclose(np.exp(-statistics), (draws / shares).min(axis=1))
    assert_array_equal(allowances, draws[np.arange(512), (draws / shares).argmin(axis=1)])


@pytest.mark.filterwarnings("error")
def test_extreme_looks_combine_without_loss():
    def combined(linear, other):
        return looks.combine({"linear": Look(linear, 0), "rare events": Look(other, 0)})

    assert combined(1, 1)[1] == 1
    assert combined(1e-200, 1)[1] * looks._MONOTONE_SHARE == pytest.approx(1e-200, abs=0)
    assert np.isfinite(combined(0, 1)[0])


def side(name, unlearned=0.0, resemblance=0.0, ranked=False, events=None, ready=False):
    """It stands for a `Side`. Each of its blocks bears a name in place of its shrinkage."""
    plain, noise, columns, scores = (
        ResidualBlock(np.ones((1, 20)), f"{name} {part}", unlearned, None, np.arange(20), 0)
        for part in ("plain", "noise", "columns", "scores")
    )
    return SimpleNamespace(
        plain=plain,
        resemblance=resemblance,
        has_nonlinear=ready,
        explained=0.25,
        column=None,
        nonlinear=lambda regressor: regressor and Nonlinear(noise, columns, events),
        scores=lambda regressor: regressor and (scores if ranked else plain),
    )


def given_z(varies=True):
    return SimpleNamespace(regressor=1, rows=400, groups="groups", varies=varies, functions="of Z")


def test_each_look_compares_the_residuals_that_its_name_says(monkeypatch):
    monkeypatch.setattr(null_laws, "pvalue", lambda a, b, *rest: (a, b, *rest))
    monkeypatch.setattr(looks, "coincidence_pvalue", lambda *given: given)
    x, y = side("X", 0.01, ranked=True, events="of X"), side("Y", 0.04, events="of Y")
    found = dict(looks.take_looks(given_z(), x, y))
    assert found.pop("rare events") == (("of X", "of Y", pytest.approx(0.4)), pytest.approx(0.02))
    assert {name: (a.shrinkage, b.shrinkage, w) for name, ((a, b, w, *_), _) in found.items()} == {
        "linear": ("X plain", "Y plain", None),
        "function of X": ("X columns", "Y plain", None),
        "function of X's noise": ("X noise", "Y plain", None),
        "function of Y": ("Y columns", "X plain", None),
        "function of Y's noise": ("Y noise", "X plain", None),
        "functions of both noises": ("X noise", "Y noise", None),
        "slope set by Z": ("X plain", "Y plain", "of Z"),
        "ranks": ("X scores", "Y plain", None),
    }
    assert set(looks.shares_of(found)) == set(found)
    for (*_, groups, shift), allowance in found.values():
        assert (groups, shift, allowance) == ("groups", pytest.approx(0.4), pytest.approx(0.02))
    leading = found["slope set by Z"].pvalue[0]
    assert 1 < leading.values.shape[1] == len(leading.axis_shares) < 20
    assert leading.axis_shares[-1] == 19
    without_z = dict(looks.take_looks(given_z(False), side("X"), side("Y", events=1, ready=True)))
    assert list(without_z)[1:] == [
        "function of Y's noise",
        "function of X's noise",
        "functions of both noises",
    ]
    assert "ranks" in dict(looks.take_looks(given_z(), side("X"), side("Y", ranked=True)))


def test_neighbours_raise_the_allowance_only_if_both_sides_resemble_them(monkeypatch):
    monkeypatch.setattr(null_laws, "pvalue", lambda *_: 0.5)

    def linear(*resemblances):
        sides = (side("X", 0.01, resemblance) for resemblance in resemblances)
        return next(looks.take_looks(given_z(), *sides))[1]

    assert linear(0, 0.9) == (0.5, pytest.approx(0.01))
    assert linear(0.9, 0.05) == (0.5, pytest.approx(0.05 * looks._BEYOND_NEIGHBOURS))
    assert linear(0.9, 0.9) == (1, 1)


@pytest.mark.parametrize(
    ("first", "taken", "zero"), [(1e-12, 1, True), (3e-9, 2, True), (7e-9, 2, False)]
)
def test_a_search_stops_at_a_look_that_settles_the_answer(monkeypatch, first, taken, zero):
    waiting = [("linear", Look(first, 0.1)), ("rare events", Look(0.5, 0.2))]
    monkeypatch.setattr(procedure, "take_looks", lambda *_: iter(waiting))
    arguments = given_z(), side("X", resemblance=0.9), side("Y"), 1
    whole = procedure.compare(*arguments)
    assert whole.looks == {"linear": first, "rare events": 0.5}
    assert (whole.allowance, whole.rows, whole.explained) == (0.1, 400, (0.25, 0.25))
    remaining = iter(waiting)
    monkeypatch.setattr(procedure, "take_looks", lambda *_: remaining)
    assert procedure.pvalue_for_search(*arguments) == (0 if zero else whole.pvalue)
    assert len(list(remaining)) == 2 - taken


@pytest.mark.filterwarnings("error")
def test_a_side_that_z_determines_settles_the_test():
    for sides, explained in [((None, side("Y")), (1, 0.25)), ((side("X"), None), (0.25, 1))]:
        result = procedure.compare(given_z(), *sides, 1)
        assert (*result, result.rows, result.explained, result.allowance) == (
            0,
            1,
            400,
            explained,
            0,
        )
        assert procedure.pvalue_for_search(given_z(), *sides, 1) == 1


@pytest.mark.filterwarnings("error")
def test_a_correlation_has_the_jackknifes_error_and_stays_finite_at_the_extremes(rng):
    a, b = rng.normal(size=(2, 30))
    x, y = ColumnResidual(a, None, 0.8), ColumnResidual(a + b, None, 0.5)
    rest = [np.delete([x.values, y.values], i, axis=1) for i in range(30)]
    z = np.arctanh([u @ v / np.linalg.norm(u) / np.linalg.norm(v) for u, v in rest])
    found = Correlation.of(x, y, 0, None)
    assert found.error**2 == pytest.approx(29 * z.var() / 0.4)
    ends = stats.t.interval(0.9, 29, np.arctanh(found.value), found.error)
    assert found.interval(0.9) == pytest.approx(np.tanh(ends))
    extra = [Correlation.of(x, y, share, None).error ** 2 - found.error**2 for share in (0.1, 0.2)]
    assert 0 < 4 * extra[0] == pytest.approx(extra[1]) and extra[1] < 0.2**2
    for factor in (1, -1, 0):
        extreme = Correlation.of(x, x._replace(values=factor * a), 0, None)
        assert extreme.interval(0.9) == pytest.approx((factor, factor))


def test_a_result_shows_its_numbers_and_refuses_an_impossible_level():
    result = IndependenceResult(1.23456, 0.012345, rows=7, correlation=Correlation(0.5, 0.1, 9))
    assert repr(result) == (
        "IndependenceResult(statistic=1.235, pvalue=0.01235, correlation=0.5, allowance=0, rows=7)"
    )
    assert result.confidence_interval() == result.confidence_interval(0.95)
    assert IndependenceResult(0, 1).rows == sum(result.explained) == 0
    for level in (0, 1, 95):
        with pytest.raises(ValueError, match=f"^confidence_level .* got {level}"):
            result.confidence_interval(level)


@pytest.mark.parametrize("grouped", [False, True])
def test_batches_of_equal_units_give_exactly_the_law_of_them_all(monkeypatch, grouped):
    factors, groups = [np.ones((24, 2))], np.arange(24) // 2 if grouped else None
    observed, law = null_laws.flipped_law(factors, np.ones(24), groups)
    monkeypatch.setattr(null_laws, "_VALUES", 1)
    monkeypatch.setattr(null_laws, "_FEWEST_UNITS", 5)
    assert null_laws.flipped_law(factors, np.ones(24), groups) == (observed, pytest.approx(law))


def test_a_constant_weight_of_any_size_changes_no_look(rng):
    a, b = rng.normal(size=(2, 200, 2))
    x, y = block(a, expected=4), block(a / 3 + b, expected=4)
    weighted = null_laws.pvalue(x, y, np.full((200, 1), 0.1), None, 1)
    assert weighted == pytest.approx(null_laws.pvalue(x, y, None, None, 1))
