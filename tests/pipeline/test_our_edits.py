"""An edit of our logic computes again what it can touch. A comment computes nothing."""

import inspect
import shutil
import sys
from pathlib import Path

import pytest
from earlier_folders import FOLDERS, everything_stored
from helpers import TINY, work_through
from package_copy import PackageCopy

from ckcca.pipeline import versions
from ckcca.pipeline.sources import PACKAGE, Sources, _parsed

STUDY = """\
replicates: 3
m: 1e3
theta: 0.2
audit: false
scenarios:
  plain: {family: cells, points: 4}
  adaptive: {family: cells, points: 4, methods: adaptive}
calibration: {m: 100, replicates: 2, nulls: faint, links: []}
"""
CALIBRATION = "calibration.nulls: faint"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "config.yaml").write_text(STUDY)
    plan, _ = work_through(folder / "config.yaml", output=str(folder / "results"))
    return folder, plan.keys


@pytest.fixture
def package(tmp_path):
    return PackageCopy(tmp_path)


def plan_with(package, folder):
    """A plan only reads."""
    with package.imported() as helpers:
        study = helpers.load_study(folder / "config.yaml", output=str(folder / "results"))
        return helpers.Plan(study)


def to_compute(package, folder):
    return {name for name, work in plan_with(package, folder).works.items() if work.missing}


@pytest.mark.parametrize(
    ("constant", "value", "touched"),
    [("estimator/_WORTHWHILE", 4, CALIBRATION), ("operators/MARGIN", 1.3, "adaptive")],
)
def test_an_edited_constant_computes_again_even_in_an_earlier_folder(
    finished, package, constant, value, touched
):
    package.set_constant(constant, value)
    assert {touched} <= to_compute(package, finished[0]) <= {touched, CALIBRATION}
    works = plan_with(package, FOLDERS / "format-2").works
    assert works[touched].missing == set(range(works[touched].replicates))
    assert not works[touched].recheck
    assert works["cells"].recheck and not works["cells"].missing


def test_comments_docstrings_and_layout_cost_nothing(finished, package):
    for path in package.folder.rglob("*.py"):
        package.write(path, '# A comment.\n\n"""Words."""\n' + path.read_text())
    plan = plan_with(package, finished[0])
    assert not any(work.missing or work.recheck for work in plan.works.values())
    assert not any(work.must_predict for work in plan.scenarios.values())
    for stage in ("tables", "figures", "report"):
        assert plan.keys[stage] == finished[1][stage]


def test_an_edit_beyond_the_simulation_costs_no_replicate(finished, package):
    for name in ("study/prediction.py", "study/outcome.py", "pipeline/plan.py", "cli.py"):
        package.append(name, "\nEDITED = True\n")
    plan = plan_with(package, finished[0])
    assert not any(work.missing for work in plan.works.values())
    assert all(work.must_predict for work in plan.scenarios.values())
    assert plan.keys["tables"] != finished[1]["tables"]


@pytest.mark.parametrize(
    ("new", "importer", "statement"),
    [
        ("study/new.py", "study/simulation.py", "def later():\n    from .new import VALUE"),
        ("report/new.py", "methods/sample.py", "def later():\n    import ckcca.report.new"),
        ("methods/new.py", "methods/__init__.py", "import ckcca.methods.new"),
        ("study/new.py", "study/simulation.py", "__import__('ckcca.study.' + 'new')"),
        ("operators/new.txt", "study/simulation.py", ""),
    ],
)
def test_a_new_file_is_part_of_the_version(package, monkeypatch, new, importer, statement):
    monkeypatch.setattr("ckcca.pipeline.sources.PACKAGE", package.folder)
    package.write(new, "VALUE = 1")
    package.append(importer, f"\n{statement}\n")
    assert new in Sources().needed_by(["ckcca.pipeline.simulated"])


def test_every_file_that_a_replicate_runs_is_part_of_its_version():
    for stored in everything_stored():
        # A first run does the lazy imports, whose code makes no part of a replicate.
        stored.work.definition.simulated.replicate(0)
        ran = set()
        sys.setprofile(lambda frame, *_, ran=ran: ran.add(frame.f_code))
        try:
            stored.work.definition.simulated.replicate(0)
        finally:
            sys.setprofile(None)
        # Functions alone: importing one module of a package loads those beside it too.
        paths = {Path(code.co_filename) for code in ran if code.co_flags & inspect.CO_NEWLOCALS}
        ours = {path.relative_to(PACKAGE).as_posix() for path in paths if PACKAGE in path.parents}
        assert ours and ours <= stored.work.version.files, stored.name


def test_the_digest_of_logic_is_fixed():
    """`reproduced.toml` must hold in later versions of Python, whose syntax trees may differ."""
    source = b"class A:\n    def f(self, x=None, *, y):\n        return {**y, 0: f'{x:{y}}{x!r}'}"
    assert _parsed("a.py", source).logic[:12] == "dcd03435fe50"
    for old, new in ((b"None", b"0"), (b"0:", b"0.0:"), (b"!r", b""), (b"*, ", b"*z, ")):
        assert _parsed("a.py", source.replace(old, new)).logic != _parsed("a.py", source).logic


def test_the_memo_of_our_sources_never_outlives_an_edit_or_damage(package, tmp_path, monkeypatch):
    monkeypatch.setattr("ckcca.pipeline.sources.PACKAGE", package.folder)
    memo, files = tmp_path / "memo.json", ["operators/lepski.py"]
    Sources(memo).remember()
    before = Sources(memo).logic(files)
    assert before == Sources().logic(files)
    whole = memo.read_text()
    for damaged in (whole.replace("a", "b"), whole[:100], "", "1"):
        memo.write_text(damaged)
        assert Sources(memo).logic(files) == before
    Sources(memo).remember()
    package.set_constant("operators/MARGIN", 1.3)
    assert Sources(memo).logic(files) != before


def test_an_edit_of_ours_during_the_run_stores_nothing(package, tmp_path):
    (tmp_path / "config.yaml").write_text(TINY)
    with package.imported() as helpers:
        study = helpers.load_study(tmp_path / "config.yaml", output=str(tmp_path / "results"))
        plan = helpers.Plan(study)
        plan.save()
        package.append("operators/moments.py", "\nEDITED = True\n")
        (batch,) = plan.scenarios["mine"].batches(4)
        with pytest.raises(Exception, match="ckcca was edited during the run"):
            helpers.jobs.simulate(batch.path)
    assert not batch.path.exists()


def test_a_users_method_follows_the_code_of_ours_that_it_calls(package, tmp_path):
    method = "import ckcca\ndef f(sample): return sample.estimate(0.1 * bool(ckcca.{}))"
    (tmp_path / "config.yaml").write_text(TINY + "methods: mine.py:f")
    for name, follows in (("ConditionalKernelCCA", True), ("Regularity", False)):
        (tmp_path / "mine.py").write_text(method.format(name))
        files = plan_with(package, tmp_path).scenarios["mine"].version.files
        assert any(file.startswith("estimator/") for file in files) == follows


def test_another_release_of_a_library_computes_again_what_uses_it(finished, tmp_path, monkeypatch):
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    installed = versions.installed_version
    monkeypatch.setattr(
        versions, "installed_version", lambda name: "99" if name == "finufft" else installed(name)
    )
    assert work_through("config.yaml")[1] == {
        CALIBRATION: [],
        "plain": [0, 1, 2],
        "adaptive": [0, 1, 2],
    }
