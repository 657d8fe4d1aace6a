import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm, subspace_angles

from ckcca.operators.distances import function_distance, hs_distance, subspace_distance
from ckcca.operators.filters import IteratedTikhonov
from ckcca.operators.moments import RunningMoments
from ckcca.operators.nccco import Eigensystem, GradedNccco, Nccco, leading_pairs

seeds = st.integers(0, 2**32)


def blocks(rng, rows=30):
    shared = rng.standard_normal((rows, 1))
    return [shared + rng.standard_normal((rows, width)) for width in rng.integers(1, 8, 3)]


def covariances(x, y, z, chunks=1):
    moments = RunningMoments(x.shape[1], y.shape[1], z.shape[1])
    for chunk in np.array_split(np.hstack([x, y, z]), chunks):
        moments.add(chunk)
    return moments.covariances()


@given(seeds)
def test_moments_give_the_singular_values_of_the_gram_formulas(seed):
    rng = np.random.default_rng(seed)
    features, ridges = blocks(rng), tuple(10 ** rng.uniform(-3, 0, 3))
    found = np.linalg.svd(Nccco(covariances(*features)).operator(ridges), compute_uv=False)
    dense = reference.gram_singular_values(*(rows @ rows.T for rows in features), ridges)
    np.testing.assert_allclose(found, dense[: len(found)], atol=1e-9)


def test_operator_uses_the_symmetric_root():
    s = covariances(*blocks(np.random.default_rng(0)))
    xx, yy, zz = (matrix + 0.1 * np.eye(len(matrix)) for matrix in s[:3])
    conditional = s.yx - s.yz @ np.linalg.inv(zz) @ s.zx
    expected = np.linalg.inv(sqrtm(yy)) @ conditional @ np.linalg.inv(sqrtm(xx))
    np.testing.assert_allclose(Nccco(s).operator(0.1), expected, atol=1e-12)


def test_chunks_far_from_the_origin_add_up():
    x, y, z = blocks(np.random.default_rng(1))
    for whole, chunked in zip(covariances(x, y, z), covariances(x + 1e6, y, z, 7), strict=True):
        np.testing.assert_allclose(chunked, whole, atol=1e-9)


@pytest.mark.parametrize("decay", [0.9, 1e-3])
@pytest.mark.parametrize("scale", [1, 1e6])
def test_leading_pairs_are_accurate_however_fast_the_values_fall(decay, scale):
    left, right = np.linalg.qr(np.random.default_rng(2).standard_normal((2, 20, 20))).Q
    values = scale * decay ** np.arange(20)
    pairs = leading_pairs((left * values) @ right.T, 3)
    np.testing.assert_allclose(pairs.values, values[:3], rtol=1e-9)
    assert subspace_distance(pairs.x, right[:, :3]) < 1e-9
    assert subspace_distance(pairs.y, left[:, :3]) < 1e-9


@given(seeds)
def test_subspace_distance_is_the_norm_of_the_principal_sines(seed):
    a, b = np.linalg.qr(np.random.default_rng(seed).standard_normal((2, 9, 3))).Q
    assert subspace_distance(a, b) == pytest.approx(np.linalg.norm(np.sin(subspace_angles(a, b))))


def test_distances_keep_their_digits_far_below_1e_8():
    target, tilted = np.array([[1.0], [0.0]]), np.array([[1.0], [1e-12]])
    assert subspace_distance(tilted, target) == pytest.approx(1e-12, rel=1e-6, abs=0)
    assert hs_distance(tilted, target) == pytest.approx(1e-12, rel=1e-6, abs=0)


@pytest.mark.parametrize("order", [1, 2, 5])
def test_iterated_tikhonov_leaves_the_power_of_the_residual(order):
    values = np.logspace(-3, 1, 9)
    residual = 1 - values * IteratedTikhonov(order)(values, 0.1)
    np.testing.assert_allclose(residual, (0.1 / (values + 0.1)) ** order, atol=1e-14)


def test_merged_accumulators_hold_numpys_mean_and_covariance():
    rows = np.random.default_rng(3).normal(5, 2, (20, 6))
    first, second = RunningMoments(1, 2, 3), RunningMoments(1, 2, 3)
    first.add(rows[:7].copy())
    second.add(rows[7:].copy())
    first.merge(second)
    assert first.count == 20
    np.testing.assert_allclose(first.mean, rows.mean(axis=0))
    joint, found = np.cov(rows.T, ddof=0), first.covariances()
    np.testing.assert_allclose(found.yz, joint[1:3, 3:])
    np.testing.assert_allclose(found.zx, joint[3:, :1])


def test_an_eigenvalue_below_zero_is_rounding():
    root = Eigensystem.of(np.diag([-1e-17, 4])).inverse_root(1e-18)
    np.testing.assert_allclose(root, np.diag([1e9, 0.5]))


@pytest.mark.parametrize("z_columns", [0, 2])
def test_a_ridge_far_below_rounding_gives_what_no_ridge_does(z_columns):
    """Without a ridge, V̂ depends only on the span of each block: not on scales, or on copies."""
    rng = np.random.default_rng(4)
    x, y, z = (rng.normal(size=(30, 3)) + np.sin(np.arange(30))[:, None] for _ in range(3))
    z = z[:, :z_columns]
    for_x, for_y, for_z = (np.linalg.qr(rows - rows.mean(axis=0)).Q for rows in (x, y, z))
    expected = np.linalg.svd(for_y.T @ (for_x - for_z @ for_z.T @ for_x), compute_uv=False)
    graded = np.column_stack([x * [1e5, 1, 1e-5], 3e5 * x[:, 0], np.ones(30)])
    found = GradedNccco(covariances(graded, y, z)).operator(1e-30)
    np.testing.assert_allclose(np.linalg.svd(found, compute_uv=False), expected, atol=1e-8)


def test_both_decompositions_agree_where_the_ridge_shows():
    s = covariances(*blocks(np.random.default_rng(5)))
    np.testing.assert_allclose(GradedNccco(s).operator(0.3), Nccco(s).operator(0.3), atol=1e-12)


@pytest.mark.parametrize("shape", [(20, 13), (13, 20), (20, 2)])
@pytest.mark.parametrize("count", [0, 1, 3])
@pytest.mark.parametrize("scale", [0, 1e-3, 1])
def test_leading_pairs_rebuild_the_truncated_svd(shape, count, scale):
    operator = scale * np.random.default_rng(6).standard_normal(shape)
    left, values, right = np.linalg.svd(operator, full_matrices=False)
    pairs = leading_pairs(operator, count)
    np.testing.assert_allclose(pairs.values, values[:count])
    truncated = (left * values)[:, :count] @ right[:count]
    np.testing.assert_allclose((pairs.y * pairs.values) @ pairs.x.T, truncated, atol=1e-12)


def test_what_lies_outside_the_basis_adds_in_squares():
    inside = np.array([[0.0], [0.6]])
    assert hs_distance(0 * inside, inside, 0.8) == pytest.approx(1)
    assert subspace_distance(np.array([[1.0], [0.0]]), inside, 0.8) == pytest.approx(1)


def test_iterated_tikhonov_takes_two_steps_unless_told():
    assert IteratedTikhonov()(np.array([3.0]), 1.0) == pytest.approx(1 / 4 + 1 / 16)
    assert IteratedTikhonov().qualification == 2


def test_tied_functions_are_compared_as_a_span_and_others_one_by_one():
    true = np.eye(4)[:, :2]
    turned = true @ np.array([[0.6, -0.8], [0.8, 0.6]])
    assert function_distance(turned, true, [2], 0) == pytest.approx(0, abs=1e-15)
    assert function_distance(-true, true, [1, 2], 0.5) == 0.5
    assert function_distance(turned, true, [1, 2], 0) == pytest.approx(np.sqrt(2 * 0.8))
