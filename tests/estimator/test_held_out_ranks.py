"""The default on many rows, which chooses ranks, kernels and ε on held-out rows."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import gram_singular_values
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from ckcca import ConditionalKernelCCA
from ckcca.estimator.solvers import validated
from ckcca.estimator.tuning import relearning
from ckcca.estimator.tuning.held_out import CrossCheck, cross_check
from ckcca.operators.moments import Covariances

pytestmark = pytest.mark.filterwarnings("error")


def correlation(model, x, y):
    f, g = model.transform(x, y)
    return np.corrcoef(f[:, 0], g[:, 0])[0, 1]


SIGNALS = {
    "a curve and a product": lambda x: np.sin(1.5 * x[:, 0]) + x[:, 1] * x[:, 2] / 2,
    "a product alone": lambda x: x[:, 1] * x[:, 2],
    "a curve in a direction": lambda x: np.cos(1.5 * x.sum(axis=1) / x.shape[1] ** 0.5),
}


@pytest.mark.parametrize("columns", [3, 12])
@pytest.mark.parametrize("name", SIGNALS)
def test_the_pair_does_as_well_on_new_rows_as_the_true_signal(rng, name, columns):
    x, y = rng.normal(size=(2, 20_000, columns))
    signal = SIGNALS[name](x)
    y[:, 0] = signal + 0.6 * y[:, 0]
    model = ConditionalKernelCCA().fit(x[:10_000], y[:10_000])
    reached = correlation(model, x[10_000:], y[10_000:])
    assert reached > np.corrcoef(signal, y[:, 0])[0, 1] - 0.02
    assert model.singular_values_[0] == pytest.approx(reached, abs=0.03)
    assert max(model.rank_) < 200


def test_a_wiggly_link_gets_more_rank_than_a_straight_one(rng):
    x, noise = rng.uniform(-1, 1, size=(2, 8000, 2))
    straight = ConditionalKernelCCA(1).fit(x, x[:, 0] + noise[:, 0] / 3)
    y = np.sin(7 * x).prod(axis=1) + noise[:, 0] / 3
    wiggly = ConditionalKernelCCA(1).fit(x[:4000], y[:4000])
    assert wiggly.rank_[0] > straight.rank_[0]
    assert correlation(wiggly, x[4000:], y[4000:]) > 0.9


@pytest.mark.parametrize("tails", ["normal", "standard_cauchy", "lognormal"])
def test_independent_blocks_stay_near_zero(rng, tails):
    model = ConditionalKernelCCA().fit(*getattr(rng, tails)(size=(2, 5000, 4)))
    assert model.singular_values_[0] < 0.08
    assert (np.abs(model.partial_correlations_) < 3 * model.partial_correlation_errors_).all()


@pytest.mark.parametrize("m", [3000, 45_000])
def test_the_chosen_values_and_a_pickle_repeat_the_fit(draw, m):
    blocks = draw(m)
    tuned = ConditionalKernelCCA().fit(*blocks)
    again = ConditionalKernelCCA(gamma=tuned.gamma_, epsilon=tuned.epsilon_, rank=tuned.rank_)
    assert_allclose(again.fit(*blocks).singular_values_, tuned.singular_values_, atol=1e-6)
    opened = pickle.loads(pickle.dumps(tuned))
    assert opened.rank_ == tuned.rank_
    assert_array_equal(opened.transform(blocks[0][:50]), tuned.transform(blocks[0][:50]))
    assert_array_equal(opened.partial_correlation_errors_, tuned.partial_correlation_errors_)


def test_a_given_rank_tends_to_the_dense_formula_from_below(draw):
    x, y, _ = draw(300)
    truth = gram_singular_values(rbf_kernel(x, gamma=0.3), rbf_kernel(y, gamma=0.3), None, 0.01)
    model = ConditionalKernelCCA(gamma=0.3, epsilon=0.01, standardize=False)
    low, high = (model.set_params(rank=r).fit(x, y).singular_values_ for r in (6, (200, 150)))
    assert (low < truth[:2] - 1e-3).all()
    assert_allclose(high, truth[:2], atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [{"tol": 1e-3}, {"epsilon": 0.01}, {"rank": "full"}, {"kernel": ("rbf", "rbf", "linear")}],
)
def test_a_user_who_states_the_problem_gets_it_at_full_rank(draw, options):
    assert ConditionalKernelCCA(**options).fit(*draw(1100, 1)).rank_ == "full"


@pytest.mark.parametrize(
    "options", [{"rank": 0}, {"rank": (5, 5, 5)}, {"rank": "all"}, {"rank": 5, "tol": 1e-3}]
)
def test_a_bad_rank_is_named(draw, options):
    with pytest.raises(ValueError, match="rank"):
        ConditionalKernelCCA(**options).fit(*draw())


@pytest.mark.parametrize("kernel", ["laplacian", "linear", "polynomial", rbf_kernel])
def test_every_kernel_finds_a_plain_link(rng, kernel):
    x, noise = rng.normal(size=(2, 2000, 2))
    model = ConditionalKernelCCA(1, kernel=kernel).fit(x, 0.8 * x[:, 0] + 0.6 * noise[:, 0])
    assert model.singular_values_[0] == pytest.approx(0.8, abs=0.04)


def test_awkward_blocks_of_many_rows_get_an_answer(draw):
    x, y, z = draw(1500)
    constant = ConditionalKernelCCA().fit(np.ones_like(x), y, z)
    assert not constant.singular_values_.any()
    assert not constant.partial_correlation_errors_.any()
    signs = ConditionalKernelCCA(3).fit(pd.Series(x[:, 0] > 0, dtype="category"), y)
    assert signs.singular_values_[0] > 0.2 > 0 == signs.singular_values_[1]
    two_groups = ConditionalKernelCCA().fit(x, y, z, groups=np.arange(1500) < 1499)
    assert np.isfinite(two_groups.partial_correlation_errors_).all()


def test_a_limit_on_memory_that_stops_the_ranks_is_pointed_out(rng):
    x = rng.uniform(-1, 1, size=(3000, 2))
    with pytest.warns(ConvergenceWarning, match="still improving"):
        ConditionalKernelCCA(1, max_memory_mb=8).fit(x, np.sin(7 * x).prod(axis=1))


def test_each_half_is_judged_by_the_other_at_twice_the_epsilon():
    def half(xx, yy, yx):
        return Covariances.split(np.array([[xx, yx], [yx, yy]]), 1, 1)

    (check,) = cross_check([half(2, 1, 1), half(4, 1, 0.5)], np.array([[1, 4.0]]), 1)
    assert_allclose(check.claimed[:, 0], [1 / (4 * 9) ** 0.5, 0.5 / (6 * 9) ** 0.5])
    assert_allclose(check.achieved[:, 0], [0.5 / 4**0.5, 1 / 2**0.5])


def test_the_merit_takes_the_worse_half_and_discounts_a_pair_on_far_rows():
    ones = np.ones((1, 1))
    check = CrossCheck(np.array([[0.6], [0.6]]), np.array([[0.5], [0.9]]), [(ones, ones)] * 2)
    assert check.merit == pytest.approx(0.5**2 - (0.1**2 + 0.3**2) / 2)
    assert check.bias == pytest.approx(0.1)
    # Twenty of 500 rows hold all the variance, which is twice as many as are too few.
    far = np.full((20, 1), 5.0)
    assert_allclose(check.discounted(far, far, 500, too_few=10).achieved, check.achieved * 3 / 4)


@pytest.mark.parametrize("name", ["a product alone", "a curve in a direction"])
def test_a_link_with_no_linear_part_is_found_among_thirty_columns_given_z(rng, name):
    (x, y), z = rng.normal(size=(2, 8000, 30)), rng.normal(size=(4000, 1))
    signal = SIGNALS[name](x)
    y[:, 0] = signal + 0.6 * y[:, 0]
    # Z moves the last two columns, and leaves the signal as it is.
    shift = z * np.r_[np.zeros(28), 1, -1]
    model = ConditionalKernelCCA(1).fit(x[:4000] + shift, y[:4000] + shift, z)
    assert correlation(model, x[4000:], y[4000:]) > np.corrcoef(signal, y[:, 0])[0, 1] - 0.1


def test_a_spread_that_z_sets_in_wide_blocks_is_no_link(rng):
    (x, y), z = rng.normal(size=(2, 4000, 10)), rng.normal(size=(4000, 1))
    x[:, :2] *= z
    y[:, :2] *= z
    assert ConditionalKernelCCA(1).fit(x, y, z).singular_values_[0] < 0.1


def weak_link_and_a_column_that_z_moves(seed):
    """Given Z, only the first columns are linked, and their maximal correlation is below 0.33."""
    rng = np.random.default_rng(seed)
    x, y = rng.standard_t(3, (2, 20_000, 6))
    y[:, 0] = 0.45 * np.tanh(x[:, 0]) + rng.normal(size=20_000)
    z = rng.standard_t(2, (20_000, 1))
    x[:, -1:], y[:, -1:] = (z + rng.normal(size=z.shape) for _ in "xy")
    return x, y, z


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "remedy"),
    [(7, (relearning, "_may_hide_z", lambda look: False)), (112, (validated, "_TOO_FEW_ROWS", 1))],
    ids=["a turned kernel", "a few far rows"],
)
def test_a_real_link_does_not_let_z_in(monkeypatch, seed, remedy):
    blocks = weak_link_and_a_column_that_z_moves(seed)
    assert 0.2 < ConditionalKernelCCA().fit(*blocks).singular_values_[0] < 0.35
    monkeypatch.setattr(*remedy)
    with warnings.catch_warnings(action="ignore"):
        assert ConditionalKernelCCA().fit(*blocks).singular_values_[0] > 0.45
