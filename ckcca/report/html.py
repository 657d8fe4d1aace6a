"""report.html: one file, with its figures inside, that opens offline."""

import base64
import platform
from importlib.metadata import version
from io import StringIO
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from ruamel.yaml import YAML
from ruamel.yaml.resolver import VersionedResolver

from ckcca.config import Study
from ckcca.figures import CAPTIONS, files_of
from ckcca.report.expectations import broken_rows
from ckcca.report.findings import findings
from ckcca.report.summary import verdict_counts
from ckcca.scenarios.fields import Unquoted
from ckcca.study.csv_files import read_csv

LIBRARIES = ("ckcca", "numpy", "scipy", "pandas", "matplotlib", "snakemake")


class _NoImplicitTypes(VersionedResolver):
    """The config's numbers are kept as text. With no implicit types, they need no quotes."""

    @property
    def versioned_resolver(self) -> dict[str, list[object]]:
        return {}


def _cell(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else f"{value:.4g}".replace("e+", "e")


def _config_text(study: Study) -> str:
    writer, text = YAML(typ="safe", pure=True), StringIO()
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.Resolver = _NoImplicitTypes
    writer.representer.add_representer(Unquoted, lambda out, item: out.represent_str(str(item)))
    writer.width = 100
    writer.dump(study.given, text)
    return text.getvalue()


def report_html(study: Study, simulated_with: list[str]) -> str:
    folder = Path(study.settings.output)
    rates, claims, schedules, bounds = (
        read_csv(folder / f"{name}.csv") for name in ("rates", "claims", "schedules", "bounds")
    )
    figures = [
        (caption, base64.b64encode(path.read_bytes()).decode())
        for kind, caption in CAPTIONS.items()
        for path in files_of(kind, folder)
        if path.suffix == ".png"
    ]
    earliest = bounds.sort_values("log10_m_informative", kind="stable").drop_duplicates(
        ["scenario", "theorem"]
    )
    seeds = [
        {"scenario": name, "replicates": str(count), "law key": str(experiment.law_entropy)}
        for name, (experiment, count) in study.scenarios.items()
    ]
    environment = Environment(
        loader=PackageLoader("ckcca.report", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["cell"] = _cell
    return environment.get_template("report.html.j2").render(
        findings=findings(rates, claims, schedules, bounds),
        broken=broken_rows(rates, study.settings.expect),
        claims=claims.fillna({"correction": ""}),
        figures=figures,
        verdicts=verdict_counts(rates),
        rates=rates.groupby("scenario", sort=False),
        schedules=schedules.drop(columns=["q", "t", "bias_order", "noise_growth", "lattice_twin"]),
        thresholds=earliest.sort_index().drop(columns=["m", "quantile", "bound"]),
        simulated_with=simulated_with,
        settings=study.settings,
        config=_config_text(study),
        seeds=pd.DataFrame(seeds),
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
    )
