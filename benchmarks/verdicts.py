"""How often a verdict is wrong, on blind claims: `python -m benchmarks.verdicts --seed N`."""

import argparse
import sys

import pandas as pd

from benchmarks.blind_claims import blind_verdicts
from ckcca.study.verdicts import DECIDED

MOST_WRONG, FEWEST_DECIDED = 0.005, 0.75


def counts(rows: pd.DataFrame) -> str:
    decided = rows[rows.verdict.isin(DECIDED)]
    wrong = int((decided.verdict != decided.answer).sum())
    return f"{len(rows):,} | {len(decided) / len(rows):.0%} | {wrong}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--laws", type=int, default=160)
    arguments = parser.parse_args()
    rows = blind_verdicts(arguments.seed, arguments.laws)

    print("| Claims on | Claims | Decided | Wrong |\n|---|--:|--:|--:|")
    for column in ("scenario", "method", "quantity", "answer"):
        for name, some in rows.groupby(column):
            print(f"| {name} | {counts(some)} |")
    print(f"| all | {counts(rows)} |")
    decided = rows[rows.verdict.isin(DECIDED)]
    wrong = decided[decided.verdict != decided.answer]
    shown = ["law", "scenario", "claim", "theta", "claimed", "limit_low", "limit_high", "verdict"]
    print(wrong[shown].to_string(index=False) if len(wrong) else "No verdict was wrong.")
    if len(wrong) > MOST_WRONG * len(decided) or len(decided) < FEWEST_DECIDED * len(rows):
        sys.exit("Too many verdicts are wrong, or too few are decided.")


if __name__ == "__main__":
    main()
