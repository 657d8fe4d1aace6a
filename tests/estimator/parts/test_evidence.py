"""The marginal likelihood's parts, against a Gaussian process with dense matrices."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ckcca.estimator.conditioning.regression.evidence import Evidence

ROWS = 60
CONTRASTS = np.linalg.svd(np.ones((1, ROWS)))[2][1:]


def precision(gram):
    """The inverse covariance of a process with unit noise and a free intercept."""
    return (
        CONTRASTS.T @ np.linalg.inv(CONTRASTS @ gram @ CONTRASTS.T + np.eye(ROWS - 1)) @ CONTRASTS
    )


def dense_evidence(gram, targets):
    inverse = precision(gram)
    energy = np.diag(targets.T @ inverse @ targets)
    volume = -np.log(np.linalg.eigvalsh(inverse)[1:]).sum()
    return -((ROWS - 1) * np.log(energy).sum() + targets.shape[1] * volume) / 2


@pytest.fixture
def problem(rng):
    """Two terms, the labels of a category, and three targets that depend on them all."""
    terms, labels = rng.normal(size=(2, 4, ROWS)), np.arange(ROWS) % 9
    targets = (terms[0] + terms[1] / 3).T @ rng.normal(size=(4, 3)) + rng.normal(size=(ROWS, 3))
    return terms, labels, (5 + targets + rng.normal(size=(9, 3))[labels]) * [1, 10, 0.1]


def test_residuals_gains_and_freedom_are_those_of_the_dense_process(problem):
    terms, _, targets = problem
    fit, grams = Evidence(targets, None, None), [np.zeros((ROWS, ROWS))]
    for term, weight in zip(terms, (0.7, 0.02), strict=True):
        fit.add(term, weight)
        grams.append(weight * term.T @ term)
    evidences = [dense_evidence(gram, targets) for gram in np.cumsum(grams, axis=0)]
    assert_allclose(fit.gains, np.diff(evidences), rtol=1e-4)
    assert_allclose(fit.residuals, precision(sum(grams)) @ targets, atol=1e-9)
    assert_allclose(fit.freedom(), [np.trace(g @ precision(sum(grams))) for g in grams[1:]])


def test_reweighing_ends_at_a_maximum_of_the_dense_evidence(problem):
    terms, labels, targets = problem
    fit = Evidence(targets, labels, None)
    for term in terms:
        fit.add(term, 30.0)
    for _ in range(15):
        fit.reweigh()
    grams = np.array([*(term.T @ term for term in terms), labels[:, None] == labels])
    weights = np.append(fit.weights[1:], fit.level_weight)
    best = dense_evidence(np.tensordot(weights, grams, 1), targets)
    # The levels' weight comes from a coarse grid.
    for i, step in enumerate([1.03, 1.03, 1.7]):
        for factor in (step, 1 / step):
            moved = np.where(np.arange(3) == i, factor, 1) * weights
            assert dense_evidence(np.tensordot(moved, grams, 1), targets) < best


def test_levels_without_an_effect_get_no_weight(rng):
    fit = Evidence(rng.normal(size=(ROWS, 3)), np.arange(ROWS) % 9, None)
    fit.reweigh()
    assert fit.level_weight == 0


@pytest.mark.parametrize("weighted", [False, True])
def test_an_offer_foretells_the_gain_and_the_coefficients_of_adding_the_term(
    problem, rng, weighted
):
    (first, second), labels, targets = problem
    fit = Evidence(targets, labels, None, rng.uniform(0.3, 3, ROWS) if weighted else None)
    fit.add(first, 0.5)
    fit.reweigh()
    offer = fit.offer(second)
    assert fit.offer(second, levels=True).gain == pytest.approx(offer.gain)
    fit.add(second, offer.weight)
    assert fit.gains[-1] == pytest.approx(offer.gain)
    assert_allclose(offer.coefficients, fit._coefficients[-4:], atol=1e-9)


def test_targets_that_are_constant_or_exact_leave_the_evidence_finite(problem):
    (term, _), _, _ = problem
    fit = Evidence(np.column_stack([np.ones(ROWS), term[0]]), None, None)
    offer = fit.offer(term)
    fit.add(term, offer.weight)
    assert 100 < offer.gain < np.inf
    assert np.isfinite(fit.log_evidence)
    assert fit.offer(term[:1]).gain < offer.gain / 4


def test_copies_in_groups_are_worth_the_rows_that_they_copy(problem):
    (term, _), _, targets = problem
    term = term - term.mean(axis=1, keepdims=True)
    copies = np.arange(5 * ROWS) // 5
    plain, copied = Evidence(targets, None, None), Evidence(targets[copies], None, copies)
    assert copied.redundancy == pytest.approx(5)
    assert copied.rows == pytest.approx((5 * ROWS - 1) / 5)
    assert copied._rows_for(term[:, copies]) == pytest.approx(copied.rows)
    assert copied._rows_for(np.resize([1.0, -1, 2, -2, 0], (1, 5 * ROWS))) == 5 * ROWS - 1
    assert plain.rows == ROWS - 1


@pytest.mark.parametrize("levels", [False, True])
@pytest.mark.parametrize("noise", [0.3, 4])
def test_doubt_divides_a_gain_by_the_noise_on_the_rows_that_the_term_fits(rng, noise, levels):
    rows = np.arange(2000)
    term = np.array([(rows < 100) * 1.0 - (rows >= 1900), (rows < 100) * (-1.0) ** rows * 3])
    other = term[:1] + rng.normal(size=(1, 2000)) / 3
    errors = rng.choice([-1.0, 1.0], (2000, 1)) * np.where(term[0], noise, 1)[:, None]
    fit = Evidence(errors + 1.5 * term[:1].T + 5 * other.T, rows % 3 if levels else None, None)
    fit.add(other, 25)
    fit.level_weight = float(levels)
    fit._solve()
    trusting = fit.offer(term)
    doubting = fit.offer(term, doubt_above=trusting.gain - 0.01)
    assert fit.offer(term, doubt_above=trusting.gain).gain == trusting.gain
    assert doubting.weight == trusting.weight
    # With the term's part of the residuals shrunk by the local noise, no doubt would be left.
    local = max(noise**2 / fit.residuals.var(), 1)
    along = np.linalg.lstsq(np.vstack([term, other]).T, fit.residuals)[0]
    explained = np.square(np.vstack([term, other]).T @ along).sum() / fit.energy[0]
    cost = -1000 * np.log1p(-explained) - trusting.gain
    assert doubting.gain == pytest.approx(-1000 * np.log1p(-explained / local) - cost, abs=2.5)


def test_weighted_targets_are_centred_and_a_known_gram_matrix_changes_no_offer(problem, rng):
    (term, _), labels, targets = problem
    weights = rng.uniform(0.3, 3, ROWS)
    assert_allclose(weights**0.5 @ Evidence(targets, None, None, weights).targets, 0, atol=1e-9)
    for options in [(None, None), (labels, None), (None, None, weights), (labels, None, weights)]:
        fit = Evidence(targets, *options)
        fit.reweigh()
        assert fit.offer(term, gram=term @ term.T).gain == pytest.approx(fit.offer(term).gain)
    assert fit.offer(term[:0]).gain == 0


@pytest.mark.parametrize("unit", [1e-2, 1e4])
def test_the_units_of_a_term_change_neither_its_gain_nor_the_limits_of_its_weight(problem, unit):
    (term, useless), _, targets = problem
    plain = Evidence(targets, None, None)
    assert plain.offer(unit * term).gain == pytest.approx(plain.offer(term).gain)
    useless = useless - np.linalg.lstsq(np.c_[term.T, np.ones(ROWS)], useless.T)[0].T[:, :4] @ term
    fit = Evidence(term.T, None, None)
    for part in (term, useless):
        fit.add(unit * part, 1e12 / unit**2)
    for _ in range(3):
        fit.reweigh()
    assert 1e4 < fit.weights[1] * np.square(unit * term).sum() < 1e10
    assert 1e-9 < fit.weights[2] < 1e-3


def test_a_category_is_not_doubted_for_being_the_groups_and_each_target_counts_alike(problem):
    _, labels, targets = problem
    term, plain = np.eye(9)[labels].T, Evidence(targets, None, None)
    grouped = Evidence(targets, None, labels)
    assert grouped.offer(term, levels=True).gain == pytest.approx(plain.offer(term).gain)
    assert grouped.offer(term).gain < plain.offer(term).gain / 2
    rescaled = Evidence(targets * [1e3, 1, 1e-3], None, labels)
    assert rescaled.redundancy == pytest.approx(grouped.redundancy)


@pytest.mark.parametrize("noise", [1.3, 3])
def test_doubt_judges_a_strong_term_on_few_rows_by_their_held_out_residuals(rng, noise):
    """The term is the mean of each of ten sets of four rows."""
    rows = np.arange(4000)
    term = 1.0 * (rows // 4 == np.arange(10)[:, None])
    errors = (-1.0) ** rows * np.where(rows < 40, noise, 1)
    fit = Evidence((errors + term.T @ np.resize([3 * noise, -3 * noise], 10))[:, None], None, None)
    trusting, doubting = fit.offer(term), fit.offer(term, doubt_above=0)
    sums_of_others = (term.T @ (term @ fit.targets) - fit.targets)[:40]
    held_out = fit.targets[:40] - sums_of_others / (3 + 1 / trusting.weight)
    local = np.mean(held_out**2) / fit.targets.var()
    signal = 40 * (3 * noise) ** 2 / local / fit.energy[0]
    best = max(
        -(3999 * np.log1p(-signal * 4 * w / (1 + 4 * w)) + 10 * np.log1p(4 * w)) / 2
        for w in np.geomspace(0.1, 1e3, 200)
    )
    assert doubting.gain == pytest.approx(best, rel=0.01)
