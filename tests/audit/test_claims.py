"""Every row of the audit: its status, what would change it, and its text."""

import csv
import inspect
import re

import numpy as np
import pytest
from helpers import ROOT

from ckcca.audit import assumption, canonical, covariances, gram, lemmas, multiple, run
from ckcca.audit.causes import CAUSES
from ckcca.audit.finding import Finding
from ckcca.audit.scope import NOT_AUDITED

FALSE = {
    "theorem-1": ("saturation", "substantive"),
    "theorem-2": ("saturation", "substantive"),
    "theorem-3": ("tie", "missing-hypothesis"),
    "gram-formula": ("extra-gram-factor", "misprint"),
    "lemma-1": ("missing-root", "misprint"),
    "lemma-5": ("missing-root", "misprint"),
}
LOOSE = {"contingency-bound", "squared-operator"}
WITH_CURVES = (canonical.remark_4, multiple.section_3_inequality)
ALL = (*run.EXPERIMENTS, *WITH_CURVES, *run.FURTHER_EXPERIMENTS)
ERRATA = (ROOT / "docs/errata.md").read_text(encoding="utf-8")


@pytest.fixture(params=ALL, ids=lambda experiment: experiment.__name__)
def row(request, found):
    result = found(request.param)
    return (result if isinstance(result, Finding) else result[0]).row()


def test_status_cause_and_correction(row):
    claim = row["claim"]
    status = "false-as-printed" if claim in FALSE else "loose" if claim in LOOSE else "holds"
    assert row["status"] == status
    assert (row["cause"], row["severity"]) == FALSE.get(claim, ("", ""))
    assert row["cases"] > 0
    assert row["correction_holds"] is (None if status == "holds" else True)
    assert bool(row["correction"]) == (status != "holds")


def assert_is_prose_with_tex(text):
    assert re.fullmatch(r"[A-Z\d$].*\.", text)
    parts = text.split("$")
    assert len(parts) % 2
    assert not re.search(r"[\\^_{}α-ωΣ‖≤]", "".join(parts[::2]))
    assert all(part.isascii() and part.count("{") == part.count("}") for part in parts[1::2])


def test_a_row_is_placed_and_typeset(row):
    assert re.match(r"§\d|Appendix A", row["where"])
    for column in ("statement", "evidence", "correction"):
        if row[column]:
            assert_is_prose_with_tex(row[column])


def test_the_errata_list_the_causes_and_the_limits():
    for text in (*NOT_AUDITED, *(cause.summary for cause in CAUSES.values())):
        assert_is_prose_with_tex(text)
    listed = re.findall(r"^\| \[`(.+)`\]\S+ \| (.+?) \|", ERRATA, flags=re.MULTILINE)
    slugs = {(cause, severity.lower().replace(" ", "-")) for cause, severity in listed}
    assert slugs == set(FALSE.values())
    limits = [text.replace(r"\sigma_1", "σ₁").replace("$", "") for text in NOT_AUDITED]
    assert ERRATA.split("## Not audited\n\n")[1].splitlines() == [f"- {text}" for text in limits]


def test_the_published_table_says_what_the_audit_says(row):
    """But for its figures, which vary with the seed, and what the study adds to the theorems."""

    def without_figures(text):
        return re.sub(r"(-?[\d.]+ \\times )?10\^\{-?\d+\}|\d[\d.]*", "#", text)

    with (ROOT / "results/claims.csv").open(encoding="utf-8") as file:
        published = {one["claim"]: one for one in csv.DictReader(file)}[row["claim"]]
    for column in ("status", "where", "statement", "correction", "cause", "severity", "summary"):
        assert published[column] == row[column]
    assert without_figures(published["evidence"]).startswith(without_figures(row["evidence"]))


def once(fault):
    """The fault, at the first call alone."""
    faults = iter([fault])
    return lambda value: next(faults, lambda value: value)(value)


def one_entry_off(matrix):
    return matrix + 0.002 * np.eye(1, matrix.size).reshape(matrix.shape)


@pytest.mark.parametrize(
    ("experiment", "name", "fault", "words", "worst"),
    [
        (gram.unconditional_gram_formula, "top_by_gram", lambda top: top + 0.002, "to", 0.002),
        (gram.dual_coefficients, "dual_errors", lambda errors: [*errors, 0.002], "to", 0.002),
        (covariances.proposition_1, "proposition_1_error", lambda _: 0.002, "to", 0.002),
        (covariances.proposition_2, "proposition_2_norms", lambda _: (1.002, 0, 0), "reach", 1.002),
        (covariances.proposition_2, "proposition_2_norms", lambda _: (0, 1.002, 0), "and", 1.002),
        (covariances.proposition_2, "proposition_2_norms", lambda _: (0, 0, 0.002), "to", 0.002),
        (
            covariances.conditional_covariance,
            "conditional_covariances",
            lambda sides: (one_entry_off(sides[0]), sides[1]),
            "to",
            0.002,
        ),
        (assumption.remark_2, "source_norms", lambda _: (1, 1.002), "relative", 0.002),
        (assumption.contingency_bound, "squared_contingency", lambda c: c - 1.002, "to", 1),
        (assumption.aa_from_contingency, "quad", lambda _: (0.195, 0), "C^2 =", 0.195),
        (assumption.aa_from_contingency, "aa_series", lambda _: (1, 0.002), "M_1^2 =", 10),
        (lemmas.error_split, "split", lambda terms: [one_entry_off(sum(terms))], "to", 0.002),
        (lemmas.lemma_2, "lemma_2_share", lambda _: 1.002, "at most", 1.002),
    ],
)
def test_one_wrong_case_fails_a_statement_and_shows_in_its_evidence(
    planted, figure, experiment, name, fault, words, worst
):
    row = planted(experiment, inspect.getmodule(experiment), name, once(fault))
    assert (row["status"], row["cause"], row["violations"]) == (
        "false-as-printed",
        "unexplained",
        1,
    )
    assert figure(row["evidence"], words) == pytest.approx(worst)


def test_each_experiment_has_its_own_generator_by_position(monkeypatch):
    def draw(rng):
        return rng.random()

    monkeypatch.setattr(run, "EXPERIMENTS", [draw])
    monkeypatch.setattr(run, "FURTHER_EXPERIMENTS", [draw])
    monkeypatch.setattr(canonical, "remark_4", lambda rng: (draw(rng), "terms"))
    monkeypatch.setattr(multiple, "section_3_inequality", lambda rng: (draw(rng), "blocks"))
    draws = list(map(draw, np.random.default_rng(5).spawn(4)))
    assert run.run_audit(5) == (draws, "blocks", "terms")
