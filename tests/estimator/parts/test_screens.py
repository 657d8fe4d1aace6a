"""The quick screens that nominate terms, against likelihood ratios that are found the slow way."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.stats import norm, rankdata

from ckcca.estimator.conditioning.regression import screens
from ckcca.estimator.conditioning.regression.screens import Ranks


def best_ratio(projections):
    """The log likelihood ratio of the best variance from 1 up, against variance 1."""
    found = minimize_scalar(
        lambda log: -norm.logpdf(projections, scale=np.exp(log)).sum(), bounds=(0, 6)
    )
    return -found.fun - norm.logpdf(projections).sum()


def waves(column, count):
    """Cosines of the ranks, each with mean square 1."""
    places = (rankdata(column) - 0.5) / len(column)
    return 2**0.5 * np.cos(np.pi * np.outer(places, np.arange(1, count + 1)))


def test_ranks_label_distinct_values_and_average_ties(rng):
    points = np.column_stack([rng.integers(5, size=30) / 7, rng.normal(size=30)])
    ranks, values = Ranks(points), rng.normal(size=(30, 2)).astype(np.float32)
    assert_array_equal(ranks.distinct, [5, 30])
    for j, column in enumerate(points.T):
        assert_array_equal(ranks.labels(j), rankdata(column, "dense") - 1)
        tied = column[:, None] == column
        mean_of_ties = tied / tied.sum(axis=1)
        evened = ranks.even_out(j, values[ranks.orders[j]])
        assert evened.dtype == np.float32
        assert_allclose(evened, (mean_of_ties @ values)[ranks.orders[j]], atol=1e-6)
        cosines = waves(rankdata(column, "ordinal"), len(ranks.cosines(j))) / 2**0.5
        assert_allclose(ranks.cosines(j).T, mean_of_ties @ cosines, atol=1e-5)


@pytest.mark.parametrize("targets", [1, 3])
def test_a_column_gains_the_likelihood_ratio_of_its_best_number_of_cosines(rng, targets):
    points = rng.uniform(size=(40, 3))
    signal = np.cos(np.pi * points[:, 0]) + np.cos(7 * np.pi * points[:, 1])
    residuals = 2 * signal[:, None] + rng.normal(size=(40, targets))
    gains, octaves = screens.singles(Ranks(points), [0, 1], residuals)
    for j in range(2):
        ratios = [best_ratio(waves(points[:, j], 2**k).T @ residuals / 40**0.5) for k in range(5)]
        assert gains[j] == pytest.approx(max(ratios), abs=1e-3)
        assert octaves[j] == np.argmax(ratios)
    assert not screens.singles(Ranks(points), [0], residuals / 100)[0].any()


@pytest.mark.parametrize(("half_waves", "octave"), [(1, 0), (2, 1), (4, 2), (7, 3)])
def test_a_pair_is_nominated_just_if_its_products_of_cosines_gain_enough(rng, half_waves, octave):
    points = rng.uniform(size=(200, 6))
    a, b = (waves(points[:, j], 2**octave) for j in (2, 5))
    residuals = a[:, [half_waves - 1]] * b[:, [half_waves - 1]] + rng.normal(size=(200, 2)) / 2
    gain = best_ratio(np.einsum("ia,ib,it->abt", a, b, residuals) / 200**0.5)
    ranks, among = Ranks(points), np.array([1, 2, 4, 5])
    [(pair, found)] = screens.pairs(ranks, among, residuals, 0.999 * gain)
    assert (pair.tolist(), found) == ([2, 5], octave)
    assert len(screens.pairs(ranks, pair, residuals, 0.999 * gain)) == 1
    assert screens.pairs(ranks, among, residuals, 1.001 * gain) == []
    assert screens.pairs(ranks, among[:1], residuals, 0) == []


def test_a_table_is_nominated_just_if_its_analysis_of_variance_gains_enough(rng):
    points = np.array(list(itertools.product(range(2), range(2), range(3), range(3))) * 4, float)
    cell = (3 * points[:, 0] + points[:, 2]).astype(int)
    residuals = np.array([1, -1, 0, -1, 1, 0])[cell, None] + rng.normal(size=(144, 2)) / 2
    residuals -= residuals.mean(axis=0)
    axes = np.linalg.svd(np.eye(6)[cell] - 1 / 6)[0]
    between = axes[:, :5].T @ residuals
    within = np.linalg.svd(np.eye(6)[cell])[0][:, 6:].T @ residuals

    def likelihood(part):
        return norm.logpdf(part, scale=np.sqrt(np.mean(part**2))).sum()

    gain = likelihood(between) + likelihood(within) - likelihood(np.vstack([between, within]))
    ranks = Ranks(points)
    assert screens.cells(ranks, [2, 1, 3, 0], residuals, 0.999 * gain, 36) == [0, 2]
    assert screens.cells(ranks, [2, 1, 3, 0], residuals, 1.001 * gain, 36) == []
    # The two columns make six cells.
    assert screens.cells(ranks, [2, 0], residuals, 0, 6) == [0, 2]
    assert screens.cells(ranks, [2, 0], residuals, 0, 5) == []
    # Means that differ by less than chance are no evidence, and a cell for each row is none.
    assert screens.cells(ranks, [1, 3], residuals - 0.99 * residuals, 5, 36) == []
    assert screens.cells(Ranks(points[:36]), [0, 1, 2, 3], residuals[:36], 0, 99) == [0, 2]


@pytest.mark.parametrize("seed", range(6))
def test_a_jump_lies_midway_in_the_gap_that_leaves_the_least_squared_error(seed):
    rng = np.random.default_rng(seed)
    column, residuals = rng.integers(12, size=30) ** 2 / 200, rng.normal(size=(30, 2))
    residuals -= residuals.mean(axis=0)
    values = np.unique(column)

    def error(at):
        sides = np.column_stack([column < at, column > at]).astype(float)
        return np.linalg.lstsq(sides, residuals)[1].sum()

    best = min((values[1:] + values[:-1]) / 2, key=error)
    assert screens.jump(column, np.argsort(column), residuals) == pytest.approx(best)


@pytest.mark.parametrize("frequency", [3.3, 41.7, 170.2])
def test_a_season_has_the_frequency_of_the_wave_and_must_beat_the_search_for_it(rng, frequency):
    column = rng.uniform(5, 15, 400)
    pair = np.column_stack([np.cos(frequency * column), np.sin(frequency * column)])
    residuals = pair + rng.normal(size=(400, 2)) / 10
    gain = best_ratio(pair.T @ residuals / 200**0.5)
    assert screens.season(column, residuals, 0.7 * gain) == pytest.approx(frequency, abs=0.015)
    assert screens.season(column, residuals, gain) is None
    # Two targets must gain more than one, as they have more ways to do so by chance.
    faint = pair / 5
    gain = best_ratio(pair.T @ faint / 200**0.5)
    assert screens.season(column, faint, gain - np.log(400)) is None
    assert screens.season(column, rng.normal(size=(400, 2)), 3) is None
