"""The test holds its level, finds links, and does not care how the data is written down."""

import itertools
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.stats import binom, gamma, skew

from ckcca import UnlearnedZWarning, conditional_independence_test
from ckcca.calibration.links import LINKS
from ckcca.calibration.nulls import NULLS
from ckcca.estimator.independence import flips


def pvalue(*blocks, **options):
    return conditional_independence_test(*blocks, **options).pvalue


def holds_level(pvalues):
    """Rejections at 5% and at 50% are no more than chance would give once in a thousand times."""
    return all(
        np.sum(np.less(pvalues, a)) <= binom.ppf(0.999, len(pvalues), a) for a in (0.05, 0.5)
    )


@pytest.mark.filterwarnings("ignore::ckcca.UnlearnedZWarning")
def test_the_level_holds_over_all_nulls_and_fails_with_z_left_in(rng):
    draws = [law(rng, 150) for law in NULLS.values()]
    assert holds_level([pvalue(*draw) for draw in draws])
    assert not holds_level([pvalue(x, y, groups=groups) for x, y, _, groups in draws])


@pytest.mark.parametrize("name", ["subjects", "copies", "visits"])
@pytest.mark.filterwarnings("ignore::ckcca.UnlearnedZWarning")
def test_repeated_measures_hold_the_level_only_with_their_groups(rng, name):
    draws = [NULLS[name](rng, 300) for _ in range(25)]
    assert holds_level([pvalue(*draw) for draw in draws])
    assert name == "copies" or not holds_level([pvalue(*draw[:3]) for draw in draws])


def test_a_few_active_columns_among_many_are_removed_from_few_rows(rng):
    assert holds_level([pvalue(*NULLS["sparse"](rng, 100)) for _ in range(15)])


def test_a_high_jump_in_z_does_not_pass_for_a_link(rng):
    draws = rng.normal(size=(12, 3, 300))
    assert holds_level(
        [pvalue(4 * (z > 0.4) + a / 2, 4 * (z > 0.4) + b / 2, z) for z, a, b in draws]
    )


@pytest.mark.parametrize("name", LINKS)
def test_each_link_is_found(rng, name):
    assert pvalue(*LINKS[name](rng, 600, strength=2)) < 1e-3


def test_a_link_is_found_where_the_operator_is_zero(rng):
    x, z = rng.choice([-1, 1], size=(2, 200))
    assert pvalue(x, x * z, z) < 1e-6 < 0.01 < pvalue(x, x * z)


def test_one_pair_is_found_among_idle_columns(rng):
    (x, y), z = rng.normal(size=(2, 500, 11)), rng.normal(size=500)
    x[:, 4], y[:, 7] = z + x[:, 4], z + 0.6 * x[:, 4] + 0.8 * y[:, 7]
    assert pvalue(x, y, z) < 1e-3


def test_a_link_within_subjects_is_found_under_their_own_effects(rng):
    subject = np.repeat(np.arange(40), 10)
    (a, b), effect = rng.normal(size=(2, 400)), 3 * rng.normal(size=40)[subject]
    z = pd.Categorical(subject)
    assert pvalue(effect + a, effect + a / 2 + b, z, subject) < 1e-3
    assert pvalue(effect + a, effect + b, z, subject) > 0.01


@settings(max_examples=8, phases=[Phase.generate])
@given(
    seed=st.integers(0, 2**32 - 1), name=st.sampled_from(list(LINKS)), power=st.integers(-30, 30)
)
def test_neither_units_nor_the_blocks_order_matter(seed, name, power):
    x, y, z, _ = LINKS[name](np.random.default_rng(seed), 120)
    with warnings.catch_warnings(action="ignore", category=UnlearnedZWarning):
        result = conditional_independence_test(x, y, z)
        assert conditional_independence_test(x, y, z) == result
        assert conditional_independence_test(y, x, z) == pytest.approx(tuple(result), rel=1e-6)
        moved = ((block + 3) * 10.0**power for block in (x, y, z))
        assert conditional_independence_test(*moved) == pytest.approx(tuple(result), rel=1e-6)


def test_frames_lists_and_a_z_that_is_none_in_all_but_name(rng):
    x, y, z, _ = LINKS["cosine of X"](rng, 100)
    assert pvalue(list(x), pl.Series(y), pd.DataFrame(z)) == pvalue(x[:, None], y, z)
    assert pvalue(x, y, z[:, :0]) == pvalue(x, y, np.ones(100)) == pvalue(x, y)


@pytest.mark.parametrize("of_z", [np.zeros_like, np.negative, np.square, np.sin, np.sign])
def test_a_block_that_z_determines_gives_one(rng, of_z):
    z, noise = rng.normal(size=(2, 300))
    assert pvalue(z + noise, of_z(z), z) == pvalue(of_z(z), of_z(z), z) == 1


def test_constant_blocks_and_categories_that_z_fixes_give_one(rng):
    site = rng.integers(9, size=200)
    assert (
        pvalue(["a"] * 200, site) == pvalue(rng.normal(size=200), site % 2, site.astype(str)) == 1
    )


def test_a_z_too_fine_to_learn_is_pointed_out(rng):
    z = rng.uniform(-1, 1, size=(1500, 3))
    x, y = np.sin(12 * z).prod(axis=1) + 0.05 * rng.normal(size=(2, 1500))
    with pytest.warns(UnlearnedZWarning):
        pvalue(x, y, z)


def test_bad_input_names_its_cause(rng):
    x, y = rng.normal(size=(2, 90))
    for blocks, message in [
        ((x[:19], y[:19]), "at least 20 rows .* got 19"),
        ((x, y, None, np.arange(90) % 9), "at least 10 groups .* got 9"),
        ((x, y[1:]), "Y has 89"),
        ((x, np.append(y[1:], np.nan)), "Y contains NaN"),
        ((x, None), "Y must be a table"),
    ]:
        with pytest.raises(ValueError, match=message):
            pvalue(*blocks)


@pytest.mark.parametrize("columns", [2, 5])
def test_the_null_law_has_the_three_moments_of_all_flips(rng, columns):
    groups, scale = rng.permutation(np.arange(36) % 12), rng.uniform(1, 2, 36)
    a, b = rng.normal(size=(2, 36, columns)) + 0.4
    rows = np.einsum("ij,ik->ijk", a, b).reshape(36, -1)
    signs = np.array(list(itertools.product([-1, 1], repeat=12)))[:, groups]
    flipped = np.square(signs * scale @ rows).sum(axis=1)
    shape = 4 / skew(flipped) ** 2
    width = flipped.std() / shape**0.5
    expected = gamma.sf(
        np.square(rows.sum(axis=0)).sum(), shape, flipped.mean() - shape * width, width
    )
    assert flips.pvalue([a, b], scale, groups) == pytest.approx(expected, rel=1e-8)


def test_blocks_of_rows_give_nearly_the_law_of_all_rows(rng, monkeypatch):
    a, b = rng.normal(size=(2, 3000, 3))
    b += 0.04 * a
    whole = flips.pvalue([a, b], np.ones(3000), None)
    monkeypatch.setattr(flips, "_VALUES", 1)
    assert whole < 0.05
    assert flips.pvalue([a, b], np.ones(3000), None) == pytest.approx(whole, rel=0.1)
