"""Terms: which are nominated, how they are improved, and what they say is still unlearned."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ckcca.estimator.conditioning.regression import unlearned
from ckcca.estimator.conditioning.regression.evidence import Evidence, Offer
from ckcca.estimator.conditioning.regression.nominees import Nominees
from ckcca.estimator.conditioning.regression.rules import Rules, condition_cost
from ckcca.estimator.conditioning.regression.terms import MAX_RANK, STEP, Pivots, Term
from ckcca.estimator.conditioning.regression.views import Views
from ckcca.operators.kernels import Delta, Linear, Periodic, Rbf, Squares, Threshold

POINTS = np.random.default_rng(1).normal(size=(200, 6))


def term_on(columns, kind=Rbf, *parameters):
    kernel = kind("Z", len(columns), {}, *parameters)
    return Term(tuple(2 * j for j in columns), POINTS[:, columns], kernel, Pivots(0), 8)


def nominees_of(z, levels=None):
    return Nominees(Views.of(z, levels=levels or {})(z), levels or {}, Pivots(0))


def tiers_for(nominees, target, chosen=(), seasons=True, joined=9):
    fit = Evidence(target[:, None], None, None)
    return list(nominees.tiers(fit, list(chosen), 8.0, seasons, joined))


def described(tier):
    return [(type(term.kernel), term.columns) for term in tier]


@pytest.mark.parametrize("gamma", [0.2, np.array([[0.3, 0.1, 0], [0.1, 0.1, 0], [0, 0, 0.2]])])
def test_a_term_turns_to_the_outer_product_of_its_functions_gradients(rng, gamma):
    term = replace(term_on([0, 1, 2], Rbf, gamma), max_rank=48)
    direction = np.array([2, -1, 2]) / 3
    targets = np.sin(np.outer(term.points @ direction, [1, 1.5]))
    fit = Evidence(targets + rng.normal(size=(200, 2)) / 20, None, None)
    offer = fit.offer(term.features)
    (outer, steps), (single, _), *_ = term.neighbours(offer, fit.residuals)
    function = term.sketch.functions.combine(offer.coefficients)
    slopes = np.array(
        [function(term.points + h) - function(term.points - h) for h in np.eye(3) / 1e4]
    )
    expected = np.einsum("aij,bij->ab", slopes, slopes)
    assert_allclose(outer.metric, expected / np.trace(expected), atol=1e-6)
    assert [np.trace(one.kernel.gamma) for one in (outer, single)] == pytest.approx(
        [0.6, 0.6], 1e-12
    )
    assert sorted(steps) == [1 / STEP, STEP]
    assert_allclose(single.metric, np.outer(direction, direction), atol=0.02)


def test_a_step_of_gauss_and_newton_brings_a_single_direction_near_the_true_one():
    start, truth = np.array([1.0, 0.15]), np.array([1.0, 0.0])
    term = replace(term_on([0, 1], Rbf, np.outer(start, start) / 2), max_rank=48)
    fit = Evidence(np.tanh(term.points @ truth)[:, None], None, None)
    _, (single, _), *_ = term.neighbours(fit.offer(term.features), fit.residuals)
    assert_allclose(single.metric, np.outer(truth, truth), atol=0.02)


def test_a_term_is_rescaled_onwards_and_gets_more_rank_only_where_that_could_pay():
    term, residuals = term_on([0], Rbf, 9.0), np.zeros((200, 1))

    def rivals(term, weight, *steps):
        found = term.neighbours(Offer(0, weight, None), residuals, *steps)
        return [(rival.kernel.gamma, rival.max_rank, steps) for rival, steps in found]

    assert rivals(term, 1e-3) == [(9 * STEP, 8, (STEP,)), (9 / STEP, 8, (1 / STEP,))]
    assert rivals(term, 1, ()) == [(9, 16, (STEP, 1 / STEP))]
    assert rivals(replace(term, max_rank=100), 1e12, ()) == []
    fine = replace(term_on([0], Rbf, 1e6), max_rank=MAX_RANK - 1)
    assert [rank for _, rank, _ in rivals(fine, 1e12, ())] == [MAX_RANK]
    assert rivals(replace(fine, max_rank=MAX_RANK), 1e12, ()) == []
    assert rivals(term_on([0], Linear), 1e12) == []


def test_the_metric_is_of_the_numeric_columns_alone():
    mixed = replace(term_on([0, 1, 2]), kernel=Rbf("Z", 3, {1: 2}, np.diag([1.0, 5.0, 3.0])))
    assert_allclose(mixed.metric, np.diag([0.25, 0.75]))
    assert replace(term_on([0]), kernel=Rbf("Z", 1, {0: 2})).metric is None
    assert term_on([0], Linear).metric is None


def test_directions_count_equal_rates_and_partners_that_share_a_column():
    def directions(*terms):
        return list(unlearned.directions_of(list(terms)).values())

    line = np.ones((2, 2))
    assert directions(term_on([0, 1, 2]), term_on([0]), term_on([1], Linear)) == pytest.approx(
        [3, 1]
    )
    # Rates of 1 and 2 have a participation ratio of 9/5.
    assert directions(term_on([0, 1], Rbf, np.diag([1.0, 4.0]))) == pytest.approx([1.8])
    chain = [term_on(pair, Rbf, line) for pair in ([0, 1], [1, 2], [3, 4])]
    assert directions(*chain) == pytest.approx([2, 2, 1])
    star = [term_on([0, j], Rbf, line) for j in range(1, 6)]
    assert directions(*star) == [unlearned._MOST_SHARED_DIRECTIONS] * 5


def share(terms, freedom=2.0, gain=100.0, rows=500, z_columns=5):
    count = len(terms)
    fit = SimpleNamespace(freedom=lambda: [freedom] * count, gains=[gain] * count, rows=rows)
    return unlearned.unlearned_share(fit, terms, z_columns)


def test_the_unlearned_share_adds_up_over_the_freedom_spent_for_each_row():
    smooth, jump = term_on([0]), term_on([1], Threshold, 0.0)
    assert share([smooth, jump]) == pytest.approx(share([smooth]) + share([jump]))
    assert share([smooth], freedom=6, rows=250) == pytest.approx(6 * share([smooth]))
    assert share([smooth], freedom=1e5) == 1
    assert share([term_on([0], Linear), term_on([0], Periodic, 1.0, 1.0)]) == share([]) == 0
    by_directions = [share([term_on(list(range(count)))]) for count in (1, 2, 3)]
    assert by_directions[0] == pytest.approx(unlearned._ONE_DIRECTION * 2 / 500)
    assert_allclose(np.diff(by_directions), unlearned._FURTHER_DIRECTION * 2 / 500)
    # Column 5 is past those of Z, so it holds an earlier fit.
    assert share([term_on([5])]) > share([term_on([4])]) == share([smooth])
    totals = [rows * share([smooth], rows=rows) for rows in (100, 500, 1500, 3000, 1e6, 1e8)]
    assert_allclose(totals[::4], totals[1::4])
    assert totals[3] / totals[2] == pytest.approx(2**0.5)


def test_a_term_that_gains_what_chance_would_counts_half_unless_it_is_rules():
    kernel = Rules.without_conditions(1, False).split(0, 0, 0.0)
    rules = replace(term_on([0]), kernel=kernel)
    assert unlearned.gain_by_chance(rules, 5) == kernel.cost
    assert share([rules], gain=0) == pytest.approx(share([rules]))
    assert share([rules]) == pytest.approx(unlearned._RATIOS[Rules] * 2 / 500)
    for term, by_chance in [
        (term_on([0]), np.log(5)),
        (term_on([0], Threshold, 0.0), condition_cost(5)),
        (term_on([0], Squares), 0),
    ]:
        assert share([term], gain=by_chance) == pytest.approx(share([term]) / 2)
        assert share([term], gain=by_chance - 30) < 1e-9


def test_the_allowance_is_the_correlation_of_two_copies_of_one_function():
    assert unlearned.allowance(0.04, 0.25) == pytest.approx(0.1)
    assert unlearned.allowance(2, 3) == 1


def test_the_first_tier_has_polynomials_and_every_category_but_the_largest():
    rows = np.arange(200)
    z = np.column_stack([rows % 3, POINTS[:, 0], 0 * rows, rows % 7, POINTS[:, 1]])
    nominees = nominees_of(z, {0: 3, 3: 7})
    assert (nominees.absorbed, nominees.varying.tolist()) == (3, [0, 1, 3, 4])
    first, second = tiers_for(nominees, POINTS[:, 5], joined=1)
    assert described(first) == [(Linear, [1, 4]), (Squares, [1, 4]), (Delta, [0])]
    assert [len(term.features) for term in first] == [2, 2, 3]
    assert second == []
    assert tiers_for(nominees, POINTS[:, 4])[0] == first
    assert nominees.smooth([1, 3], 1).kernel.levels == {1: 7}
    assert nominees.of(Linear, []) == []


def test_a_skewed_column_is_offered_in_both_views_and_its_memory_is_counted():
    nominees = nominees_of(np.column_stack([POINTS[:, 0], np.exp(POINTS[:, 1])]))
    assert nominees.nbytes == 200 * 4 * 8
    plain, skewed = nominees.smooth([0], 2), nominees.smooth([0, 1], 2)
    other = skewed.in_other_view
    assert (plain.coordinates, skewed.coordinates, other.coordinates) == ((0,), (1, 3), (0, 2))
    assert plain.in_other_view is None
    assert other.kernel is skewed.kernel
    assert np.corrcoef(other.points[:, 1], np.exp(POINTS[:, 1]))[0, 1] == pytest.approx(1)
    sizes = [t.features.nbytes + t.points.nbytes + t.gram.nbytes for t in (plain, skewed, other)]
    assert nominees.nbytes == 200 * 4 * 8 + sum(sizes)
    assert [term.coordinates for term in nominees.of(Linear, [1])] == [(2,), (3,)]
    # Each octave halves the bandwidth, and the columns of a term share one γ between them.
    assert nominees.smooth([0], 3).kernel.gamma == STEP * plain.kernel.gamma
    assert skewed.kernel.gamma == plain.kernel.gamma / 2


def test_a_column_with_an_effect_gets_a_fine_term_a_wide_one_and_its_jump():
    nominees, column = nominees_of(POINTS[:, :3]), POINTS[:, 1]
    *smooth, jump = tiers_for(nominees, 1.0 * (column > 1.2), seasons=False)[1]
    assert described([*smooth, jump]) == [(Rbf, [1]), (Rbf, [1]), (Threshold, [1])]
    assert smooth[0].kernel.gamma > smooth[1].kernel.gamma
    assert_array_equal(jump.points[:, 0] > jump.kernel.at, column > 1.2)


def test_a_season_is_nominated_only_on_request_and_can_follow_the_wave():
    nominees, wave = nominees_of(POINTS[:, :3]), np.sin(40 * POINTS[:, 2])
    season = tiers_for(nominees, wave)[1][-1]
    assert described([season]) == [(Periodic, [2])]
    assert np.linalg.lstsq(season.features.T, wave - wave.mean())[1] < 1
    assert (Periodic, [2]) not in described(tiers_for(nominees, wave, seasons=False)[1])


def test_a_table_of_effects_is_nominated_for_columns_of_few_values(rng):
    z = np.column_stack([POINTS[:, 0], rng.integers(8, size=(200, 2)), rng.integers(2, size=200)])
    target = rng.normal(size=(8, 8))[z[:, 1].astype(int), z[:, 2].astype(int)]
    nominees = nominees_of(z)
    table = tiers_for(nominees, target + POINTS[:, 5] / 9)[1][0]
    assert described([table]) == [(Delta, [1, 2])]
    assert len(table.features) == len(np.unique(z[:, 1:3], axis=0))
    assert tiers_for(nominees, target + POINTS[:, 4] / 9)[1][0] is table


def test_joint_terms_come_last_and_only_as_far_as_asked():
    nominees, product = nominees_of(POINTS[:, :5]), np.tanh(POINTS[:, 1] * POINTS[:, 3])
    *_, pairs = tiers = tiers_for(nominees, product, joined=2)
    assert (len(tiers), described(pairs)) == (3, [(Rbf, [1, 3])])
    # These two columns show in the size of the residuals, and a chosen term brings in a third.
    hidden = POINTS[:, 5] * (POINTS[:, 0] > 0) * (POINTS[:, 2] > -0.5)
    last = tiers_for(nominees, hidden, [term_on([4]), term_on([1, 2, 3], Linear)])[3]
    assert [term.columns for term in last] == [[0, 2, 4], [0, 1, 2, 3, 4], [0, 1, 2, 3, 4]]


def test_joint_terms_that_share_few_columns_get_a_finer_one_on_them_all():
    nominees, noise = nominees_of(POINTS[:, :5]), POINTS[:, 5]

    def finer(*chosen):
        terms = [term_on(columns) for columns in chosen]
        tier = tiers_for(nominees, noise, terms)[3][:-1]
        return [t.columns for t in tier if t is not nominees.smooth(t.columns, 1)]

    assert finer([0, 1], [1, 2], [4]) == [[0, 1, 2]]
    assert finer([0, 1], [2, 3]) == [[0, 1, 2, 3]]
    assert finer([0, 1], [4]) == finer([0, 1, 2], [3, 4]) == []


def test_a_single_index_is_nominated_along_the_targets_covariance_with_z():
    nominees, target = nominees_of(POINTS[:, :3]), np.tanh(POINTS[:, :3] @ [1, -2, 0])
    term = tiers_for(nominees, target)[3][-1]
    axis = np.cov(term.points.T, target)[-1, :3]
    assert_allclose(term.metric, np.outer(axis, axis) / (axis @ axis), atol=1e-9)
    assert tiers_for(nominees, target)[3][-1] is term
    assert tiers_for(nominees, POINTS[:, 2])[3][-1] is not term


def test_rules_use_the_columns_of_the_chosen_terms_and_must_gain_what_is_needed(rng):
    z = rng.normal(size=(200, 14))
    targets = (1.0 * (z[:, 12] > 0) * (z[:, 13] > 0) + POINTS[:, 5] / 9)[:, None]
    targets -= targets.mean()
    nominees, chosen = nominees_of(z), [SimpleNamespace(columns=[12, 13])]
    tree, sloped = (nominees.rules(targets, chosen, 0, trees) for trees in (True, False))
    assert tree.kernel.slopes.max() == -1 < sloped.kernel.slopes.max()
    assert {tree.columns[c] for c in tree.kernel.tested} == {12, 13}
    left = np.linalg.lstsq(tree.features.T, targets)[0].T @ tree.features - targets.T
    net_gain = 100 * np.log(targets.var() / left.var()) - tree.kernel.cost
    assert nominees.rules(targets, chosen, net_gain - 1, True)
    assert nominees.rules(targets, chosen, net_gain + 1, True) is None
    assert nominees.rules(targets, [], 20, True) is None
    assert nominees_of(z[:, 12:13]).rules(targets, [], 0, True) is None
    assert nominees_of(z[:, 12:]).rules(targets, [], 0, True)


def test_the_largest_category_is_absorbed_wherever_it_stands():
    rows = np.arange(200.0)
    assert nominees_of(np.column_stack([rows % 70, rows % 60]), {0: 70, 1: 60}).absorbed == 0
    [term] = nominees_of(np.column_stack([rows % 70, rows % 60]), {0: 70, 1: 60}).of(Delta, [1])
    assert len(term.features) == 60


def test_every_nominee_has_a_kernel_on_its_own_columns_of_z(rng):
    z = np.column_stack([POINTS[:, :3], rng.integers(3, size=(200, 2))])
    nominees = nominees_of(z)
    targets = z[:, 0] > 0, np.sin(40 * z[:, 1]), z[:, 3] == z[:, 4]
    terms = [t for target in targets for tier in tiers_for(nominees, 1.0 * target) for t in tier]
    terms.append(nominees.rules(1.0 * targets[0][:, None], [], 0, False))
    assert len({type(term.kernel) for term in terms}) == 7
    for term in terms:
        # A stored model holds these kernels, and an error names their block.
        assert (term.kernel.block, term.kernel.columns, term.kernel.levels) == (
            "Z",
            len(term.columns),
            {},
        )


def test_among_too_many_columns_those_that_show_an_effect_are_joined(rng, monkeypatch):
    monkeypatch.setattr("ckcca.estimator.conditioning.regression.nominees.MAX_COLUMNS", 2)
    monkeypatch.setattr("ckcca.estimator.conditioning.regression.nominees._TABLE_COLUMNS", 2)
    z = rng.integers(3, size=(200, 5)) * 1.0
    _, singles, _, joint = tiers_for(nominees_of(z), z[:, 2] * z[:, 4] + POINTS[:, 5] / 9)
    assert described([singles[0], joint[-1]]) == [(Delta, [2, 4]), (Rbf, [2, 4])]
    # One column alone makes no joint term, and a pair that is chosen counts as active.
    nominees = nominees_of(POINTS[:, :2])
    for chosen, count in [([0], 1), ([0, 1], 2)]:
        assert (
            described(tiers_for(nominees, POINTS[:, 5], [term_on(chosen)])[3])
            == [(Rbf, [0, 1])] * count
        )


def test_rules_with_slopes_compete_with_a_tree_at_a_charge_for_each_slope_and_target(monkeypatch):
    nominees, asked = nominees_of(POINTS[:, :3]), []

    def found(points, targets, needed, slopes):
        kernel = Rules.without_conditions(3, slopes).split(0, 0, 0.0)
        asked.append(needed)
        return kernel, kernel.cost + (sloped if slopes else 10)

    monkeypatch.setattr("ckcca.estimator.conditioning.regression.nominees.find_rules", found)
    for sloped in (15.9, 16.1):
        term = nominees.rules(POINTS[:, 4:], [], 4, trees=True)
        assert (term.kernel.slopes.max() >= 0) == (sloped > 16)
    assert asked == pytest.approx([4, 16] * 2)
