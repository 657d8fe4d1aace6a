"""Sums over rows, and low-rank bases, against dense matrices."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import centred
from threadpoolctl import threadpool_limits

from ckcca.estimator import threads
from ckcca.estimator.data import rows as row_tools
from ckcca.estimator.features import basis as bases
from ckcca.estimator.features import blocks, gram
from ckcca.estimator.features.basis import Basis, Components
from ckcca.estimator.features.blocks import Block, Expansion
from ckcca.estimator.on_request import OnRequest
from ckcca.operators.kernels import Delta, Linear, Polynomial, Rbf, UserKernel


@pytest.mark.parametrize("levels", [1, 2, 6])
@pytest.mark.parametrize("columns", [1, 3])
def test_level_sums_are_products_with_indicators(rng, levels, columns):
    labels, values = rng.permutation(np.arange(30) % levels), rng.normal(size=(30, columns))
    expected, total = np.eye(levels)[labels].T @ values, np.zeros((levels, columns))
    for chunk in np.split(np.arange(30), [2, 11]):
        row_tools.add_level_sums(total, labels[chunk], values[chunk])
    assert_allclose(row_tools.level_sums(labels, values), expected, strict=True)
    assert_allclose(total, expected)


def test_the_correlation_within_groups_is_the_mean_product_of_two_of_their_rows(rng):
    groups = rng.integers(20, size=90)
    values = rng.normal(size=(90, 2)) + rng.normal(size=(20, 2))[groups]
    together = (groups[:, None] == groups) & ~np.eye(90, dtype=bool)
    products = values @ values.T
    expected = products[together].mean() / products.diagonal().mean()
    assert row_tools.companions(groups) == pytest.approx(together.sum() / 90)
    assert row_tools.correlation_within(values, groups) == pytest.approx(expected)
    assert row_tools.correlation_within(values, np.arange(90)) == 0
    assert row_tools.design_effect(0 * values, groups) == 1


def test_groups_never_count_for_more_than_independent_rows_nor_less_than_copies():
    groups = np.array([0, 0, 0, 1, 2, 3])
    assert row_tools.design_effect(np.array([[1.0, -1, 0, 0, 0, 0]]).T, groups) == 1
    assert row_tools.correlation_within(np.array([[1.0, 1, 1, -1, -1, -1]]).T, groups) == 1
    assert row_tools.correlation_within(np.array([[1.0, 1, 1, 0, 0, 0]]).T, groups) == 1


def test_rows_are_labelled_and_ordered_by_their_values_alone(rng):
    points = rng.integers(-2, 3, size=(41, 2)) * rng.choice([-1.0, 1.0], (41, 2))
    labels = row_tools.row_labels(np.asfortranarray(points))
    assert_array_equal(labels[:, None] == labels, (points[:, None] == points).all(axis=2))
    ordered, shuffled = points[row_tools.centre_outwards(points)], rng.permutation(points)
    assert_array_equal(shuffled[row_tools.centre_outwards(shuffled / 7 + [0.1, 3])], ordered)
    assert (np.diff(np.linalg.norm(ordered - np.median(points, axis=0), axis=1)) >= 0).all()
    assert row_tools.negligible(100) == pytest.approx(2 * row_tools.negligible(400))
    assert row_tools.negligible(100) < 100**-0.5 / 3


def missed_by(basis):
    """What the features leave of the Gram matrix."""
    points, kernel, _ = basis.block
    return kernel(points, points) - basis.features(points).T @ basis.features(points)


@pytest.mark.parametrize("by_rule", [False, True])
@pytest.mark.parametrize("target", [1e-1, 1e-3, 1e-6])
def test_a_basis_is_nystroms_and_stops_at_the_first_rank_that_meets_its_target(
    rng, target, by_rule
):
    points, kernel = rng.normal(size=(150, 2)), Rbf("X", 2, {}, 0.7)
    basis = Basis(Block(points, kernel, 1.0), rng, by_rule)
    assert basis.grow_to(target, 150)
    features, columns = basis.features(points), kernel(points, points[basis.support])
    nystrom = columns @ np.linalg.solve(columns[basis.support], columns.T)
    assert_allclose(features.T @ features, nystrom, atol=1e-7)
    missed = missed_by(basis).diagonal()
    assert missed.mean() <= target < missed.mean() + np.mean(features[-1] ** 2)
    assert_allclose(basis.write_features(points, features), missed, atol=1e-12)
    weights, mean = rng.normal(size=(basis.rank, 2)), features.mean(axis=1)
    assert_allclose(
        basis.expansion(weights, mean)(points), (features.T - mean) @ weights, atol=1e-8
    )


def test_growing_appends_features_up_to_the_limit_and_by_rule_needs_no_seed(rng):
    block = Block(rng.normal(size=(200, 5)), Rbf("X", 5, {}, 1.0), 1.0)
    first, second = (Basis(block, np.random.default_rng(seed), by_rule=True) for seed in (1, 2))
    assert not first.grow_to(1e-9, 40)
    assert not second.grow_to(1e-9, 40)
    assert_array_equal(first.support, second.support)
    before = first.features(block.points)
    grown = first.grow(np.arange(200), 1e-9, 170)
    assert (len(before), first.rank) == (40, 170)
    assert_allclose(grown[:40], before, atol=1e-12)
    assert_allclose(first.features(block.points), grown, atol=1e-10)
    part = first.on(np.arange(5))
    assert (len(part.block.points), len(first.block.points)) == (5, 200)


def test_a_kernel_of_finite_rank_gets_just_that_rank_in_any_units(rng):
    for unit in (1e-6, 1, 1e6):
        basis = Basis(Block(unit * rng.normal(size=(50, 3)), Linear("X", 3, {}), 1.0), rng)
        assert basis.grow_to(0, 50)
        assert basis.rank == 3


def test_weights_decide_which_rows_a_basis_must_cover(rng):
    basis = Basis(Block(np.arange(10.0)[:, None], Delta("X", 1, {}), 1.0), rng)
    basis.grow(np.arange(2, 8), 0.01, 10, np.array([0, 1, 1e-9, 1, 1e-9, 0.5]))
    assert sorted(basis.support) == [3, 5, 7]


def test_a_repair_covers_rare_rows_as_far_as_their_share_of_the_mean_asks(rng, monkeypatch):
    monkeypatch.setattr(bases, "_POOL_ROWS", 200)
    rows = np.arange(4000)
    points = np.where(rows < 800, 1 + rows % 40, 0.0)[:, None]
    basis = Basis(Block(points, Delta("X", 1, {}), 1.0), rng)
    basis.grow(rows[800:900], 0, 1)

    def residuals():
        return basis.write_features(points, np.empty((basis.rank, 4000)))

    basis.repair(rows, residuals(), 0.41, 50)
    assert basis.rank == 1
    basis.repair(rows, residuals(), 0.2, 50)
    assert 0.2 / 5 < residuals().mean() <= 0.2 / 2


@pytest.mark.parametrize("trimmed", [False, True])
def test_on_many_rows_samples_alone_bring_all_rows_within_the_target(rng, monkeypatch, trimmed):
    monkeypatch.setattr(bases, "_POOL_ROWS", 64)
    monkeypatch.setattr(bases, "_TRIM_ROWS", 2000 if trimmed else 2001)
    monkeypatch.setattr(bases, "CHUNK_ROWS", 700)
    points = rng.standard_t(4, size=(4000, 2))
    basis = Basis(Block(points, Rbf("X", 2, {}, 0.2), 1.0), rng)
    assert basis.grow_to(0.01, 110)
    features = basis.features(points)
    assert 0.002 < 1 - np.square(features).sum(axis=0).mean() < 0.012
    assert (basis.rank < len(basis.support)) == trimmed
    if trimmed:
        energies = np.square(features).mean(axis=1)
        assert energies.argmax() == 0


def test_components_are_those_of_kernel_pca(rng):
    points, kernel = rng.normal(size=(40, 2)) + 1, Polynomial("X", 2, {}, 0.5, 2, 1.0)
    block = Block(points, kernel, 1.0)
    dense = centred(kernel(points, points))
    grown = Components.of(block, 1e-12, 40, rng)
    for found in (grown, Components.within(grown.basis)):
        assert_allclose(found.variances, np.linalg.eigvalsh(dense / 40)[::-1][:6], atol=1e-10)
        assert_allclose(found.scores @ found.scores.T, dense, atol=1e-9)
        assert_allclose(found.scores.var(axis=0), found.variances, atol=1e-10)
        assert_allclose(found.expansion([0, 2], 3.0)(points), 3 * found.scores[:, [0, 2]])
        assert found.total_variance == pytest.approx(np.trace(dense) / 40)
    rough = Components.of(block, 0.3, 40, rng)
    assert 0 < np.trace(missed_by(rough.basis)) <= 0.3 * kernel.diagonal(points).sum()
    assert rough.basis.rank < 5
    assert rough.total_variance >= grown.total_variance
    for value in (0.0, 1e4):
        constant = Block(np.full((9, 1), value), Linear("X", 1, {}), 1.0)
        assert 0 < Components.of(constant, 0.1, 4, rng).total_variance <= max(value**2 / 100, 1)


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_a_kernel_is_refused_if_it_is_indefinite_beyond_rounding(rng, size):
    def block(negative):
        kernel = UserKernel("y", 2, {}, lambda a, b: size * (a * [1, -negative]) @ b.T)
        return Block(np.array([[1.0, 0], [1, 1], [1, -1], [2, 0]]), kernel, 1e-3)

    assert Basis(block(1e-8), rng).grow_to(0, 4)
    with pytest.raises(ValueError, match=r"^The kernel of y is not .*epsilon=0.001 needs\.$"):
        Basis(block(0.1), rng).grow_to(0, 4)


def test_rounding_is_the_kernels_own_over_the_least_denominator():
    block = Block(None, Linear("X", 1, {}), 1e-3)
    assert block.rounding(50) == pytest.approx(np.spacing(1.0) * 5e4, rel=1e-9, abs=0)
    assert block.rounding(50, 4e-3) == pytest.approx(np.spacing(1.0) * 1e4, rel=1e-9, abs=0)
    for size in (1e12, np.nan):
        with pytest.raises(ValueError, match=r"epsilon=0.001 for X is lost in the rounding"):
            block.rounding(size)


def test_an_expansion_is_evaluated_in_steps_and_may_have_no_landmark(rng, monkeypatch):
    monkeypatch.setattr(blocks, "_VALUES_AT_ONCE", 1)
    points, weights = rng.normal(size=(600, 2)), rng.normal(size=(3, 2))
    kernel, intercept = Linear("X", 2, {}), np.array([1.0, 2.0])
    function = Expansion(kernel, np.arange(3), points[:3], weights, intercept)
    assert_allclose(function(points), points @ points[:3].T @ weights + intercept)
    constant = Expansion(kernel, np.arange(0), points[:0], weights[:0], intercept)
    assert_array_equal(constant(points[:2]), [intercept, intercept])


def test_a_smoother_is_kernel_ridge_regression_across_strips(rng, monkeypatch):
    monkeypatch.setattr(gram, "STRIP", 7)
    points, values, kernel = *rng.normal(size=(2, 30, 2)), Rbf("X", 2, {}, 0.4)
    values -= values.mean(axis=0)
    dense = centred(kernel(points, points))
    hat = dense @ np.linalg.inv(dense + 30 * 0.01 * np.eye(30))
    smoother = gram.Smoother(Block(points, kernel, 0.01))
    assert_allclose(smoother.fitted(values[:, 0]), hat @ values[:, 0])
    assert_allclose(smoother.expansion(values + 5)(points), hat @ values)
    assert_allclose(smoother.into_matrix(), hat, atol=1e-12)


def test_a_value_on_request_is_computed_once_and_only_when_asked_for():
    calls = []
    value = OnRequest(lambda: calls.append(1) or 7)
    assert not calls
    assert (value(), value(), calls, OnRequest.known(3)()) == (7, 7, [1], 3)


@pytest.mark.parametrize(("allowed", "items", "shares"), [(1, 40, 1), (2, 40, 2), (2, 3, 1)])
def test_work_is_shared_among_the_threads_that_blas_was_allowed(allowed, items, shares):
    def counts():
        return {library["num_threads"] for library in threads._blas().info()}

    def task(share):
        with threads.serial_blas() as inner:
            return list(share), counts(), inner, threading.current_thread()

    with threadpool_limits(allowed, "blas"):
        done, inside, told, ran_on = zip(*threads.share_out(task, range(items)), strict=True)
        assert counts() == {allowed}
    assert sorted(item for share in done for item in share) == list(range(items))
    assert (inside, told) == (({1},) * shares, (allowed,) * shares)
    assert (threading.current_thread() in ran_on) == (shares == 1)


def test_the_seed_draws_the_landmarks_unless_the_rule_does(rng):
    block = Block(rng.normal(size=(200, 5)), Rbf("X", 5, {}, 1.0), 1.0)

    def landmarks(seed, *by_rule):
        return list(
            Components.of(block, 1e-9, 20, np.random.default_rng(seed), *by_rule).basis.support
        )

    assert landmarks(1) == landmarks(1) != landmarks(2)
    assert landmarks(1, True) == landmarks(2, True)
    first, second = (Basis(block, np.random.default_rng(seed)) for seed in (1, 2))
    assert first.features(block.points).shape == (0, 200) and first.landmarks.shape == (0, 5)
    for basis in (first, second):
        basis.grow(np.arange(200), 0, 20)
    assert set(first.support) != set(second.support)
    pivots, _ = first._pick(block.points[:2], 2 * np.eye(2))
    assert block.points[pivots].shape == (0, 5)


@pytest.mark.parametrize("by_rule", [False, True])
def test_ever_larger_samples_of_all_rows_check_a_basis_from_a_pool(rng, monkeypatch, by_rule):
    monkeypatch.setattr(bases, "_POOL_ROWS", 50)
    monkeypatch.setattr(bases, "CHUNK_ROWS", 300)
    basis = Basis(Block(np.zeros((40_000, 1)), Delta("X", 1, {}), 1.0), rng, by_rule)
    calls, sizes, write = [], [], basis.write_features
    basis.grow = lambda rows, target, rank: calls.append((rows, target))
    basis.repair = lambda rows, residuals, target, rank: calls.append((rows, target))
    basis.write_features = lambda points, out: sizes.append(len(points)) or write(points, out)
    assert basis.grow_to(0.1, 10)
    (pool, first_target), *later = calls
    assert len(pool) == 50 and pool.max() > 1000 and 0.02 < first_target < 0.1
    counts = [len(pool), *(len(rows) for rows, _ in later)]
    assert counts == sorted(set(counts)) and len(counts) > 2 and 4000 < counts[-1] < 20_000
    # No more than a chunk of features is held at once.
    assert max(sizes) == 300 and sum(sizes) == sum(counts[1:])
    sizes.clear()
    basis.features(basis.block.points[:700])
    assert sizes == [300, 300, 100]
