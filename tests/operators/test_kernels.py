"""Each kernel against scikit-learn's, or its definition pair by pair, on one-hot codings."""

from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import ExpSineSquared, Matern
from sklearn.metrics import pairwise

from ckcca import ConditionalKernelCCA
from ckcca.operators import kernels

LEVELS = {1: 3}
GAMMAS = np.array([0.3, 0.7, 2.0])
METRIC = np.array([[0.3, 0, 0.5], [0, 0.7, 0], [0.5, 0, 2]])


def points(count, seed):
    """Two numeric columns, with a categorical one between them."""
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((count, 3))
    rows[:, 1] = rng.integers(3, size=count)
    return rows


def one_hot(rows):
    return np.hstack([rows[:, [0, 2]], np.eye(3)[rows[:, 1].astype(int)]])


def quadratic_form(metric):
    return lambda a, b: np.exp(-cdist(a, b, lambda u, v: (u - v) @ metric @ (u - v)))


def coded(metric):
    """The same metric, on the one-hot coding."""
    whole = metric[1, 1] * np.eye(5)
    whole[:2, :2] = metric[::2, ::2]
    return whole


def weighted_laplacian(a, b):
    return np.exp(-cdist(a, b, "cityblock", w=GAMMAS[[0, 2, 1, 1, 1]]))


@pytest.mark.parametrize(
    ("kind", "parameters", "expected"),
    [
        (kernels.Rbf, (), partial(pairwise.rbf_kernel, gamma=1)),
        (kernels.Rbf, (0.3,), partial(pairwise.rbf_kernel, gamma=0.3)),
        (kernels.Rbf, (GAMMAS,), quadratic_form(coded(np.diag(GAMMAS)))),
        (kernels.Rbf, (METRIC,), quadratic_form(coded(METRIC))),
        (kernels.Rbf, (np.diag([0, 1, 2]),), quadratic_form(coded(np.diag([0, 1, 2])))),
        (kernels.Laplacian, (0.3,), partial(pairwise.laplacian_kernel, gamma=0.3)),
        (kernels.Laplacian, (GAMMAS,), weighted_laplacian),
        (kernels.Linear, (), pairwise.linear_kernel),
        (kernels.Squares, (), lambda a, b: a**2 @ b.T**2),
        (kernels.Polynomial, (0.3, 3, 2), partial(pairwise.polynomial_kernel, gamma=0.3, coef0=2)),
        (kernels.Delta, (), lambda a, b: cdist(a, b) == 0),
        (kernels.UserKernel, (pairwise.sigmoid_kernel,), pairwise.sigmoid_kernel),
    ],
)
def test_a_categorical_column_counts_as_its_one_hot_coding(kind, parameters, expected):
    kernel, a = kind("x", 3, LEVELS, *parameters), points(70, 0)
    b = np.vstack([points(4, 1), a[:2], a[2] + [1, 0, 0]])
    np.testing.assert_allclose(kernel(a, b), expected(one_hot(a), one_hot(b)), atol=1e-12)
    diagonal = np.diag(expected(one_hot(a), one_hot(a)))
    np.testing.assert_allclose(kernel.diagonal(a), diagonal, atol=1e-12)


@pytest.mark.parametrize(("name", "kind"), [("rbf", kernels.Rbf), ("laplacian", kernels.Laplacian)])
def test_gamma_has_the_units_that_its_kernel_declares(name, kind):
    a = points(5, 0)
    stretched = kind("x", 3, {}, 0.3 * 10**-kind.power)(10 * a, 10 * a)
    np.testing.assert_allclose(stretched, pairwise.pairwise_kernels(a, metric=name, gamma=0.3))


@pytest.mark.parametrize("name", ["rbf", "laplacian", "linear", "polynomial", "delta"])
def test_each_documented_name_is_a_kernel_of_the_estimator(name):
    x, y, _ = points(12, 0).round().T[:, :, None]
    model = ConditionalKernelCCA(n_components=1, kernel=name, epsilon=0.1).fit(x, x + y)
    assert 0 < model.singular_values_[0] < 1


def test_rbf_keeps_its_digits_far_from_the_origin():
    a = np.vstack([points(3, 0), 1e7 + points(4, 1)])
    found = kernels.Rbf("x", 3, {})(a, a[1:])
    np.testing.assert_allclose(found, quadratic_form(np.eye(3))(a, a[1:]), atol=1e-12)


@pytest.mark.parametrize("units", [[1e-9, 1, 1e9], [1e9, 10, 1e5]])
def test_an_rbf_metric_may_be_singular_and_span_many_orders(units):
    direction = np.array([0.3, -0.7, 0.2])
    a = points(6, 0)
    kernel = kernels.Rbf("x", 3, {}, np.outer(direction / units, direction / units))
    expected = pairwise.rbf_kernel(a @ direction[:, None], gamma=1)
    np.testing.assert_allclose(kernel(a * units, a * units), expected, atol=1e-12)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5, 0.8])
def test_matern_equals_scikit_learns(nu):
    a, b = np.random.default_rng(0).normal(size=(2, 5, 2))
    a = np.vstack([a, b, b + 0.01])
    found = kernels.Matern("x", 2, {}, 2.0, nu)(a, b)
    np.testing.assert_allclose(found, Matern(0.5, nu=nu)(a, b), atol=1e-9)


def test_periodic_equals_scikit_learns():
    a, b = np.random.default_rng(0).normal(size=(2, 5, 1))
    expected = ExpSineSquared(length_scale=(2 * 0.3) ** -0.5, periodicity=2 * np.pi / 5)
    np.testing.assert_allclose(kernels.Periodic("x", 1, {}, 0.3, 5)(a, b), expected(a, b))


def test_a_users_kernel_gives_a_fresh_matrix_of_floats_in_row_order():
    kept = np.asfortranarray(np.ones((2, 3), dtype=int))
    matrix = kernels.UserKernel("x", 3, {}, lambda a, b: kept)(points(2, 0), points(3, 1))
    matrix /= 2
    assert matrix.flags.c_contiguous
    assert (kept == 1).all()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a, b: b @ a.T, r"of shape \(2, 3\), but returned shape \(3, 2\)"),
        (lambda a, b: [[1, 1, 1], [1, np.inf, 1]], "kernel of x returned NaN or infinity"),
    ],
)
def test_a_users_kernel_is_checked(function, message):
    with pytest.raises(ValueError, match=message):
        kernels.UserKernel("x", 3, {}, function)(points(2, 0), points(3, 1))
