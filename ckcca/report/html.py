"""report.html: one file, with its figures inside, that opens offline."""

import base64
import platform
import re
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from ruamel.yaml import YAML
from ruamel.yaml.resolver import VersionedResolver

from ckcca.audit.scope import NOT_AUDITED
from ckcca.config import Study
from ckcca.figures.pages import Page
from ckcca.report.expectations import broken_rows
from ckcca.report.findings import findings, introduction, paper
from ckcca.report.summary import reason_counts, verdict_counts
from ckcca.report.typeset import Typesetter
from ckcca.report.wording import MEANINGS
from ckcca.study import columns
from ckcca.study.csv_files import Reader
from ckcca.support.fields import Unquoted

LIBRARIES = ("ckcca", "numpy", "scipy", "pandas", "matplotlib", "snakemake")
PIXELS_PER_INCH = 115
CHOICE_COLUMNS = (
    "scenario paper_theta best_theta oracle_theta predicted_theta adaptive_ratio "
    "m covered_theta winning_theta error_ratio"
)


class _NoImplicitTypes(VersionedResolver):
    """The config's numbers are kept as text. With no implicit types, they need no quotes."""

    @property
    def versioned_resolver(self) -> dict[str, list[object]]:
        return {}


class _Figure(NamedTuple):
    name: str
    title: str
    caption: str
    pixels: int
    png: Markup


def _cell(value: object) -> str:
    if isinstance(value, str):
        return escape(value)
    return "" if pd.isna(value) else f"{value:.4g}".replace("e+", "e")


def _with_code(text: str) -> Markup:
    """Set the config's keys, which a reason has between backticks, as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))


def _rows(table: pd.DataFrame) -> Markup:
    cells = (map(_cell, row) for row in table.itertuples(index=False))
    return Markup("\n".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in cells))


def _figure(name: str, page: Page, folder: Path) -> _Figure:
    """Read a figure for embedding. Its title is the first sentence of its caption."""
    title = page.caption.partition(". ")[0]
    if name[-1].isdigit():
        title += ", continued"
    png = base64.b64encode((folder / "figures" / f"{name}.png").read_bytes()).decode()
    return _Figure(name, title, page.caption, round(PIXELS_PER_INCH * page.width), Markup(png))


def _config_text(study: Study) -> str:
    """Write the config as YAML again, so that the report shows what made it."""
    writer, text = YAML(typ="safe", pure=True), StringIO()
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.Resolver = _NoImplicitTypes
    writer.representer.add_representer(Unquoted, lambda out, item: out.represent_str(str(item)))
    # A module's config may hold functions and arrays.
    writer.representer.add_representer(
        None, lambda out, item: out.represent_str(getattr(item, "__name__", str(item)))
    )
    writer.width = 100
    writer.dump(study.given, text)
    return text.getvalue()


def report_html(read: Reader, study: Study, simulated_with: list[str]) -> str:
    """Write the report. `simulated_with` lists the library versions behind the replicates."""
    names = ("rates", "verdicts", "claims", "schedules", "bounds")
    rates, verdicts, claims, schedules, bounds = map(read, names)
    claims = claims.astype({"correction": object}).fillna({"correction": ""})
    folder = Path(study.settings.output)
    figures = {name: _figure(name, page, folder) for name, page in study.pages.items()}
    title, opening = (
        introduction.of_rates(read("errors"), bool(study.own_claims), study.has_only_own_targets)
        if study.scenarios
        else introduction.of_calibration(read("calibration"))
    )
    earliest = bounds[columns.BOUNDS.split()].sort_values("log10_m_informative", kind="stable")
    earliest = earliest.drop_duplicates(["scenario", "theorem"])
    of_the_nccco = [label for label, one in study.experiments.items() if not one.own_target]
    seeds = [
        {"scenario": name, "replicates": str(count), "law key": str(experiment.law_entropy)}
        for name, (experiment, count) in study.scenarios.items()
    ]
    reasons = reason_counts(verdicts, [claim.name for claim in study.own_claims])
    # A column of type str would turn the markup back into plain text.
    reasons["reason"] = pd.Series(map(_with_code, reasons.reason), dtype=object)
    environment = Environment(
        loader=PackageLoader("ckcca.report", "."), autoescape=True, undefined=StrictUndefined
    )
    setter = Typesetter()
    environment.filters.update(rows=_rows, typeset=setter.typeset, typeset_html=setter.typeset_html)
    return environment.get_template("report.html.j2").render(
        title=title,
        introduction=opening,
        topics=findings(read, study.own_claims, study.with_ridge, bool(study.trials)),
        meanings=MEANINGS,
        own_targets=study.own_targets,
        has_nccco=not study.has_only_own_targets,
        broken=broken_rows(read, study),
        calibration=read("calibration").groupby("test", sort=False) if study.trials else [],
        claims=claims,
        faults=paper.faults(claims),
        severities=paper.SEVERITIES,
        not_audited=NOT_AUDITED,
        headline=figures.pop("headline", None) or next(iter(figures.values()), None),
        figures=list(figures.values()),
        verdicts=verdict_counts(verdicts, ["claim", "scenario", "scope"]).groupby(
            "claim", sort=False
        ),
        reasons=reasons,
        formulas={claim.name: claim for claim in study.claims},
        rates=rates[columns.RATES.split()].groupby("scenario", sort=False),
        schedules=schedules.loc[schedules.scenario.isin(of_the_nccco), CHOICE_COLUMNS.split()],
        thresholds=earliest.sort_index().drop(columns=["m", "quantile", "bound"]),
        simulated_with=simulated_with,
        settings=study.settings,
        config=_config_text(study),
        seeds=pd.DataFrame(seeds),
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )
