import numpy as np
import pytest

from ckcca.audit import identities, lemmas, multiple, theorems
from ckcca.audit.run import run_audit
from ckcca.study.outcome import Outcome
from ckcca.theory import bounds

FALSE = "false-as-printed"


@pytest.fixture(scope="module")
def audit():
    return run_audit(seed=7)


def test_statuses_and_corrections(audit):
    false = {"gram-formula", "lemma-1", "lemma-5"}
    false |= {"theorem-1", "theorem-2", "theorem-3"}
    assert len(audit.findings) == 16
    for finding in audit.findings:
        other = "loose" if finding.claim == "contingency-bound" else "holds"
        assert finding.status == (FALSE if finding.claim in false else other), finding.claim
        assert finding.printed
        assert finding.row()["correction_holds"] is (None if finding.status == "holds" else True)


def test_blocks_converge_and_a_single_vector_does_not(audit):
    curves = {}
    for row in audit.blocks:
        curves.setdefault(row["span"], []).append(row["rms"])
    assert curves["single vector"][-1] > 0.5
    assert all(curves[span][-1] < 0.6 * curves[span][0] for span in ("block 1", "cumulative"))


@pytest.mark.parametrize(
    ("experiment", "owner", "name", "replacement", "status"),
    [
        (identities.gram_formula, identities, "_printed", identities._corrected, "holds"),
        (theorems.theorem_1, Outcome, "claimed", lambda *_: 0.1, "holds"),
        (lemmas.lemma_2, bounds, "lemma_2_factor", lambda r, kappa: 1e-3, FALSE),
        (lemmas.lemma_5, bounds, "lemma_5", lambda *_: 1e3, "holds"),
    ],
)
def test_a_status_flips_with_its_evidence(
    monkeypatch, experiment, owner, name, replacement, status
):
    monkeypatch.setattr(owner, name, replacement)
    assert experiment(np.random.default_rng(0)).status == status


def test_a_correction_fails_when_a_solver_does(monkeypatch):
    solve = multiple.solve_trace
    monkeypatch.setattr(multiple, "solve_trace", lambda *a: [0.99 * part for part in solve(*a)])
    assert multiple.theorem_3(np.random.default_rng(0)).row()["correction_holds"] is False


def test_the_studys_own_rates_count_as_evidence(audit):
    theorem = next(finding for finding in audit.findings if finding.claim == "theorem-1")
    rate = {"quantity": "hs", "verdict_printed": "violated", "verdict_corrected": "violated"}
    for limit, holds in ((0.1, False), (np.nan, True)):
        found = theorems.with_study(theorem, [rate | {"limit": limit}], [])
        assert found.row()["correction_holds"] is holds
