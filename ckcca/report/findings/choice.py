"""How to choose ε."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

import pandas as pd

from ckcca.report.findings.topic import Topic
from ckcca.report.wording import counted, quoted, share, size, span
from ckcca.theory.exponents import THETA_LIMIT

# Up to this multiple of the oracle's error, the adaptive rule is recommended.
NEAR_THE_ORACLE = 1.5


def _rounded_up(value: float) -> str:
    """So that "at most" stays true."""
    return f"{float(Context(3, ROUND_CEILING).create_decimal(str(value))):g}"


def _adaptive(schedules: pd.DataFrame) -> Iterator[str]:
    if (rows := schedules[schedules.adaptive_ratio > 0]).empty:
        return
    worst = rows.loc[rows.adaptive_ratio.idxmax()]
    ratio = f"{_rounded_up(worst.adaptive_ratio)} times that of an oracle, which knows the truth"
    if worst.adaptive_ratio <= NEAR_THE_ORACLE:
        yield (
            f"Choose it from the sample: on {counted(len(rows), 'law')} and at every $m$, the "
            f"adaptive rule's error is at most {ratio}."
        )
    else:
        yield f"On {quoted(worst.scenario)}, the adaptive rule's error reaches {ratio}."


def _oracle(schedules: pd.DataFrame) -> Iterator[str]:
    if len(rows := schedules.dropna(subset="oracle_theta")):
        above = share(int((rows.oracle_low > THETA_LIMIT).sum()), len(rows), "law")
        yield (
            rf"The best $\varepsilon$ falls like $m^{{-\theta}}$ with a $\theta$ of "
            f"{span(rows.oracle_theta)}, clearly above the paper's limit of 1/3 on {above} "
            "where it was measured."
        )


def _only_asymptotic(compared: pd.DataFrame) -> Iterator[str]:
    rows = compared[(compared.oracle_low > THETA_LIMIT) & (compared.winning_theta < THETA_LIMIT)]
    if len(rows):
        row = rows.loc[rows.m.idxmax()]
        yield (
            f"That is asymptotic: on {quoted(row.scenario)} the slope is {row.oracle_theta:.2f}, "
            rf"yet $\theta = {row.winning_theta:.3g}$ is still the best of those tried at "
            f"$m = {size(row.m)}$."
        )


def _gain(compared: pd.DataFrame) -> Iterator[str]:
    beyond = compared[compared.winning_theta >= THETA_LIMIT]
    if len(compared):
        yield (
            r"The best $\theta$ tried is beyond the paper's limit of 1/3 on "
            f"{share(len(beyond), len(compared), 'law')}, at the largest resolved $m$."
        )
    if len(beyond):
        row = beyond.loc[beyond.error_ratio.idxmax()]
        ratio = float(f"{row.error_ratio:.3g}")
        yield (
            rf"On {quoted(row.scenario)} at $m = {size(row.m)}$, the error of "
            rf"$\theta = {row.covered_theta:.3g}$ is {ratio:,g} times that of "
            rf"$\theta = {row.winning_theta:.3g}${', the most of any law' * (len(beyond) > 1)}."
        )


def topic(schedules: pd.DataFrame, rates: pd.DataFrame) -> Topic:
    # A θ below 1/3 wins nothing where no other was tried.
    tried = rates.scenario[(rates.method == "schedule") & (rates.theta >= THETA_LIMIT)]
    compared = schedules[schedules.scenario.isin(tried)].dropna(subset="error_ratio")
    lead = " ".join([*_adaptive(schedules), *_oracle(schedules), *_only_asymptotic(compared)])
    paragraphs = [text for text in (lead, " ".join(_gain(compared))) if text]
    return Topic(r"How to choose $\varepsilon$", paragraphs[:1], paragraphs[1:])
