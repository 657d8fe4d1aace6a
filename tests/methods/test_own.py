"""A user's methods and filters, as the study wraps them."""

import math

import numpy as np
import pytest
from helpers import TABLE, experiment, law, sample_of

from ckcca import ConfigError
from ckcca.methods.own import OwnMethod
from ckcca.methods.own_filter import OwnFilter
from ckcca.operators.filters import IteratedTikhonov
from ckcca.support.user_code import UserCode, UserCodeError


def method(function):
    return OwnMethod(UserCode("own", given=function))


def estimate_by(function, theta=None):
    return method(function).prepared(law(**TABLE), 1)(sample_of(50, **TABLE), theta)


def filter_of(function, eigenvalues=(1e-4, 0.01, 3)):
    return OwnFilter(UserCode("own", given=function), lambda: np.array(eigenvalues, float))


def test_a_method_gets_theta_and_the_rows_only_by_asking():
    assert estimate_by(lambda sample: sample.estimate(sample.size), 0.2).epsilon == 50
    assert estimate_by(lambda sample, theta: sample.estimate(theta), 0.2).epsilon == 0.2
    assert estimate_by(lambda sample, rows: sample.estimate(len(rows.x))).epsilon == 50
    assert not method(lambda rows: None).takes_rows


def test_an_array_has_no_epsilon_and_its_singular_vectors_are_its_functions():
    estimate = estimate_by(lambda sample: [[0, 0], [3, 0]])
    assert estimate.epsilon is None
    assert estimate.hs_norm() == 3
    found, *_ = estimate.functions("y", 1, law(**TABLE))
    assert np.abs(found).tolist() == [[0], [1]]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (np.ones((2, 3)), r"a real array of the shape \(2, 2\)"),
        (1j * np.eye(2), "must return sample.estimate"),
        ([[1, 1], [1, math.nan]], "own returned NaN or infinity"),
    ],
)
def test_an_unusable_estimate_is_named(result, message):
    with pytest.raises(UserCodeError, match=message):
        estimate_by(lambda sample: result)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("order", [1, 2])
def test_a_filters_qualification_is_found_at_any_scale(order, scale):
    assert filter_of(IteratedTikhonov(order).__call__, [0, 3 * scale]).qualification == order


@pytest.mark.parametrize("eigenvalues", [[], [0]])
def test_without_an_eigenvalue_no_filter_saturates(eigenvalues):
    assert filter_of(lambda values, e: 1 / (values + e), eigenvalues).qualification == math.inf


def test_a_declared_qualification_is_a_positive_number():
    def declared(values, epsilon):
        return 1 / (values + epsilon)

    declared.qualification = 0.5
    assert filter_of(declared).qualification == 0.5
    for declared.qualification in (0, "2", math.nan):
        with pytest.raises(UserCodeError, match="qualification must be above 0"):
            _ = filter_of(declared).qualification


def test_a_filter_is_tried_at_zero_too_and_may_drop_a_direction():
    def cutoff(values, epsilon):
        return (values >= epsilon) / values

    own = filter_of(cutoff)
    own.check([1e-3, 1])
    np.testing.assert_allclose(own(np.array([0.01, 3, 0]), 1), [0, 1 / 3, 0])


@pytest.mark.filterwarnings("error")
def test_a_filter_may_overflow_on_its_way_to_a_finite_gain():
    gains = filter_of(lambda values, e: np.minimum(1 / values**2, 1 / e))(np.zeros(1), 0.5)
    assert gains.tolist() == [2]


@pytest.mark.parametrize("shift", [1 / 90, 90])
def test_a_filter_may_turn_within_two_decades_of_epsilon(shift):
    eigenvalues = np.geomspace(1e-7, 10, 200)
    own = filter_of(lambda values, e: 1 / (values + shift * e), eigenvalues)
    own.check([1e-3])
    assert own(np.zeros(1), 1e-3) == pytest.approx(1e3 / shift)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda values, e: 1 / e, "a value for each eigenvalue"),
        (lambda values, e: values[1:], "a value for each eigenvalue"),
        (lambda values, e: 1 / values, "gives inf at the eigenvalue 0"),
        (lambda values, e: 1 / (values - e), "not negative, but gives -"),
        (lambda values, e: 1 / (values + 200 * e), "must turn from damping"),
        (lambda values, e: 1 / (values + e / 200), "must turn from damping"),
    ],
)
def test_an_unusable_filter_is_named(function, message):
    with pytest.raises(UserCodeError, match=message):
        filter_of(function, np.geomspace(1e-7, 10, 200)).check([1.1e-3])


@pytest.mark.parametrize(
    ("spoiled", "message"),
    [
        (lambda operator: operator * np.nan, "returned NaN or infinity"),
        (lambda operator: operator[:1], r"shape \(2, 2\)"),
        (lambda operator: operator + 0j, "complex128"),
        (lambda operator: None, "got NoneType"),
    ],
)
def test_an_estimate_that_is_changed_is_checked_as_an_array_is(spoiled, message):
    def late(sample):
        estimate = sample.estimate(0.1)
        if sample.size >= 1e14:
            estimate.operator = spoiled(estimate.operator)
        return estimate

    with pytest.raises(ConfigError, match=message):
        experiment(**TABLE, methods=late)


def test_randomness_outside_the_samples_generator_is_refused():
    wild = np.random.default_rng(0)

    def late(sample):
        return sample.moments.yx + (sample.size > 1e5) * wild.normal() / sample.size**0.5

    def sketched(estimate, truth):
        return np.linalg.norm((estimate - truth) @ wild.normal(size=truth.shape[1]))

    with pytest.raises(ConfigError, match=r"late must take all its randomness from sample\.rng"):
        experiment(family="gaussian", m=[1e3, 1e6], methods=late)
    with pytest.raises(ConfigError, match="sketched must not be random"):
        experiment(**TABLE, quantities=sketched)
