import math

import numpy as np
import pytest
import reference
from helpers import SIGNS, law
from scipy import stats

from ckcca.operators.filters import tikhonov
from ckcca.study.noise_test import Neglected, noise_band


def test_the_band_is_a_two_sided_f_test_at_one_in_a_billion_widened_by_two_percent():
    low, high = noise_band(np.array(5.0), np.array(3.0), np.array(0.0), 20, 32)
    ratio = stats.f(20 * 3, 32 * 3)
    assert ratio.cdf((low / 5 / 0.98) ** 2) == pytest.approx(0.5e-9, rel=1e-6, abs=0)
    assert ratio.sf((high / 5 / 1.02) ** 2) == pytest.approx(0.5e-9, rel=1e-6, abs=0)


def test_the_allowance_widens_both_ends_but_not_below_zero():
    low, high = noise_band(np.ones(3), np.ones(3), np.array([0, 0.1, 9]), 100, 512)
    assert low == pytest.approx([low[0], low[0] - 0.1, 0])
    assert high - high[0] == pytest.approx([0, 0.1, 9])


def test_the_allowance_of_two_signs_by_hand():
    """At ε = 3, L = N = ¼. The eigenvalue 1 may move by 7/√m, and (λ+ε)^-½ bends by ¾·4^-2.5."""
    neglected = Neglected(law(**SIGNS), tikhonov)
    allowance, rounding = (neglected.at(3.0, size) for size in (10**6, 10**40))
    pull, bend = math.log(1e9) / 4 * math.sqrt(1.25), 7**2 * 0.75 / 32
    assert allowance == pytest.approx((pull + 2 * bend) / 10**6, rel=1e-4)
    assert rounding == pytest.approx(1.25e-14, rel=0.05, abs=0)


@pytest.mark.parametrize("block", range(3))
def test_a_rare_symbol_in_any_block_sets_the_allowance_by_its_leverage(block):
    margin = np.array([0.7, 0.3 - 1e-6, 1e-6])
    table = np.moveaxis(margin[:, None, None] * np.ones((2, 2)), 0, block)
    ridges = tuple(1e-4 if index == block else 1e3 for index in range(3))
    centred, covariance = np.eye(3) - margin, np.diag(margin) - np.outer(margin, margin)
    inverse = reference.matrix_power(covariance, -1, 1e-4)
    leverage, dimension = np.max(centred @ inverse @ centred.T), np.trace(covariance @ inverse)
    neglected = Neglected(law(family="table", probabilities=table), tikhonov)
    allowance, rounding = (neglected.at(ridges, size) for size in (10**9, 10**60))
    assert allowance == pytest.approx(21 * leverage * math.sqrt(1 + dimension) / 10**9, rel=0.03)
    condition = np.trace(covariance) * np.linalg.eigvalsh(inverse)[1]
    assert rounding == pytest.approx(1e-14 * condition, rel=0.1, abs=0)


@pytest.mark.filterwarnings("error")
def test_a_jump_or_a_gap_in_the_filter_within_reach_of_an_eigenvalue_is_allowed_for_in_full():
    def cutoff(values, epsilon):
        return (values >= epsilon) / values

    def undefined_above(values, epsilon):
        return np.where(values > epsilon, -1, 1 / values)

    def infinite_above(values, epsilon):
        return np.where(values > epsilon, np.inf, 1 / values)

    epsilon = 1.0001
    for spectral_filter in (cutoff, undefined_above, infinite_above):
        neglected = Neglected(law(**SIGNS), spectral_filter)
        assert neglected.at(epsilon, 10**8) == pytest.approx(2, rel=1e-3)
        assert neglected.at(epsilon, 10**12) < 1e-9


def test_a_direction_that_the_filter_drops_still_pulls():
    dropped, kept = (
        Neglected(law(**SIGNS), spectral_filter).at(99.0, 10**6)
        for spectral_filter in (lambda values, epsilon: 0 * values, tikhonov)
    )
    assert dropped == pytest.approx(kept, rel=0.01)


def test_an_eigenvalues_reach_is_set_by_the_most_outlying_row():
    """A coin of chance 1/5 has λ = 0.16 and features up to 0.8, so λ may move by 7·0.8·0.4/√m."""
    coin = law(**SIGNS | {"probabilities": [[[1], [0]], [[0], [4]]], "points": {}})
    neglected = Neglected(coin, lambda values, epsilon: (values >= epsilon) / values)
    assert neglected.at(0.16 + 2.23e-4, 10**8) > 1
    assert neglected.at(0.16 + 2.25e-4, 10**8) < 1e-5
