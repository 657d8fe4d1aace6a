"""From a folder of tables to the PNG and PDF files of one kind of figure."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from ckcca.figures import audit, convergence, exponents, page_name
from ckcca.figures.style import SETTINGS
from ckcca.study.csv_files import read_csv

DRAWINGS: dict[str, Callable[[convergence.Read], Iterator[Figure]]] = {
    "exponents": exponents.exponents,
    "errors": convergence.errors,
    "subspaces-x": partial(convergence.subspaces, "x"),
    "subspaces-y": partial(convergence.subspaces, "y"),
    "bias-noise": convergence.bias_and_noise,
    "twins": convergence.twins,
    "bounds": convergence.bounds,
    "choice": exponents.choice,
    "blocks": audit.blocks,
    "canonical": audit.canonical,
}
# Without a date, the same tables give the same bytes.
METADATA = {"png": {}, "pdf": {"CreationDate": None}}


def figure_files(kind: str, output: Path) -> dict[str, bytes]:
    """Paths below `output`, with their contents. A figure with nothing to show has none."""
    files = {}
    with rc_context(SETTINGS):
        figures = DRAWINGS[kind](lambda name: read_csv(output / f"{name}.csv"))
        for page, figure in enumerate(figures, start=1):
            for extension, metadata in METADATA.items():
                buffer = BytesIO()
                figure.savefig(buffer, format=extension, metadata=metadata)
                files[f"{page_name(kind, page)}.{extension}"] = buffer.getvalue()
                # The layout is the slow part, and the second format can reuse it.
                figure.set_layout_engine(None)
    return files
