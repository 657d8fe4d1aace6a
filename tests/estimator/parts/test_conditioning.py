"""The ways of removing Z, against kernel ridge regression with dense matrices."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import centred
from scipy.spatial.distance import cdist

from ckcca.estimator.conditioning import levels as level_tools
from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.conditioning.fixed_kernel import FixedKernel, GroupMeans, with_given_kernel
from ckcca.estimator.conditioning.learned import LearnedKernel, LearnedZ
from ckcca.estimator.conditioning.levels import Levels
from ckcca.estimator.conditioning.neighbours import DETERMINED, neighbours_in, resemblance
from ckcca.estimator.conditioning.regression.ridge import Design
from ckcca.estimator.conditioning.regression.views import SCORES, Views
from ckcca.estimator.features.basis import Basis
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.solvers import low_rank
from ckcca.operators.kernels import Delta, Linear, Polynomial, Rbf, UserKernel

CODES = np.random.default_rng(0).permutation(np.arange(200) % 130)[:, None].astype(float)
OF_LEVELS = [Delta("Z", 1, {}), Rbf("Z", 1, {0: 130}, 0.3), Polynomial("Z", 1, {0: 130}, 2, 2, 1)]


def hat_matrix(block):
    """Of the regression of centred values."""
    gram = centred(block.kernel(block.points, block.points))
    return gram @ np.linalg.inv(gram + len(gram) * block.epsilon * np.eye(len(gram)))


def test_group_means_serve_just_where_the_kernel_sorts_rows_into_many_groups():
    for kernel in OF_LEVELS:
        assert type(with_given_kernel(Block(CODES, kernel, 0.1))) is GroupMeans
    for points, kernel in [
        (CODES % 20, Delta("Z", 1, {})),
        (CODES, Rbf("Z", 1, {})),
        (CODES, Rbf("Z", 1, {0: 130}, 0.0)),
        (np.hstack([CODES, CODES]), Rbf("Z", 2, {0: 130, 1: 130})),
        (CODES, UserKernel("Z", 1, {0: 130}, np.inner)),
    ]:
        assert type(with_given_kernel(Block(points, kernel, 0.1))) is FixedKernel


@pytest.mark.parametrize("kernel", OF_LEVELS)
def test_group_means_are_the_dense_regression_in_chunks(rng, monkeypatch, kernel):
    monkeypatch.setattr(level_tools, "CHUNK_ROWS", 7)
    block = Block(CODES, kernel, 0.004)
    levels, hat = Levels.of(block), hat_matrix(block)
    x, y = (Basis(Block(rng.normal(2, size=(200, n)), Linear("X", n, {}), 1), rng) for n in (2, 3))
    assert x.grow_to(0, 9) and y.grow_to(0, 9)
    f, g = (basis.features(basis.block.points).T for basis in (x, y))
    mean = np.hstack([f, g]).mean(axis=0)
    assert_allclose(levels.explained(x, y, mean), g.T @ hat @ f / 200)
    assert_allclose(levels.expansion(f)(CODES), hat @ f + mean[:2])
    # For a sample, the regression leaves out the intercept.
    gram = kernel(CODES, CODES) - kernel(CODES, CODES).min()
    plain = gram @ np.linalg.inv(gram + 0.8 * np.eye(200))
    for regression in with_given_kernel(block).row_regressions(0):
        assert_allclose(regression.residual(f), f - plain @ f)
        assert_allclose(regression.leverage(), plain.diagonal())
    least = np.linalg.eigvalsh(gram / 200)[-130]
    expected = block.rounding(kernel.diagonal(CODES).mean(), least)
    assert levels.rounding == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_sample_of_many_levels_takes_whole_small_ones_and_part_of_a_large_one(rng):
    codes = np.append(np.arange(1500) // 5, [300] * 1500)
    z = with_given_kernel(Block(codes[:, None].astype(float), Delta("Z", 1, {}), 0.1))
    for size in (400, 1400):
        rows = z.sample_rows(3000, size, rng)
        counts = np.bincount(codes[rows], minlength=301)
        assert len(set(rows)) == size
        assert np.isin(counts[:300], [0, 5], invert=True).sum() <= 1
        assert counts[300] < 40
        assert np.mean(np.diff(codes[rows]) == 0) < 0.1
    assert sorted(z.sample_rows(3000, 4000, rng)) == list(range(3000))


def test_a_given_kernel_regresses_a_sample_with_the_penalty_of_all_rows(rng):
    block = Block(rng.normal(size=(90, 1)), Rbf("Z", 1, {}, 0.5), 0.01)
    part, values = FixedKernel(block).take(np.arange(30)), rng.normal(size=(30, 2))
    assert part.parameters == pytest.approx((0.5, 0.03))
    hat = hat_matrix(Block(block.points[:30], block.kernel, 0.03))
    for_x, for_y = part.row_regressions(0)
    assert_allclose(for_x.residual(values), values - hat @ values, atol=1e-4)
    assert_allclose(for_y.leverage(), hat.diagonal(), atol=1e-4)
    assert FixedKernel(block._replace(kernel=Linear("Z", 1, {}))).parameters == (None, 0.01)


@pytest.mark.parametrize("count", [30, 200])
@pytest.mark.parametrize("gamma", [0.05, 3.0])
def test_the_best_weight_is_the_ratio_of_signal_to_noise_within_limits(rng, count, gamma):
    codes = np.arange(600) % count
    z = with_given_kernel(Block(codes[:, None] * 1.0, Rbf("Z", 1, {0: count}, gamma), 1.0))
    effects, noise = rng.normal(size=(count, 8))[codes], rng.normal(size=(600, 8))
    height = 1 - np.exp(-2 * gamma)
    assert height * z.best_weight(2 * effects + noise, None, 0) == pytest.approx(4, rel=0.35)
    assert height * z.best_weight(2 * effects + noise, codes, 0) == pytest.approx(4, rel=0.35)
    noise -= np.array([noise[codes == level].mean(axis=0) for level in range(count)])[codes]
    assert height * z.best_weight(noise, None, 0) == pytest.approx(1 / 600, rel=0.05)
    assert 1e4 < height * z.best_weight(effects, None, 0) < 1e7


def test_without_z_nothing_is_removed(rng):
    z, values = NoZ(), rng.normal(size=(5, 2))
    assert (z.parameters, z.width, z.unlearned, z.cut_short) == ((None, None), 0, 0, False)
    for_x, for_y = z.take(np.arange(5)).row_regressions(0)
    assert_array_equal(for_x.residual(values), values)
    assert not for_y.leverage().any()


@pytest.mark.parametrize("level_weights", [(0, 0), (0, 3), (2, 0.5)])
def test_a_learned_kernel_streams_a_subset_as_it_regresses_those_rows(rng, level_weights):
    points = np.column_stack([np.arange(80) % 4, rng.normal(1, size=80)])
    line = Basis(Block(points[:, 1:], Linear("Z", 1, {}), 1), rng)
    line.grow_to(0, 1)
    terms = [((2,), line.expansion(np.eye(1), np.zeros(1)))]
    designs = tuple(Design(Views({}), terms, 0 if w else None, w) for w in level_weights)
    z = LearnedZ(points, LearnedKernel(designs, 4.0, (2, {0}), 0.1), 0.01)
    subset = rng.permutation(80)[:50]
    part = z.take(subset)
    assert part.penalty == pytest.approx(z.penalty) == 80 * 0.01 * 4
    sides = [rng.normal(size=(80, 2)) + points for _ in range(2)]
    bases = [Basis(Block(side, Linear("X", 2, {}), 1), rng) for side in sides]
    assert all(basis.grow_to(0, 9) for basis in bases)
    streamed, _ = low_rank.stream(bases, z, False, subset)
    f, g = (
        regression.residual(basis.features(basis.block.points[subset]).T)
        for regression, basis in zip(part.row_regressions(0), bases, strict=True)
    )
    assert_allclose(part.low_rank(streamed).covariances.yx, g.T @ f / 50)
    # What one regression leaves in cannot pass for a link if the other leaves none.
    full = replace(designs[0], full=True)
    for pair, cut_short in [((full, full), True), ((full, designs[1]), False)]:
        assert replace(z, kernel=replace(z.kernel, designs=pair)).cut_short is cut_short


def test_neighbours_are_the_nearest_rows_once_each_and_the_next_along_each_column(rng):
    z = rng.lognormal(size=(60, 2))
    scores = Views.of(z).whole(z, SCORES)
    distances = cdist(scores, scores) + np.diag(np.full(60, np.inf))
    (first, second), *by_column = neighbours_in(z, None)
    assert len({frozenset(pair) for pair in zip(first, second, strict=True)}) == len(first)
    assert set(first) | set(second) == set(range(60))
    assert (distances[first, second] <= 1.51 * distances.min(axis=1)[first]).all()
    for column, (lower, upper) in zip(z.T, by_column, strict=True):
        assert_array_equal(
            [column[lower], column[upper]], [np.sort(column)[:-1], np.sort(column)[1:]]
        )
    groups = np.arange(60) % 3
    for (a, b), kept in zip(neighbours_in(z, None), neighbours_in(z, groups), strict=True):
        assert_array_equal(kept, np.array([a, b])[:, groups[a] != groups[b]])


def test_tied_rows_are_paired_at_random_and_alike_each_time():
    z = np.repeat([0.0, 1.0, 2.0], 100)[:, None]
    (first, second), (lower, upper) = found = neighbours_in(z, None)
    assert_array_equal(z[first], z[second])
    assert np.bincount(second).max() <= 3
    assert np.mean(np.abs(upper - lower) == 1) < 0.1
    assert_array_equal(neighbours_in(z, None)[0], found[0])


def test_resemblance_is_the_largest_correlation_that_is_beyond_chance(rng):
    shared, noise = rng.normal(size=(2, 4000, 2))
    rows = np.arange(4000)
    residuals = 3 * (shared[rows // 2] + shared[2000 + rows // 4] + noise)
    twins, cousins, strangers = ((rows[:-step:4], rows[step::4]) for step in (1, 2, 4))
    assert resemblance(residuals, [cousins]) == pytest.approx(1 / 3, abs=0.04)
    assert resemblance(residuals, [twins, cousins]) == pytest.approx(2 / 3, abs=0.04)
    assert resemblance(residuals, [strangers]) == 0
    assert resemblance(residuals, [(twins[0][:9], twins[1][:9])]) == 0
    assert resemblance(residuals * (-1) ** rows[:, None], [twins]) == 0
    assert resemblance(residuals * DETERMINED, [twins]) < 0.01


def test_the_features_of_a_given_kernel_follow_their_seed(rng):
    z, targets = rng.normal(size=(2, 60, 1))
    given = FixedKernel(Block(z, Rbf("Z", 1, {}), 0.01))
    first, second = (given.row_regressions(4)[0].leverage() for _ in range(2))
    assert_array_equal(first, second)
    assert given.best_weight(targets + z, None, 4) == given.best_weight(targets + z, None, 4)
