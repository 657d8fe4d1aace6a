"""The two views of a column, and the features that stand for a kernel in the search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import centred
from scipy.stats import median_abs_deviation, norm, rankdata

from ckcca.estimator.conditioning.regression import sketch as sketches
from ckcca.estimator.conditioning.regression.sketch import Pivots, Sketch
from ckcca.estimator.conditioning.regression.terms import Term
from ckcca.estimator.conditioning.regression.views import FAR, SCORES, VALUES, Views, spread
from ckcca.operators.kernels import Delta, Linear, Rbf, Threshold


@pytest.mark.parametrize("rows", [7, 8, 50])
def test_values_are_standardised_by_the_median_and_its_deviation_whatever_the_ties(rng, rows):
    distinct = rng.normal(3, 5, rows)
    column = np.append(distinct, [distinct[0]] * 40)[:, None]
    scale = median_abs_deviation(distinct, scale="normal")
    assert spread(column[:, 0]) == pytest.approx(scale)
    assert_allclose(Views.of(column).whole(column, VALUES), (column - np.median(distinct)) / scale)
    assert spread(np.full(5, 3.0)) == 1


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_an_outlier_is_clipped_beyond_the_other_rows_and_a_heavy_tail_is_not(rng, unit):
    tail = np.append(rng.normal(size=100), 3.0 ** np.arange(1, 9))
    column = unit * np.append(tail, [1e9, -1e9])[:, None]
    viewed = Views.of(column).whole(column, VALUES)[:, 0]
    assert np.corrcoef(viewed[:-2], tail)[0, 1] == pytest.approx(1, abs=1e-12)
    assert_allclose(viewed[-2:], np.array([1, -1]) * (viewed[:-2].max() + FAR))


@pytest.mark.parametrize("decimals", [0, 9])
def test_scores_are_the_normal_quantiles_of_the_mean_ranks(rng, decimals):
    column = rng.lognormal(size=(400, 1)).round(decimals)
    views = Views.of(column, views=[SCORES])
    scores, exact = views.whole(column, SCORES), norm.ppf((rankdata(column, axis=0) - 0.5) / 400)
    at_knots = np.isin(column, views.maps[SCORES][0])
    assert_allclose(scores[at_knots], exact[at_knots])
    assert np.abs(scores - exact).mean() < 0.03
    assert (scores.min(), scores.max()) == pytest.approx((exact.min(), exact.max()))
    assert len(np.unique(column[at_knots])) < 40


def test_views_are_learned_on_the_sample_and_leave_categories_alone(rng):
    points = np.column_stack([rng.normal(size=60), np.arange(60) % 4, rng.lognormal(size=60)])
    views, known = Views.of(points, np.arange(30), levels=[1]), {}
    viewed = views(points)
    assert_allclose(viewed[:30], Views.of(points[:30], levels=[1])(points[:30]))
    assert_array_equal(viewed[:, 2:4], points[:, [1, 1]])
    assert_array_equal(views(points, [5, 2], known), viewed[:, [5, 2]])
    assert list(known) == [5]
    assert_array_equal(views(0 * points, [5], known), viewed[:, [5]])


def test_the_stretch_of_a_view_is_its_log_jacobian(rng):
    normal = rng.normal(size=(4000, 2))
    points = np.column_stack([np.exp(normal + 1), np.ones(4000)])
    views = Views.of(points)
    # The scores undo the exponential, and the slope of the logarithm is 1/x.
    assert views.log_stretch(points, SCORES) == pytest.approx(-2, abs=0.1)
    scales = median_abs_deviation(points[:, :2], scale="normal")
    assert views.log_stretch(points, VALUES) == pytest.approx(-np.log(scales).sum())
    flag = np.array([[0.0], [2.0]])
    assert Views.of(flag).log_stretch(flag, SCORES) == pytest.approx(np.log(norm.ppf(0.75)))


@pytest.mark.parametrize(
    "kernel",
    [
        Rbf("Z", 1, {}, 2.0),
        Rbf("Z", 2, {}, 0.2),
        Rbf("Z", 2, {1: 3}, 0.5),
        Linear("Z", 2, {}),
        Threshold("Z", 1, {}, 0.3),
    ],
)
@pytest.mark.parametrize("max_rank", [5, 80])
def test_a_sketch_accounts_for_the_whole_gram_matrix(rng, kernel, max_rank):
    points = np.column_stack([rng.normal(size=60), np.arange(60) % 3])[:, : kernel.columns]
    sketch, gram = Sketch.of(kernel, points, max_rank, Pivots(0)), kernel(points, points)
    assert len(sketch.features) <= max_rank
    assert_allclose(sketch.functions(points).T, sketch.features, atol=1e-8)
    assert_allclose(sketch.features.mean(axis=1), 0, atol=1e-12)
    for rank, missed in enumerate(sketch.missed):
        left = gram - sketch.uncentred(rank).T @ sketch.uncentred(rank)
        assert np.trace(left) / 60 == pytest.approx(missed, abs=1e-9)
        assert np.linalg.eigvalsh(left)[0] > -1e-6
    if max_rank == 80:
        assert sketch.missed[-1] < 1e-4
        assert sketch.total_variance == pytest.approx(np.trace(centred(gram)) / 60, abs=1e-4)
    rank = len(sketch.features) - 1
    leading = sketch.leading(sketch.missed[rank], scale=3)
    assert_allclose(leading(points).T, 3 * sketch.uncentred(rank), atol=1e-8)


@pytest.mark.parametrize("kernel", [Rbf("Z", 1, {}), Delta("Z", 1, {}), Linear("Z", 1, {})])
def test_a_constant_block_has_a_variance_by_which_one_can_divide(kernel):
    assert 0 < Sketch.of(kernel, np.zeros((9, 1)), 4, Pivots(0)).total_variance <= 1


@pytest.mark.parametrize("columns", [1, 2])
def test_landmarks_depend_on_neither_the_order_of_rows_nor_the_units(rng, columns):
    points, kernel = rng.normal(size=(300, columns)), Rbf("Z", columns, {}, 3.0)
    chosen = points[sketches._spread_rows(kernel, points, 12)]
    shuffled = rng.permutation(points)
    assert 10 <= len(chosen) <= 12
    assert_array_equal(shuffled[sketches._spread_rows(kernel, shuffled, 12)], chosen)
    assert_array_equal(points[sketches._spread_rows(kernel, points + 7, 12)], chosen)
    if columns == 1:
        in_tenths = Rbf("Z", 1, {}, 0.03)
        assert_array_equal(points[sketches._spread_rows(in_tenths, 10 * points, 12)], chosen)


def test_landmarks_are_even_on_a_grid_and_favour_sparse_rows_but_not_an_outlier():
    kernel, grid = Rbf("Z", 1, {}, 1.0), np.linspace(0, 10, 1001)[:, None]
    chosen = sketches._spread_rows(kernel, grid, 11)
    assert chosen[0] == 0 < chosen[1] < 100
    assert_allclose(np.diff(chosen[1:]), 100, atol=1)
    # The right half has a ninth of the rows, on the same length.
    uneven = np.concatenate([np.linspace(0, 5, 800), np.linspace(5, 10, 100), [1e6]])[:, None]
    chosen = sketches._spread_rows(kernel, uneven, 40)
    assert len(chosen) > 37
    assert 0.2 < np.mean(chosen >= 800) < 0.45


def test_pivots_repeat_by_their_seed_and_by_rule_need_none(rng):
    points, kernel = rng.normal(size=(200, 3)), Rbf("Z", 3, {2: 200}, 1.0)

    def landmarks(*pivots):
        return Sketch.of(kernel, points, 20, Pivots(*pivots)).functions.support.tolist()

    assert landmarks(1) == landmarks(1) != landmarks(2)
    assert landmarks(1, True) == landmarks(2, True)


@pytest.mark.parametrize(("gap", "clipped"), [(0.9, False), (1.1, True)])
def test_a_value_is_an_outlier_beyond_a_gap_of_far_squared_times_the_rest(gap, clipped):
    column = np.append(np.linspace(-1, 1, 101), np.array([-1, 1]) * gap * FAR**2)[:, None] / 100
    viewed = Views.of(column).whole(column, VALUES)
    assert (viewed[-1] / viewed[-3] < 0.5 * FAR**2) == clipped
    assert not clipped or viewed[-1] - viewed[-3] == pytest.approx(FAR)


def test_a_term_keeps_the_inner_products_of_its_features():
    points = np.random.default_rng(0).normal(size=(60, 1))
    term = Term((0,), points, Rbf("Z", 1, {}, 0.5), Pivots(0))
    assert_allclose(term.gram, 59 * np.cov(term.features), atol=1e-12)
