import math

import numpy as np
import pytest

from ckcca.audit import perturbation
from ckcca.audit.perturbation import Perturbation

TIED, TAU = np.diag([0.8, 0.8, 0.4]), 0.8**2 - 0.4**2
STRETCHED = np.diag([0.9, 0.7, 0.5])


def turned(sine):
    """The second singular vector turns towards the third, and no singular value moves."""
    cosine = math.sqrt(1 - sine**2)
    return Perturbation.of(TIED, TIED @ [[1, 0, 0], [0, cosine, sine], [0, -sine, cosine]], 2)


def test_a_turn():
    case = turned(0.6)
    assert (case.tau, case.distance) == pytest.approx((TAU, 0.6 * TAU))
    assert case.lemma_3_share == pytest.approx(0)
    assert case.lemma_4_share == pytest.approx(0.6**2 / (8 * 0.6))
    moved = math.hypot(1 - 0.8, 0.6) * math.hypot(0.8, 0.4)
    assert case.magnification == pytest.approx(math.sqrt(2) * 0.6 * TAU / moved)
    assert not case.splits_a_tie


def test_lemma_4_asks_for_a_quarter_of_the_gap():
    assert turned(0.249).meets_lemma_4
    assert not turned(0.251).meets_lemma_4


def test_a_stretch():
    # The squares move by 0.17, 0.15 and 0.09, and leave a gap of 0.24.
    case = Perturbation.of(TIED, STRETCHED, 2)
    assert (case.distance, case.lemma_3_share, case.lemma_4_share) == pytest.approx((0.17, 1, 0))
    assert case.keeps_gap(0.24 + 2 * 0.17)
    assert not case.keeps_gap(0.24 + 2 * 0.17 + 1e-6)
    assert case.splits_a_tie
    assert not Perturbation.of(TIED, STRETCHED, 1).splits_a_tie


def test_the_last_singular_value_has_a_gap_down_to_zero():
    assert Perturbation.of(TIED, STRETCHED, 3).tau == pytest.approx(0.4**2)


def test_lemma_4_is_tried_at_each_multiplicity(found):
    cases = found(perturbation.random_perturbations)
    assert len(cases) == 200
    assert {case.multiplicity for case in cases if case.meets_lemma_4} == {1, 2, 3}
    assert 60 < sum(case.meets_lemma_4 for case in cases) < 140


def on(cases, experiment, monkeypatch):
    monkeypatch.setattr(perturbation, "random_perturbations", lambda rng: cases)
    return experiment(None).row()


@pytest.mark.parametrize(
    ("factor", "status"), [(2, "loose"), (2.1, "holds"), (4, "holds"), (4.1, "false-as-printed")]
)
def test_the_squared_operators_factor_is_4_and_can_be_2(monkeypatch, factor, status):
    cases = [turned(0.1)._replace(magnification=value) for value in (1, factor)]
    row = on(cases, perturbation.squared_operator, monkeypatch)
    assert row["status"] == status
    assert f"at most {factor:.3f}" in row["evidence"]


@pytest.mark.parametrize(
    ("experiment", "words"),
    [(perturbation.lemma_3, "at most 1.001001 of"), (perturbation.spectral_gap, "It fails in 1 ")],
)
def test_an_understated_distance_is_a_violation(monkeypatch, experiment, words):
    # The gap closes by twice the distance, so both bounds are attained.
    case = Perturbation.of(TIED, np.sqrt(np.diag([0.54, 0.54, 0.26])), 2)
    row = on([case, case._replace(distance=0.0999)], experiment, monkeypatch)
    assert (row["cases"], row["violations"]) == (2, 1)
    assert words in row["evidence"]


def test_a_gap_in_sigma_would_not_do(monkeypatch, figure):
    # Below ½, a gap in σ is wider than the gap in σ².
    cases = [Perturbation.of(TIED / 4, TIED / 4.01, 2)] * 2 + [turned(0.1)]
    evidence = on(cases, perturbation.spectral_gap, monkeypatch)["evidence"]
    assert (figure(evidence, "It fails in"), figure(evidence, "step fails in")) == (0, 2)


def test_lemma_4_counts_only_the_cases_that_meet_its_condition(monkeypatch):
    simple = Perturbation.of(STRETCHED, 0.99 * STRETCHED, 1)
    split = Perturbation.of(TIED, np.diag([0.81, 0.8, 0.4]), 2)
    # Its share is 0.2/8, until its distance is understated.
    wrong = turned(0.2)._replace(distance=0.2 * TAU / 44)
    row = on([simple, split, turned(0.2), turned(0.3), wrong], perturbation.lemma_4, monkeypatch)
    assert (row["cases"], row["violations"]) == (4, 1)
    for words in ("3 of them with", "at most 1.100 of", "in 1, which"):
        assert words in row["evidence"]
