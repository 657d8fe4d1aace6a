"""What a method is given, and what the built-in ones make of it."""

import math

import numpy as np
import pytest
from helpers import SIGNS, TABLE, experiment, sample_of
from scipy.optimize import minimize_scalar

from ckcca.methods import METHODS, Schedule, adaptive, oracle
from ckcca.methods.noise_estimate import NoiseEstimate, estimate_noise
from ckcca.methods.sample import ladder
from ckcca.operators.nccco import GradedNccco, Nccco
from ckcca.support.user_code import UserCodeError


@pytest.mark.parametrize(
    ("eigenvalues", "top", "decades"),
    [
        ([5, 0.05], 5, 6),
        ([5, 0.05, 1e-16, 0], 5, 6),
        ([0.5, 0.05], 0.5, 5),
        ([1e-6, 1e-21], 1e-6, 19),
        ([0], 1, 4),
        ([], 1, 4),
    ],
)
def test_the_ladder_falls_four_rungs_a_decade_to_a_hundredth_of_the_noise(
    eigenvalues, top, decades
):
    """At m = 9,000 that is four decades below the least eigenvalue that is not rounding."""
    expected = top * np.logspace(0, -decades, 4 * decades, endpoint=False)
    np.testing.assert_allclose(ladder(np.array(eigenvalues, float), 9000), expected)


def test_the_ladder_has_at_most_twenty_decades():
    assert len(ladder(np.array([1, 1e-15]), 10**15)) == 80


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (Schedule(), 0.1),
        (Schedule(3), 0.3),
        (Schedule(3, scale_z=5), (0.3, 0.3, 0.5)),
        (Schedule(3, theta_z=0.5), (0.3, 0.3, 0.03)),
        (Schedule(3, 5, 0), (0.3, 0.3, 5)),
    ],
)
def test_schedules_by_hand(schedule, expected):
    assert schedule.epsilon(10**4, 0.25) == pytest.approx(expected)


@pytest.mark.parametrize("epsilon", [0, -1, math.inf, math.nan, (1, 1), (1, 0, 1), (1, 1, 1, 1)])
def test_an_epsilon_is_one_positive_number_or_three(epsilon):
    with pytest.raises(ValueError, match="positive number, or three"):
        sample_of(50, **TABLE).estimate(epsilon)


def test_a_filter_that_fails_on_part_of_a_sample_is_named():
    sample = sample_of(50, **TABLE)
    sample.filter = lambda values, epsilon: np.where(values == values.max(), np.nan, 1)
    with pytest.raises(UserCodeError, match="not finite on the eigenvalues of a sample of 50"):
        sample.estimate(0.1)


def test_the_costlier_decomposition_is_kept_for_a_ridge_that_rounding_would_swamp():
    # Three rows cannot fill six features, so the least eigenvalue is 0. The largest is about 1e6.
    short = sample_of(3, family="shift", beta=2, points=7, scale=1e6)
    assert type(short.fit(0.1)) is Nccco
    assert type(short.fit(1e-5)) is type(short.fit((0.1, 0.1, 1e-5))) is GradedNccco
    assert type(sample_of(100, **SIGNS).fit(1e-30)) is Nccco


def test_the_ladder_is_served_by_the_decomposition_that_its_foot_needs():
    assert type(sample_of(10**15, **TABLE).path[1]) is Nccco
    assert (
        type(sample_of(10**15, family="shift", beta=2, points=7, alpha=20).path[1]) is GradedNccco
    )


def test_canonical_functions_have_unit_variance_in_the_sample_as_their_ridge_vanishes():
    sample, law = sample_of(200, **TABLE), experiment(**TABLE).law
    deviations = np.sqrt(law.population.eigenvalues[1])
    found, *_ = sample.estimate((5, 1e-12, 5)).functions("y", 2, law)
    variates = sample.fresh_rows().features[1] @ (found / deviations[:, None])
    np.testing.assert_allclose(np.cov(variates.T, ddof=0), np.eye(2), atol=1e-9)


def test_each_method_gets_the_same_generator_and_each_size_another():
    small, large = sample_of(50, **TABLE), sample_of(51, **TABLE)
    assert small.rng().random() == small.rng().random() != large.rng().random()
    np.testing.assert_array_equal(small.fresh_rows().x, small.fresh_rows().x)


@pytest.mark.parametrize("epsilon", [0.7, 0.9, 0.3, 0.04, 0.025, 4e-3])
def test_the_oracle_finds_the_epsilon_that_gives_its_target(epsilon):
    sample = sample_of(30, **SIGNS)
    found = oracle.best_epsilon(sample, sample.estimate(epsilon).operator)
    assert found == pytest.approx(epsilon, rel=0.01)


@pytest.mark.parametrize("epsilon", [1e9, 1e-9])
def test_the_oracle_searches_beyond_both_ends_of_the_ladder(epsilon):
    sample = sample_of(30, **TABLE)
    assert not sample.path[0][-1] <= epsilon <= sample.path[0][0]
    found = oracle.best_epsilon(sample, sample.estimate(epsilon).operator)
    assert found == pytest.approx(epsilon, rel=0.05)


def test_the_oracle_aims_at_the_laws_operator():
    sample, law = sample_of(300, **TABLE), experiment(**TABLE).law

    def error(estimate):
        return np.linalg.norm(estimate.operator - law.population.truth.operator)

    least = minimize_scalar(lambda at: error(sample.estimate(np.exp(at))), bounds=(-8, 0)).fun
    assert error(METHODS["oracle"].prepared(law, 1)(sample, None)) == pytest.approx(least, rel=0.01)


@pytest.mark.parametrize("carriers", [1, 3, 10, 1e9])
@pytest.mark.parametrize("size", [100, 1000, 10**5, 10**17])
def test_adaptive_follows_its_documented_rule(monkeypatch, size, carriers):
    sample = sample_of(size, family="shift", beta=2, points=7)
    epsilons, gram = sample.path[0], estimate_noise(sample).covariances
    counts = np.full(len(epsilons), carriers)
    monkeypatch.setattr(adaptive, "estimate_noise", lambda _: NoiseEstimate(gram, counts))
    estimates = [sample.estimate(epsilon).operator for epsilon in epsilons]

    def excess(i, j):
        noise = gram[i, i] + gram[j, j] - 2 * gram[i, j]
        return np.sum((estimates[i] - estimates[j]) ** 2) - (1.2 + 5 / carriers) * noise

    rungs = range(len(epsilons))
    best = min(rungs, key=lambda i: max(excess(i, j) for j in rungs[i:]) + gram[i, i])
    assert METHODS["adaptive"].prepared(None, 1)(sample, None).epsilon == epsilons[best]


def test_the_estimated_noise_of_two_signs_is_their_variance_and_every_row_carries_it():
    sample = sample_of(10**8, **SIGNS)
    covariances, carriers = estimate_noise(sample)
    # A row's influence is xy·k − ρ·k², with k = 1/(1+ε), and its mean square tends to 1 − ρ².
    kept = 1 / (1 + sample.path[0])
    expected = kept**2 * (1 - kept / 2 + kept**2 / 4) / 10**8
    np.testing.assert_allclose(np.diag(covariances), expected, rtol=0.05)
    np.testing.assert_allclose(covariances, np.sqrt(np.outer(*[np.diag(covariances)] * 2)))
    np.testing.assert_allclose(carriers, 10**8, rtol=1e-3)
    assert covariances[-1, -1] == pytest.approx(0.75 / 10**8, rel=1e-3, abs=0)


def test_a_rare_shared_symbol_carries_the_noise_in_its_few_rows():
    sample = sample_of(10**6, family="table", probabilities=[[[1], [1e-5]], [[1e-5], [1e-5]]])
    rows = sample.draw.pairs()[0].min(where=np.eye(2, dtype=bool), initial=1) * 10**6
    assert estimate_noise(sample).carriers[-1] == pytest.approx(rows, rel=0.01)


def test_noise_is_raised_where_the_residuals_on_z_are_noisier_than_the_features():
    """At a rare Z, either X or Y has a rare value, with chance p each.

    The residuals' product is then 1/4p. That of the features is −1, and the whitening undoes half.
    """
    p, table = 1e-3, np.zeros((2, 2, 2))
    table[0, 0, 0], table[1, 0, 1], table[0, 1, 1] = 1 - 2 * p, p, p
    covariances, _ = estimate_noise(sample_of(10**12, family="table", probabilities=table))
    assert 10**12 * covariances[-1, -1] == pytest.approx(2 * p / (4 * p) ** 2 / 4, rel=0.01)


def test_a_constant_block_leaves_no_noise_to_estimate():
    sample = sample_of(100, family="table", probabilities=[[[1], [1]], [[1e-12], [1e-12]]])
    covariances, carriers = estimate_noise(sample)
    np.testing.assert_allclose(covariances, 0, atol=1e-20)
    assert (carriers == 1).all()
