"""Which rates a table of one page shows."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ckcca.figures.selection import SERIES, spoken

FAILURES = ("violated", "mismatch")


def of_own_claims(
    rates: pd.DataFrame, verdicts: pd.DataFrame, names: Sequence[str]
) -> pd.DataFrame:
    rows = spoken(verdicts[verdicts.claim.isin(names)])
    return rows[["claim", *SERIES, "claimed", "verdict"]].merge(rates)


def of_first_quantities(rates: pd.DataFrame) -> pd.DataFrame:
    """For each scenario: the HS error, or else its first quantity, with the noise last."""
    preference = rates.quantity.map({"hs": -1, "noise": 1}).fillna(0)
    firsts = rates.loc[preference.sort_values(kind="stable").index].drop_duplicates("scenario")
    return rates.merge(firsts[["scenario", "quantity", "components"]])


def thinned(rows: pd.DataFrame, verdicts: pd.Series, count: int) -> pd.DataFrame:
    """At most `count` rows, from each kind in turn, and evenly spaced within a kind.

    Failures have the first turn, so that thinning hides none of a group's bad news. Then come
    each method's rates with a claim and without, and last the rows that have no rate.
    """
    methods = {name: rank for rank, name in enumerate(rows.method.unique())}
    kinds: dict[tuple[bool, bool, int, bool], list[int]] = {}
    for row, verdict in zip(rows.itertuples(), verdicts, strict=True):
        passes = verdict not in FAILURES
        kind = passes and pd.isna(row.measured), passes, methods[row.method], verdict == "no-claim"
        kinds.setdefault(kind, []).append(row.Index)
    turns = sorted((kind[0], turn, kind) for kind in kinds for turn in range(len(kinds[kind])))
    shares = Counter(kind for *_, kind in turns[:count])
    chosen = [
        kinds[kind][int((n + 0.5) * len(kinds[kind]) / share)]
        for kind, share in shares.items()
        for n in range(share)
    ]
    return rows.loc[sorted(chosen)]
