"""Sentences as HTML, and rates as LaTeX."""

import re
import shutil
from math import inf, nan

import pytest
from helpers import run
from small_tables import SILENT, reading, table

from ckcca.figures.pages import Page
from ckcca.report.latex import PAGE_LINES, all_rates_latex, rates_latex
from ckcca.report.typeset import Typesetter
from ckcca.report.wording import MEANINGS, quoted
from ckcca.study.verdicts import VERDICTS

VIOLATED = {"verdict_printed": "violated", "printed": 0.2}


def test_mathematics_is_mathml_and_the_rest_is_text():
    assert Typesetter().typeset(r"<i> $r<\theta$ & <u>") == (
        "&lt;i&gt; <math><mi>r</mi><mo>&lt;</mo><mi>θ</mi></math> &amp; &lt;u&gt;"
    )


def test_a_long_formula_can_break_but_not_after_a_sign():
    lines = Typesetter().typeset("$x = (1, -1) + abcdefg$").split("<wbr>")
    assert [re.sub("<.*?>", "", line) for line in lines] == ["x=", "(1,−1)+", "abcdefg"]


@pytest.mark.parametrize("name", ["$5 or $6", "*tight*", "\\", r"\$x\\$", r"$\theta$"])
def test_a_users_name_is_never_markup(name):
    assert Typesetter().typeset(f"{quoted(name)} $m$") == f"“{name}” <math><mi>m</mi></math>"


def test_a_verdict_is_defined_where_it_first_appears():
    setter = Typesetter()
    first = setter.typeset("*tight*, *tight*").striptags()
    assert first == "tight (the error falls as fast as claimed), tight"
    assert setter.typeset_html("<p>*tight*</p>") == "<p>tight</p>"
    assert "room to spare" in MEANINGS["slack"]
    assert "false" in MEANINGS["violated"]
    assert set(MEANINGS) == {*VERDICTS, "mismatch"} - {"no-claim"}


def test_a_caption_has_no_dollar_signs_in_snakemakes_report():
    assert r"the exact bias :math:`\|V_\varepsilon - V\|`. Points" in Page("bias-noise").rst_caption


def rows_of(latex):
    lines = (line for line in latex.splitlines() if " & " in line and "toprule" not in line)
    cells = (re.sub(r"\\makebox\[.*?\]\[r\]|\\textbf|\\,|[${}]|\\\\$", "", line) for line in lines)
    return [[cell.strip() for cell in line.split(" & ")] for line in cells]


def test_the_table_has_a_caption_a_label_and_no_interval_of_zero():
    rates = [
        VIOLATED | {"ci_low": 0.09999},
        SILENT | {"method": "adaptive", "theta": nan, "ci_high": 0.1042, "limit": -1e-9},
        SILENT | {"theta": 1, "measured": nan, "m_min": nan},
        {"quantity": "subspace_x", "components": 1},
    ]
    latex = rates_latex(reading(rates=rates, schedules=[{"r": inf, "q": inf, "t": inf}]), [])
    assert rows_of(latex) == [
        ["a", r"\theta=0.1", "3--7", r"0.100\pm0.001", "0.100", "0.200V", "0.100T"],
        [r"r_*=\infty", "adaptive", "3--7", r"0.100\pm0.003", "0.000", "--", "--"],
        ["", r"\theta=1", "--", "--", "0.100", "--", "--"],
    ]
    caption = re.search(r"\\caption\{(.*)\}\\label\{tab:ckcca-rates\}", latex)[1]
    assert "Hilbert--Schmidt" in caption
    assert caption.endswith(r"\textbf{V}~violated (false).")
    assert len(rows_of(all_rates_latex(table("rates", *rates)))) == 5


def test_a_users_claims_take_the_place_of_the_papers():
    read = reading(rates=[{}, {"theta": 0.2}], verdicts=[{"claimed": inf, "verdict": "violated"}])
    first, second = rows_of(rates_latex(read, ["mine"]))
    assert (first[0], first[-1], second[0]) == (r"\textitmine", r"\inftyV", "a")


def big_study(names):
    thetas = (0.05, 0.1, 0.15, 0.2, 0.25)
    rates = [{"scenario": name, "theta": theta} for name in names for theta in thetas]
    rates[-1] |= VIOLATED
    return reading(rates=rates, schedules=[{"scenario": name} for name in names])


@pytest.mark.parametrize("laws", [9, 60])
def test_a_big_study_is_thinned_but_keeps_its_violation(laws):
    latex = rates_latex(big_study([f"law {n}" for n in range(laws)]), [])
    rows = rows_of(latex)
    assert len(rows) <= PAGE_LINES
    assert rows[0][0] == "law 0"
    assert rows[-1][5] == "0.200V"
    assert f"Shown are {PAGE_LINES} of {5 * laws} rates." in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs LaTeX")
def test_the_tables_compile_within_the_page_wherever_they_are_read(tmp_path):
    read = big_study(["W" * 80, "$5 & [α]_{ 50% \\ 中é", *(f"law {n}" for n in range(30))])
    (tmp_path / "rates.tex").write_text(rates_latex(read, []), encoding="utf-8")
    (tmp_path / "all.tex").write_text(all_rates_latex(read("rates").head(10)), encoding="utf-8")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
        r"\input{rates}\clearpage\noindent\begin{minipage}{\linewidth}\input{rates}\end{minipage}"
        r"\begin{table}\input{rates}\caption{Mine}\end{table}\clearpage\input{all}\end{document}"
    )
    log = run(["pdflatex", "-draftmode", "-interaction=nonstopmode", "paper"], tmp_path)
    assert not re.search("Overfull|too large", log)
    labels = re.findall(r"newlabel\{(.*?)\}\{\{(\d)", (tmp_path / "paper.aux").read_text())
    assert labels == [
        ("tab:ckcca-rates", "1"),
        ("tab:ckcca-rates", "2"),
        ("tab:ckcca-all-rates", "4"),
    ]
