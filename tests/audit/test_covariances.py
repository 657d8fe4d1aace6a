import numpy as np
import pytest

from ckcca.audit import covariances
from ckcca.audit.cases import covariances_of, table_law, two_signs
from ckcca.scenarios.population import Population


def test_proposition_1_sees_a_wrong_covariance_in_either_part(monkeypatch):
    law = table_law(**two_signs([[3, 1], [1, 3]]))
    exact = law.population.covariances()
    assert covariances.proposition_1_error(law) == pytest.approx(0)
    # With Σ_XX = 3, the regression ½ gives 3/2 for Σ_XY = ½, but the variance is off by more.
    for wrong, error in (({"xx": 3 * exact.xx}, 2), ({"yx": 4 * exact.yx}, 1.5)):
        monkeypatch.setattr(Population, "covariances", lambda _, w=wrong: exact._replace(**w))
        assert covariances.proposition_1_error(law) == pytest.approx(error)


def test_proposition_2_on_two_pairs_of_features():
    # Orthogonal signs. The pairs have correlations 0.8 and 0.6, and variances 25.
    a, b, c = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]])
    x, y = np.c_[5 * a, 5 * b, 0 * a], np.c_[4 * a + 3 * c]
    norms = covariances.proposition_2_norms(covariances_of(x, y), 15)
    assert norms == pytest.approx((0.8, 20 / (25 + 15), 0))


def test_the_conditional_covariance_of_signs_that_agree_given_z():
    # Given Z = 0 they are equal and fair, and given Z = 1 both are +1.
    table = two_signs([[[1, 2], [0, 0]], [[0, 0], [1, 0]]])
    sides = covariances.conditional_covariances(table_law(**table))
    np.testing.assert_allclose(np.abs(sides), 1 / 2)


def test_a_poor_kernel_on_z_leaves_the_variance_of_z_squared(found, figure):
    evidence = found(covariances.conditional_covariance).evidence
    assert figure(evidence, "left side is") == round(2 / 3 * 1 / 3, 4)
    assert figure(evidence, "right side is") == 0


def test_proposition_1_sees_one_wrong_entry(monkeypatch):
    law = table_law(np.ones((3, 2, 1)))
    exact = law.population.covariances()
    wrong = exact._replace(yx=np.array([[0, 0.25]]))
    monkeypatch.setattr(Population, "covariances", lambda _: wrong)
    assert covariances.proposition_1_error(law) == pytest.approx(0.25)
