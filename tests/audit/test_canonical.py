import math

import numpy as np
import pytest
from helpers import THREE_SYMBOLS

from ckcca.audit import canonical
from ckcca.audit.cases import table_law, two_signs


@pytest.mark.parametrize("sign", [1, -1])
def test_the_terms_for_a_sign_whose_variance_is_overestimated(sign):
    # At ε = 16 the true variance 9 keeps 3/5, and the sample's 84 makes that 3/10.
    law = table_law(**two_signs(np.eye(2), scale=9))
    exact = law.population.covariances()
    sample = exact._replace(xx=np.array([[84.0]]), yx=sign * exact.yx)
    assert canonical.terms(law, sample, 16) == pytest.approx([0.7, 0.3, 0, 0.4])


def test_term_2_is_the_chord_of_the_singular_functions_turn():
    law = table_law(np.atleast_3d([[2, 0], [1, 1], [0, 2]]))
    exact = law.population.covariances()
    sample = exact._replace(yx=exact.yx @ [[0.6, 0.8], [-0.8, 0.6]])
    # The delta kernel has the eigenvalue 1/3 twice, and ε = 1 halves it under the root.
    chord, error = math.hypot(1 - 0.6, 0.8), math.hypot(1 - 0.3, 0.4)
    assert canonical.terms(law, sample, 1) == pytest.approx([error, 0, chord, 0.5])


def test_for_one_sign_the_error_is_the_ridges_bias(found, figure):
    finding, rows = found(canonical.remark_4)
    sizes = {}
    for row in rows:
        sizes.setdefault(row["law"], []).append(round(math.log10(row["m"])))
        assert row["error"] <= (row["I"] + row["II"] + row["III"]) * (1 + 1e-9)
        if row["law"] == "one sign":
            assert row["III"] == pytest.approx(1 - (1 + row["m"] ** -row["theta"]) ** -0.5)
    far = list(range(2, 16))
    assert sizes == {"one sign": far, "three symbols": far, "gaussian": [2, 3, 4, 5]}
    assert figure(finding.evidence, "at most") == 1
    assert len(finding.printed) == 10 * len(rows)
    figures = [figure(finding.evidence, words) for words in ("error is", ", II is", "III is")]
    assert figures == pytest.approx([1e15**-0.2 / 2, 0, 1e15**-0.2 / 2])


@pytest.mark.parametrize(("error", "status"), [(7, "holds"), (7.01, "false-as-printed")])
def test_the_error_is_held_to_the_sum_of_all_three(monkeypatch, error, status):
    monkeypatch.setattr(canonical, "terms", lambda *_: [error, 1, 2, 4])
    monkeypatch.setattr(canonical, "REPLICATES", 1)
    assert canonical.remark_4(np.random.default_rng(0))[0].status == status


def test_term_3_on_three_symbols_is_that_of_a_dense_computation(found):
    joint = np.array(THREE_SYMBOLS) / np.sum(THREE_SYMBOLS)
    x, y = joint.sum(axis=(1, 2)), joint.sum(axis=(0, 2))
    conditional = joint.sum(axis=2) - sum(
        np.outer(layer.sum(axis=0), layer.sum(axis=1)) / layer.sum() for layer in joint.T
    )
    # With the delta kernel a function's coordinates are its values, here centred.
    function = np.linalg.svd(conditional / np.sqrt(np.outer(x, y))).U[:, 0] / np.sqrt(x)
    values, vectors = (part[..., 1:] for part in np.linalg.eigh(np.diag(x) - np.outer(x, x)))
    singular = np.sqrt(values) * (function @ vectors)
    row = next(row for row in found(canonical.remark_4)[1] if row["law"] == "three symbols")
    shrinkage = np.sqrt(values / (values + row["m"] ** -row["theta"]))
    assert row["III"] == pytest.approx(np.linalg.norm((1 - shrinkage) * singular), rel=1e-9)
