"""Each family's exact operators, against closed forms and independent routes."""

import numpy as np
import pytest
import reference
import untruncated
from helpers import THREE_SYMBOLS, law

from ckcca import ConfigError
from ckcca.operators.distances import subspace_distance
from ckcca.operators.filters import tikhonov
from ckcca.operators.nccco import Nccco, leading_pairs
from ckcca.scenarios.cells import Cells


def spectrum(count, **scenario):
    return law(**scenario).population.truth.singular_values[:count]


def dense_spectrum(count, table, epsilon=0.0):
    return np.linalg.svd(reference.table_operator(table, epsilon), compute_uv=False)[:count]


def test_a_table_has_the_operators_of_its_one_hot_codings():
    population = law(family="table", probabilities=THREE_SYMBOLS).population
    exact, dense = (reference.table_operator(THREE_SYMBOLS, epsilon) for epsilon in (0, 0.1))
    cosine = np.linalg.svd(exact).Vh[0] @ np.linalg.svd(dense).Vh[0]
    assert population.truth.singular_values == pytest.approx(
        dense_spectrum(2, THREE_SYMBOLS), abs=1e-9
    )
    for ridged in (
        population.regularised(0.1, tikhonov),
        Nccco(population.covariances()).operator(0.1),
    ):
        pairs = leading_pairs(ridged, 2)
        assert pairs.values == pytest.approx(dense_spectrum(2, THREE_SYMBOLS, 0.1), abs=1e-9)
        distance = subspace_distance(pairs.x[:, :1], *population.truth.subspace("x", 1))
        assert distance == pytest.approx(np.sqrt(1 - cosine**2), abs=1e-9)
    assert population.bias(0.1, tikhonov) == pytest.approx(np.linalg.norm(dense - exact), abs=1e-9)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial", np.eye(3) + 0.5])
def test_v_is_the_same_for_any_kernel_that_spans_everything(kernel):
    kernels = {"x": kernel, "y": kernel}
    found = spectrum(2, family="table", probabilities=THREE_SYMBOLS, kernel=kernels)
    assert found == pytest.approx(dense_spectrum(2, THREE_SYMBOLS), abs=1e-9)


def test_linear_kernels_give_the_correlation_less_its_part_through_z():
    table = np.array(THREE_SYMBOLS, dtype=float)
    rho = np.cov(np.indices(table.shape).reshape(3, -1), aweights=table.ravel())
    rho /= np.sqrt(np.outer(np.diag(rho), np.diag(rho)))
    far = {"x": [1e6, 1e6 + 1, 1e6 + 2]}
    found = spectrum(2, family="table", probabilities=table, kernel="linear", points=far)
    assert found == pytest.approx([abs(rho[0, 1] - rho[0, 2] * rho[1, 2])])


def test_a_symbol_that_never_occurs_changes_nothing():
    padded = np.pad(THREE_SYMBOLS, ((1, 0), (0, 1), (1, 1)))
    assert spectrum(3, family="table", probabilities=padded) == pytest.approx(
        dense_spectrum(2, THREE_SYMBOLS)
    )


def test_v_can_vanish_without_conditional_independence():
    xor = [[[(x + y + z) % 2 for z in (0, 1)] for y in (0, 1)] for x in (0, 1)]
    assert law(family="table", probabilities=xor).population.truth.gaps(4) == []


def test_the_first_wave_of_a_shift_by_hand():
    # The noise keeps ½ of the wave. Half of the rows pass it from X to Y, and half from Z to both.
    expected = (1 / 2 + 1 / 4) / 2 - (1 / 2 / 2) ** 2
    assert spectrum(2, family="shift", beta=2.5, points=97) == pytest.approx([expected] * 2)


# Two Gauss nodes a cell integrate products of the tent-shaped densities exactly.
GAUSS = (1 + np.array([-1, 1]) / np.sqrt(3)) / 2
TENT = np.convolve(np.ones(24), np.ones(24))


@pytest.mark.parametrize(
    ("scenario", "width", "profile"),
    [
        ({}, 1, [1]),
        ({"points": 96}, 1, [1]),
        ({"jitters": 2}, 2, [*GAUSS, *(1 - GAUSS)]),
        ({"jitters": 2, "points": 96}, 24, TENT),
    ],
)
def test_cells_have_the_spectrum_of_their_jittered_table(scenario, width, profile):
    """`profile` is the law of a point given the first cell, on `width` points a cell."""
    first = np.pad(profile, (0, 4 * width - len(profile)))
    given = np.array([np.roll(first, cell * width) for cell in range(4)])
    table = np.einsum("abc,ax,by,cz->xyz", Cells().probabilities, *[given] * 3, optimize=True)
    found = spectrum(4, family="cells", **scenario)
    assert found == pytest.approx(dense_spectrum(4, table), abs=1e-9)
    assert found[0] == pytest.approx(found[1])


@pytest.mark.parametrize(
    "scenario",
    [
        {"family": "shift", "beta": 1.5, "points": 11, "confounded": 0.3},
        {"family": "shift", "beta": 2, "points": 10, "confounded": 1},
        {"family": "cells", "jitters": 2, "points": 12},
        {
            "family": "cells",
            "points": 9,
            "probabilities": np.eye(3)[[1, 2, 0]][:, :, None] + np.eye(3),
        },
    ],
)
def test_closed_forms_equal_sums_over_the_lattice(scenario):
    lattice = law(**scenario)
    (x, y, z), table = lattice.features, lattice.probabilities
    exact = lattice.population.covariances()
    np.testing.assert_allclose(np.einsum("abc,ai,aj->ij", table, x, x), exact.xx, atol=1e-13)
    np.testing.assert_allclose(np.einsum("abc,bi,aj->ij", table, y, x), exact.yx, atol=1e-13)
    np.testing.assert_allclose(np.einsum("abc,bi,cj->ij", table, y, z), exact.yz, atol=1e-13)
    np.testing.assert_allclose(np.einsum("abc,ci,aj->ij", table, z, x), exact.zx, atol=1e-13)
    np.testing.assert_allclose(
        Nccco(exact).operator(1e-15), lattice.population.truth.operator, atol=1e-9
    )


@pytest.mark.parametrize(
    "scenario",
    [
        {"family": "shift", "beta": 1.5, "tolerance": 1e-5},
        {"family": "cells", "tolerance": 1e-5},
        {"family": "cells", "jitters": 2, "tolerance": 1e-5},
        {"family": "gaussian", "tolerance": 1e-9},
    ],
)
def test_a_large_basis_with_its_tail_meets_the_untruncated_sums(scenario):
    continuous = law(**scenario, m=1e4)
    ideal = untruncated.profile(continuous, 0.05)
    assert continuous.population.profile(0.05, tikhonov) == pytest.approx(ideal, rel=1e-4)


def test_gaussian_operators_have_mehlers_spectrum():
    population = law(family="gaussian", tolerance=1e-15).population
    found = np.linalg.svd(population.yx - population.yz @ population.zx, compute_uv=False)
    assert found[:3] == pytest.approx([0.7**k - 0.5**k * 0.5**k for k in (1, 2, 3)], abs=1e-8)
    assert population.truth.singular_values[:3] == pytest.approx(found[:3], abs=1e-8)


def test_gaussian_covariance_equals_a_two_dimensional_quadrature():
    gaussian = law(family="gaussian", rho_xy=-0.6, rho_yz=-0.3)
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    x = np.repeat(nodes, 80)
    y = -0.6 * x + 0.8 * np.tile(nodes, 80)
    mass = np.outer(weights, weights).ravel() / (2 * np.pi)
    yx = (gaussian.features(y).T * mass) @ gaussian.features(x)
    np.testing.assert_allclose(yx, gaussian.population.covariances().yx, atol=1e-10)


def local_exponents(continuous, near=1e-12, far=1e-14):
    def bias_and_noise(epsilon):
        bias, dimension, *_ = untruncated.profile(continuous, epsilon)
        is_gaussian = hasattr(continuous, "variance")
        return bias, np.sqrt(continuous.variance(epsilon, tikhonov)) if is_gaussian else dimension

    first, last = bias_and_noise(near), bias_and_noise(far)
    falls = first[0] / last[0], last[1] / first[1]
    return np.log(falls) / np.log(near / far)


@pytest.mark.parametrize(
    "scenario",
    [
        {"family": "shift", "beta": 1.5},
        {"family": "shift", "beta": 2.5, "alpha": 3},
        {"family": "shift", "beta": 1.5, "confounded": 1},
        {"family": "cells", "jitters": 2},
    ],
)
def test_derived_exponents_are_those_of_the_exact_curves(scenario):
    circle = law(**scenario, m=100, tolerance=0.01)
    derived = circle.regularity.bias_order, circle.regularity.noise_growth
    assert local_exponents(circle) == pytest.approx(derived, rel=0.01)


@pytest.mark.parametrize("parameters", [{}, {"gamma": 0.2, "rho_xy": 0.8}, {"gamma": 2}])
def test_the_exact_gaussian_curves_confirm_the_derived_exponents(parameters):
    gaussian = law(family="gaussian", **parameters)
    bias_order, noise_growth = local_exponents(gaussian)
    # The bias is ε^r·log(1/ε)^-¼, and the logarithm adds this much to its local slope.
    assert bias_order - 0.25 / np.log(1e13) == pytest.approx(gaussian.regularity.r, rel=0.025)
    assert noise_growth == pytest.approx(gaussian.regularity.noise_growth, rel=0.06)


def test_gaussian_variance_includes_the_regression_on_z():
    gaussian = law(family="gaussian", rho_xy=0, rho_xz=0.7, rho_yz=0.7, tolerance=1e-6)
    nodes, weights = np.polynomial.hermite_e.hermegauss(50)
    grid = np.indices((50, 50, 50)).reshape(3, -1)
    draws = np.linalg.cholesky(gaussian.family.correlations()) @ nodes[grid]
    x, y, z = map(gaussian.features, draws)
    exact = gaussian.population.covariances()
    gain = 1 / (np.diag(exact.zz) + 1e-3)
    products = ((x - (z * gain) @ exact.zx) ** 2 @ gain) * (
        (y - (z * gain) @ exact.yz.T) ** 2 @ gain
    )
    expected = products @ weights[grid].prod(axis=0) / (2 * np.pi) ** 1.5
    assert gaussian.variance(1e-3, tikhonov) == pytest.approx(expected, rel=0.01)
    assert gaussian.regularity.noise_growth > 0.15


@pytest.mark.parametrize(
    "parameters", [{"points": 64}, {"points": 40}, {"points": 80, "rho_xy": 0.85, "gamma": 1.5}]
)
def test_the_gaussian_lattice_is_the_streamed_law_down_to_a_small_epsilon(parameters):
    lattice = law(family="gaussian", **parameters, m=1e15)
    streamed = law(family="gaussian", **parameters | {"points": None}, tolerance=1e-12)
    assert lattice.population.truth.singular_values[:4] == pytest.approx(
        streamed.population.truth.singular_values[:4], rel=1e-3
    )
    assert lattice.has_the_spectrum()
    for epsilon in np.logspace(0, -2, 5):
        bias = streamed.population.bias(epsilon, tikhonov)
        assert lattice.population.bias(epsilon, tikhonov) == pytest.approx(bias, rel=1e-3)


def test_a_coarse_gaussian_lattice_lacks_the_spectrum():
    assert not law(family="gaussian", points=8).has_the_spectrum()


def test_a_block_may_have_thousands_of_symbols_if_it_has_few_features():
    x = np.linspace(-3, 3, 3000)
    table = (np.exp(-(x**2))[:, None] * (1 + np.outer(np.tanh(x), [1, -1])))[:, :, None]
    found = spectrum(1, family="table", probabilities=table, kernel={"x": "rbf"}, points={"x": x})
    # With two values of Y, σ² is the variance of E[Y | X].
    assert found[0] ** 2 == pytest.approx(np.average(np.tanh(x) ** 2, weights=np.exp(-(x**2))))
    with pytest.raises(ConfigError, match="too many features on 3,000 symbols"):
        law(family="table", probabilities=table)
