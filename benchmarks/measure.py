"""Timing, peak memory and the table that every benchmark prints."""

import time
import tracemalloc
from collections.abc import Callable, Iterable
from typing import NamedTuple

# A call that takes longer than this is timed once.
_REPEAT_BUDGET_SECONDS = 1.5
_MOST_REPEATS = 5
# Tracing memory adds too little to a call this long to be worth timing it again.
_LONG_SECONDS = 20


class Row(NamedTuple):
    """One case beside its peer or its floor, both measured in the same run."""

    case: str
    seconds: float
    peak_mb: float
    baseline: str
    baseline_seconds: float


def seconds(call: Callable[[], object]) -> float:
    """The best time of a few calls."""
    times: list[float] = []
    while len(times) < _MOST_REPEATS and sum(times) < _REPEAT_BUDGET_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def seconds_and_peak_mb(call: Callable[[], object]) -> tuple[float, float]:
    """The time of a call, and the most memory that it held beyond what was there before it.

    Memory is what Python and numpy allocate in this process. Tracing it slows short calls, so
    those are timed again without.
    """
    tracemalloc.start()
    start = time.perf_counter()
    call()
    traced = time.perf_counter() - start
    peak_mb = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    return traced if traced > _LONG_SECONDS else seconds(call), peak_mb


def print_table(rows: Iterable[Row]) -> None:
    """A Markdown table, a line at a time. Above 1, the last column says that ours is faster."""
    print("| Case | Seconds | Peak MB | Baseline | Its seconds | Baseline ÷ ours |")
    print("|---|--:|--:|---|--:|--:|")
    for row in rows:
        print(
            f"| {row.case} | {row.seconds:.3g} | {row.peak_mb:.0f} | {row.baseline} "
            f"| {row.baseline_seconds:.3g} | {row.baseline_seconds / row.seconds:.3g} |",
            flush=True,
        )
