"""What the test returns."""

from typing import NamedTuple


class _StatisticAndPvalue(NamedTuple):
    statistic: float
    pvalue: float


class IndependenceResult(_StatisticAndPvalue):
    """It unpacks as `statistic` and `pvalue`.

    `statistic` is the largest log(share / p) of any look, so it grows with the evidence.
    `allowance` is the correlation of the residuals that the p-value puts down to parts of Z that
    the regression has not yet learned. A link must exceed it to be found.
    """

    allowance: float = 0.0

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, allowance={self.allowance!r})"
