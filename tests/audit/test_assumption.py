import math
import re

import numpy as np
import pytest
from scipy.special import zeta

from ckcca.audit import assumption
from ckcca.audit.cases import covariances_of
from ckcca.operators.nccco import Eigensystem


def test_a_source_norm():
    block = Eigensystem.of(np.diag([1 / 4, 1 / 9]))
    norms = assumption.source_norms(np.array([[0.5, 0.2]]), block, 1.5)
    assert norms == pytest.approx([(0.5 * 8) ** 2 + (0.2 * 27) ** 2] * 2)


def test_the_contingency_of_two_signs_is_their_correlation():
    assert assumption.squared_contingency(np.array([[3, 1], [1, 3]]) / 8) == 0.5**2


def test_the_contingency_bound_is_loose_by_one(found):
    assert "by 1.000000 to 1.000000" in found(assumption.contingency_bound).evidence


def test_aa_on_the_circle_is_a_zeta_function():
    total, growth = assumption.aa_series(-2 * np.log(assumption.FREQUENCIES), 0.25)
    assert 10**total == pytest.approx(2 * 0.3**2 * zeta(4 - 1))
    assert 0 < growth < 1e-9


def test_a_finite_contingency_with_and_without_aa(found, figure):
    evidence, r, terms = found(assumption.aa_from_contingency).evidence, 0.001, 100_000
    assert figure(evidence, "C^2 =") == round(2 * 0.3**2 * math.pi**4 / 90, 4)
    assert figure(evidence, "M_1^2 =") == round(2 * 0.3**2 * zeta(4 - 4 * r), 4)
    assert f"after {terms:,} terms" in evidence

    def geometric_sum(last):
        return 2 * 0.3**2 / last**4 * math.exp(2 * r * last) / (2 * r)

    whole, half = geometric_sum(terms), geometric_sum(terms / 2)
    assert 0.3 < figure(evidence, "the sum is") / whole < 3.3
    assert 0.3 < figure(evidence, "multiplied it by") / (whole / half) < 3.3


def test_a_bound_that_is_attained_once_is_not_loose(planted):
    excess = iter([1.0])
    row = planted(
        assumption.contingency_bound,
        assumption,
        "squared_contingency",
        lambda value: value - next(excess, 0),
    )
    assert row["status"] == "holds"
    assert re.search(r"by -?0.000000 to 1.000000", row["evidence"])


def test_remark_2_is_tried_on_unregularised_operators_and_a_range_of_r(monkeypatch):
    tried = []
    monkeypatch.setattr(assumption, "source_norms", lambda *case: tried.append(case) or (1, 1))
    exact = covariances_of(*np.random.default_rng(0).standard_normal((2, 40, 1)))
    monkeypatch.setattr(assumption, "covariances_of", lambda x, y: exact)
    assumption.remark_2(np.random.default_rng(0))
    operators, _, orders = zip(*tried, strict=True)
    np.testing.assert_allclose(operators, (exact.yx / np.sqrt(exact.xx * exact.yy)).item())
    assert (min(orders), max(orders)) == pytest.approx((0, 3), abs=0.1)
