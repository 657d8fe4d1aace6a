from itertools import cycle

import numpy as np
import pytest
from scipy.linalg import subspace_angles

from ckcca.audit import multiple, optimisers
from ckcca.audit.cases import covariances_of
from ckcca.operators.filters import tikhonov
from ckcca.operators.moments import Covariances
from ckcca.scenarios import Cells

# With ε = 0.1 the metrics are 4 and 1, so that the singular values are 0.4, 0.3 and 0.1.
DIAGONAL = Covariances(
    3.9 * np.eye(3),
    0.9 * np.eye(3),
    np.array([[1.9]]),
    np.diag([0.9, 0.6, 0.2]),
    np.array([[0.4], [0], [0]]),
    np.array([[0.5, 0, 0]]),
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("solve", [optimisers.solve_sequentially, optimisers.solve_trace])
def test_each_solver_finds_the_top_two_axes(solve, rng):
    problem = optimisers.Problem.of(DIAGONAL, 0.1)
    f, g = solve(problem, 2, rng)
    assert problem.value(f, g) == pytest.approx(0.4 + 0.3)
    np.testing.assert_allclose([4 * f @ f.T, g @ g.T], [np.diag([1, 1, 0])] * 2, atol=1e-6)


def test_the_rotation_error():
    metric, (first, second, third) = 4 * np.eye(3), np.eye(3) / 2
    plane = np.c_[first, second]
    turned, tilted = 0.6 * first + 0.8 * second, 0.8 * second + 0.6 * third
    within = np.c_[turned, 0.8 * first - 0.6 * second]
    assert optimisers.rotation_error(plane, within, metric) == pytest.approx(0, abs=1e-12)
    assert optimisers.rotation_error(plane, np.c_[first, tilted], metric) == pytest.approx(0.6)
    assert optimisers.rotation_error(plane, np.c_[first, 2 * second], metric) == pytest.approx(3)


def test_a_comparison_shows_a_solver_that_falls_short(monkeypatch, rng):
    assert multiple.compare(DIAGONAL, 2, rng) == pytest.approx((0, 0, 0, 0.3 - 0.1), abs=1e-6)
    # The first and third axes for X, and the first and second for Y.
    wrong = np.eye(3)[:, [0, 2]] / 2, np.eye(3)[:, :2]
    monkeypatch.setattr(multiple, "solve_trace", lambda *_: wrong)
    assert multiple.compare(DIAGONAL, 2, rng)[:3] == pytest.approx((0.3, 1, 0.3))


def test_three_symbols_tie_at_ten_thirteenths(rng):
    problem = optimisers.Problem.of(covariances_of(np.eye(3), np.eye(3)), multiple.EPSILON)
    value = problem.value(*optimisers.solve_sequentially(problem, 2, rng))
    assert value == pytest.approx(2 * (1 / 3) / (1 / 3 + 0.1))


def test_the_converse_fails_only_where_d_cuts_a_tie(found, figure):
    finding = found(multiple.theorem_3)
    assert finding.printed == [True] * 15 + [False, False] + [True] * 13
    # The first half and the link to some solution on every problem, and the converse at 13 gaps.
    assert finding.corrected == [True] * (2 * 15 + 13)
    assert figure(finding.evidence, "the gap is") == 0
    assert figure(finding.evidence, "solutions stay") > 0.5
    assert figure(finding.evidence, "recovered to") < 1e-5


@pytest.mark.parametrize("field", ["shortfall", "apart", "from_some_solution"])
def test_each_part_of_the_correction_is_checked(monkeypatch, rng, field):
    wrong = multiple.Comparison(0, 0, 0, 0.01)._replace(**{field: 1e-3})
    monkeypatch.setattr(multiple, "compare", lambda *_: wrong)
    assert multiple.theorem_3(rng).row()["correction_holds"] is False


def test_blocks_converge_and_a_single_vector_does_not(found, figure):
    finding, rows = found(multiple.section_3_inequality)
    curves = {}
    for row in rows:
        curves.setdefault(row["span"], []).append(row["rms"])
    assert list(curves) == ["block 1", "block 2", "cumulative", "single vector"]
    assert [(row["theta"], row["m"]) for row in rows] == [(0.3, 10**k) for k in range(3, 16)] * 4
    first, second, whole, single = np.array(list(curves.values()))
    assert whole[-1] < 0.6 * whole[0]
    # The two blocks hardly leak into each other, so the inequality is nearly an equality.
    assert whole[-1] == pytest.approx(np.hypot(first, second)[-1], rel=1e-3)
    assert figure(finding.evidence, "at most") == pytest.approx(1, abs=1e-3)
    assert figure(finding.evidence, "distance is") == pytest.approx(first[-1], rel=0.05)
    # A vector that lies anywhere in a plane is √½ from a given one, in rms.
    assert figure(finding.evidence, "alone is") == round(single[-1], 2)
    assert single[-1] == pytest.approx(0.5**0.5, abs=0.15)
    assert len(finding.printed) == 20 * 13


def test_the_evidence_quotes_the_worst_problem(monkeypatch, rng, figure):
    problems = []

    def compare(sample, count, rng):
        problems.append((len(sample.xx), count))
        step = len(problems)
        return multiple.Comparison(1e-12 * step, 1e-8 * step, 0, gap=1)

    monkeypatch.setattr(multiple, "compare", compare)
    evidence = multiple.theorem_3(rng).evidence
    assert set(problems[:4]) == {(3, 1)}
    assert set(problems) == {(3, 1), (3, 2), (4, 1), (4, 2), (4, 3)}
    # There are 24 calls, and the figures have one digit.
    assert figure(evidence, "values to") == pytest.approx(2e-11)
    assert figure(evidence, "recovered to") == pytest.approx(2e-7)


def test_a_tie_is_judged_by_its_farthest_solutions(monkeypatch, rng, figure):
    results = cycle([multiple.Comparison(1e-12, 0.1, 0, 1), multiple.Comparison(0, 0.9, 0, 1)])
    monkeypatch.setattr(multiple, "compare", lambda *_: next(results))
    assert figure(multiple.theorem_3(rng).evidence, "solutions stay") == 0.9


def test_the_first_blocks_distance_is_the_ridges_bias(found):
    population = Cells.model_validate({"jitters": 2, "points": 48}).law(0).population
    rows = found(multiple.section_3_inequality)[1]
    last = [row for row in rows if row["span"] == "block 1"][-1]
    regularised = population.regularised(last["m"] ** -last["theta"], tikhonov)
    angles = subspace_angles(np.linalg.svd(regularised).Vh[:2].T, population.truth.x[:, :2])
    assert last["rms"] == pytest.approx(np.linalg.norm(np.sin(angles)), rel=1e-2)


@pytest.mark.parametrize(("whole", "status"), [(5, "holds"), (5.01, "false-as-printed")])
def test_the_blocks_distances_add_in_squares(monkeypatch, rng, whole, status):
    distances = cycle([3, 4, whole, 1])
    monkeypatch.setattr(multiple, "subspace_distance", lambda *_: next(distances))
    monkeypatch.setattr(multiple, "REPLICATES", 1)
    assert multiple.section_3_inequality(rng)[0].status == status
