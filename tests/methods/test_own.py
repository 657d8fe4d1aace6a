"""A user's methods and filters, as the study wraps them."""

import math

import numpy as np
import pytest
from helpers import TABLE, law, sample_of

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
        (np.ones((2, 3)), r"an array of the shape \(2, 2\)"),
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

    gains = filter_of(cutoff).check([1e-3, 1])
    np.testing.assert_allclose(gains, [[0, 100, 1 / 3, 0], [0, 0, 1 / 3, 0]])


@pytest.mark.filterwarnings("error")
def test_a_filter_may_overflow_on_its_way_to_a_finite_gain():
    gains = filter_of(lambda values, e: np.minimum(1 / values**2, 1 / e))(np.zeros(1), 0.5)
    assert gains.tolist() == [2]


@pytest.mark.parametrize("shift", [1 / 90, 90])
def test_a_filter_may_turn_within_two_decades_of_epsilon(shift):
    eigenvalues = np.geomspace(1e-7, 10, 200)
    (gains,) = filter_of(lambda values, e: 1 / (values + shift * e), eigenvalues).check([1e-3])
    assert gains[-1] == pytest.approx(1e3 / shift)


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
