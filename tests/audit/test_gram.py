import numpy as np
import pytest

from ckcca.audit import gram

# Each covariance is 1, and each Gram matrix has the eigenvalue 2.
SIGNS = np.array([[1.0], [-1.0]])


@pytest.mark.parametrize("shift", [0, 5])
def test_both_formulas_on_two_signs(shift):
    blocks, epsilon = [SIGNS + shift] * 3, 3
    exact = (1 - 1 / (1 + epsilon)) / (1 + epsilon)
    printed = (1 - 2 * 2 / (2 + 2 * epsilon)) / (1 + epsilon)
    assert gram.top_by_moments(blocks, epsilon) == pytest.approx(exact)
    assert gram.top_by_gram(blocks, epsilon, gram.corrected_middle) == pytest.approx(exact)
    assert gram.top_by_gram(blocks, epsilon, gram.printed_middle) == pytest.approx(printed)


def test_the_counterexample_gives_a_quarter_and_zero(found, figure):
    finding = found(gram.gram_formula)
    assert figure(finding.evidence, "(2.5) is") == 1 / 4
    assert figure(finding.evidence, "formula gives") == 0
    assert figure(finding.evidence, "right to") < 1e-10
    assert finding.printed == [False] * 201


def test_the_status_is_the_formulas(monkeypatch, planted):
    monkeypatch.setattr(gram, "printed_middle", gram.corrected_middle)
    row = planted(gram.gram_formula, gram, "top_by_moments", lambda value: value)
    assert (row["status"], row["cause"]) == ("holds", "")


def test_dual_coefficients_on_two_signs():
    # √2 / √(2 + 2·3) = ½.
    np.testing.assert_allclose(gram.dual_of(SIGNS, SIGNS @ SIGNS.T, 3), SIGNS / 2)


def test_dual_coefficients_that_are_too_large_show_in_every_error(monkeypatch):
    right = gram.dual_of
    monkeypatch.setattr(gram, "dual_of", lambda *arguments: 3 * right(*arguments))
    # The function is linear in them, the constraint and the value quadratic; σ̂₁ = 3/16.
    assert gram.dual_errors([SIGNS] * 3, 3) == pytest.approx([2, 8, 2, 8, 8 * 3 / 16])


def test_the_evidence_quotes_the_corrected_formulas_worst_error(planted, figure):
    excess = iter([0.002])
    row = planted(gram.gram_formula, gram, "top_by_moments", lambda top: top + next(excess, 0))
    assert (figure(row["evidence"], "right to"), row["correction_holds"]) == (0.002, False)
