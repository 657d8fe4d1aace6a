"""The decisions that held-out rows make: the kernels' shapes, the ranks and ε."""

import warnings
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import gram_singular_values
from sklearn.exceptions import ConvergenceWarning

from ckcca import ConditionalKernelCCA
from ckcca.estimator import preparation
from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.features.blocks import Block
from ckcca.estimator.solvers import validated
from ckcca.estimator.solvers.task import Task
from ckcca.estimator.tuning import shaping
from ckcca.estimator.tuning.epsilons import ladder
from ckcca.estimator.tuning.held_out import CrossCheck, cross_check
from ckcca.estimator.tuning.rank_plan import RankPlan
from ckcca.estimator.tuning.sample import TuningSample
from ckcca.operators.kernels import Linear, Rbf
from ckcca.operators.moments import Covariances


def sample_of(x, y, groups=None, gamma=None, rank=24):
    kernels = (
        Rbf("X", b.shape[1], {}, gamma) if gamma else Linear("X", b.shape[1], {}) for b in (x, y)
    )
    blocks = [Block(b, kernel, 1) for b, kernel in zip((x, y), kernels, strict=True)]
    return TuningSample(blocks, np.arange(len(x)), groups, 0, rank)


def candidate(*correlations, rows=400):
    sample = SimpleNamespace(rows=range(rows), worth_of=lambda count: count / 4)
    return shaping._Candidate(sample, None, SimpleNamespace(correlations=np.array(correlations)))


def test_candidates_are_compared_in_standard_errors_of_what_their_rows_are_worth():
    assert candidate(0.5, -0.9).strength == 0.5
    assert 0.5 < candidate(0.5, 0.5).strength < 0.65
    assert candidate(0.61).beats(candidate(0.5)) and not candidate(0.59).beats(candidate(0.5))
    bar = 0.1 * shaping._CLEAR_LINK_ERRORS
    assert candidate(bar + 0.01, bar - 0.01).large_pairs.tolist() == [True, False]


@pytest.mark.parametrize("widths", [(2, 3), (3, 2)])
def test_a_judged_sample_has_the_correlations_of_ridge_cca_on_the_other_half(rng, widths):
    x, y = (rng.normal(size=(120, width)) for width in widths)
    y[:, :2] += x[:, :2] * [2, 0.7]
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    found = shaping._judged(sample_of(x, y), np.array([9.0]))
    assert_allclose(found.epsilons, [9 / 120 * b.var(axis=0).sum() for b in (x, y)])
    for half in range(2):
        own, other = np.s_[half::2], np.s_[1 - half :: 2]
        a, b = (
            np.linalg.inv(np.linalg.cholesky(v[own].T @ v[own] + 120 * e * np.eye(v.shape[1])))
            for v, e in zip((x, y), found.epsilons, strict=True)
        )
        left, values, right = np.linalg.svd(a @ x[own].T @ y[own] @ b.T, full_matrices=False)
        f, g = x[other] @ a.T @ left, y[other] @ b.T @ right.T
        cosines = (f * g).sum(axis=0) / np.linalg.norm(f, axis=0) / np.linalg.norm(g, axis=0)
        assert_allclose(found.check.claimed[half, :3], [*values, 0], atol=1e-9)
        assert_allclose(found.check.achieved[half, :3], [*cosines, 0], atol=1e-9)
    each = [shaping._judged(found.sample, np.array([p])).strength for p in shaping._PENALTIES]
    assert shaping._judged(found.sample).strength == max(each)


def test_a_link_shows_only_if_it_rests_on_many_rows_and_many_groups(rng):
    x, y = rng.normal(size=(2, 400, 1))
    far, first = np.arange(400)[:, None] < 12, np.arange(400) // 10

    def shows(x, y, groups=None):
        return shaping._judged(sample_of(x, y, groups)).shows_link

    assert shows(x, y + 0.4 * x) and shows(x, y - x, first)
    assert not shows(x, y) and not shows(x, 0 * y)
    assert not shows(x + 30 * far, y + 30 * far)
    within = np.where(np.arange(400)[:, None] < 100, 9 * x, 0)
    assert shows(x + within, y + within) and not shows(x + within, y + within, first)


def test_a_pair_without_variance_on_the_other_half_achieves_nothing():
    def half(*moments):
        xx, yy, yx = moments
        return Covariances.split(np.array([[xx, yx], [yx, yy]], float), 1, 1)

    for other, achieved in [((0, 1, 0), 0), ((1e-6, 1e-6, 9), 1), ((1, 1, -9), -1)]:
        [check] = cross_check([half(1, 1, 0.5), half(*other)], np.ones((1, 2)), 1)
        assert check.achieved[0] == achieved
    weights = [(np.ones((1, 1)), 2 * np.ones((1, 1)))] * 2
    check = CrossCheck(np.zeros((2, 2)), np.array([[0.5, -0.5]] * 2), weights)
    assert check.merit == 0.25 - 2 * 0.25
    far = np.ones((1, 1))
    assert_array_equal(check.discounted(far, far, 2, 10).achieved, [[0, -0.5]] * 2)
    assert check.achieved[0, 0] == 0.5


class Scripted:
    """It stands for a sample. Its name tells what was done to it, and `script` its correlation."""

    def __init__(self, script, widths, name=""):
        self.script, self.widths, self.name = script, widths, name
        self.kernels = [SimpleNamespace(columns=width + 1, levels=[0]) for width in widths]

    def then(self, step, which):
        sides = "".join(side for side, on in zip("xy", which, strict=True) if on)
        return Scripted(
            self.script, self.widths, f"{self.name} {step}-{sides}".strip() if sides else self.name
        )

    def with_rank(self, rank):
        return self.then("fine", [rank > 50] * 2)


class Judgement(NamedTuple):
    sample: Scripted
    strength: float
    shows_link: bool

    def beats(self, other):
        return self.strength > other.strength + 1


WIDE, NARROW, TURN, SCREEN = "wide-xy", " narrow-xy", " turn-xy", " screen-x"


@pytest.mark.parametrize(
    ("widths", "given_z", "script", "result"),
    [
        # A script gives each variant's strength. A positive one shows a link, and the rest fail.
        ((2, 2), False, {}, None),
        ((2, 2), False, {WIDE: 5}, WIDE),
        ((2, 2), False, {WIDE: 5, WIDE + NARROW: 6}, WIDE),
        ((2, 2), False, {WIDE: 5, WIDE + NARROW: -9}, WIDE),
        ((2, 2), False, {WIDE + NARROW * n: 2 * n + 1 for n in range(9)}, WIDE + NARROW * 4),
        ((2, 2), True, {"": 1} | {WIDE + NARROW * n: 2 * n + 1 for n in range(9)}, WIDE + NARROW),
        ((2, 2), True, {WIDE: 5}, None),
        ((2, 2), False, {"narrow-xy fine-xy": 5}, "narrow-xy fine-xy"),
        ((2, 2), False, {WIDE: 5, "narrow-xy fine-xy": 5.5}, WIDE),
        ((2, 2), False, {WIDE: 5, "narrow-xy fine-xy": -9}, WIDE),
        ((2, 2), True, {"": 1, "fine-xy": 5}, "fine-xy"),
        ((5, 6), False, {"narrow-x fine-xy": 5}, "narrow-x fine-xy"),
        ((1, 1), False, {"": 1, "narrow-xy fine-xy": 5, "turn-xy": 9}, ""),
        ((1, 2), False, {"wide-y": 1, "wide-y turn-y": 1}, "wide-y turn-y"),
        ((0, 2), False, {"narrow-y fine-xy": 5}, "narrow-y fine-xy"),
        ((2, 2), False, {WIDE: 5, WIDE + TURN: 4, WIDE + TURN * 2: 9}, WIDE + TURN),
        ((2, 2), False, {WIDE: 5, WIDE + TURN: 3.9}, WIDE),
        ((2, 2), False, {WIDE: 5, WIDE + TURN: -9}, WIDE),
        ((2, 2), False, {WIDE + TURN * n: 2 * n + 1 for n in range(9)}, WIDE + TURN * 5),
        ((6, 2), False, {WIDE: 5, WIDE + SCREEN: 6}, WIDE),
        ((6, 2), True, {"screen-x": 1, WIDE + SCREEN: 6}, WIDE + SCREEN),
        (
            (6, 2),
            False,
            {WIDE: 2, WIDE + NARROW: 9, WIDE + TURN: 2, WIDE + TURN + NARROW: 4},
            WIDE + TURN + NARROW,
        ),
        (
            (128, 129),
            False,
            {WIDE + SCREEN: 2, WIDE + SCREEN + " turn-x": 2},
            WIDE + SCREEN + " turn-x",
        ),
    ],
)
def test_shaping_keeps_each_step_that_is_clearly_better(
    monkeypatch, widths, given_z, script, result
):
    def judged(sample, penalties=None):
        # Given Z, the first look is at the largest ε alone.
        if penalties is not None:
            assert given_z and penalties.tolist() == [shaping._PENALTIES.max()]
        value = script.get(sample.name, 0)
        return Judgement(sample, abs(value), value > 0)

    def scaled(sample, which, factor):
        names = {shaping._GAMMA_RATIO: "narrow", 1 / shaping._GAMMA_RATIO: "wide"}
        return sample.then(names[factor], which)

    monkeypatch.setattr(shaping, "_judged", judged)
    monkeypatch.setattr(shaping, "_scaled", scaled)
    monkeypatch.setattr(shaping, "_screened", lambda sample, which: sample.then("screen", which))
    monkeypatch.setattr(
        shaping, "_turned_once", lambda best, which: best.sample.then("turn", which)
    )
    sample = Scripted(script, [width or 3 for width in widths])
    found = shaping.shaped(sample, [width > 0 for width in widths], given_z)
    assert (found and found.name) == result


def test_a_turn_favours_each_linked_direction_by_its_squared_ratio_of_signal_to_noise(rng):
    x, y = rng.normal(size=(2, 600, 3))
    y[:, :2] += x[:, 1:] * [2, 1]
    sample = sample_of(x, y / y.std(axis=0), gamma=0.01, rank=6)
    judged = shaping._judged(sample)
    for_x, for_y = shaping._turned_once(judged, [True, False]).kernels
    idle, strong, weak = np.diag(for_x.gamma)
    assert idle < strong / 100 and 8 < strong / weak < 30
    assert for_y is sample.kernels[1]
    assert np.diag(shaping._turned_once(judged, [False, True]).kernels[1].gamma).argmax() == 0
    assert [k.gamma for k in shaping._scaled(sample, [False, True], 3).kernels] == [0.01, 0.03]
    assert shaping._scaled(sample, [False, False], 3) is sample
    for_x, for_y = shaping._screened(sample, [True, False]).kernels
    assert np.diag(for_x.gamma).argmin() == 0 and for_y is sample.kernels[1]


def task_of(x, y, gamma=0.5, count=2, epsilons=(0.02, 0.03), memory_mb=4096):
    sides = [
        Block(b, Rbf("X", b.shape[1], {}, gamma), e) for b, e in zip((x, y), epsilons, strict=True)
    ]
    return Task(sides, NoZ(), count, None, memory_mb, None, False)


def plan_of(**changes):
    return RankPlan([30, 30], True, [True, True], True, None, 100, 400, 3)._replace(**changes)


def test_halves_part_the_rows_evenly_and_keep_groups_together(rng):
    first, second = validated._halves(2000, None, rng)
    assert sorted([*first, *second]) == list(range(2000)) and 900 < len(first) < 1100
    for groups in (np.arange(60) % 2, np.arange(60) % 9):
        halves = validated._halves(60, groups, rng)
        assert sorted(np.concatenate(halves)) == list(range(60))
        first, second = (set(groups[half]) for half in halves)
        assert first and second and not first & second
    thinned = validated._thinned(np.arange(0, 200, 2), 0.255, plan_of())
    assert len(thinned) == 26 and (np.diff(thinned) > 0).all() and not (thinned % 2).any()
    assert_array_equal(thinned, validated._thinned(np.arange(0, 200, 2), 0.255, plan_of()))


def test_bases_have_their_ranks_unless_the_kernel_is_used_up_or_epsilon_hides_the_rest(rng):
    x = rng.uniform(size=(300, 1))
    task = task_of(x, rng.normal(size=(300, 3)))
    smooth, rough = validated._bases(task, [40, 25], 0)
    assert smooth.rank < 12 and rough.rank == 25
    assert 1 - np.square(smooth.features(x)).sum(axis=0).mean() < 1e-10
    coarse, again = validated._bases(task, [40, 9], 0, resolution=0.01)
    squares = np.square(coarse.features(x)).mean(axis=1)
    assert 1 - squares.sum() < 0.01 * 0.02 < 1 - squares[:-1].sum()
    assert_array_equal(again.support, rough.support[:9])


@pytest.fixture
def split(rng):
    """A pass over 200 of 400 rows, which together are worth 100."""
    x, noise = rng.normal(size=(2, 400, 2))
    task = task_of(x, np.sin(x) + noise / 3)

    def made(**changes):
        halves = [np.arange(0, 400, 4), np.arange(1, 400, 4)]
        return validated._SplitPass(
            task, plan_of(**changes), validated._bases(task, [9, 7], 0), halves
        )

    return made


def test_a_split_pass_judges_each_epsilon_and_solves_on_both_halves(split, monkeypatch):
    monkeypatch.setattr(validated, "_FAR_FACTOR", 3 / validated._TOO_FEW_ROWS)
    found, rows = split(free_epsilons=[True, False]), np.flatnonzero(np.arange(400) % 4 < 2)
    features = [basis.features(basis.block.points).T for basis in found.bases]
    means = [part[rows].mean(axis=0) for part in features]
    assert_allclose(found._epsilons[:, 0], ladder(1 - means[0] @ means[0], 1, 50), rtol=1e-5)
    assert set(found._epsilons[:, 1]) == {0.03}
    assert split(free_epsilons=[False, False])._epsilons.tolist() == [[0.02, 0.03]]
    worst = [rows[np.argsort(np.square(part[rows]).sum(axis=1))[:3]] for part in features]
    far = np.unique(np.concatenate([*worst, *(basis.support for basis in found.bases)]))
    far = [part[far] - mean for part, mean in zip(features, means, strict=True)]
    halves = [
        Covariances.split(np.cov(np.hstack(features)[i::4].T, bias=True), 9, 7) for i in (0, 1)
    ]
    checks = cross_check(halves, found._epsilons, 2)
    assert_allclose(
        found._merits,
        [check.discounted(*far, 100, validated._TOO_FEW_ROWS).merit for check in checks],
    )
    # By the delta method, r² has the standard error 2r/√m.
    expected = 2 * (found._merits.max() / 50) ** 0.5 + validated._CHANCE_MERIT / 50
    assert found._merit_error == pytest.approx(expected)
    values = found.solution().values
    epsilons = [basis.block.epsilon for basis in found.bases]
    grams = (part[rows] @ part[rows].T for part in features)
    assert_allclose(values, gram_singular_values(*grams, None, [*epsilons, 1])[:2])


@pytest.mark.parametrize(
    ("losses", "biases", "best"),
    [([0, 0, 0], [5, 3, 4], 1), ([0, 1.1, 0.9], [5, 3, 4], 2), ([0, 0, 0], [1.1, 0.9, 0], 1)],
)
def test_among_good_epsilons_the_least_biased_wins_and_among_harmless_biases_the_largest(
    split, losses, biases, best
):
    found = split()
    found._merits = 1 - np.array(losses) * validated._WORTH_EPSILON * found._merit_error
    found._checks = [SimpleNamespace(bias=b * validated._HARMLESS_BIAS / 50**0.5) for b in biases]
    found.solution()
    assert [basis.block.epsilon for basis in found.bases] == found._epsilons[best].tolist()


def test_a_rank_is_cut_by_thirds_while_its_merit_stays_within_the_error(split):
    for clear_link, needed, least in [
        (True, 40, 40),
        (True, 41, 60),
        (True, 0, 16),
        (False, 0, 90),
    ]:
        found = split(clear_link=clear_link)
        found.bases = [SimpleNamespace(rank=5), SimpleNamespace(rank=90)]

        def checks_at(ranks, epsilons, found=found, needed=needed):
            assert ranks[0] == 5 and (epsilons == found._epsilons[found._merits.argmax()]).all()
            loss = (0.9 if ranks[1] >= needed else 1.1) * validated._WORTH_RANK * found._merit_error
            return [SimpleNamespace(merit=found._merits.max() - loss)]

        found._checks_at = checks_at
        assert found.least_rank(1) == least


@pytest.mark.parametrize(
    ("rows", "changes", "needed", "passes", "warns"),
    [
        (1000, {"free_ranks": False}, (99, 99), [(30, 30, 1)], False),
        (30_000, {}, (20, 21), [(30, 30, 1), (30, 60, 1)], False),
        (1000, {"free_epsilons": [False] * 2}, (20, 20), [(30, 30, 1)], False),
        (1000, {"ranks": [300, 900]}, (20, 999), [(300, 500, 1)], False),
        (1000, {"ranks": [300, 30]}, (20, 999), [(300, 30 * 2**n, 1) for n in range(5)], True),
        (80_000, {}, (17, 18), [(30, 30, 1 / 4), (17, 18, 1)], False),
        (400_000, {}, (17, 18), [(30, 30, validated._SEARCH_SHARE), (17, 18, 1)], False),
    ],
)
def test_a_short_rank_doubles_on_a_share_of_many_rows(
    monkeypatch, rows, changes, needed, passes, warns
):
    task, plan, made = SimpleNamespace(rows=rows, default_rank=1100), plan_of(**changes), []

    def bases(task, ranks, seed, resolution=0):
        assert seed == plan.seed and (resolution > 0) == (not any(plan.free_epsilons))
        # The kernels are used up at rank 500.
        return [SimpleNamespace(rank=min(rank, 500)) for rank in ranks]

    def split_pass(*arguments):
        (given, planned, bases, halves) = arguments
        assert (given, planned) == (task, plan)
        made.append((*(basis.rank for basis in bases), sum(map(len, halves)) / rows))
        return SimpleNamespace(
            bases=bases,
            suffices=lambda side, rank: rank >= needed[side],
            least_rank=needed.__getitem__,
            solution=lambda: len(made),
        )

    monkeypatch.setattr(validated, "_bases", bases)
    monkeypatch.setattr(validated, "_SplitPass", split_pass)
    with warnings.catch_warnings(record=True, action="always") as caught:
        solution, _ = validated.solve(task, plan)
    assert_allclose(made, passes, atol=1e-4)
    assert solution == len(passes)
    assert [warning.category for warning in caught] == [ConvergenceWarning] * warns


@pytest.mark.parametrize("clear_link", [False, True])
@pytest.mark.parametrize(
    ("options", "free_shapes", "free_epsilons"),
    [
        ({}, [True, True], [True, True]),
        (
            {"gamma": ("auto", 1.0), "epsilon": (0.1, "auto"), "rank": 5},
            [True, False],
            [False, True],
        ),
        ({"kernel": ("laplacian", "rbf")}, [False, True], [True, True]),
    ],
)
def test_a_plan_leaves_to_held_out_rows_what_is_free_and_only_with_a_clear_link(
    rng, monkeypatch, options, free_shapes, free_epsilons, clear_link
):
    groups, kernels = np.arange(1001) // 2, [Rbf("X", 1, {}, 7.0), Rbf("y", 1, {}, 8.0)]

    def look(sides, z, free, rows, **rest):
        assert (free, len(rows), rest["groups"] is groups) == (free_shapes, 1001, True)
        return SimpleNamespace(kernels=kernels, max_rank=0, worth_of=lambda m: m / 2), clear_link

    monkeypatch.setattr(preparation, "look_at_sample", look)
    parameters = ConditionalKernelCCA(**options).get_params()
    tables = list(rng.normal(size=(2, 1001, 1)))
    found = preparation.prepare(tables, groups, parameters, rng)
    plan = found.plan
    assert [side.kernel for side in found.sides] == found.kept.kernels == kernels
    assert plan.free_epsilons == [is_free and clear_link for is_free in free_epsilons]
    assert (plan.clear_link, plan.free_ranks) == (clear_link, "rank" not in options)
    assert (plan.independent_rows, plan.seed) == (500.5, found.kept.seed) and plan.groups is groups
    for sample in (found.kept, found.tuned_on):
        assert_array_equal(sample.groups, groups[sample.rows])
    # Until held-out rows choose it, a free ε is 1.
    assert (found.sides[1].epsilon == 1) == clear_link
    if "rank" not in options:
        fewer = [table[:1000] for table in tables]
        assert preparation.prepare(fewer, None, parameters, rng).plan is None
