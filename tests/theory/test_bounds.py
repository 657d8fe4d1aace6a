"""The paper's constants, at arguments for which they can be worked out by hand."""

import math

import numpy as np
import pytest

from ckcca.theory import bounds, exponents


def test_theorem_1_says_nothing_until_5e16():
    constant = bounds.theorem_1_constant([1, 1, 1], [1, 1, 1], s=1)
    # Each of the three pairs of blocks adds 48 + 48 + 6 + 2·½.
    assert constant == 3 * 103
    size = 10 ** bounds.log10_size_for(1, constant, exponents.guaranteed(0.2, 1), 0.05)
    assert size == pytest.approx(5e16, rel=0.1)
    assert bounds.theorem_1(constant, size, 0.2, 0.05) == pytest.approx(1)


@pytest.mark.parametrize("r", [0.1, 0.5, 0.9])
def test_lemma_2_factor_is_the_supremum_that_it_stands_for(r):
    values = np.logspace(-4, 4, 20001)
    assert bounds.lemma_2_factor(r, 1) == pytest.approx((values**r / (2 * values + 1)).max())


def test_theorem_2_constants_by_hand_and_on_perturbed_operators():
    # For σ = (1, 0): τ = 1, and the proof's last line is 2d² ≤ (64/4 + 16 + 1)·‖V̂−V‖.
    assert bounds.theorem_2_factor(1, 0, 1) == 16.5
    assert bounds.theorem_2_condition(1, 0) == 1 / 16
    rng, exact = np.random.default_rng(0), np.diag([0.6, 0.6, 0.5, 0.1])
    size = bounds.theorem_2_condition(0.6, 0.5)
    for step in rng.standard_normal((100, 4, 4)):
        right = np.linalg.svd(exact + size * step / np.linalg.norm(step)).Vh
        assert np.sum(right[:2, 2:] ** 2) <= bounds.theorem_2_factor(0.6, 0.5, 2) * size


def test_lemma_1_by_hand():
    # 24·κ²·(κ+1)·log(6/δ) / (ε^(3/2)·√m) = 24·9·4·5 / (1/8·60)
    assert bounds.lemma_1(3, 1 / 4, 3600, 6 * math.exp(-5)) == pytest.approx(576)


def test_lemma_5_by_hand():
    # 6·κ₁·κ₂·log(6/δ) / √m = 6·2·3·5 / 60
    assert bounds.lemma_5(2, 3, 3600, 6 * math.exp(-5)) == pytest.approx(3)


@pytest.mark.parametrize(("r", "square"), [(0.5, 1 / 8), (1, 1 / 4), (1.5, 9 / 4), (2.5, 729 / 4)])
def test_lemma_2_by_hand(r, square):
    """Its proof bounds c(r)² by ¼·κ^(4r−4) from r = 1 on. At r = ½, λ/(2λ+1)² peaks at ⅛."""
    assert bounds.lemma_2_factor(r, 3) ** 2 == pytest.approx(square)


def test_theorem_1_adds_up_its_lemmas_over_the_three_pairs_of_blocks():
    # For κ = 2, 3 and 4, Lemma 1's 24·κ²·(κ+1) is 288, 864 and 1920, and c(2) is at most 4²/2.
    yx = 288 + 864 + 6 * 2 * 3 + 2 * 5 * 8
    yz = 864 + 1920 + 6 * 3 * 4 + 2 * 6 * 8
    zx = 1920 + 288 + 6 * 4 * 2 + 2 * 7 * 8
    assert bounds.theorem_1_constant([2, 3, 4], [5, 6, 7], s=2) == yx + yz + zx


def test_theorem_1_by_hand():
    delta = 54 * math.exp(-7)
    # C̃·m^-ϑ·log(54/δ) = 300·(1e10)^-0.2·7
    assert bounds.theorem_1(300, 1e10, 0.2, delta) == pytest.approx(21)
    assert bounds.log10_size_for(21, 300, 0.2, delta) == pytest.approx(10)


def test_theorem_2_by_hand_with_a_repeated_value_and_another_below_it():
    # σ² = (0.6, 0.6, 0.2), so τ = 0.4, l = 2 and σ̂² ≤ (0.7, 0.7, 0.3). The proof's last line is
    # 2·0.36·d² ≤ (64·2·(0.6·0.3 + 0.7·0.2)/0.4 + 16·2·0.6 + 0.4)·‖V̂−V‖ = (102.4 + 19.6)·‖V̂−V‖.
    first, following = math.sqrt(0.6), math.sqrt(0.2)
    assert bounds.theorem_2_factor(first, following, 2) == pytest.approx(122 / 0.72)
    assert bounds.theorem_2_condition(first, following) == pytest.approx(0.4 / 16)
