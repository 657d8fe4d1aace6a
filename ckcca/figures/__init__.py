"""Tables in, figures out. Only the modules of this package import matplotlib."""

from itertools import count
from pathlib import Path

_SUBSPACES = (
    "Subspace distance for {} against m. Each panel shows the span of the leading l components, "
    "up to a spectral gap. Marks are as in the figure of the Hilbert–Schmidt error, with "
    "reference slopes ϑ/2. A size is also unresolved where the distance saturates."
)

CAPTIONS = {
    "exponents": "The measured exponent of the Hilbert–Schmidt error against θ. Points carry 95% "
    "bootstrap intervals. Theorem 1 promises that the limit lies on or above its curve. The true "
    "limit is a leading-order derivation; points off it have not yet reached their limit.",
    "errors": "Hilbert–Schmidt error against m. Points are root mean squares over replicates, with "
    "bars of two standard errors, for up to four θ; hollow points are sizes that the lattice or "
    "basis does not resolve. Solid curves are predicted from the law, with no fitted constant. "
    "Straight lines over each fit window have the claimed slope ϑ and an arbitrary height.",
    "subspaces-x": _SUBSPACES.format("X"),
    "subspaces-y": _SUBSPACES.format("Y"),
    "bias-noise": "Bias against noise. Dashed curves are the exact bias ‖V_ε − V‖. Points are the "
    "measured noise ‖V̂ − V_ε‖, on its first-order prediction. The larger one sets the rate.",
    "twins": "A lattice and its continuous twin. Where both resolve the law, their errors agree.",
    "bounds": "The theorems as probability statements. Points are the (1 − δ) quantile of the "
    "Hilbert–Schmidt error over replicates, and lines are the explicit bound C̃·m^-ϑ·log(54/δ), "
    "with the corrected ϑ and κ. Above the grey line at 1, the bound says nothing.",
    "choice": "The choice of ε, the paper's open problem. The exponent that Theorem 1 guarantees "
    "and the true one, over θ and the smoothness r. Dashed curves follow the best θ, and each "
    "disc has the shade of a measured exponent. Below, the factor by which the best θ cuts the "
    "sample size, for the error that the paper's best θ reaches at the scenario's largest m.",
    "blocks": "Several components. On a law whose top singular value is repeated, each block's "
    "subspace converges, and so does their union. A single singular vector does not.",
    "canonical": "Remark 4. The error of the canonical function, ‖Σ_XX^½(f̂ − f)‖, and its three "
    "terms: I from the whitening, II from the singular function, III from the ridge.",
}


def page_name(kind: str, page: int) -> str:
    return f"figures/{kind}" if page == 1 else f"figures/{kind}-{page}"


def files_of(kind: str, output: Path) -> list[Path]:
    """A figure's PNG and PDF files, in page order."""
    files: list[Path] = []
    for page in count(1):
        both = [output / f"{page_name(kind, page)}.{extension}" for extension in ("png", "pdf")]
        if not any(path.exists() for path in both):
            break
        files += filter(Path.exists, both)
    return files
