"""The search for terms: which it admits, how it improves them, and the kernel that results."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.stats import norm

from ckcca.estimator.conditioning.regression import learning, search
from ckcca.estimator.conditioning.regression.evidence import Evidence, Offer
from ckcca.estimator.conditioning.regression.ridge import Design, Fitted, Ridge
from ckcca.estimator.conditioning.regression.rules import Rules, condition_cost
from ckcca.estimator.conditioning.regression.search import Choice, Search
from ckcca.estimator.conditioning.regression.terms import Pivots, Term
from ckcca.estimator.conditioning.regression.unlearned import gain_by_chance
from ckcca.estimator.conditioning.regression.views import Views
from ckcca.estimator.data.rows import negligible
from ckcca.operators.kernels import Delta, Linear, Periodic, Rbf, Threshold


def search_on(z, levels=None, groups=None, rows=None, strictness=1.0):
    sample = np.arange(rows or len(z))
    return Search(z, levels or {}, groups, sample, Pivots(0, by_rule=True), strictness)


def kinds(choice):
    return [(type(term.kernel), term.columns) for term in choice.weights]


class Priced:
    """A term whose gain is known: the first of `gains`, and the last once any term is added."""

    def __init__(self, *gains, columns=1, kernel=None, rivals=(), other=None):
        self.gains, self.features, self.in_other_view = gains, self, other
        self.gram = None
        self.kernel, self.coordinates = kernel or Rbf("Z", columns, {}), (0,) * columns
        self._rivals = rivals

    def neighbours(self, offer, residuals, steps=None):
        """Each rival must be told the steps with which it came."""
        assert steps is getattr(self, "steps", None)
        for rival in self._rivals:
            rival.steps = object()
            yield rival, rival.steps


class Market:
    """It stands for an `Evidence`, and counts how often each term is priced."""

    def __init__(self):
        self.energy, self.features, self.residuals = np.ones(2), [], None
        self.priced, self.as_levels = Counter(), []

    def offer(self, term, levels, doubt_above, gram):
        self.priced[term] += 1
        self.as_levels.append(levels)
        gain = term.gains[-1 if self.features else 0]
        assert doubt_above > 0
        return Offer(gain, gain / 100, None)

    def add(self, term, weight):
        assert weight in np.divide(term.gains, 100)
        self.features.append(term)


def admitted(tier, refine=False):
    fit, chosen = Market(), []
    largest = search._admit(fit, tier, chosen, 3.0, {}, refine)
    assert fit.features == chosen
    return chosen, largest


def test_terms_are_admitted_best_first_at_their_present_price():
    best, second, needless, far_behind = Priced(90), Priced(70, 60), Priced(80, 2), Priced(9)
    assert admitted([second, far_behind, best, needless, best]) == ([best, second], 90)
    assert admitted([far_behind]) == ([far_behind], 9)
    assert admitted([Priced(3)]) == admitted([]) == ([], 0)


def test_only_a_smooth_term_pays_for_its_further_columns():
    assert not admitted([Priced(5, columns=3)])[0]
    assert admitted([Priced(5.1, columns=3)])[0]
    assert admitted([Priced(3.1, columns=3, kernel=Linear("Z", 3, {}))])[0]


def test_a_refused_term_is_priced_again_only_once_some_target_has_much_less_noise():
    fit, refused, chosen = Market(), {}, []
    weak, strong = Priced(3), Priced(50, kernel=Delta("Z", 1, {}))
    for energy, times in [([9, 9], 1), ([8.9, 8.9], 1), ([9, 4], 2), ([9, 4], 2)]:
        fit.energy = np.array(energy)
        search._admit(fit, [weak, strong], chosen, 3.0, refused, False)
        assert (fit.priced[weak], fit.priced[strong]) == (times, 1)
    assert fit.as_levels == [False, True, False]


def test_a_term_moves_to_its_other_view_and_to_each_neighbour_that_gains_more_than_the_cost():
    last = Priced(30, rivals=[Priced(33)])
    first = Priced(20, rivals=[Priced(23), Priced(23.5, rivals=[Priced(1), last]), Priced(99)])
    assert admitted([first], refine=True) == ([last], 30)
    assert admitted([first], refine=False) == ([first], 20)
    assert admitted([Priced(19.9, other=first)], refine=True) == ([last], 30)
    assert admitted([Priced(20, other=first)], refine=True)[1] == 20
    assert admitted([Priced(6, rivals=[last])], refine=True)[1] == 6
    assert admitted([Priced(6.1, rivals=[last])], refine=True)[1] == 30


def test_each_effort_finds_the_terms_that_it_allows(rng):
    z = rng.uniform(-2, 2, size=(250, 3))
    target = z[:, :1] + np.sin(z[:, 1:2] * z[:, 2:]) + np.sin(30 * z[:, :1])
    target += rng.normal(size=(250, 1)) / 4
    searcher, season, pair = search_on(z), (Periodic, [0]), (Rbf, [1, 2])
    for effort, expected in [(search.ROUGH, []), (search.ADDITIVE, [season])]:
        found = kinds(searcher.run(target, effort=effort))
        assert [kind for kind in (season, pair) if kind in found] == expected
    choice = searcher.run(target, effort=search.UP_TO_PAIRS)
    assert {Periodic, Rbf} <= {kind for kind, _ in kinds(choice)}
    assert choice.residuals.std() == pytest.approx(0.25, rel=0.2)
    assert choice.unlearned > 0
    assert not searcher.run(target, effort=search.INDEX_ONLY).weights
    assert not searcher.run(0 * target).weights
    assert not search_on(0 * z).run(target).weights


def test_a_lower_strictness_admits_a_fainter_term_and_more_targets_need_more(rng):
    z, noise = rng.normal(size=(2, 200, 1))
    z -= z.mean()
    target = noise - z * np.linalg.lstsq(z, noise)[0] + 0.19 * z
    gain = Evidence(target, None, None).offer(z.T).gain
    for copies, needed in [(1, gain), (4, 2 * gain)]:
        for factor, expected in [(0.95, [(Linear, [0])]), (1.05, [])]:
            searcher = search_on(z, strictness=factor * needed / search._WORTHWHILE)
            assert kinds(searcher.run(np.tile(target, copies), effort=search.ROUGH)) == expected


@pytest.mark.parametrize("copies", [1, 4])
def test_the_variance_of_a_choice_is_the_ratio_of_signal_to_noise_of_one_row(rng, copies):
    groups = np.arange(400 * copies) // copies
    z = np.column_stack([np.arange(400) % 40, rng.normal(size=400)])
    effects = rng.normal(size=40)[z[:, 0].astype(int)]
    target = (effects + z[:, 1] + rng.normal(size=400) / 2)[:, None]
    choice = search_on(z[groups], {0: 40}, groups if copies > 1 else None).run(target[groups])
    [(term, weight)] = choice.weights.items()
    assert weight * term.sketch.total_variance == pytest.approx(4, rel=0.4)
    if copies == 1:
        assert choice.level_weight == pytest.approx(4 * effects.var(), rel=0.5)
    assert choice.variance == pytest.approx(choice.level_weight + weight * term.features.var())


@pytest.fixture
def indexed(rng):
    """A search, with the regression of the sum of its two columns."""
    z = rng.normal(size=(300, 2))
    searcher, total = search_on(z), z.sum(axis=1, keepdims=True)
    return searcher, searcher.ridge(searcher.run(total, effort=search.ROUGH)).fit(total), z


def test_an_index_is_kept_only_if_the_targets_depend_on_it(indexed, rng):
    searcher, index, z = indexed
    before, noise = searcher.nbytes, rng.normal(size=(300, 1)) / 10
    bent = searcher.run(np.cos(index(z)) + noise, index, search.INDEX_ONLY)
    assert (bent.index, kinds(bent)) == (index, [(Rbf, [2])])
    fitted, new = searcher.ridge(bent).fit(np.cos(index(z)) + noise), rng.uniform(-1, 1, (50, 2))
    assert_allclose(fitted(new), np.cos(index(new)), atol=0.07)
    kept = searcher._index_term(index)
    assert searcher.nbytes - before == kept.nbytes > kept.features.nbytes
    assert searcher._index_term(index) is kept
    assert searcher.run(noise, index, search.INDEX_ONLY).index is None
    assert searcher._index_terms(index.combine(np.zeros((1, 1))), 0.1) == []


def test_the_narrow_term_of_an_index_has_the_bandwidth_that_was_asked_for(indexed):
    searcher, index, z = indexed
    wide, narrow = searcher._index_terms(index.combine(np.ones((1, 2))), 0.1)
    step = np.zeros((1, 2)), np.ones((1, 2))
    assert wide.kernel(*step) == pytest.approx(np.exp(-1))
    assert narrow.kernel(step[0], 0.1 * step[1]) == pytest.approx(np.exp(-1))
    assert wide.columns == narrow.columns == [2, 3]
    ripple = np.sin(20 * index(z))
    rough = search.INDEX_ONLY._replace(refine=False)
    assert searcher.run(ripple, index, rough, detail=0.1).residuals.var() < 0.02
    assert searcher.run(ripple, index, rough).residuals.var() > 0.4


@pytest.mark.parametrize("sampled", [50, 200])
@pytest.mark.parametrize("weight", [0.01, 500.0])
def test_a_design_has_the_chosen_kernel_up_to_a_negligible_error(rng, sampled, weight):
    z = np.column_stack([rng.uniform(size=(200, 2)), np.arange(200) % 3])
    searcher = search_on(z, {2: 3}, rows=sampled)
    terms = [
        searcher.nominees.smooth([0], 2),
        replace(searcher.nominees.smooth([0, 1], 1), max_rank=9),
    ]
    choice = Choice(dict.fromkeys(terms, weight), 0.5, None, None, 0.0)
    design, wide = searcher.design(choice), z[searcher.wide]
    assert len(wide) == (200 * sampled) ** 0.5
    points = [design.views(wide, term.coordinates) for term in terms]
    gram = weight * sum(term.kernel(p, p) for term, p in zip(terms, points, strict=True))
    features = design.features(wide)[:, 1:]
    missed = np.diag(gram - features @ features.T).mean()
    assert negligible(200) / 20 < missed <= 2 * negligible(200)
    assert (design.absorbed, design.level_weight, design.cut_short) == (2, 0.5, False)
    assert searcher.design(replace(choice, level_weight=0)).absorbed is None
    weights, target = rng.uniform(0.5, 2, 200), rng.normal(size=200)
    own, plain = searcher.ridge(choice, 0.3, weights), Ridge(design, z, 0.3, weights)
    assert_allclose(own.residual(target), plain.residual(target), atol=1e-6)
    assert_allclose(searcher.ridge(choice).leverage(), Ridge(design, z, 1).leverage(), atol=1e-6)


def test_a_search_that_runs_out_of_features_says_so_in_each_design_that_uses_it(rng, monkeypatch):
    monkeypatch.setattr(search, "MAX_FEATURES", 4)
    z = rng.normal(size=(200, 3))
    searcher, target = search_on(z), (z + z**2).sum(axis=1, keepdims=True)
    choice = searcher.run(target)
    design = searcher.design(choice)
    assert len(choice.weights) == 1
    assert design.cut_short
    assert Design(design.views, [], index=Fitted(design, None, None)).cut_short
    assert not Design(design.views, [], index=Fitted(Design(None, []), None, None)).cut_short
    assert repr(design) == "Design(1 terms, 3 features)"
    assert "effects" not in repr(Ridge(design, z).fit(target))


def test_the_net_evidence_charges_a_term_at_most_its_gain_and_rules_in_full(rng):
    z = rng.normal(size=(50, 4))
    kernels = (
        Rbf("Z", 1, {}),
        Threshold("Z", 1, {}, 0),
        Rules.without_conditions(1, True).split(0, 0, 0),
    )
    terms = [Term((0,), z[:, :1], kernel, Pivots(0)) for kernel in kernels]
    fit = SimpleNamespace(log_evidence=100.0, gains=[50, 0.25, 0.5])
    expected = 100 - gain_by_chance(terms[0], 4) - 0.25 - kernels[2].cost
    assert search_on(z)._net_evidence(fit, terms) == pytest.approx(expected)


SHAPES = {
    "a box": lambda a, b: 2.0 * (a > 0) * (b > 0.3),
    "a disc": lambda a, b: 2.0 * (a**2 + b**2 < 1.4),
    "a wave": lambda a, b: np.sin(a * b),
    "a line": lambda a, b: a + b,
}


@pytest.mark.parametrize("name", SHAPES)
def test_rules_replace_smooth_terms_at_straight_edges_and_join_them_at_curved_ones(rng, name):
    z = rng.normal(size=(400, 2))
    truth = SHAPES[name](*z.T)[:, None]
    target, searcher = truth + rng.normal(size=(400, 1)) / 5, search_on(z)
    smooth, choice = searcher.run(target), searcher.run_with_rules(target)
    found = [kind for kind, _ in kinds(choice)]
    if name == "a box":
        assert found == [Rules]
        assert (target - choice.residuals - truth).std() < 0.05
    elif name == "a disc":
        assert found == [kind for kind, _ in kinds(smooth)] or Rules in found
        assert choice.residuals.var() <= smooth.residuals.var()
        assert Rbf in found
    else:
        assert (kinds(choice), choice.unlearned) == (kinds(smooth), smooth.unlearned)


def test_on_few_rows_a_lenient_search_tries_rules_where_smooth_terms_see_nothing(rng):
    z = rng.uniform(-1, 1, size=(60, 4))
    target = np.sign(z[:, :1] * z[:, 1:2]) + rng.normal(size=(60, 1)) / 9
    lenient = search_on(z, strictness=0.9).run_with_rules(target)
    assert kinds(lenient)[0][0] is Rules
    assert lenient.residuals.std() < 0.3


def test_the_tuning_sample_is_all_of_few_rows_and_grows_slowly_with_many(rng):
    assert sorted(learning.tuning_sample(500, rng)) == list(range(500))
    for growth, ratio in [((), 2), ((0.5,), 4)]:
        small, large = (learning.tuning_sample(m, rng, *growth) for m in (5000, 80_000))
        assert len(set(large)) / len(small) == pytest.approx(ratio, rel=1e-3)
        assert 1000 < len(small) < 5000


@pytest.mark.parametrize("law", ["normal", "lognormal", "heavy noise", "flag"])
def test_columns_are_fitted_in_the_view_whose_noise_is_likelier(rng, law):
    z, noise = rng.normal(size=(2, 300, 1))
    columns = {
        "normal": 7 * (z + noise / 2),
        "lognormal": np.exp(z + noise / 2),
        "heavy noise": z**3 + noise**3 / 20,
        "flag": 1.0 * (z + noise / 9 > 1.5),
    }[law]
    searcher = search_on(z)
    fits = learning.fit_views(searcher, columns, searcher.sample)
    best = min(fits, key=lambda fit: fit.error)
    assert len(fits) == 1 + (law == "lognormal") and best is fits[-1]
    if law == "normal":
        # Up to a constant, the error is minus twice the log density of the noise.
        density = norm.logpdf(3.5 * noise, scale=3.5).mean()
        assert fits[0].error == pytest.approx(-2 * density - np.log(2 * np.pi * np.e), abs=0.05)
    if law == "lognormal":
        assert np.corrcoef(best.targets.T, np.log(columns.T))[0, 1] > 0.99


def test_flags_are_columns_of_two_values_each():
    assert learning.are_flags(np.array([[0, 5], [1, 7], [1, 5]]))
    assert not learning.are_flags(np.array([[0, 5], [1, 7], [1, 6]]))


def test_a_category_becomes_indicators_of_its_commonest_levels_less_one():
    level = np.array([0, 1, 1, 1, 2, 2, 3, 3, 3, 3])
    points, rows = np.column_stack([level, np.ones(10), np.arange(10)]), np.arange(10)
    expected = np.column_stack([rows, level == 3, level == 1, level == 2])
    assert_array_equal(learning.as_numbers(points, {0: 4}, rows), expected)
    assert_array_equal(learning.as_numbers(points, {0: 4}, rows, 2), expected[:, :3])


@pytest.mark.parametrize(("sampled", "axes"), [(40, 4), (4, 3)])
def test_very_many_columns_become_the_samples_principal_axes(rng, monkeypatch, sampled, axes):
    monkeypatch.setattr(learning, "MAX_COLUMNS", 4)
    points = rng.normal(size=(60, 7)) + 50 * rng.normal(size=7)
    found = learning.as_numbers(points, {}, np.arange(sampled))
    vectors = np.linalg.eigh(np.cov(points[:sampled].T))[1][:, -axes:]
    assert found.shape == (60, axes)
    assert_allclose(subspace_angles(found, points @ vectors), 0, atol=1e-6)
    assert_array_equal(found, learning.as_numbers(points, {}, np.arange(sampled)))
    assert_array_equal(learning.as_numbers(points[:, :4], {}, np.arange(sampled)), points[:, :4])


@pytest.mark.parametrize("kept", [0, 10**6])
def test_a_ridge_is_the_same_whether_or_not_it_keeps_its_features(rng, monkeypatch, kept):
    module = "ckcca.estimator.conditioning.regression.ridge"
    monkeypatch.setattr(f"{module}._KEPT_VALUES", kept)
    monkeypatch.setattr(f"{module}._CHUNK", 16)
    z, targets = np.column_stack([np.arange(50) % 5, rng.normal(size=50)]), rng.normal(size=(50, 2))
    line = Term((2,), z[:, 1:], Linear("Z", 1, {}), Pivots(0)).sketch.leading(1e-9, 1)
    ridge = Ridge(Design(Views({}), [((2,), line)], 0, 4.0), z, 0.7)
    empty = ridge.nbytes
    written = np.column_stack([np.ones(50), z[:, 1], 2 * np.eye(5)[np.arange(50) % 5]])
    hat = written @ np.linalg.solve(written.T @ written + np.diag([0] + [0.7] * 6), written.T)
    assert_allclose(ridge.leverage(), hat.diagonal())
    assert_allclose(ridge.fit(targets).combine(np.array([[1], [2]]))(z), hat @ targets @ [[1], [2]])
    assert ridge.parameters == np.linalg.matrix_rank(written)
    assert empty >= z.nbytes + ridge.labels.nbytes
    assert ridge.nbytes - empty == (50 * 2 * 8 if kept else 0)


def test_weighted_rows_decide_which_terms_are_chosen(rng):
    z, noise = rng.normal(size=(2, 200, 1))
    quiet = np.arange(200) < 60
    target, searcher = z + noise * np.where(quiet, 1, 30)[:, None], search_on(z)
    assert kinds(searcher.run(target, row_weights=np.where(quiet, 900.0, 1))) == [(Linear, [0])]
    assert not searcher.run(target).weights


def test_the_search_passes_on_its_effort_and_seeks_no_season_beside_an_index(indexed, monkeypatch):
    (searcher, index, z), asked, refined = indexed, [], set()
    admit = search._admit
    monkeypatch.setattr(search, "_admit", lambda *given: refined.add(given[-1]) or admit(*given))
    monkeypatch.setattr(searcher.nominees, "tiers", lambda _, __, *rest: asked.append(rest) or [[]])
    for given, effort, seasons in [
        (None, search.UP_TO_PAIRS, True),
        (index, search.ADDITIVE, False),
        (None, search.ROUGH, False),
    ]:
        refined.clear()
        searcher.run(index(z), given, effort)
        # A screen takes the better of two columns, which gains log 2 by chance.
        assert asked.pop() == (
            pytest.approx(search._WORTHWHILE + np.log(2)),
            seasons,
            effort.joined,
        )
        assert refined == {effort.refine} == {effort is not search.ROUGH}


def test_a_search_on_a_sample_repeats_itself_and_fits_an_index_on_all_rows(rng):
    z = np.column_stack([rng.normal(size=400), np.arange(400) % 3])
    first, second = (search_on(z, {1: 3}, rows=100) for _ in range(2))
    assert_array_equal(first.wide, second.wide)
    index = first.ridge(first.run(z[:100, :1], effort=search.ROUGH)).fit(z[:, :1])
    target = np.cos(z[:, :1])
    choice = first.run(target[:100], index, search.INDEX_ONLY)
    assert first.ridge(choice).residual(target).std() < 0.03
    assert_array_equal(first.design(choice).views(z)[:, 2:], z[:, [1, 1]])
    assert {t.kernel.block for t in first._index_terms(index, 0.1)} == {"Z"}
    assert first._index_terms(replace(index, coefficients=np.eye(2)[:, :1] * [1, 2]), None) == []


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ({}, "rules"),
        ({"smooth": Linear("Z", 1, {})}, "untried"),
        ({"smooth": Rbf("Z", 1, {})}, "untried"),
        ({"smooth": Rbf("Z", 2, {})}, "rules"),
        ({"missed": 0.9}, "untried"),
        ({"missed": 0.9, "strictness": 0.5}, "rules"),
        ({"missed": 0.9, "strictness": 0.5, "rows": 226}, "untried"),
        ({"first": -3.1}, "smooth"),
        ({"lead": -0.1}, "smooth"),
        ({"lead": 0.1}, "both"),
        ({"lead": condition_cost(2) - 0.1}, "both"),
        ({"lead": 999, "conditions": 21}, "both"),
        ({"lead": 0.1, "of rules": 0.1}, "both"),
        ({"lead": 0.1, "of rules": 9}, "both"),
    ],
)
def test_rules_are_tried_where_a_rough_fit_misses_much_and_must_lead_clearly(rng, case, outcome):
    get, kernel = case.get, Rules.without_conditions(2, False)
    z, target = rng.normal(size=(2, get("rows", 101), 2))
    for _ in range(get("conditions", 1)):
        kernel = kernel.split(0, 0, 0.0)
    of_z = get("smooth", Threshold("Z", 1, {}, 0))
    term, rules = (
        Term((0, 2)[: k.columns], z[:, : k.columns], k, Pivots(0)) for k in (of_z, kernel)
    )
    missed = get("missed", 1.1) * search._WORTH_RULES / (len(z) - 1) ** 0.5
    smooth = Choice({term: 1}, 0, None, None, missed)
    ruled = Choice({rules: 2}, 0, None, None, get("of rules", 0.7) * missed)
    searcher, needs = search_on(z, strictness=get("strictness", 1)), []
    start = Evidence(target, None, None).log_evidence
    evidences = iter(start + 50 + np.array([0, get("first", -2.9), get("lead", kernel.cost + 0.1)]))
    searcher._grow = lambda fit, chosen: chosen.append(term)
    searcher._choice = lambda fit, chosen, index: ruled if rules in chosen else smooth
    searcher._net_evidence = lambda *_: next(evidences)
    searcher.nominees.rules = lambda _, __, needed, trees: needs.append((needed, trees)) or rules
    found = searcher.run_with_rules(target)
    expected = pytest.approx(50 * search._PROMISING), "strictness" in case
    assert needs == [expected] * (outcome != "untried")
    if outcome == "both":
        middle = np.median([missed, ruled.unlearned, 2 * ruled.unlearned])
        assert (found.weights, found.unlearned) == ({term: 1, rules: 2}, middle)
    else:
        assert found is (ruled if outcome == "rules" else smooth)


@pytest.mark.parametrize(
    ("kurtosis", "quick_error", "views"), [(0.9, -9, 1), (1.1, 0.9, 2), (1.1, 1.1, 1)]
)
@pytest.mark.parametrize("size", [0.1, 10])
def test_scores_get_a_full_search_only_for_heavy_noise_and_if_a_quick_one_comes_near(
    rng, size, kurtosis, quick_error, views
):
    columns, sample, efforts = rng.lognormal(size=(2000, 2)), np.arange(1000), []
    # Signs on a share p of the rows have the kurtosis 1/p.
    counts = np.round(500 / np.array([1, kurtosis * learning._HEAVY_KURTOSIS])) * 2
    residuals = size * (-1.0) ** sample[:, None] * (sample[:, None] < counts) * [9, 1]
    seen = Views.of(columns, sample)
    stretches = [seen.log_stretch(columns[sample], view) for view in range(2)]
    factor = np.exp((quick_error * learning._NEAR / 2 + stretches[1] - stretches[0]) / 2)
    searcher = SimpleNamespace(
        run_with_rules=lambda _: SimpleNamespace(residuals=residuals),
        run=lambda _, effort: (
            efforts.append(effort) or SimpleNamespace(residuals=factor * residuals)
        ),
    )
    fits = learning.fit_views(searcher, columns, sample)
    assert (len(fits), efforts) == (views, [search.ADDITIVE] * (kurtosis > 1))
    for view, fit in enumerate(fits):
        assert_array_equal(fit.targets, seen.whole(columns, view))
        density = norm.logpdf(residuals, scale=residuals.std(axis=0)).sum(axis=1).mean()
        expected = -2 * (density + stretches[view] + np.log(2 * np.pi * np.e))
        assert fit.error == pytest.approx(expected, abs=1e-3)
