"""The test's level, kind by kind, and that each of these checks can fail."""

from functools import partial

import numpy as np
import pytest
from scipy.stats import binom

from ckcca import conditional_independence_test
from ckcca.calibration.laws import Dataset
from ckcca.calibration.nulls import NAMED_NULLS
from ckcca.calibration.random_functions import HARD_FUNCTIONS
from ckcca.calibration.random_nulls import RANDOM_NULLS, noisy_functions
from ckcca.estimator.independence import looks, null_laws, procedure, sides

pytestmark = pytest.mark.filterwarnings("ignore::ckcca.UnlearnedZWarning")


def is_broken(law, m, lead=1):
    """Draw until acceptances lead rejections by `lead`, or rejections lead by four.

    So a sound kind costs about `lead` draws. One that is rejected 5% of the time is called broken
    about once in 100,000 times, and one that is always rejected is always caught.
    """
    rng, balance = np.random.default_rng([m, 1]), 0
    while -lead < balance < 4:
        balance += 1 if conditional_independence_test(*law(rng, m)).pvalue < 0.05 else -1
    return balance > 0


@pytest.mark.parametrize("name", NAMED_NULLS)
@pytest.mark.slow
def test_no_named_null_is_broken(name):
    assert not is_broken(NAMED_NULLS[name], 150)


@pytest.mark.slow
@pytest.mark.parametrize("name", RANDOM_NULLS)
def test_no_generated_kind_of_null_is_broken(name):
    assert not is_broken(RANDOM_NULLS[name], 150, lead=3)


@pytest.mark.parametrize("name", HARD_FUNCTIONS)
def test_no_kind_of_shared_hard_function_is_broken(name):
    assert not is_broken(partial(noisy_functions, kind=HARD_FUNCTIONS[name], sharing=1), 600)


def rare_flags(rng, m):
    """Conditioned on never coinciding, which is what they do in two of three samples."""
    places = rng.permutation(m)
    return Dataset(places < m // 50, places >= m - m // 50)


def rounded(rng, m):
    z = rng.normal(size=(m, 2))
    return Dataset(*np.rint(3 * z.sum(axis=1) + 0.3 * rng.normal(size=(2, m))), z)


def one_table(rng, m):
    z = rng.integers(3, size=(m, 4))
    return Dataset(*(rng.random((2, m)) < rng.random((3, 3, 3, 3))[tuple(z.T)]), z)


def ball(rng, m):
    z = rng.normal(size=(m, 3))
    inside = np.square(z @ np.triu(np.ones((3, 3)))).sum(axis=1) < 4
    return Dataset(*(2 * inside + 0.3 * rng.normal(size=(2, m))), z)


# For each cause of false links: a null that shows it, and how to take its remedy away.
REMEDIES = {
    "rare events": (rare_flags, 1000, null_laws, "_MARGIN", 0.0),
    "rounding": (rounded, 1000, sides, "tie_widths", lambda *_: None),
    "unlearned functions": (ball, 600, looks, "allowance", lambda *_: 0.0),
}


@pytest.mark.slow
@pytest.mark.parametrize("cause", REMEDIES)
def test_each_remedy_holds_its_null_which_breaks_without_it(cause, monkeypatch):
    law, m, *removal = REMEDIES[cause]
    assert not is_broken(law, m, lead=2)
    monkeypatch.setattr(*removal)
    assert is_broken(law, m, lead=2)


def test_a_table_of_effects_is_learned_in_full_and_needs_no_allowance():
    assert not is_broken(one_table, 500, lead=2)
    draw = one_table(np.random.default_rng(0), 500)
    assert conditional_independence_test(*draw).allowance < 500**-0.5


@pytest.mark.slow
def test_the_level_holds_only_with_the_correction_for_several_looks(monkeypatch):
    uncorrected = []

    def combine(taken):
        uncorrected.append(min(look.pvalue for look in taken.values()))
        return looks.combine(taken)

    monkeypatch.setattr(procedure, "combine", combine)
    draws = np.random.default_rng(0).normal(size=(40, 3, 250))
    corrected = [conditional_independence_test(z + a, z + b, z).pvalue for z, a, b in draws]
    # A third is a level at which 40 draws tell the two apart.
    most = binom.ppf(0.999, len(draws), 1 / 3)
    assert np.sum(np.less(corrected, 1 / 3)) <= most < np.sum(np.less(uncorrected, 1 / 3))
