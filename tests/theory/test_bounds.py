import math

import numpy as np
import pytest

from ckcca.theory import bounds, exponents


def test_theorem_1_says_nothing_until_5e16():
    constant = bounds.theorem_1_constant([1, 1, 1], [1, 1, 1], s=1)
    assert constant == 309
    size = 10 ** bounds.log10_size_for(1, constant, exponents.guaranteed(0.2, 1), 0.05)
    assert size == pytest.approx(5e16, rel=0.1)
    assert bounds.theorem_1(constant, size, 0.2, 0.05) == pytest.approx(1)


@pytest.mark.parametrize("r", [0.1, 0.5, 0.9])
def test_lemma_2_factor_is_the_supremum_that_it_stands_for(r):
    values = np.logspace(-4, 4, 20001)
    assert bounds.lemma_2_factor(r, 1) == pytest.approx((values**r / (2 * values + 1)).max())


@pytest.mark.parametrize(("order", "growth"), [(0.5, 0.25), (1, 0.25), (1, 1.5)])
def test_best_theta_maximises_the_exponent(order, growth):
    thetas = np.linspace(0, 1, 2001)
    best = thetas[np.argmax([exponents.attained(theta, order, growth) for theta in thetas])]
    assert exponents.best_theta(order, growth) == pytest.approx(best, abs=1e-3)


def test_no_exponent_is_claimed_from_a_third_on_or_without_aa():
    assert math.isnan(exponents.guaranteed(1 / 3, 1))
    assert math.isnan(exponents.guaranteed(0.1, 0))


def test_theorem_2_constants_by_hand_and_on_perturbed_operators():
    # For σ = (1, 0): τ = 1, and the proof's last line is 2d² ≤ (64/4 + 16 + 1)·‖V̂−V‖.
    assert bounds.theorem_2_factor(1, 0, 1) == 16.5
    assert bounds.theorem_2_condition(1, 0) == 1 / 16
    rng, exact = np.random.default_rng(0), np.diag([0.6, 0.6, 0.5, 0.1])
    size = bounds.theorem_2_condition(0.6, 0.5)
    for step in rng.standard_normal((100, 4, 4)):
        right = np.linalg.svd(exact + size * step / np.linalg.norm(step)).Vh
        assert np.sum(right[:2, 2:] ** 2) <= bounds.theorem_2_factor(0.6, 0.5, 2) * size
