"""How the solvers spend rank and judge their errors, on bases whose behaviour is known."""

import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import gram_singular_values
from scipy.linalg import subspace_angles
from sklearn.exceptions import ConvergenceWarning

from ckcca.estimator import small_matrices
from ckcca.estimator.conditioning.absent import NoZ
from ckcca.estimator.conditioning.fixed_kernel import FixedKernel
from ckcca.estimator.data.rows import negligible
from ckcca.estimator.features.basis import CHUNK_ROWS, Basis
from ckcca.estimator.features.blocks import Block, Expansion
from ckcca.estimator.solvers import budgets, exact, low_rank, planner, refusal
from ckcca.estimator.solvers import task as tasks
from ckcca.estimator.solvers.budgets import BelowExactCost, WithinLimits
from ckcca.estimator.solvers.low_rank import Pass
from ckcca.estimator.solvers.solution import Solution
from ckcca.estimator.solvers.task import DEFAULT_TOL, FIRST_RANK, Task
from ckcca.operators.kernels import Delta, Linear, Rbf
from ckcca.operators.moments import Covariances


def task_of(rows=1000, tol=1e-4, memory_mb=4096, epsilons=(0.1, 0.01), count=2):
    points = np.broadcast_to(0.0, (rows, 1))
    x, y, *z = (Block(points, Rbf("X", 1, {}), epsilon) for epsilon in epsilons)
    conditioning = FixedKernel(*z) if z else NoZ()
    return Task([x, y], conditioning, count, tol, memory_mb, np.random.default_rng(0), False)


def memory_for(rank):
    """The megabytes that allow this total rank."""
    return 6 * 8 * (rank + 0.5) * (rank + 0.5 + CHUNK_ROWS) / 2**20


def pass_of(error, residuals=(0, 0), rank_errors=(0, 0), rounding=0.0):
    by_row = np.outer(residuals, [0.5, 1.5]).astype(np.float32)
    solution = Solution("low_rank", None, None, None, error, None)
    return Pass(solution, by_row, np.array(rank_errors, float), rounding)


class Needy:
    """It stands for a basis that needs so much rank, and notes what it is asked for."""

    def __init__(self, needed):
        self.needed, self.rank, self.asked = needed, 0, []

    def grow_to(self, target, max_rank):
        self.asked.append((target, max_rank))
        self.rank = max(self.rank, min(self.needed, max_rank))
        return self.rank < max_rank

    def repair(self, rows, residuals, target, max_rank):
        assert rows[-1] == len(rows) - 1 and residuals.dtype == float
        self.grow_to(target, max_rank)


def started(task, *needed):
    budget, bases = WithinLimits(task), [Needy(rank) for rank in needed]
    assert budget.grow(bases, None)
    return budget, bases


def test_a_task_knows_what_its_memory_holds():
    assert task_of(rows=1024).exact_mb == 2 * np.empty((1024, 1024)).nbytes / 2**20
    assert task_of(rows=1024, epsilons=(1, 1, 1)).exact_mb == 24
    for rank in (7, 300, 5000):
        assert task_of(memory_mb=memory_for(rank)).memory_rank == rank
    assert task_of(memory_mb=1e-9).memory_rank >= 3
    message = str(task_of(rows=10_240, memory_mb=50).refusal(0.0123))
    assert message.startswith("tol=0.0001 cannot be met on 10,240 rows within max_memory_mb=50:")
    assert "about 1.2e-02" in message and message.endswith("needs 1,600).")


def test_the_default_rank_keeps_a_pass_within_its_work_unless_the_first_ranks_need_more():
    rank = task_of(rows=10**5).default_rank
    assert 10**5 * rank**2 <= tasks._DEFAULT_MAX_WORK < 10**5 * (rank + 1) ** 2
    assert task_of(rows=100).default_rank == tasks._DEFAULT_MAX_RANK
    assert task_of(rows=10**9).default_rank == 2 * FIRST_RANK
    assert task_of(rows=10**9, count=1000).default_rank == 4000
    assert task_of(memory_mb=memory_for(100)).default_rank == 100


def test_only_the_default_tolerance_gives_way_and_only_where_a_pass_is_dear():
    default = task_of(rows=10**6, tol=None)
    assert default.tol == default.tol_at(10) == DEFAULT_TOL
    assert default.tol_at(500) == negligible(10**6)
    assert replace(default, z=SimpleNamespace(width=3)).tol == negligible(10**6)
    assert task_of(rows=10**10, tol=None).tol_at(500) == DEFAULT_TOL
    assert task_of(rows=10**6, tol=1e-9).tol_at(500) == 1e-9


def test_first_targets_follow_epsilon_and_the_tolerance_and_relax_with_the_rows():
    def shares(rows, tol=1e-6):
        return task_of(rows, tol).first_targets / [0.1, 0.01] / tol

    assert 0 < shares(100)[0] == pytest.approx(shares(100, 1e-7)[1])
    assert shares(100)[0] < 1 < shares(1000)[0]
    assert_allclose(shares(40_000), 2 * shares(10_000))
    assert_allclose(shares(10**8), shares(10**9))
    assert (0.5 * shares(10**6, tol=0.5) < 0.1).all()


def test_a_pass_meets_a_tolerance_that_only_rounding_keeps_from_it():
    assert pass_of(1e-3).meets(1e-3)
    assert not pass_of(1.1e-3).meets(1e-3)
    assert pass_of(1.9e-3, rounding=1e-3).meets(1e-9)
    assert not pass_of(2.1e-3, rounding=1e-3).meets(1e-9)


def test_below_the_exact_cost_targets_tighten_a_few_times_and_one_costly_block_settles_it():
    task, bases = task_of(rows=6000), [Needy(5), Needy(5)]
    budget, last = BelowExactCost(task), None
    while budget.grow(bases, last):
        last = pass_of(1.0)
    for basis, first in zip(bases, task.first_targets, strict=True):
        targets, limits = np.transpose(basis.asked)
        assert targets[0] == first
        assert 1 < len(targets) < 5 and (targets[1:] < targets[:-1] / 2).all()
        assert set(limits) == {6000 / budgets._BREAK_EVEN}
    assert not BelowExactCost(task).grow(bases, pass_of(1e-4))
    bases = [Needy(6000), Needy(5)]
    assert not BelowExactCost(task).grow(bases, None)
    assert bases[1].rank == 0


def test_within_limits_a_failing_block_doubles_its_rank_and_ends_with_what_the_other_leaves():
    task = task_of(memory_mb=memory_for(2600))
    budget, bases = started(task, 10**6, 100)
    assert [basis.asked for basis in bases] == [[(t, FIRST_RANK)] for t in task.first_targets]
    ranks = []
    while budget.grow(bases, pass_of(1e-2, (1e-6, 0), (1e-2, 0))):
        ranks.append([basis.rank for basis in bases])
    assert ranks == [[512, 100], [1024, 100], [2500, 100]]
    # The error is a hundred times too large, so the residual must be a hundredth.
    assert bases[0].asked[1][0] == pytest.approx(1e-8, rel=1e-6, abs=0)
    assert len(bases[1].asked) == 1


@pytest.mark.parametrize(
    ("tol", "total", "rank"),
    [(1e-4, 530, 265), (None, 530, 256), (None, 800, 400), (None, 100, 50)],
)
def test_two_failing_blocks_share_the_memory_and_the_default_spares_a_futile_pass(tol, total, rank):
    budget, bases = started(task_of(rows=100, tol=tol, memory_mb=memory_for(total)), 10**6, 10**6)
    budget.grow(bases, pass_of(1e-2, (1e-6, 1e-6), (1e-2, 1e-2)))
    assert [basis.rank for basis in bases] == [rank, rank]


@pytest.mark.parametrize(("error", "repaired"), [(2.9e-5, False), (3.1e-5, True)])
def test_a_block_fails_if_it_takes_over_half_of_what_rounding_leaves(error, repaired):
    budget, bases = started(task_of(), 50, 50)
    bases[1].needed = 10**6
    assert budget.grow(bases, pass_of(2e-4, (0, -1e-12), (0, error), rounding=4e-5)) == repaired
    assert bases[1].asked[1:] == [(0, FIRST_RANK)] * repaired
    assert not budget.grow(bases, pass_of(1e-4, (0, 0), (1, 1)))


def test_rows_far_from_every_landmark_are_repaired_though_the_estimate_is_content():
    allowed = budgets._MOST_RESIDUAL * 1e-4 * np.array([0.1, 0.01])
    budget, bases = started(task_of(), 50, 50)
    bases[0].needed = bases[1].needed = 60
    assert budget.grow(bases, pass_of(0, allowed * [0.9, 1.1]))
    assert [basis.rank for basis in bases] == [50, 60]
    budget, bases = started(task_of(rows=100), 10**6, 10**6)
    assert not budget.grow(bases, pass_of(0, 9 * allowed))


@pytest.mark.parametrize(("missed_rows", "misses"), [(9, False), (11, True)])
def test_a_few_rows_that_the_basis_of_z_misses_cost_only_their_share(missed_rows, misses):
    residuals = np.zeros((3, 10**5), np.float32)
    residuals[2, :missed_rows] = 1
    for tol, epsilon in [(1e-4, 0.1), (1e-2, 1e-2 / budgets._MOST_RESIDUAL)]:
        budget = WithinLimits(task_of(rows=10**5, tol=tol, epsilons=(0.1, epsilon, 1e-9)))
        assert budget._misses_rows(residuals).tolist() == [False, False, misses]


def test_the_default_settles_for_the_sampling_error_once_a_block_reaches_its_rank():
    last = pass_of(0.9 * negligible(10**6), (0, 0), (1e-4, 1e-4))
    for needed, again in [(10**6, False), (200, True)]:
        budget, bases = started(task_of(rows=10**6, tol=None), needed, 200)
        bases[1].needed += 1
        assert budget.grow(bases, last) == again


@pytest.mark.parametrize(
    ("tol", "needed", "rows", "tried"),
    [
        (1e-4, 999, 501, True),
        (None, 999, 501, False),
        (1e-4, 9, 501, False),
        (1e-4, 999, 500, False),
    ],
)
def test_a_trial_is_made_only_where_a_required_tolerance_may_be_hopeless(
    monkeypatch, tol, needed, rows, tried
):
    task, trials = task_of(rows, tol, memory_for(1000)), []
    monkeypatch.setattr(budgets, "refuse_if_hopeless", lambda *given: trials.append(given))
    started(task, 9, needed)
    assert trials == [(task, FIRST_RANK)] * tried


def test_a_trial_refuses_by_extrapolating_the_decay_of_the_endless_kernels(rng, monkeypatch):
    monkeypatch.setattr(refusal, "_PILOT_ROWS", 200)
    sides = [Block(rng.normal(size=(2000, 2)), Rbf("X", 2, {}, 9.0), e) for e in (0.1, 0.01)]
    finite = sides[1]._replace(kernel=Linear("y", 2, {}))

    def refuses(tol, sides, before, after):
        passes = [pass_of(0.9, before), pass_of(0.64, after)]

        def solve(bases, z, count, verbose):
            assert (bases[0].rank, len(bases[0].block.points)) == (20 // len(passes), 200)
            return passes.pop(0)

        monkeypatch.setattr(low_rank, "solve", solve)
        task = replace(task_of(tol=tol, memory_mb=memory_for(160)), sides=sides)
        try:
            refusal.refuse_if_hopeless(task, 20)
        except ValueError as error:
            return "about 6.4e-01" in str(error)
        return False

    # Two doublings each halve the error three times, and all rows are ten times the trial's.
    halving = (0.4, 0.02), (0.1, 0.02)
    assert refuses(0.9e-3, sides, *halving) and not refuses(1.1e-3, sides, *halving)
    # Alone, a block has room for a third doubling.
    halving = (0.4, 0.01), (0.2, 0.01)
    assert refuses(1.2e-4, [sides[0], finite], *halving)
    assert not refuses(1.3e-4, [sides[0], finite], *halving)
    assert not refuses(1e-9, [sides[0], finite], (0.4, 0.1), (0.2, 0.1))
    assert not refuses(1e-9, sides, (0, 0), (0, 0))
    assert not refuses(0.07, sides, (0.1, 0.1), (0.2, 0.2))


def test_a_kernel_has_finite_rank_by_its_columns_or_its_distinct_rows(rng):
    line = Block(rng.normal(size=(30, 3)), Linear("X", 3, {}), 1)
    table = Block(np.arange(30.0)[:, None] % 3, Delta("X", 1, {}), 1)
    for block in (line, table):
        assert refusal._has_rank_within(block, 3) and not refusal._has_rank_within(block, 2)


@pytest.mark.parametrize(
    ("solver", "task", "budget", "result"),
    [
        ("auto", task_of(), BelowExactCost, "exact"),
        ("auto", task_of(tol=0.5), BelowExactCost, "low_rank"),
        ("auto", task_of(rows=10_000), BelowExactCost, "exact"),
        ("auto", task_of(tol=None), BelowExactCost, "exact"),
        ("auto", task_of(rows=10_000, tol=None), WithinLimits, "low_rank"),
        ("auto", task_of(rows=1024, memory_mb=15.9), WithinLimits, "low_rank"),
        ("low_rank", task_of(), WithinLimits, "low_rank"),
        ("exact", task_of(rows=1024, tol=0.5, memory_mb=16), None, "exact"),
    ],
)
def test_the_planner_turns_to_the_exact_solver_where_it_can(
    monkeypatch, solver, task, budget, result
):
    used = []
    monkeypatch.setattr(planner, "_passes_within", lambda _, b: used.append(b) or pass_of(0.1))
    monkeypatch.setattr(exact, "solve", lambda *_: SimpleNamespace(solver="exact"))
    assert planner._cheapest_solution(task, solver).solver == result
    assert [type(found) for found in used] == [budget] * bool(budget)


@pytest.mark.parametrize(
    ("rows", "tol", "error", "warns"),
    [(100, None, 0.09, 0), (100, None, 0.11, 1), (10**8, None, 1e-3, 0), (100, 0.5, 0.5, 0)],
)
def test_the_default_warns_of_an_error_that_stands_out(monkeypatch, rows, tol, error, warns):
    monkeypatch.setattr(planner, "_cheapest_solution", lambda *_: pass_of(error).solution)
    with warnings.catch_warnings(record=True, action="always") as caught:
        planner.solve(task_of(rows, tol), "auto")
    assert [warning.category for warning in caught] == [ConvergenceWarning] * warns


def test_a_coarse_rank_misses_so_many_times_more_within_limits():
    energies = 0.5 ** np.arange(1, 21)
    # Each feature halves the residual, so a fourfold one takes two features, which remove three.
    assert low_rank._coarse_rank(energies, 0.5**20, 4, 0) == (18, pytest.approx(1 / 3))
    assert low_rank._coarse_rank(energies, 0.5**20, 4, 0.25) == (15, pytest.approx(1 / 31))
    assert low_rank._coarse_rank(energies, 1.0, 4, 0)[0] == 10
    assert low_rank._coarse_rank(energies[:3], 1.0, 4, 0) == (1, pytest.approx(8 / 3))
    assert low_rank._coarse_rank(1e9 * energies, 1e-6, 4, 0) == (20, 0)
    assert low_rank._coarse_rank(energies[:0], 1.0, 4, 0) == (0, 0)


@pytest.mark.parametrize("short", [0, 1, 2])
@pytest.mark.parametrize("residual", [0.01, 2.0])
def test_the_error_of_a_rank_is_the_change_from_a_coarser_one_in_proportion(rng, short, residual):
    features = rng.normal(size=(50, 6)) + rng.normal(size=(50, 1))

    def values(kept):
        grams = [f[:, :n] @ f[:, :n].T for f, n in zip(np.hsplit(features, 3), kept, strict=True)]
        return gram_singular_values(*grams, 0.1)[:2]

    spectra = [(np.ones(2), residual * (i == short)) for i in range(3)]
    covariances = Covariances.split(np.cov(features.T, bias=True), 2, 2)
    errors = low_rank._rank_errors(covariances, (0.1,) * 3, values([2, 2, 2]), spectra)
    change = np.abs(values([2, 2, 2]) - values(2 - np.eye(3, dtype=int)[short])).max()
    expected = change * (low_rank._SAFETY * residual if residual < 1 else 1 + residual)
    assert_allclose(errors, [0, 0, expected] if short == 2 else [expected, expected, 0])


def test_a_pass_at_full_rank_is_exact_and_its_error_is_the_rounding_of_each_block(rng):
    hidden = rng.normal(size=(40, 1))
    kernels = Linear("X", 2, {}), Rbf("y", 2, {}, 2.0), Rbf("Z", 2, {}, 3.0)
    blocks = [
        Block(rng.normal(3, size=(40, 2)) + hidden, kernel, epsilon)
        for kernel, epsilon in zip(kernels, (1e-9, 1e-3, 1e-2), strict=True)
    ]
    bases, z = [Basis(block, rng) for block in blocks], FixedKernel(blocks[2])
    assert not any(basis.grow_to(0, 2) for basis in bases)
    rough = low_rank.solve(bases, z, 3, False)
    assert rough.solution.error == pytest.approx(min(rough.rank_errors[1:].sum(), 1))
    assert all(basis.grow_to(0, 99) for basis in bases)
    found = low_rank.solve(bases, z, 3, False)
    truth = gram_singular_values(
        *(b.kernel(b.points, b.points) for b in blocks), [1e-9, 1e-3, 1e-2]
    )
    assert_allclose(found.solution.values, truth[:2], atol=1e-6)
    assert found.solution.hs_norm() == pytest.approx(np.linalg.norm(truth), abs=1e-5)
    # The linear kernel has no direction without variance, so its tiny ε does no harm.
    least = np.linalg.eigvalsh(np.cov(blocks[0].points.T, bias=True))[0]
    sizes = [block.kernel.diagonal(block.points).mean() for block in blocks]
    parts = list(map(Block.rounding, blocks, sizes, (least, 0, 0), strict=True))
    assert found.solution.error == found.rounding == pytest.approx(sum(parts), rel=1e-6, abs=0)
    dense = exact.solve([blocks[1], blocks[1]], z, 1, rng, False)
    assert dense.error == pytest.approx(2 * parts[1] + parts[2], rel=1e-6, abs=0)
    assert low_rank._dimension(Basis(Block(hidden, Linear("X", 3, {1: 4, 2: 2}), 1), rng)) == 7


@pytest.mark.parametrize(
    "top", [[0.9, 0.9, 0.9, 0.5], [0.9, 0.5, 0.5, 0.5], [0.9, 0.8, 0.7, 0.6], [0.9, 0.9, 0.9, 0.9]]
)
def test_the_leading_span_holds_every_copy_of_a_repeated_eigenvalue(rng, top):
    values = np.append(top, np.linspace(0.45, 0, 96))
    span = exact._leading_span(lambda vector: values * vector, 100, 4, rng)
    assert span.shape[1] < 9
    assert_allclose(subspace_angles(span, np.eye(100, 4)), 0, atol=1e-6)


def test_the_leading_span_seeks_no_further_than_a_clear_gap(rng, monkeypatch):
    values, searches, eigs = np.append([0.9, 0.8, 0.7], np.linspace(0.3, 0, 97)), [], exact.eigs
    monkeypatch.setattr(
        exact, "eigs", lambda a, k, **rest: searches.append(k) or eigs(a, k, **rest)
    )
    exact._leading_span(lambda vector: values * vector, 100, 3, rng)
    assert searches == [3, 1]


def test_the_leading_span_parts_values_that_crowd_at_the_top(rng):
    values = 1 - np.linspace(0, 1, 100) ** 2
    span = exact._leading_span(lambda vector: values * vector, 100, 1, rng)
    assert_allclose(subspace_angles(span, np.eye(100, 1)), 0, atol=1e-4)


def test_a_finished_solution_is_padded_and_positive_at_its_first_large_value():
    x = np.array([[-0.1, 0.1], [0.9, -0.8], [-1.0, 1.0]])
    f = Expansion(Linear("X", 2, {}), np.arange(2), np.eye(2), np.eye(2), np.zeros(2))
    both = f.combine(np.hstack([np.eye(2), np.eye(2)]))
    done = Solution("exact", np.array([0.5, 0.2]), [f, f], both, 0, None).finished(x, 3)
    expected = x @ [[1, 0, 0], [0, -1, 0]]
    assert_array_equal(done.values, [0.5, 0.2, 0])
    assert_allclose([function(x) for function in done.functions], [expected, expected])
    assert_allclose(done.on_z(x), np.hstack([expected, expected]))


def test_small_factorisations_name_their_failure():
    with pytest.raises(np.linalg.LinAlgError, match=r"^The matrix is not positive definite\.$"):
        small_matrices.inverse_factor(-np.eye(2))
