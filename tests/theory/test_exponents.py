import math

import numpy as np
import pytest

from ckcca.theory import exponents


@pytest.mark.parametrize(
    ("theta", "smoothness", "expected"),
    [(0.1, 0.5, 0.05), (0.1, 2, 0.2), (0.1, 9, 0.35), (0.2, 1, 0.2), (0.3, 1, 0.05)],
)
def test_theorem_1s_exponent_by_hand(theta, smoothness, expected):
    """ϑ = min(½ − 3θ/2, sθ)."""
    assert exponents.guaranteed(theta, smoothness) == pytest.approx(expected)


@pytest.mark.parametrize(("theta", "smoothness"), [(1 / 3, 1), (0.1, 0), (0.1, math.nan)])
def test_no_exponent_is_claimed_from_a_third_on_or_without_aa(theta, smoothness):
    assert math.isnan(exponents.guaranteed(theta, smoothness))


@pytest.mark.parametrize("orders", [(math.nan, 0.25), (1, math.nan)])
def test_a_limit_is_unknown_if_either_order_is(orders):
    assert math.isnan(exponents.attained(0.2, *orders))


@pytest.mark.parametrize(("order", "growth"), [(0.5, 0.25), (1, 0.25), (1, 1.5)])
def test_best_theta_maximises_the_exponent(order, growth):
    thetas = np.linspace(0, 1, 2001)
    attained = [exponents.attained(theta, order, growth) for theta in thetas]
    best = thetas[np.argmax(attained)]
    assert exponents.best_theta(order, growth) == pytest.approx(best, abs=1e-3)
    assert exponents.best_exponent(order, growth) == pytest.approx(max(attained), abs=1e-3)


def test_no_schedule_helps_a_bias_that_never_falls_and_no_bias_leaves_a_half():
    assert exponents.best_exponent(0, 0) == 0
    assert exponents.best_exponent(math.inf, 0.25) == 0.5


@pytest.mark.parametrize(
    ("curve", "order"),
    [
        (lambda epsilon: 3 * epsilon**0.5, 0.5),
        (lambda epsilon: epsilon ** (1 / 3), 0.33),
        (lambda epsilon: epsilon**2 + epsilon**4 + 1e-16, 2),
        (lambda epsilon: epsilon**11.5, 11.5),
        (lambda epsilon: epsilon**12.5, math.inf),
        (lambda epsilon: max(epsilon - 0.002, 0), math.inf),
        (lambda epsilon: 1e-12, math.inf),
        (lambda epsilon: 0.1, 0),
    ],
)
def test_the_order_of_a_curve_is_read_above_rounding(curve, order):
    assert exponents.vanishing_order(curve, 1, 1e-12) == order


def test_the_order_is_local_so_a_higher_term_a_decade_up_does_not_show():
    assert exponents.vanishing_order(lambda e: e + max(e - 2e-9, 0), 1, 1e-12) == 1
