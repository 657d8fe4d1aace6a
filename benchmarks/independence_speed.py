"""The time of one test, and of a whole search for a graph, beside KCI and RCIT."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
from numpy.random import Generator
from sklearn.datasets import load_breast_cancer, load_diabetes

from benchmarks.independence_draws import draws, generators, ours
from benchmarks.independence_peers import kci, rcit
from benchmarks.measure import Row, print_table, seconds, seconds_and_peak_mb
from ckcca import IndependenceTests, conditional_independence_test, register_with_causal_learn
from ckcca.calibration.laws import Dataset, DatasetSampler
from ckcca.calibration.links import LINKS
from ckcca.calibration.nulls import NULLS

SHAPES = [np.tanh, np.abs, lambda u: np.sin(2 * u), lambda u: u**2 / 2]


def timed[T](call: Callable[[], T]) -> tuple[T, float]:
    """A call's result and its processor time, which other work on the machine hardly changes."""
    start = time.process_time()
    return call(), time.process_time() - start


def from_table(table: np.ndarray) -> DatasetSampler:
    """X, Y and five columns of Z are drawn from a real table."""

    def law(rng: Generator, m: int) -> Dataset:
        chosen = rng.permutation(table)[:m, rng.choice(table.shape[1], 7, replace=False)]
        return Dataset(chosen[:, 0], chosen[:, 1], chosen[:, 2:])

    return law


def speed(quick: bool) -> None:
    """The mean time of one test. The three tests take turns on each sample."""
    diabetes = from_table(load_diabetes(scaled=False).data)
    cancer = from_table(load_breast_cancer().data)
    cases = [
        ("cosine of X", LINKS["cosine of X"], 100, 10),
        ("cosine of X", LINKS["cosine of X"], 400, 10),
        ("random network", NULLS["random network"], 400, 20),
        ("diabetes", diabetes, 400, 20),
        ("breast cancer", cancer, 400, 20),
        ("breast cancer", cancer, 569, 15),
        ("random network", NULLS["random network"], 1000, 5),
        ("sparse", NULLS["sparse"], 2000, 1),
    ]
    print("| Data | m | Samples | Our seconds | Ours ÷ KCI | Ours ÷ RCIT |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, law, m, count in cases[: 1 if quick else None]:
        times = [
            [timed(partial(test, draw))[1] for test in (ours, kci, rcit)]
            for draw in draws(f"speed {name}", law, m, count)
        ]
        own, *others = np.mean(times, axis=0)
        ratios = " | ".join(f"{own / other:.2f}" for other in others)
        print(f"| {name} | {m:,} | {count} | {own:.2f} | {ratios} |", flush=True)


def large(quick: bool) -> None:
    """Time and memory on more rows than KCI can hold."""

    def rows() -> Iterator[Row]:
        for m in [3000] if quick else [100_000, 1_000_000]:
            [draw] = draws("large", LINKS["cosine of X"], m, 1)
            cost = seconds_and_peak_mb(partial(ours, draw))
            yield Row(f"{m:,} rows, cosine of X", *cost, "RCIT", seconds(partial(rcit, draw)))

    print_table(rows())


def random_graph(rng: Generator, size: int, m: int) -> tuple[np.ndarray, np.ndarray]:
    """Data and its edges. Each variable is a sum of curved functions of its parents, plus noise."""
    data, edges = rng.normal(size=(m, size)) / 2, np.zeros((size, size), dtype=bool)
    for parent, child in combinations(range(size), 2):
        if rng.random() < 0.3:
            edges[parent, child] = True
            cause = data[:, parent] / data[:, parent].std()
            data[:, child] += rng.choice([-1, 1]) * SHAPES[rng.integers(len(SHAPES))](cause)
    return data, edges


def graphs(quick: bool) -> None:
    """The PC algorithm's time and its errors, with our test and with RCIT in turn."""
    register_with_causal_learn()
    size, m, count = (4, 60, 2) if quick else (8, 1000, 15)
    totals = {"ckcca": np.zeros(3), "rcit": np.zeros(3)}
    for rng in generators("PC", m, count):
        data, edges = random_graph(rng, size, m)
        for name, total in totals.items():
            search, spent = timed(partial(pc, data, 0.05, name, show_progress=False))
            found = np.triu(search.G.graph != 0)
            total += spent / count, np.sum(found & ~edges), np.sum(edges & ~found)
    print("| Test | Seconds a graph | False edges | Missed edges |\n|---|--:|--:|--:|")
    for name, (spent, false, missed) in totals.items():
        print(f"| {name} | {spent:.2f} | {false:.0f} | {missed:.0f} |")


def tables(quick: bool) -> None:
    """Every pair of a table's columns by `pairs`, beside a loop of single tests."""
    size, m = (3, 60) if quick else (8, 1000)
    [rng] = generators("pairs", m, 1)
    whole = pd.DataFrame(random_graph(rng, size + 2, m)[0])
    with_holes = whole.mask(rng.random(whole.shape) < 0.02)
    with_dates = whole.copy()
    with_dates[0] = pd.Timestamp("2020-01-01") + pd.to_timedelta(whole[0], unit="D")
    first_two = [0, 1]
    cases = [
        ("given two columns", whole, first_two, None),
        ("… of which one holds dates", with_dates, first_two, None),
        ("… in groups of five", whole, first_two, np.arange(m) // 5),
        ("… with 2% of the values missing", with_holes, first_two, None),
        ("given all other columns", whole.drop(columns=first_two), "rest", None),
    ]
    print("| Each pair is tested | Pairs | Seconds | Single tests ÷ `pairs` |\n|---|--:|--:|--:|")
    for name, table, given, groups in cases:
        tests = IndependenceTests(table, groups, nan_policy="omit")
        found, together = timed(partial(tests.pairs, given, progress=False))
        singly = 0.0
        for x, y in zip(found["x"], found["y"], strict=True):
            z = table.drop(columns=[x, y]) if given == "rest" else table[given]
            test = partial(conditional_independence_test, nan_policy="omit")
            singly += timed(partial(test, table[x], table[y], z, groups))[1]
        print(f"| {name} | {len(found)} | {together:.2g} | {singly / together:.1f} |", flush=True)
