"""The report's opening sentences. Every number and name in them comes from the tables."""

from collections.abc import Iterator

import pandas as pd


def _theorem(rates: pd.DataFrame, name: str) -> Iterator[str]:
    decided = rates[rates.verdict_corrected.isin(["tight", "slack", "violated"])]
    if decided.empty:
        yield f"{name}: no rate in this study reached a verdict."
        return
    corrected = decided.verdict_corrected.value_counts()
    violated = rates[rates.verdict_printed == "violated"]
    sentence = (
        f"{name}: of {len(decided)} decided rates, the corrected exponent is tight in "
        f"{corrected.get('tight', 0)}, slack in {corrected.get('slack', 0)} and violated in "
        f"{corrected.get('violated', 0)}. The printed exponent is violated in {len(violated)}"
    )
    if violated.empty:
        yield sentence + "."
        return
    worst = violated.loc[(violated.printed - violated.measured).idxmax()]
    yield (
        f"{sentence}: for “{worst.scenario}” at θ = {worst.theta:.3g} it promises "
        f"{worst.printed:.3f}, and the measured exponent is {worst.measured:.3f}."
    )


def findings(
    rates: pd.DataFrame, claims: pd.DataFrame, schedules: pd.DataFrame, bounds: pd.DataFrame
) -> Iterator[str]:
    if not claims.empty:
        false = claims[claims.status == "false-as-printed"]
        yield (
            f"Of {len(claims)} statements of the paper, {len(false)} are false as printed "
            f"({', '.join(false.claim)}). For {false.correction_holds.eq(True).sum()} of those, "
            "a corrected statement passed the same checks."
        )
    yield from _theorem(rates[rates.quantity == "hs"], "Theorem 1, on the Hilbert–Schmidt error")
    subspaces = rates[rates.quantity.str.startswith("subspace")]
    yield from _theorem(subspaces, "Theorem 2, on the subspace distance")
    if not (first := bounds[bounds.theorem == "theorem-1"]).empty:
        yield (
            "With its explicit constant, Theorem 1's bound stays above 1 until "
            f"m = 1e{int(first.log10_m_informative.min())} at the earliest."
        )
    if not (tuned := schedules.dropna(subset="saving")).empty:
        best = tuned.loc[tuned.saving.idxmax()]
        sentence = (
            f"The best θ lies above the paper's limit of 1/3 in {(tuned.best_theta > 1 / 3).sum()} "
            f"of {len(tuned)} scenarios. On the leading-order error curves, "
        )
        factor = float(f"{best.saving:.2g}")
        if factor < 1.1:
            yield sentence + "it saves next to nothing yet at this study's sample sizes."
        else:
            yield (
                f"{sentence}it reaches the error of the paper's best θ with up to "
                f"{factor:,.12g} times fewer samples (for “{best.scenario}”)."
            )
