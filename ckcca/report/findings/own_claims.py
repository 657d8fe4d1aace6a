"""The claims that the config makes."""

from collections.abc import Sequence

import pandas as pd

from ckcca.figures.selection import components_suffix, most_telling_first
from ckcca.report.findings.topic import Topic
from ckcca.report.wording import NO_VERDICT, exponent, place, quoted, share, tally
from ckcca.theory.claims import Claim

MOST_IN_THE_LEAD = 3


def _judged(claim: Claim, rows: pd.DataFrame) -> str:
    opening = f"The claim {quoted(claim.name)}, of the exponent {quoted(claim.exponent.text)},"
    if rows.empty:
        return f"{opening} has {NO_VERDICT}."
    sentence = f"{opening} is {tally(rows.verdict)}."
    if (measured := rows.dropna(subset=["claimed", "measured"])).empty:
        return sentence
    row = next(measured.itertuples())
    return (
        f"{sentence} For {quoted(row.quantity)}{components_suffix(row)} of {quoted(row.method)} on "
        f"{place(row)}, it claims {exponent(row.claimed)}, and "
        f"{exponent(row.measured)} is measured."
    )


def topic(verdicts: pd.DataFrame, claims: Sequence[Claim]) -> Topic:
    rows = most_telling_first(verdicts[verdicts.claim.isin([claim.name for claim in claims])])
    violated = set(rows.claim[rows.verdict == "violated"])
    ordered = sorted(claims, key=lambda claim: claim.name not in violated)
    sentences = [_judged(claim, rows[rows.claim == claim.name]) for claim in ordered]
    lead, more = sentences[:MOST_IN_THE_LEAD], sentences[MOST_IN_THE_LEAD:]
    if more:
        lead.insert(0, f"Some rate is *violated* for {share(len(violated), len(claims), 'claim')}.")
    return Topic("The claims of this study", lead, more)
