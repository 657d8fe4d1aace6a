"""Rules and the search for them, against conditions written out and against brute force."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ckcca.estimator.conditioning.regression import rules as module
from ckcca.estimator.conditioning.regression.rules import Rules, _Fit, condition_cost, find_rules


def on_grid(points):
    """The thresholds of each column, and which rows lie above each."""
    grid = np.quantile(points, np.linspace(0, 1, module._GRID + 2)[1:-1], axis=0).T
    return grid, (points[:, :, None] > grid).reshape(len(points), -1).astype(np.float32)


def squared_error(rules, points, targets):
    values = rules.values(points).T
    return np.square(targets - values @ np.linalg.lstsq(values, targets)[0]).sum()


def test_split_rules_have_the_values_of_their_conditions(rng):
    points = rng.integers(-2, 3, size=(40, 2)).astype(float)
    (a, b), one = points.T, np.ones(40)
    rules = Rules.without_conditions(2, slopes=True).split(2, 0, 0.0).split(4, 1, -1.0)
    expected = np.array(
        [one, a, b, b * (a > 0), b * (a <= 0), b * (a <= 0) * (b > -1), b * (a <= 0) * (b <= -1)]
    )
    assert_array_equal(rules.values(points), expected)
    assert_array_equal(rules.values(points, ignored=0)[3:], [b, b, b * (b > -1), b * (b <= -1)])
    assert_allclose(rules(points, points[:5]), expected.T @ expected[:, :5])
    assert_allclose(rules.diagonal(points), rules(points, points).diagonal())
    assert_array_equal(Rules.without_conditions(2, slopes=False).values(points), [one])


def test_each_condition_costs_the_logarithm_of_its_choices():
    assert condition_cost(6) - condition_cost(2) == pytest.approx(np.log(3))
    assert condition_cost(1, slopes=True) > condition_cost(1) > 0
    for columns, slopes in itertools.product([1, 3], [False, True]):
        rules = Rules.without_conditions(columns, slopes).split(0, 0, 0.0).split(0, 0, 1.0)
        assert rules.cost == pytest.approx(2 * condition_cost(columns, slopes))


@pytest.mark.parametrize("seed", range(5))
def test_the_best_split_leaves_about_the_least_error_of_all(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(150, 2))
    targets = np.sin(points @ rng.normal(size=(2, 2)) * 2) * points + rng.normal(size=(150, 2)) / 9
    rules = Rules.without_conditions(2, slopes=seed > 2).split(0, 0, 0.2)
    targets /= _Fit.of(rules, points, targets).residuals.std(axis=0)
    grid, above = on_grid(points)

    def gain(rule, column, place):
        split = rules.split(rule, column, grid[column, place])
        return squared_error(rules, points, targets) - squared_error(split, points, targets)

    splits = itertools.product(range(len(rules.needs)), range(2), range(module._GRID))
    found = module._best_split(_Fit.of(rules, points, targets * [1, 30]), above)
    assert gain(*found) > 0.97 * max(itertools.starmap(gain, splits))


@pytest.mark.parametrize("seed", range(4))
def test_the_best_root_is_that_of_the_best_tree_of_depth_two(seed):
    rng = np.random.default_rng(seed)
    points, targets = rng.normal(size=(2, 200, 2))
    targets += np.sin(points @ rng.normal(size=(2, 2)) * 2)
    fit, (_, above) = (
        _Fit.of(Rules.without_conditions(2, False), points, targets),
        on_grid(points),
    )

    def gain(root):
        total = 0
        for branch in (root, 1 - root):
            leaves = np.array([above.T * branch, (1 - above.T) * branch])
            explained = np.square(leaves @ fit.residuals).sum(axis=2)
            total += (explained / (leaves.sum(axis=2) + module._LEAST_NEW)).sum(axis=0).max()
        return total

    rule, column, place = module._best_root(fit, above)
    assert rule == 0
    assert gain(above[:, column * module._GRID + place]) > 0.998 * max(map(gain, above.T))


def test_the_promising_rules_are_those_whose_split_alone_explains_most(rng):
    points = rng.normal(size=(120, 2))
    _, above = on_grid(points)
    values = rng.normal(size=(12, 120)) * rng.uniform(0.5, 5, (12, 1))
    residuals = rng.normal(size=(2, 120))

    def gain(rule):
        halves = above.T * rule
        new = halves - np.outer(halves @ rule / (rule @ rule), rule)
        explained = np.square(halves @ residuals.T).sum(axis=1)
        return (explained / (np.square(new).sum(axis=1) + module._LEAST_NEW)).max()

    best = np.argsort([gain(rule) for rule in values])[-module._RULES_PRICED :]
    assert set(module._promising_rules(values, residuals, above)) == set(best)


def test_thresholds_move_to_the_middle_of_the_true_gap_among_the_rows_that_they_affect(rng):
    points = rng.normal(size=(200, 2)).round(2)
    a, b = points.T
    targets = np.column_stack([3.0 * (a > 0.4) * (b > -0.3), 1.0 * (a > 0.4)])
    rules = Rules.without_conditions(2, False).split(0, 0, 0.6).split(1, 1, -0.1)
    moved = module._with_best_thresholds(_Fit.of(rules, points, targets), [0, 1], points, targets)
    for found, column, at in zip(moved.rules.thresholds, (a, b[a > 0.4]), (0.4, -0.3), strict=True):
        assert found == pytest.approx((column[column <= at].max() + column[column > at].min()) / 2)
    assert_allclose(moved.residuals, 0, atol=1e-4)
    assert_array_equal(rules.thresholds, [0.6, -0.1])


@pytest.mark.parametrize("noise", [0.2, 1, 3])
def test_a_split_is_charged_for_the_noise_on_the_rows_that_it_changes(rng, noise):
    changed = np.arange(4000) < 1000
    after = rng.choice([-1.0, 1.0], (4000, 2)) * np.where(changed, noise, 1)[:, None]
    fits = (_Fit(None, None, None, left) for left in (after + changed[:, None] / 2, after))
    expected = max(after[changed].var() / after.var(), 1)
    assert module._local_noise(*fits) == pytest.approx(expected, rel=0.01)


def test_a_split_that_fits_one_wild_row_is_charged_for_that_row(rng):
    after = rng.choice([-1.0, 1.0], (100, 1))
    before = after.copy()
    before[0] = 9
    fits = (_Fit(None, None, None, left) for left in (before, after))
    assert module._local_noise(*fits) == pytest.approx(81, rel=1e-4)


@pytest.mark.parametrize("copies", [1, 2, 8])
@pytest.mark.parametrize("slopes", [False, True])
def test_the_gain_of_rules_is_their_log_likelihood_ratio_for_all_targets(rng, copies, slopes):
    points = rng.normal(size=(240, 3))
    truth = (points[:, 1] > 0.3) * (points[:, 2] if slopes else 1)
    targets = 40 * (truth[:, None] + rng.normal(size=(240, copies)) / 5)
    rules, gain = find_rules(points, targets, slopes=slopes)
    assert np.abs(rules.thresholds[rules.tested == 1] - 0.3).min() < 0.06
    left = [squared_error(rules, points, target) / 240 for target in targets.T]
    expected = 120 * np.log(targets.var(axis=0) / left).sum()
    assert gain == pytest.approx(expected, rel=1e-4 if copies < 8 else 0.05)


@pytest.mark.parametrize("slopes", [False, True])
def test_noise_mostly_gets_no_condition(rng, slopes):
    found = (find_rules(*rng.normal(size=(2, 100, 2)), slopes=slopes) for _ in range(20))
    assert sum(len(rules.tested) > 0 for rules, _ in found) < 10


def test_a_tree_finds_a_chequerboard_whose_first_split_gains_nothing(rng):
    points = rng.uniform(-1, 1, size=(200, 3))
    truth = np.sign(points[:, 1:2] * points[:, 2:])
    rules, _ = find_rules(points, truth + rng.normal(size=(200, 1)) / 5, slopes=False)
    assert sorted(rules.tested[:3]) in ([1, 1, 2], [1, 2, 2])
    assert squared_error(rules, points, truth) < 0.03 * 200


@pytest.mark.parametrize("copies", [1, 8])
def test_the_search_gives_up_only_on_a_gain_that_is_out_of_reach(rng, copies):
    points = rng.normal(size=(300, 4))
    targets = (points > 0).sum(axis=1, keepdims=True) + rng.normal(size=(300, copies)) / 2
    whole = find_rules(points, targets)
    assert set(whole.rules.tested) == {0, 1, 2, 3}
    assert find_rules(points, targets, 0.9 * whole.gain).gain == whole.gain
    early = find_rules(points, targets, 3 * whole.gain)
    assert len(early.rules.tested) == 2
    assert whole.gain / 4 < early.gain < whole.gain


@pytest.mark.parametrize(
    ("slopes", "net_gains", "needed", "tried", "kept"),
    [
        (True, [5, 0.1, -0.1, 99], 0, 3, 2),
        (False, [5, 5, -1, -1, 2.1, -1, -1, 1.9, 99], 0, 8, 5),
        (False, [-1, -1, -1, 99], -99, 3, 0),
        (True, [99, 50, 1, 1, 1, -1], 200, 4, 4),
    ],
)
def test_conditions_are_kept_while_they_pay_and_a_tree_may_wait_for_two(
    rng, monkeypatch, slopes, net_gains, needed, tried, kept
):
    points, targets = rng.normal(size=(2, 200, 3))
    # By chance, a condition gains the log of its choices, and 1 for each target.
    totals, sizes = np.cumsum([0, *np.add(net_gains, condition_cost(3, slopes) + 3)]), []

    def log_likelihood(fit):
        sizes.append(len(fit.rules.tested))
        return totals[sizes[-1]]

    monkeypatch.setattr(_Fit, "log_likelihood", property(log_likelihood))
    monkeypatch.setattr(module, "_local_noise", lambda *_: 1.0)
    rules, gain = find_rules(points, targets, needed, slopes)
    assert (max(sizes), len(rules.tested), gain) == (tried, kept, totals[kept])
