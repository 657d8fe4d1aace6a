"""First-order noise, against closed forms and the estimator's own finite differences."""

import numpy as np
import pytest
from helpers import SIGNS, TABLE, experiment

from ckcca.operators.distances import subspace_distance
from ckcca.operators.moments import Covariances
from ckcca.operators.nccco import Nccco, leading_pairs
from ckcca.quantities import QUANTITIES
from ckcca.quantities.linearisation import Response, direction_count, fluctuations


@pytest.mark.parametrize("epsilon", [0.05, (0.05, 0.2, 0.01)])
@pytest.mark.parametrize("name", ["tikhonov", "iterated_tikhonov"])
def test_linearisation_is_the_estimators_derivative(name, epsilon):
    target = experiment(family="cells", points=8, filter=name).target
    exact, steps = target.law.population.covariances(), fluctuations(target)
    up, down = (
        Nccco(Covariances(*(a + h * b[5] for a, b in zip(exact, steps, strict=True))))
        for h in (1e-6, -1e-6)
    )
    numerical = (up.operator(epsilon, target.filter) - down.operator(epsilon, target.filter)) / 2e-6
    np.testing.assert_allclose(Response(target, steps, epsilon).changes[5], numerical, atol=1e-5)


def response_of(epsilon, **scenario):
    target = experiment(**scenario).target
    return Response(target, fluctuations(target), epsilon), target


def test_small_operators_get_more_directions():
    counts = [direction_count(dimension) for dimension in (0, 1, 16, 32, 64, 1000)]
    assert counts == [512, 512, 512, 128, 32, 32]


@pytest.mark.parametrize("shape", [(2, 2, 1), (3, 4, 1)])
def test_under_independence_the_noise_is_pearsons_chi_square(shape):
    response, _ = response_of(1e-9, family="table", probabilities=np.ones(shape))
    freedom = (shape[0] - 1) * (shape[1] - 1)
    assert (response.variance, response.freedom) == pytest.approx((freedom, freedom))


def test_freedom_is_the_variance_over_its_largest_mode():
    response, _ = response_of(0.1, **TABLE)
    modes = np.linalg.svd(response.changes.reshape(-1, 4), compute_uv=False) ** 2
    assert response.freedom == pytest.approx(modes.sum() / modes[0])


def test_a_constant_block_has_no_noise():
    response, _ = response_of(0.1, family="table", probabilities=np.ones((1, 3, 1)))
    assert (response.variance, response.freedom) == (0, 1)


@pytest.mark.parametrize("side", "xy")
@pytest.mark.parametrize("count", [1, 2])
def test_subspace_variance_is_that_of_perturbed_singular_vectors(side, count):
    table = np.random.default_rng(0).random((4, 5, 2))
    target = experiment(family="table", probabilities=table).target
    steps = Covariances(*(stack[: table.size] for stack in fluctuations(target)))
    response = Response(target, steps, 0.05)

    def span(change):
        return getattr(leading_pairs(response.regularised.operator + change, count), side)

    distances = [subspace_distance(span(1e-8 * one), span(0)) / 1e-8 for one in response.changes]
    expected = np.mean(np.square(distances))
    assert response.subspace_variance(side, count, 2) == pytest.approx(expected, rel=1e-4)


def test_a_subspace_that_splits_a_tie_is_not_determined():
    response, _ = response_of(0.1, family="shift", beta=2, points=5)
    assert response.subspace_variance("y", 3, 3) == np.inf
    assert response.subspace_variance("x", 1, 2) == np.inf
    assert response.subspace_variance("x", 2, 2) < np.inf


def test_a_faint_operator_has_its_subspaces_and_one_that_vanishes_has_none():
    assert response_of(1e6, **TABLE)[0].subspace_variance("x", 1, 1) < np.inf
    nothing, _ = response_of(0.1, **TABLE)
    nothing.regularised.operator[:] = 0
    assert nothing.subspace_variance("x", 1, 1) == np.inf


def test_the_noise_is_the_same_for_a_kernel_and_a_ridge_scaled_alike():
    plain, scaled = (response_of(0.1 * scale, **TABLE, scale=scale)[0] for scale in (1, 1e-9))
    assert scaled.variance == pytest.approx(plain.variance, rel=1e-5)


def test_a_few_first_order_estimates_keep_the_whole_variance():
    """With a direction for each entry of V and none to spare, centring must be made up for."""
    response, _ = response_of(0.1, **TABLE)
    response.changes = np.eye(4).reshape(4, 2, 2)
    noises = [one.operator - response.regularised.operator for one in response.estimates(100)]
    assert np.sum(np.square(noises)) / len(noises) == pytest.approx(response.variance / 100)


def test_first_order_estimates_centre_on_the_regularised_operator_with_its_variance():
    response, target = response_of(0.25, **SIGNS)
    values = np.ravel([one.singular_values(1) for one in response.estimates(10**4)])
    variance = 0.75 / 1.25**2 / 10**4
    assert len(values) == 128
    assert values.mean() == pytest.approx(0.5 / 1.25)
    assert values.var() == pytest.approx(variance, rel=0.25)
    averaged = QUANTITIES["operator"].variance(response, 10**4, target)
    assert averaged == pytest.approx(values.var())
    assert QUANTITIES["hs"].variance(response, 10**4, target) == pytest.approx(variance)


def test_first_order_functions_carry_the_noise_of_their_whitening():
    """A coin of chance p has S = p(1−p), and its function √S/√Ŝ has the variance (1−2p)²/4S/m."""
    coin = SIGNS | {"probabilities": [[[1], [1]], [[1], [7]]], "points": {}}
    response, target = response_of(1e-9, **coin)
    for side in "xy":
        found = [one.functions(side, 1, target.law)[0] for one in response.estimates(10**6)]
        assert np.mean(np.abs(found)) == pytest.approx(1)
        assert np.var(np.abs(found)) == pytest.approx(0.36 / 0.64 / 10**6, rel=0.25)


def test_an_estimates_operator_and_its_whitening_move_together():
    """If Y is X, then V̂ = Ŝ/(Ŝ+ε) and its whitening is (Ŝ+ε)^-½, so V̂ + ε·whitening² is 1."""
    copy = SIGNS | {"probabilities": [[[1], [0]], [[0], [4]]]}
    response, target = response_of(0.5, **copy)
    (variance,) = target.law.population.eigenvalues[0]
    for one in response.estimates(10**8)[:5]:
        square = one.functions("x", 1, target.law)[0].item() ** 2 / variance
        assert one.hs_norm() + 0.5 * square == pytest.approx(1, abs=1e-7)
