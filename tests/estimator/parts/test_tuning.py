"""How bandwidths, directions and ε are chosen, against dense formulas and planted links."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from scipy.stats import chi2, iqr, median_abs_deviation, zscore

from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.conditioning.fixed_kernel import FixedKernel
from ckcca.estimator.features.basis import Components
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.tuning import directions, epsilons, rank_plan
from ckcca.estimator.tuning.bandwidths import with_automatic_gamma
from ckcca.estimator.tuning.sample import SAMPLE_RANK, TuningSample
from ckcca.estimator.tuning.z_kernel import ZLearner
from ckcca.operators.kernels import Laplacian, Linear, Polynomial, Rbf


def linear(points, epsilon=1.0):
    return Block(points, Linear("X", points.shape[1], {}), epsilon)


def components(points, gamma=0.1, levels=None, rank=30):
    kernel = Rbf("X", points.shape[1], levels or {}, gamma)
    return Components.of(Block(points, kernel, 1), 1e-9, rank, np.random.default_rng(0))


@pytest.mark.parametrize(("kind", "metric"), [(Rbf, "sqeuclidean"), (Laplacian, "cityblock")])
def test_the_automatic_gamma_makes_the_median_distance_of_unequal_rows_one(rng, kind, metric):
    points = np.column_stack([rng.normal(size=(40, 2)) * [1, 30], 10 * (np.arange(40) % 3)])
    points = np.vstack([points, points[[0] * 60]])
    spreads = median_abs_deviation(points[:40, :2], scale="normal")
    for per_column, units in [(False, 1), (True, spreads)]:
        coded = np.hstack([points[:, :2] / units, points[:, 2:] == [0, 10, 20]])
        distances = pdist(coded, metric)
        gamma = with_automatic_gamma(kind("X", 3, {2: 3}), points, per_column).gamma
        relative = np.append(np.ones(2) / units**kind.power, 1)
        assert_allclose(gamma, relative / np.median(distances[distances > 0]))
        assert with_automatic_gamma(
            kind("X", 3, {}), 0 * points, per_column
        ).gamma == pytest.approx(1)


def test_a_far_code_sets_no_bandwidth_and_a_polynomial_gets_unit_products(rng):
    clean = rng.normal(size=(90, 2))
    coded = np.vstack([clean, np.column_stack([np.full(70, -999), clean[:70, 1]])])
    gammas = [with_automatic_gamma(Rbf("X", 2, {}), p, True).gamma for p in (clean, coded)]
    assert_allclose(*gammas, rtol=0.5)
    polynomial = Polynomial("X", 2, {}, 9.0, 3, 1.0)
    assert with_automatic_gamma(polynomial, clean, True).gamma * (clean**2).sum() == pytest.approx(
        90
    )
    assert with_automatic_gamma(polynomial, 0 * clean, True).gamma == 1


def test_a_sample_keeps_groups_in_one_fold_and_knows_what_its_rows_are_worth(rng):
    groups = 7 * (np.arange(200) // 10)
    copies, noise = rng.normal(size=(20, 1)).repeat(10, axis=0), rng.normal(size=(200, 1))
    rows = rng.permutation(np.arange(0, 200, 2))
    sample = TuningSample([linear(noise), linear(copies)], rows, groups, 0)
    assert (sample.redundancy, sample.worth_of(100)) == pytest.approx((5, 20))
    assert sample.worth_of(200) == pytest.approx(20, rel=0.12)
    order = list(dict.fromkeys(groups[rows]))
    assert sample.folds(3).tolist() == [order.index(group) % 3 for group in groups[rows]]
    plain = TuningSample([linear(noise), linear(copies)], rows, None, 0)
    assert (plain.redundancy, plain.worth_of(200)) == (1, 200)


def test_a_variant_of_a_sample_has_its_own_features_and_the_same_regressions(rng):
    x, y, z = rng.normal(size=(3, 60, 3))
    sample = TuningSample([linear(x * [1, 1e-2, 0.3]), linear(y)], np.arange(50), None, 0)
    sample.condition_on(FixedKernel(linear(z)))
    assert [part.shape[1] for part in (*sample.targets(), *sample.residuals)] == [2, 3, 3, 3]
    for scale, side, epsilon in zip(sample.scales([0.1, 2]), sample.sides, [0.1, 2], strict=True):
        assert_allclose((side.scores * scale).var(axis=0), 1 / (1 + epsilon / side.variances))
    fewer, other = sample.with_rank(2), sample.with_kernels([Rbf("X", 3, {})] * 2)
    assert (fewer.residuals[1].shape, other.residuals[1].shape) == ((50, 2), (50, 50))
    assert fewer.regressions is other.regressions is sample.regressions
    basis = components(x, rank=4).basis
    fitted = sample.with_bases([basis, basis])
    assert fitted.kernels == [basis.block.kernel] * 2 and fitted.residuals[0].shape == (50, 4)
    assert sample.residuals[1].shape == (50, 3)


@pytest.mark.parametrize("rows", [100, 10**4, 10**7])
def test_the_ladder_falls_in_even_rungs_from_the_schedule_to_a_tiny_penalty(rows):
    rungs = epsilons.ladder(2.0, 3.0, rows)
    ends = rungs[[0, -1]] * [rows**0.5, rows] / 2
    assert_allclose(ends, [epsilons._SCALE, epsilons._LEAST_PENALTY])
    assert_allclose(rungs[:-1] / rungs[1:], rungs[0] / rungs[1])
    fall = rungs[0] / rungs[-1]
    assert epsilons._RUNG ** (len(rungs) - 2) < fall <= epsilons._RUNG ** (len(rungs) - 1)
    constant = epsilons.ladder(0, 1e6, rows)
    assert_allclose(constant, 1e6 * epsilons.ladder(0, 1, rows))
    assert 1e-13 < constant[-1] / 1e6 < constant[0] / 1e6 < 1e-4
    assert_allclose(epsilons.ladder(0, 0, rows), rungs / 2)


@pytest.mark.parametrize("copies", [1, 2])
def test_the_schedule_weighs_moves_of_the_operator_against_their_noise(rng, monkeypatch, copies):
    x, y = rng.normal(size=(2, 50, 2)).repeat(copies, axis=1) * [1, 0.2]
    blocks = [linear(np.tile(x, (4, 1))), linear(np.tile(x + y, (4, 1)), 0.07)]
    groups = np.arange(len(x)) // copies if copies > 1 else None
    sample, asked = TuningSample(blocks, np.arange(len(x)), groups, 0), []
    monkeypatch.setattr(epsilons, "least_risk", lambda *given: asked.append(given) or 12)
    chosen = epsilons.with_epsilons(blocks, [True, False], sample)
    scale, worth = epsilons._SCALE * x.var(axis=0).sum(), sample.worth_of(4 * len(x))
    assert [block.epsilon for block in chosen] == pytest.approx([scale * worth**-0.75, 0.07])
    f, g = sample.sides

    def products(theta):
        """Each row's part in the operator."""
        for_x, for_y = sample.scales([scale * 50**-theta, 0.07])
        return np.einsum("ia,ib->iab", f.scores * for_x, g.scores * for_y)

    def noise(rows):
        return np.square(rows).mean(axis=0).sum()

    [(moves, own)], move = asked, products(1) - products(0.5)
    expected = np.square(move.mean(axis=0)).sum() - epsilons.MARGIN * noise(move) / 50
    assert moves[0, -1] == pytest.approx(expected)
    assert own[12] == pytest.approx(noise(products(0.75)) / worth)


def test_epsilon_falls_only_so_far_below_its_value_at_one_half(rng, monkeypatch):
    monkeypatch.setattr(epsilons, "least_risk", lambda *_: -1)
    blocks = [linear(np.resize([-1.0, 1.0], (10**5, 1)))] * 2
    sample = TuningSample(blocks, np.arange(50), None, 0)
    found = epsilons.with_epsilons(blocks, [True, True], sample)[1].epsilon
    assert found * epsilons._MOST_FALL * 10**2.5 == pytest.approx(epsilons._SCALE)


def test_the_penalty_of_a_given_z_is_a_share_of_the_ratio_of_noise_to_signal(rng):
    codes = np.arange(800) % 40
    z = Block(codes[:, None] * 1.0, Linear("Z", 1, {0: 40}), 1)
    x, y = 2 * rng.normal(size=(2, 40, 4))[:, codes] + rng.normal(size=(2, 800, 4))
    sample = TuningSample([linear(x), linear(y)], np.arange(400), None, 0)
    penalty = 800 * epsilons.with_z_epsilon(z, sample).epsilon
    assert penalty / epsilons._SHARE_OF_BEST_PENALTY == pytest.approx(1 / 4, rel=0.3)


@pytest.mark.parametrize("levels", [{}, {1: 5}])
def test_each_block_learns_its_own_kernel_on_z_at_the_penalty_of_its_evidence(rng, levels):
    z = np.column_stack([rng.normal(size=400), np.arange(400) % 5])
    x = np.sin(2 * z[:, :1]) + rng.normal(size=(400, 1)) / 5
    sides = [Block(x, Rbf("X", 1, {}), 1), linear(0 * x)]
    sample = TuningSample(sides, np.arange(200), None, 0, 8)
    learned = ZLearner(sides, Block(z, Rbf("Z", 2, levels), 1), sample, None, True).learn()
    for_x, for_y = learned.kernel.designs
    assert (learned.penalty, learned.kernel.layout) == (pytest.approx(1), (2, set(levels)))
    assert learned.kernel.scale > 0.5 and learned.unlearned == 0
    assert (for_y.terms, for_y.index) == ([], None)
    assert np.corrcoef(for_x.index(z)[:, 0], np.sin(2 * z[:, 0]))[0, 1] > 0.99


def test_spreads_are_interquartile_ranges_of_the_distinct_values(rng):
    distinct = rng.normal(size=(101, 2)) * [1, 9]
    points = np.column_stack([np.vstack([distinct, distinct[[0] * 99]]), np.ones(200)])
    assert_allclose(directions._spreads(points), [*iqr(distinct, axis=0, scale="normal"), 1])


@pytest.mark.parametrize(
    "gamma", [np.array([0.2, 1, 0.01]), np.array([[0.2, 0, 0.01], [0, 1, 0], [0.01, 0, 0.01]])]
)
def test_the_gradient_metric_is_a_weighted_mean_of_shortened_gradients(rng, gamma):
    points = np.column_stack([rng.normal(size=80), np.arange(80) % 2, 5 * rng.normal(size=80)])
    side = components(points, gamma, {1: 2}, rank=8)
    functions = rng.normal(size=(8, 3)) * [1, 50, 0]
    function, units = side.expansion(slice(None), 1).combine(functions), directions._spreads(points)
    steps = np.eye(3)[[0, 2]] / 1e5
    gradients = np.transpose([function(points + h) - function(points - h) for h in steps])
    expected = 0
    for slopes, weight in zip(gradients[:2], (1, 3), strict=True):
        lengths = np.linalg.norm(slopes * units[[0, 2]], axis=1, keepdims=True)
        short = slopes * np.minimum(np.quantile(lengths, 0.9) / lengths, 1)
        expected += weight * short.T @ short / np.square(short * units[[0, 2]]).sum()
    assert_allclose(directions.gradient_metric(side, functions, [1, 3, 9]), expected, rtol=1e-3)


def test_a_column_weighs_what_it_and_its_products_explain_beyond_chance(rng):
    columns = np.array(list(itertools.product([-1.0, 1], repeat=5)) * 20)
    a, b, c, d, _ = columns.T
    targets = np.column_stack([0.6 * a + 0.8 * b * c, 0.6 * c * d + 0.8 * a * b * c])
    weights = directions._column_weights(columns, targets, 2) ** 2
    bar = 320 * 0.36 - weights[0]
    assert_allclose(
        weights, 320 * np.array([0.36, 0.64, 1, 0.36, 0]) - bar * np.array([1, 1, 2, 1, 0])
    )
    # The bar is so high that thousands of products of noise all stay below it, but no higher.
    for count in (2, 32):
        padded = np.pad(targets, [(0, 0), (0, count - 2)])
        bar = 640 * 0.36 - directions._column_weights(columns, padded, 1)[0] ** 2
        assert 1e-9 < chi2.sf(bar, count) < 1e-6


def test_curvature_finds_the_direction_of_a_square_among_correlated_columns(rng):
    columns = rng.normal(size=(1500, 8)) @ (np.eye(8) + 0.2)
    columns = np.column_stack([columns - columns.mean(axis=0), np.zeros(1500)])
    direction, noise = (
        np.array([1, -1, 1, 0, 0, 0, 0, 1, 0]) / 2,
        zscore(rng.normal(size=(1500, 3))),
    )
    targets = np.column_stack([zscore((columns @ direction) ** 2), noise])
    metric = directions._curvature(columns, targets)
    assert_allclose(metric / np.trace(metric), np.outer(direction, direction), atol=0.04)
    # A standardised square has the Hessian √2 along its whitened direction.
    assert np.trace(columns @ metric @ columns.T) == pytest.approx(2**0.5, rel=0.15)
    for blocks in [(columns, noise), (0 * columns, targets), (columns, targets[:, :0])]:
        assert_array_equal(directions._curvature(*blocks), np.zeros((9, 9)), strict=True)
    standardised = directions._standardised(columns + 3)
    assert_allclose(standardised, np.column_stack([zscore(columns[:, :8]), np.zeros(1500)]))


def test_the_product_metric_ignores_origins_units_and_a_far_row(rng):
    points, units = rng.normal(size=(600, 6)), np.geomspace(0.01, 100, 6)
    targets = np.column_stack([points[:, 1] * points[:, 4], rng.normal(size=(600, 11))])

    def metric(points, targets):
        return directions.product_metric(components(points, rank=1), targets, 1)

    plain = metric(points, targets)
    assert_allclose(
        np.diag(plain) * directions._spreads(points[:256]) ** 2, [0, 1, 0, 0, 1, 0], atol=0.1
    )
    assert_allclose(
        metric(points * units + 50, 9 * targets + 5) * np.outer(units, units), plain, atol=1e-6
    )
    assert_allclose(metric(points, np.hstack([targets, points])), plain)
    assert not metric(points, targets[:, 1:]).any()
    points[300], targets[300, 1:] = 1e6, 30
    assert_allclose(metric(points, targets), plain, atol=0.1)


def test_a_turned_kernel_keeps_its_typical_distance_its_levels_and_a_trace_of_each_direction(rng):
    points = np.column_stack([np.arange(200) % 2, rng.normal(size=(200, 2)) * [1, 10]])
    side = components(points, np.array([0.3, 0.5, 0.02]), {0: 2}, rank=1)
    kernel = directions.with_metric(side, 77 * np.array([[1, -0.1], [-0.1, 0.01]]))
    steps = np.diff(points[:, 1:], axis=0)
    before, after = (
        np.quantile((steps @ gamma * steps).sum(axis=1), 0.7)
        for gamma in (np.diag([0.5, 0.02]), kernel.gamma[1:, 1:])
    )
    assert after == pytest.approx(before, rel=1e-3)
    assert_array_equal(kernel.gamma[0], [0.3, 0, 0])
    weak, strong = np.linalg.eigvalsh(kernel.gamma[1:, 1:] * np.outer([1, 10], [1, 10]))
    assert 0.2 < weak / strong / directions._EVEN_SHARE < 1
    assert_allclose(kernel.gamma[1:, 1:] / kernel.gamma[1, 1], [[1, -0.1], [-0.1, 0.01]], rtol=0.01)
    assert directions.with_metric(side, np.zeros((2, 2))) is side.kernel


def sized(rows, columns, levels=None, gamma=1.0):
    return Block(np.broadcast_to(0.0, (rows, columns)), Rbf("X", columns, levels or {}, gamma), 1)


def test_first_ranks_hold_lines_the_cubics_of_strong_directions_and_what_the_look_needed():
    def ranks(side, count=1, look=0, clear=True, rank="auto"):
        sides = [side, sized(1, 1)]
        return rank_plan.first_ranks(sides, rank, count, SimpleNamespace(max_rank=look), clear)

    wide, narrow = ranks(sized(1, 11))
    assert (wide - narrow, narrow) == (20, rank_plan._RANK_FOR_CURVES + 2)
    assert ranks(sized(1, 11, {0: 3, 1: 4}))[0] == wide + 14
    assert ranks(sized(1, 1, {0: 10**4})) == ranks(sized(1, 1, {0: 10**5}))
    assert ranks(sized(1, 11), look=wide) == [wide, narrow]
    assert ranks(sized(1, 11), look=wide + 1) == [wide + 1] * 2
    assert ranks(sized(1, 11), clear=False) == [SAMPLE_RANK] * 2
    for look, clear in [(0, True), (99, True), (0, False)]:
        assert ranks(sized(1, 11), 100, look, clear) == [100 * rank_plan.RANK_A_PAIR] * 2
    for strong, counted in [(5, 5), (11, rank_plan._MOST_DIRECTIONS)]:
        gamma = np.diag(np.where(np.arange(11) < strong, 900.0, 9.0))
        monomials = itertools.combinations_with_replacement(range(counted + 1), 3)
        assert ranks(sized(1, 11, gamma=gamma)) == [len(list(monomials)), narrow]
    assert (ranks(None, rank=7), ranks(None, rank=(7, 9))) == ([7, 7], [7, 9])
    assert rank_plan.sample_rank([sized(1, 1), sized(1, 500)]) == SAMPLE_RANK


@pytest.mark.parametrize(
    ("total", "columns", "tuning_rows", "link_at", "looked"),
    [
        (10**4, 2, 3000, None, [2000]),
        (10**4, 2, 3001, None, [2000, 3001]),
        (10**4, 2, 3001, 2000, [2000]),
        (10**4, 2, 3001, 3001, [2000, 3001]),
        (10**4, 30, 4000, None, [3000]),
        (10**6, 2, 5000, None, [4000]),
    ],
)
def test_a_second_look_takes_more_rows_only_if_the_first_shows_no_link(
    monkeypatch, total, columns, tuning_rows, link_at, looked
):
    sides, samples = [sized(total, 1), sized(total, columns)], []
    z = FixedKernel(sides[0]) if link_at else NoZ()

    def shaped(sample, free, given_z):
        samples.append(sample)
        assert (free, given_z, type(sample.z)) == ("free", bool(link_at), type(z))
        assert (sample.seed, sample.max_rank) == (5, rank_plan.sample_rank(sides))
        assert_array_equal(sample.groups, sample.rows)
        return "shaped" if len(sample.rows) == link_at else None

    monkeypatch.setattr(rank_plan, "shaped", shaped)
    found = rank_plan.look_at_sample(sides, z, "free", np.arange(tuning_rows), np.arange(total), 5)
    assert [len(sample.rows) for sample in samples] == looked
    assert found == (("shaped", True) if link_at else (samples[-1], False))
