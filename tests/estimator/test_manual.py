"""Every snippet of the manual runs, and prints what the page shows."""

import re
from pathlib import Path

import matplotlib

PAGE = Path(__file__).parents[2] / "docs" / "estimator.md"


def test_the_snippets_print_what_the_page_shows(tmp_path, monkeypatch, capsys):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    pattern = r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?"
    snippets, names = re.findall(pattern, PAGE.read_text(encoding="utf-8"), re.DOTALL), {}
    assert snippets
    for code, shown in snippets:
        exec(code, names)
        assert capsys.readouterr().out == shown
    assert (tmp_path / "diabetes-variates.png").exists()
