"""What the independence test keeps of one block, against least squares and known laws."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import centred
from scipy.stats import norm

from ckcca.estimator.conditioning.regression.ridge import Design, Ridge
from ckcca.estimator.conditioning.regression.search import Choice
from ckcca.estimator.conditioning.regression.sketch import Pivots
from ckcca.estimator.conditioning.regression.views import Views
from ckcca.estimator.independence import faint_noise, features, ranks, residuals, sides
from ckcca.estimator.independence import regressor as regressors
from ckcca.estimator.independence.given import Given
from ckcca.operators.kernels import Linear, Rbf

PIVOTS = Pivots(0, by_rule=True)


def given(z, groups=None):
    return Given(z, len(z), groups, seed=0)


def group_means(labels):
    """A regression without a penalty on these labels."""
    return Ridge(Design(Views({}), [], absorbed=0, level_weight=1e9), labels[:, None] * 1.0)


def correlation(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def test_whitening_gives_uncorrelated_axes_with_the_largest_first(rng):
    columns = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 3))
    white, moments = features.whitened(columns), columns.T @ columns / 50
    ridged = np.linalg.inv(moments + features._RIDGE * np.eye(3))
    assert_allclose(white @ white.T, columns @ ridged @ columns.T)
    assert_allclose(
        white.T @ white / 50,
        np.diag(np.sort(white.var(axis=0) + white.mean(axis=0) ** 2)[::-1]),
        atol=1e-12,
    )


@pytest.mark.parametrize("levels", [{}, {1: 2}])
def test_joint_features_are_the_leading_ones_of_kernel_pca_with_a_ridge(rng, levels):
    points = np.column_stack([rng.uniform(-1, 1, 60), np.arange(60) % 2])
    gram = centred(Rbf("", 2, levels, features._GAMMA / 2)(points[:40], points[:40]))
    values, vectors = (part[..., -features.JOINT_FEATURES :] for part in np.linalg.eigh(gram))
    smoother = vectors * values / (values + features._RIDGE * np.trace(gram)) @ vectors.T
    found = features.joint_features(points, points[:40], levels, PIVOTS)
    assert found.shape == (60, features.JOINT_FEATURES)
    assert_allclose(found[:40] @ found[:40].T / 40, smoother, atol=1e-3)


def test_several_columns_also_get_a_bump_each_of_about_unit_variance(rng):
    columns, rows = rng.normal(3, 7, size=(1000, 2)), np.arange(1000)
    assert features.smooth_functions(columns[:, :1], rows, PIVOTS).shape == (1000, 8)
    bumps = features.smooth_functions(columns, rows, PIVOTS)[:, 8:]
    assert_allclose(bumps.std(axis=0), [1, 1], atol=0.15)
    assert correlation(bumps, norm.pdf(columns, 3, 7)) > 0.99


def test_functions_of_rounded_values_are_means_over_their_intervals(rng):
    columns, sample = rng.normal(size=(50, 2)).round(), np.arange(0, 50, 2)
    widths = rng.uniform(1, 2, (50, 2))
    # The middles of four equal parts.
    spread = np.vstack([columns + place * widths for place in (-3 / 8, -1 / 8, 1 / 8, 3 / 8)])
    each = features.smooth_functions(spread, np.arange(0, 200, 2), PIVOTS)
    found = features.smooth_functions(columns, sample, PIVOTS, widths)
    assert_allclose(found, sum(np.split(each, 4)) / 4)
    each = features.normal_scores(spread, None)
    assert_allclose(features.normal_scores(columns, widths), sum(np.split(each, 4)) / 4)


def test_normal_scores_are_van_der_waerdens_and_rounding_breaks_no_tie():
    columns = np.array([[0.3, 4], [0.1 + 0.2, 3], [-5, 2], [9, 1]])
    expected = norm.ppf([[0.5, 0.8], [0.5, 0.6], [0.2, 0.4], [0.8, 0.2]])
    assert_allclose(features.normal_scores(columns, None), expected, atol=1e-6)


def test_a_tie_is_as_wide_as_its_rounding_step_or_as_its_share_of_a_normal_law(rng):
    rows, distinct = np.arange(100), rng.uniform(1, 1.01, 100)
    rounded = np.append(rows[:99] % 11 / 2, 1000)
    columns = np.column_stack([rounded, distinct * (rows >= 30), distinct * (rows >= 5), 0 * rows])
    widths = features.tie_widths(columns, np.array([0.1, 3, 3, 3]))
    assert_allclose(widths[rounded < 5, 0], 0.5)
    assert 0.5 < widths[-1, 0] < 5
    assert_allclose(widths[:30, 1] * norm.pdf(0, scale=3), 0.3)
    assert_allclose(widths[30:, 1] * norm.pdf(0, scale=3), 0.01)
    assert not widths[:, 2:].any()
    assert features.tie_widths(columns[:, 2:], np.ones(2)) is None
    flag = features.tie_widths(rows[:, None] % 2.0, np.array([0.1]))
    assert_allclose(flag, np.ones((100, 1)))


def test_the_detail_is_a_part_of_the_finest_step_that_noise_does_not_blur():
    widths = np.array([[1.0, 6, 9], [1, 6, 9], [99, 99, 99]])
    assert 6 / 5 < sides._detail(widths, np.full(3, 2)) < 6 / 2
    assert sides._detail(widths, np.array([0.5, 2, 2])) * 6 == sides._detail(widths, np.full(3, 2))
    assert sides._detail(widths, np.full(3, 9)) is sides._detail(None, np.ones(3)) is None


def test_expected_squares_are_the_regression_of_the_squared_norms(rng):
    labels, parts = np.arange(30) % 3, [rng.normal(size=(30, 2)), rng.normal(size=(30, 1))]
    found = residuals.expected_squares(group_means(labels), parts)
    for row, part in zip(found, parts, strict=True):
        assert_allclose(row, pd.Series((part**2).sum(axis=1)).groupby(labels).transform("mean"))
    undershoots = SimpleNamespace(residual=lambda values: values + 1)
    assert not residuals.expected_squares(undershoots, parts).any()


@pytest.mark.parametrize("columns", [1, 3])
def test_the_shrinkage_of_least_squares_is_one_less_each_rows_leverage(rng, columns):
    labels = np.append(np.arange(200) // 2, [100] * 100)
    ridge = group_means(labels)
    left = ridge.residual(rng.normal(size=(300, columns)))
    found = residuals.shrinkage_by(ridge, left, None, seed=1)
    assert_allclose(found, 1 - 1 / np.bincount(labels)[labels], rtol=0.05)
    assert_array_equal(found, residuals.shrinkage_by(ridge, left, None, seed=1))
    assert np.isfinite(residuals.shrinkage_by(ridge, 0 * left, None, seed=1)).all()


def test_a_few_parameters_shrink_groups_before_they_shrink_rows():
    ridge, rows = group_means(np.arange(5000) % 2), np.arange(5000)
    assert residuals.overfits(ridge, rows // 100)
    assert not residuals.overfits(ridge, rows)
    assert_array_equal(residuals.shrinkage_by(ridge, np.ones((5000, 1)), None, 0), np.ones(5000))


def test_the_explained_share_is_that_of_leaving_each_row_out(rng):
    labels = np.arange(60) % 20
    values = (rng.normal(size=(20, 2))[labels] + rng.normal(size=(60, 2)) / 2) * [1, 5]
    others = ((labels[:, None] == labels) & ~np.eye(60, dtype=bool)) / 2
    expected = 1 - np.mean((values - others @ values).var(axis=0) / values.var(axis=0))
    ridge = group_means(labels)
    assert regressors._explained(values, ridge.residual(values), ridge) == pytest.approx(
        expected, rel=1e-4
    )
    assert regressors._explained(values, values, ridge) == 0


def test_spare_terms_are_faint_but_grow_with_a_strong_signal_in_its_own_columns(rng):
    regressor = given(rng.normal(size=(100, 10))).regressor
    nominees = regressor.search.nominees
    regressor.search.ridge = lambda choice, penalty, weights: (choice, penalty, weights)
    pair, [line] = nominees.smooth([1, 4], 1), nominees.of(Linear, range(10))[-1:]

    def added(variance):
        weights = {term: variance / 2 / term.sketch.total_variance for term in (pair, line)}
        choice, penalty, row_weights = regressor.ridge(Choice(weights, 0, None, None, 0), "weights")
        assert (0 < penalty < 1, row_weights) == (True, "weights")
        extra = {term: weight - weights.get(term, 0) for term, weight in choice.weights.items()}
        return [(t.columns, round(w * t.sketch.total_variance, 9)) for t, w in extra.items() if w]

    faint = [(list(range(10)), pytest.approx(regressors._FAINT))] * 2
    assert added(0) == added(regressors._MILD - 0.01) == faint
    fine = pytest.approx(regressors._MISFIT * 100 / 2)
    assert added(regressors._MILD + 100) == [*faint, ([1], fine), ([4], fine)]


def test_a_bent_function_of_the_first_fit_is_fitted_through_an_index(rng):
    z = rng.uniform(-1, 1, size=(200, 6))
    column = np.tanh(z.sum(axis=1, keepdims=True)) + rng.normal(size=(200, 1)) / 20
    regressor = given(z).regressor
    search, plain = regressor.search, regressor.search.run
    # With lines alone at first, only the index can bend the fit.
    [line] = search.nominees.of(Linear, range(6))[-1:]
    search.run_with_rules = lambda targets: replace(
        plain(0 * targets), weights={line: 9.0}, unlearned=0.25
    )
    found = regressor.locate(column)
    assert found.choice.index is found.fitted
    assert 0.25 < found.choice.unlearned < 0.5
    assert_allclose(found.left, found.ridge.residual(found.columns))
    assert found.left.var() < 0.3 * (found.columns - found.fitted(z)).var()
    assert found.explained == pytest.approx(1 - 0.05**2 / column.var(), abs=0.02)


def test_a_skewed_column_is_tested_on_its_scores_and_correlated_on_its_values(rng):
    z, noise = rng.normal(size=(2, 200, 1))
    column = np.exp(z + noise / 2)
    found = given(z).regressor.locate(column)
    assert correlation(found.left, noise) > 0.95
    values = Views.of(column).whole(column, 0)
    assert_allclose(found.left_of_values, found.ridge_of_values.residual(values))
    assert found.ridge_of_values is not found.ridge


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_faint_noise_takes_the_place_of_its_column_and_a_determined_column_is_dropped(rng, unit):
    z, noise = rng.normal(size=(2, 150, 2))
    line, regressor = z @ [1, 2] + 3, given(z).regressor
    columns = unit * np.column_stack([line, line + 1e-5 * noise[:, 0], line + noise[:, 1]])
    found = faint_noise.locate_noise(regressor, columns)
    assert found.left.shape == (150, 2)
    assert all(correlation(found.left[:, j], noise[:, j]) > 0.95 for j in range(2))
    assert found.explained > 0.9
    for determined in (
        columns[:, :1],
        columns[:, :0],
        line[:, None].astype(np.float32).astype(float),
    ):
        assert faint_noise.locate_noise(regressor, determined) is None


def test_a_remainder_is_noise_unless_rows_that_are_near_in_the_used_columns_share_it(rng):
    z, noise = rng.normal(size=(400, 4)), rng.normal(size=400)
    error = np.sin(3 * z[:, 0]) * np.sin(3 * z[:, 1])

    def is_noise(remainder, columns, parameters=2, groups=None, z=z):
        regressor = SimpleNamespace(
            z=z, groups=groups, search=SimpleNamespace(sample=np.arange(400))
        )
        ridge = SimpleNamespace(leverage=lambda: np.full(400, parameters / 400))
        choice = SimpleNamespace(weights=[SimpleNamespace(columns=columns)])
        return faint_noise._is_noise(
            regressor, remainder, SimpleNamespace(ridge=ridge, choice=choice)
        )

    assert is_noise(noise + 9, [0, 1, 4])
    assert not is_noise(error + 9, [0, 1, 4])
    assert is_noise(error, [2, 3])
    assert not is_noise(error, [2], z=z[:, :2])
    assert not is_noise(noise, [0], parameters=200)
    pairs = np.arange(400) // 2
    assert not is_noise(noise[pairs], [0], z=z[pairs])
    assert is_noise(noise[pairs], [0], groups=pairs, z=z[pairs])


def ranked(z, columns, widths=None):
    regressor = given(z).regressor
    fitted = regressor.ridge(regressor.search.run(0 * columns)).fit(columns)
    left = columns - fitted(regressor.z)
    return ranks.ranked_residuals(regressor, columns, fitted, left, widths), left


def test_ranks_are_spared_for_normal_noise_and_flags_and_taken_for_one_heavy_column(rng):
    z, noise = rng.normal(size=(2, 300, 2))
    assert ranked(z, 50 * noise)[0] is None
    assert ranked(z, 1.0 * (noise > 1))[0] is None
    assert correlation(ranked(z, noise ** [1, 3])[0].scores, noise) > 0.95
    # Without a Z, no row is known to be noisier, so none is weighed.
    found, left = ranked(0 * z, noise ** [1, 3])
    assert_allclose(found.scores, features.normal_scores(left, None))
    assert found.unlearned is None


@pytest.mark.parametrize("unit", [1e-2, 1e4])
def test_ranks_undo_a_spread_that_z_sets_and_fit_again_with_weights(rng, unit):
    z, noise = rng.uniform(-1.7, 1.7, size=(300, 1)), rng.normal(size=(300, 1))
    found, left = ranked(z, unit * (np.sin(2 * z) + np.exp(z) * noise))
    assert correlation(left, noise) < 0.8
    assert correlation(found.scores, noise) > 0.9
    assert found.unlearned >= 0


def test_the_size_of_a_rows_residual_comes_from_the_other_rows_of_its_level(rng):
    labels = np.arange(120) // 4
    regressor = given(pd.DataFrame({"site": labels.astype(str)})).regressor
    left = (np.exp(labels % 3) * rng.choice([-1, 1], 120))[:, None]
    sizes = ranks._sizes_given_z(regressor, left, None, None)
    assert_allclose(sizes / np.abs(left), 1.2, atol=0.2)
    left[0] *= 3
    moved = ranks._sizes_given_z(regressor, left, None, None) / sizes
    assert moved[0] == pytest.approx(1, abs=0.05)
    assert (moved[1:4] > 1.25).all()
    # A residual of zero may hide anything within its rounding step.
    by_width = ranks._sizes_given_z(regressor, 0 * left, 4 * np.abs(left), None)
    assert_allclose(by_width, sizes * moved, rtol=1e-3)


@pytest.mark.parametrize("grouped", [False, True])
def test_each_stage_of_a_side_describes_its_own_residuals(rng, grouped):
    groups = np.arange(240) // 2 if grouped else None
    z, noise = rng.uniform(-2, 2, size=(240, 1)), rng.normal(size=(240, 1))
    noise += rng.normal(size=(120, 1)).repeat(2, axis=0)
    prepared = given(z, groups)
    regressor = prepared.regressor
    located = regressor.locate(9 * np.sin(z) + noise**3 / 9)
    side = sides.Side(regressor, located, [], one_column=True)
    sizes = [side.nbytes]
    assert not side.has_nonlinear
    functions, ridge = side.nonlinear(regressor), side._ridge
    sizes.append(side.nbytes)
    scores = side.scores(regressor)
    assert side.has_nonlinear and side.nonlinear(None) is functions and side.scores(None) is scores
    assert scores is not side.plain and side._ridge is None
    assert correlation(scores.values, noise) ** 2 > 0.7
    stages = [(side.plain, located.ridge), *((b, ridge) for b in (*functions[:2], scores))]
    for block, regression in stages:
        values = block.values.astype(float)
        [expected] = residuals.expected_squares(regression, [values])
        rebuilt = residuals.ResidualBlock.of(values, None, 0, expected, groups)
        assert_allclose(block.expected_squares, expected, atol=1e-5)
        assert block.likeness == pytest.approx(rebuilt.likeness, rel=1e-4)
        assert (block.likeness > 0) == grouped
        assert_allclose(block.shrinkage, 1 - regression.leverage(), rtol=0.12)
        assert block.unlearned == located.choice.unlearned > 0 or block is scores
    for block in (side.plain, scores):
        assert block.values.var() == pytest.approx(1 / (1 + features._RIDGE), rel=1e-4)
    assert side.column.shrinkage == side.plain.shrinkage.mean()
    assert functions.of_columns.values.var() < functions.of_noise.values.var() / 3
    new = [*functions.of_noise[:2], functions.of_columns.values, ridge]
    assert 0 < sizes[1] - sizes[0] - sum(part.nbytes for part in new) < 3 * 240 * 8


def test_a_side_counts_rare_events_only_without_groups_and_correlates_only_one_column(rng):
    z, table = (
        rng.normal(size=(100, 1)),
        np.column_stack([np.arange(100) < 5, rng.normal(size=100)]),
    )
    for groups in (None, np.arange(100) // 2):
        prepared = given(z, groups)
        side = prepared.side("X", table)
        events = side.nonlinear(prepared.regressor).events
        assert side.column is None
        assert events is None if groups is not None else events.happened.sum() == 5


def test_z_is_prepared_alike_in_any_order_of_its_rows_and_levels(rng):
    z = pd.DataFrame({"site": rng.choice(list("cab"), 80), "dose": rng.lognormal(size=80)})
    order = rng.permutation(80)
    first, second = given(z), given(z.iloc[order])
    assert_array_equal(first.regressor.z[:, 0], z.site.map({"a": 0, "b": 1, "c": 2}))
    assert_allclose(first.regressor.z[order], second.regressor.z)
    assert_allclose(first.functions[order], second.functions, atol=1e-6)
    assert (
        first.nbytes
        == first.regressor.z.nbytes + first.functions.nbytes + first.regressor.search.nbytes
    )
    renamed = given(z.assign(site=z.site.replace("a", "z"))).functions
    assert_allclose(renamed @ renamed.T, first.functions @ first.functions.T, atol=0.05)
    for constant in (Given(None, 80, None, 0), given(np.ones((80, 2)))):
        assert (constant.varies, constant.functions) == (False, None)


def test_the_search_is_stricter_and_sees_more_rows_as_they_grow(rng):
    searches = [Given(None, rows, None, 0).regressor.search for rows in (100, 400, 6000, 24_000)]
    strictness = [search._strictness for search in searches]
    assert strictness[1] == pytest.approx(2 * strictness[0])
    assert strictness[1] < strictness[2] == strictness[3] == 1
    assert 4**0.25 * 1.1 < len(searches[3].sample) / len(searches[2].sample) < 2


def test_the_fewest_rows_and_groups_are_taken_and_fewer_are_refused():
    assert Given(None, 20, np.arange(20) // 2, 0).rows == 20
    with pytest.raises(ValueError, match=r"^The test needs at least 20 rows .* got 19\.$"):
        Given(None, 19, None, 0)
    with pytest.raises(ValueError, match=r"10 groups .* got 9\. .* column of Z instead\.$"):
        Given(None, 20, np.arange(20) % 9, 0)


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("uneven", [False, True])
def test_ranked_residuals_are_the_scores_of_weighted_least_squares(
    rng, monkeypatch, uneven, rounded
):
    labels, asked = np.arange(90) // 3, []
    spread = np.array([1, 2, 3 if uneven else 1])[np.arange(90) % 3] ** (1 if uneven else 0.1)
    sizes = spread[:, None] ** [1, 0.5] * [1, 100]
    columns = rng.normal(size=(90, 2)) ** 3 * sizes
    left, widths = columns - columns.mean(axis=0), 3 * np.ones((90, 2)) if rounded else None
    choice, base = SimpleNamespace(unlearned=0.2), group_means(np.minimum(labels, 15))

    def run(targets, row_weights):
        asked.append(row_weights)
        return choice

    def ridge(chosen, weights):
        asked.append(weights)
        return Ridge(base._design, base._z, weights=weights)

    monkeypatch.setattr(ranks, "_sizes_given_z", lambda _, __, w, fitted: w is widths and sizes)
    regressor = SimpleNamespace(search=SimpleNamespace(run=run, sample=np.arange(40)), ridge=ridge)
    found = ranks.ranked_residuals(regressor, columns, None, left, widths)
    if uneven:
        weights = 1 / (spread**2 / 4 + spread / 2)
        weights /= weights.mean()
        hat = (base.labels[:, None] == base.labels) * weights
        hat /= hat.sum(axis=1, keepdims=True)
        left = (columns - hat @ columns) / np.sqrt(1 - hat.diagonal())[:, None]
        assert_allclose(np.concatenate(asked), [*weights[:40], *weights])
    assert found.unlearned == (0.2 if uneven else None)
    expected = features.normal_scores(left / sizes, widths / sizes if rounded else None)
    assert_allclose(found.scores, expected, atol=1e-6)


def test_each_column_is_ranked_in_its_own_units(rng):
    z, noise = rng.normal(size=(2, 40, 2))
    assert ranked(0 * z, noise * [1e-4, 1e4])[0] is None
    assert ranked(0 * z, noise ** [1, 5] * [1e4, 1e-3])[0] is not None
    regressor, left = given(z).regressor, noise * np.exp(2 * z[:, :1])
    plain, scaled = (
        ranks._sizes_given_z(regressor, left * u, None, None) for u in (1, [1e-4, 1e4])
    )
    assert_allclose(scaled, plain * [1e-4, 1e4])


def test_a_side_of_rounded_values_restores_their_noise_and_seeks_its_ripple(rng, monkeypatch):
    z, groups = rng.uniform(-2, 2, size=(120, 1)), np.arange(120) // 4
    regressor, calls = given(z, groups).regressor, []
    located = regressor.locate((z + rng.normal(size=(120, 1)) / 5).round())
    side, twin = (sides.Side(regressor, located, [], one_column=True) for _ in range(2))
    shrinkage = side.plain.shrinkage
    assert_array_equal(shrinkage, twin.plain.shrinkage)
    assert_allclose(
        shrinkage,
        residuals.shrinkage_by(located.ridge, side.plain.values, groups, regressor.pivots.seed),
    )
    assert (side.column.ridge, side.explained) == (located.ridge_of_values, located.explained)
    smooth, run = features.smooth_functions, regressor.search.run
    monkeypatch.setattr(
        sides, "smooth_functions", lambda *given: calls.append(given) or smooth(*given)
    )
    regressor.search.run = lambda *given, detail: calls.append((*given, detail)) or run(*given)
    side.nonlinear(regressor)
    (restored, _, pivots, widths), (columns, _, same), (_, index, effort, detail) = calls
    assert_allclose(restored**2 * shrinkage[:, None], located.left**2)
    assert_allclose(widths, features.tie_widths(located.columns, located.left.std(axis=0)))
    assert pivots == same == regressor.pivots and columns is located.columns
    assert (index is located.fitted, effort.joined) == (True, 2)
    assert detail == sides._detail(widths, located.left.std(axis=0)) > 0


def test_on_many_rows_a_small_regression_is_neither_kept_nor_charged_but_for_few_groups(rng):
    noise = rng.normal(size=(20_000, 1))
    ridge = group_means(np.arange(20_000) % 2)
    located = regressors.Located(
        noise, SimpleNamespace(unlearned=0), None, ridge, noise, noise, ridge, 0
    )
    for groups in (None, np.arange(20_000) // 1000):
        regressor = SimpleNamespace(
            groups=groups, pivots=PIVOTS, search=SimpleNamespace(sample=[0])
        )
        side = sides.Side(regressor, located, [], one_column=True)
        assert (side.column.ridge is None) == (side.column.shrinkage == 1) == (groups is None)
