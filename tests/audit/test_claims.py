"""Every row of the audit: its status, what would change it, and its text."""

import csv
import re

import numpy as np
import pytest
from helpers import ROOT

from ckcca.audit import assumption, canonical, covariances, gram, lemmas, multiple, run
from ckcca.audit.causes import CAUSES
from ckcca.audit.finding import Finding
from ckcca.theory import bounds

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
    for text in (*run.NOT_AUDITED, *(cause.summary for cause in CAUSES.values())):
        assert_is_prose_with_tex(text)
    listed = re.findall(r"^\| \[`(.+)`\]\S+ \| (.+?) \|", ERRATA, flags=re.MULTILINE)
    slugs = {(cause, severity.lower().replace(" ", "-")) for cause, severity in listed}
    assert slugs == set(FALSE.values())
    limits = [text.replace(r"\sigma_1", "σ₁").replace("$", "") for text in run.NOT_AUDITED]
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


def slightly(value):
    return value * (1 + 1e-4)


@pytest.mark.parametrize(
    ("experiment", "owner", "name", "fault"),
    [
        (gram.unconditional_gram_formula, gram, "top_by_gram", slightly),
        (gram.dual_coefficients, gram, "dual_of", slightly),
        (covariances.proposition_1, covariances, "proposition_1_error", lambda error: error + 1e-6),
        (covariances.proposition_2, covariances, "proposition_2_norms", lambda _: (1.001, 0, 0)),
        (covariances.proposition_2, covariances, "proposition_2_norms", lambda _: (0, 1.001, 0)),
        (covariances.proposition_2, covariances, "proposition_2_norms", lambda _: (0, 0, 0.001)),
        (
            covariances.conditional_covariance,
            covariances,
            "conditional_covariances",
            lambda sides: (slightly(sides[0]), sides[1]),
        ),
        (assumption.remark_2, assumption, "source_norms", lambda _: (1, slightly(1))),
        (assumption.contingency_bound, assumption, "squared_contingency", lambda c: c - 1.001),
        (assumption.aa_from_contingency, assumption, "quad", lambda c: (slightly(c[0]), 0)),
        (assumption.aa_from_contingency, assumption, "aa_series", lambda _: (0, 0.001)),
        (lemmas.error_split, lemmas, "split", lambda terms: terms[1:]),
        (lemmas.lemma_2, bounds, "lemma_2_factor", lambda factor: 0.8 * factor),
    ],
)
def test_a_statement_that_holds_would_fail_if_it_were_wrong(
    planted, experiment, owner, name, fault
):
    row = planted(experiment, owner, name, fault)
    assert (row["status"], row["cause"]) == ("false-as-printed", "unexplained")


def test_each_experiment_has_its_own_generator_by_position(monkeypatch):
    def draw(rng):
        return rng.random()

    monkeypatch.setattr(run, "EXPERIMENTS", [draw])
    monkeypatch.setattr(run, "FURTHER_EXPERIMENTS", [draw])
    monkeypatch.setattr(canonical, "remark_4", lambda rng: (draw(rng), "terms"))
    monkeypatch.setattr(multiple, "section_3_inequality", lambda rng: (draw(rng), "blocks"))
    draws = list(map(draw, np.random.default_rng(5).spawn(4)))
    assert run.run_audit(5) == (draws, "blocks", "terms")
