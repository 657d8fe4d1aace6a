import math

import numpy as np
import pytest
from scipy.stats import binom, norm

from ckcca.audit import lemmas
from ckcca.audit.cases import table_law, two_signs
from ckcca.scenarios.population import Population
from ckcca.theory import bounds

LOG = math.log(6 / 0.05)
# Deviations of 5, 9 and 2, and correlations of ½, ¼ and ⅛.
POPULATION = Population.finite(
    tuple(np.array([[25.0], [81.0], [4.0]])), *np.array([[[1 / 2]], [[1 / 4]], [[1 / 8]]])
)
SAMPLE = type(POPULATION.covariances())(*np.reshape([256.0, 1225, 4, 74, 5, 2], (6, 1, 1)))


def test_the_five_terms():
    # At ε = 144 the roots are 13 and 15, and the sample's 20 and 37.
    terms = [
        (1 / 37 - 1 / 15) * 74 / 20,
        (74 - 22.5) / 15 / 20,
        22.5 / 15 * (1 / 20 - 1 / 13),
        (22.5 / 13 - 9 / 2) / 15,
        (9 / 15 - 1) / 2,
    ]
    np.testing.assert_allclose(np.ravel(lemmas.split(POPULATION, SAMPLE, 144)), terms)


def test_lemma_1_bounds_the_first_and_third_terms_by_their_own_kappa():
    m = 10**6
    first, _, third, _, _ = lemmas.split(POPULATION, SAMPLE, m**-0.33)
    assert list(lemmas.LEMMA_1.left_sides(POPULATION, SAMPLE, m)) == [first, third]
    common = 24 * LOG * m ** (1.5 * 0.33 - 0.5)
    assert lemmas.LEMMA_1.right_sides([2, 3, 5], m) == pytest.approx([36 * common, 12 * common])


def test_lemma_5_bounds_each_pair_of_blocks():
    left = lemmas.LEMMA_5.left_sides(POPULATION, SAMPLE, 100)
    np.testing.assert_allclose(np.ravel(left), [74 - 22.5, 5 - 4.5, 2 - 1.25])
    right = lemmas.LEMMA_5.right_sides([2, 3, 5], 100)
    np.testing.assert_allclose(right, 6 * np.array([6, 15, 10]) * LOG / 10)


@pytest.mark.parametrize(("limits", "counts"), [((1, 1), (0, 0)), ((1, 0.5), (100, 0))])
def test_one_exceeded_inequality_is_a_failure(limits, counts):
    law = table_law(**two_signs(np.eye(2), scale=1 / 4))
    bound = lemmas.ProbableBound(
        lambda *_: np.full((2, 1), 0.2), lambda kappas, m: kappas[0] * np.array(limits)
    )
    # As printed κ = ¼, and with the root ½.
    assert bound.failures(law, 10, np.random.default_rng(0)) == counts


def test_failures_are_plausible_up_to_one_chance_in_a_million():
    most = int(binom.isf(1e-6, 100, 0.05))
    assert [lemmas.is_plausible(count) for count in (0, most, most + 1)] == [True, True, False]


def assert_fails_at_the_rate(chance, finding, figure):
    low, high = binom.interval(0.999, 100, chance)
    assert low <= figure(finding.evidence, "bound fails in") <= high
    assert "it fails in 0 of 900 runs on that law and 8 random" in finding.evidence
    assert not finding.printed[0]


def test_lemma_1_fails_as_often_as_the_delta_method_says(found, figure):
    a, p, m = 1e-7, 0.8, 1e17
    epsilon, variance = m**-0.33, 4 * p * (1 - p) * a
    variance_error = 4 * (2 * p - 1) * a * math.sqrt(p * (1 - p) / m)
    deviation = variance * variance_error / (2 * (variance + epsilon) ** 2)
    bound = 24 * a**2 * (a + 1) * LOG / math.sqrt(epsilon**3 * m)
    finding = found(lemmas.lemma_1)
    assert figure(finding.evidence, "At $m =") == m
    assert_fails_at_the_rate(2 * norm.sf(bound / deviation), finding, figure)


def test_lemma_5_fails_as_often_as_the_normal_law_says(found, figure):
    a, m = 1e-3, 100
    deviation, bound = a * math.sqrt((1 - 0.5**2) / m), 6 * a**2 * LOG / math.sqrt(m)
    finding = found(lemmas.lemma_5)
    assert figure(finding.evidence, "At $m =") == m
    assert_fails_at_the_rate(2 * norm.sf(bound / deviation), finding, figure)


@pytest.mark.parametrize(
    ("experiment", "name"), [(lemmas.lemma_1, "lemma_1"), (lemmas.lemma_5, "lemma_5")]
)
def test_a_large_enough_constant_would_make_the_lemma_hold(planted, experiment, name):
    assert planted(experiment, bounds, name, lambda bound: 1e3 * bound)["status"] == "holds"


def test_the_root_does_not_save_a_constant_that_is_too_small(planted):
    row = planted(lemmas.lemma_5, bounds, "lemma_5", lambda bound: bound / 1e3)
    assert row["correction_holds"] is False


@pytest.mark.parametrize(("r", "factor"), [(0.5, 1 / math.sqrt(8)), (1, 1 / 2), (2, 16 / 2)])
def test_lemma_2_on_signs_of_unequal_size(r, factor):
    # Variances of 9 and 16, so that at ε = 16 the ridge keeps 3/5 of X, and more of Y.
    table = two_signs([[3, 1], [1, 3]]) | {"points": {"x": [3, -3], "y": [4, -4]}}
    bound = 0.5 / 9**r * factor * 16 ** min(r, 1)
    for points in (table["points"], {"x": [4, -4], "y": [3, -3]}):
        law = table_law(**table | {"points": points})
        assert lemmas.lemma_2_share(law, r, 16) == pytest.approx(0.5 * 2 / 5 / bound)


@pytest.mark.parametrize("r", [0.1, 0.5, 0.9])
def test_lemma_2s_factor_is_the_maximum_that_the_paper_bounds_by_more(r):
    eigenvalues = np.geomspace(1e-3, 1e3, 10_000)
    factor = bounds.lemma_2_factor(r, 1)
    assert factor == pytest.approx(np.max(eigenvalues**r / (2 * eigenvalues + 1)))
    assert (factor / r) ** 2 == pytest.approx((r / 2) ** (2 * r - 2) * (1 - r) ** (2 - 2 * r) / 4)


def test_lemma_2_is_nearly_attained(found, figure):
    evidence = found(lemmas.lemma_2).evidence
    assert 0.9 < figure(evidence, "at most") <= 1
    assert evidence.endswith("from 0.05 to 3.")


@pytest.mark.parametrize(
    ("experiment", "joint"),
    [(lemmas.lemma_1, [[0.8, 0], [0, 0.2]]), (lemmas.lemma_5, [[3 / 8, 1 / 8], [1 / 8, 3 / 8]])],
)
def test_the_counterexample_is_the_law_that_its_evidence_names(monkeypatch, experiment, joint):
    laws = []
    monkeypatch.setattr(
        lemmas.ProbableBound, "failures", lambda _, law, size, rng: laws.append(law) or (0, 0)
    )
    experiment(np.random.default_rng(0))
    np.testing.assert_allclose(laws[0].probabilities[..., 0], joint)


def test_lemma_2_may_be_attained(planted):
    assert planted(lemmas.lemma_2, lemmas, "lemma_2_share", lambda _: 1.0)["status"] == "holds"
