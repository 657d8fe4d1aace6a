"""The test's level, power and speed, beside causal-learn's KCI and RCIT on the same samples.

python -m benchmarks.independence [--quick] [PART...]
"""

import argparse
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.cit import CIT_Base, register_ci_test
from causallearn.utils.KCI.KCI import KCI_CInd, KCI_UInd
from causallearn.utils.RCIT.RCIT import RCIT, RIT
from numpy.random import Generator
from scipy.stats import binom

from benchmarks.measure import Row, print_table, seconds, seconds_and_peak_mb
from ckcca import UnlearnedZWarning, conditional_independence_test
from ckcca.calibration.laws import Dataset, DatasetSampler
from ckcca.calibration.links import LINKS, UNCORRELATED_LINKS
from ckcca.calibration.nulls import NAMED_NULLS, NULLS
from ckcca.calibration.random_functions import HARD_FUNCTIONS
from ckcca.calibration.random_links import RANDOM_LINKS, additive, correlated_noises
from ckcca.calibration.random_nulls import RANDOM_NULLS, noisy_functions
from ckcca.calibration.trials import Trials

# Samples of each null at each m, and how many of them KCI and RCIT get.
SAMPLES = {100: (20, 20, 20), 400: (10, 10, 10), 2000: (5, 1, 5)}
# Samples of each generated kind of null at each m.
GENERATED_SAMPLES = {100: 80, 1000: 30, 10_000: 8}
# Random graphs for each test.
GRAPHS = (50, 40, 50)


def ours(draw: Dataset) -> float:
    return conditional_independence_test(*draw).pvalue


def peer(conditional: type, marginal: type, draw: Dataset) -> float:
    """The peers take numbers alone, so categories become codes, and groups are ignored."""
    frames = (pd.DataFrame(block) for block in draw[:3] if block is not None)
    blocks = [
        frame.apply(lambda c: c if c.dtype.kind in "biuf" else c.factorize()[0]).to_numpy(float)
        for frame in frames
    ]
    return float((conditional if len(blocks) == 3 else marginal)().compute_pvalue(*blocks)[0])


TESTS = {"ours": ours, "KCI": partial(peer, KCI_CInd, KCI_UInd), "RCIT": partial(peer, RCIT, RIT)}


def generators(name: str, m: int, count: int) -> list[Generator]:
    return np.random.default_rng([zlib.crc32(name.encode()), m]).spawn(count)


def pvalues(
    test: Callable[[Dataset], float], name: str, law: DatasetSampler, m: int, count: int
) -> np.ndarray:
    return np.array([test(law(rng, m)) for rng in generators(name, m, count)])


def calibrated(
    test: Callable[[Dataset], float], kind: str, name: str, m: int, count: int
) -> np.ndarray:
    """P-values on the first draws of the calibration template."""
    trials = Trials(kind, name, (), (m,), seed=1)
    return np.array([test(trials.draw(replicate, m)) for replicate in range(count)])


def level_row(m: int, label: str, found: pd.DataFrame) -> str:
    """From p-values with a column for each null."""
    rates = (found < 0.05).mean()
    over = rates[rates - np.sqrt(rates * (1 - rates) / len(found)) > 0.1]
    named = ", ".join(f"{name} {rate:.0%}" for name, rate in over.items())
    return (
        f"| {m:,} | {label} | {len(found)} | {rates.mean():.1%} "
        f"| {(found < 0.005).mean().mean():.1%} "
        f"| {named if label == 'ours' and named else len(over)} |"
    )


def level(quick: bool) -> None:
    print("| m | Test | Samples of each | At 5% | At 0.5% | Kinds over 10% |")
    print("|--:|---|--:|--:|--:|---|")
    for m, counts in ({40: (1, 1, 1)} if quick else SAMPLES).items():
        for (label, test), count in zip(TESTS.items(), counts, strict=True):
            if count:
                found = {name: calibrated(test, "nulls", name, m, count) for name in NAMED_NULLS}
                print(level_row(m, label, pd.DataFrame(found)), flush=True)


def generated(quick: bool) -> None:
    """The rejections of each generated kind of null, and of each hard function when shared."""
    print("| m | Kind | Samples | At 5% | At 0.1% |\n|--:|---|--:|--:|--:|")
    for m, count in ({40: 1} if quick else GENERATED_SAMPLES).items():
        kinds = {name: calibrated(ours, "nulls", name, m, count) for name in RANDOM_NULLS}
        shared = {}
        for name, kind in HARD_FUNCTIONS.items():
            law = partial(noisy_functions, kind=kind, sharing=1)
            shared[f"shared {name}"] = pvalues(ours, name, law, m, count)
        for label, found in (("All generated", kinds), ("All shared", shared)):
            for name, p in (found | {label: np.concatenate(list(found.values()))}).items():
                rates = f"{np.mean(p < 0.05):.1%} | {np.mean(p < 0.001):.1%}"
                print(f"| {m:,} | {name} | {len(p)} | {rates} |", flush=True)


def everyday(quick: bool) -> None:
    """Our power on the generated kinds of link, and beside a Z that is hard to learn."""
    print("| Link | m | Samples | Found |\n|---|--:|--:|--:|")
    cases = [(name, 400 if name.startswith("linked") else 1000) for name in RANDOM_LINKS]
    for name, m in cases:
        found = calibrated(ours, "links", name, *((100, 1) if quick else (m, 60)))
        print(f"| {name} | {m:,} | {len(found)} | {np.mean(found < 0.05):.0%} |", flush=True)
    for name, kind in HARD_FUNCTIONS.items():
        law = partial(correlated_noises, response=additive, kind=kind)
        found = pvalues(ours, f"beside {name}", law, *((100, 1) if quick else (1000, 15)))
        print(f"| additive, beside {name} | 1,000 | {len(found)} | {np.mean(found < 0.05):.0%} |")


def stability(quick: bool) -> None:
    """How far the seed and the order of the rows move a p-value above 0.001."""
    factors = []
    for number, (name, law) in enumerate(list(NULLS.items())[: 2 if quick else None]):
        m = 2000 if number % 12 == 5 else (88, 300)[number % 2]
        rng = generators(name, m, 1)[0]
        blocks, found = law(rng, m), []
        for seed in range(3):
            order = rng.permutation(m)
            moved = (None if block is None else block.take(order, axis=0) for block in blocks)
            found.append(conditional_independence_test(*moved, random_state=seed).pvalue)
        if max(found) > 0.001:
            factors.append((max(found) / min(found), name, m))
    median = np.median([factor for factor, _, _ in factors])
    print(f"Of {len(factors)} samples, the median factor is {median:.3f}.")
    for factor, name, m in sorted(factors, reverse=True)[:4]:
        print(f"- {name}, {m:,} rows: {factor:.2f}")


def power(quick: bool) -> None:
    m, count = (60, 1) if quick else (400, 50)
    print("| Link | Ours | KCI | RCIT | KCI without the link |\n|---|--:|--:|--:|--:|")
    fair = []
    for name, law in UNCORRELATED_LINKS.items():
        rates = [(calibrated(t, "links", name, m, count) < 0.05).mean() for t in TESTS.values()]
        false = (pvalues(TESTS["KCI"], name, partial(law, strength=0), m, count) < 0.05).sum()
        fair += [rates] * bool(false <= binom.ppf(0.95, count, 0.05))
        print(f"| {name} | {' | '.join(f'{r:.0%}' for r in (*rates, false / count))} |", flush=True)
    means = " | ".join(f"{rate:.0%}" for rate in np.reshape(fair, (-1, 3)).mean(axis=0))
    print(f"| Mean of the {len(fair)} where KCI holds its level | {means} | |")

    def idle(rng: Generator, m: int) -> Dataset:
        (x, y), z = rng.normal(size=(2, m, 11)), rng.normal(size=m)
        x[:, 0], y[:, 0] = z + x[:, 0], z + 0.6 * x[:, 0] + 0.8 * y[:, 0]
        return Dataset(x, y, z)

    found = pvalues(ours, "idle", idle, 500, count // 3 + 1)
    print(f"\nOne pair among ten idle columns: {(found < 0.05).sum()} of {len(found)} found\n")


def linear(quick: bool) -> None:
    """Our power on 1.5 times the rows at which Fisher's z has a power of 80%."""
    print("| Fisher's rows | Columns of Z | Our power on 1.5 times as many |\n|--:|--:|--:|")
    for m, columns, count in (
        [(50, 1, 2)] if quick else [(50, 1, 600), (50, 3, 1000), (400, 3, 200)]
    ):
        rho = np.tanh((1.96 + 0.8416) / np.sqrt(m - columns - 3))

        def law(rng: Generator, rows: int, rho: float = rho, columns: int = columns) -> Dataset:
            z, (a, b) = rng.normal(size=(rows, columns)), rng.normal(size=(2, rows))
            shared = z.sum(axis=1) / np.sqrt(columns)
            return Dataset(shared + a, shared + rho * a + np.sqrt(1 - rho**2) * b, z)

        rate = (pvalues(ours, "linear", law, 3 * m // 2, count) < 0.05).mean()
        print(f"| {m} | {columns} | {rate:.0%} ± {np.sqrt(rate * (1 - rate) / count):.0%} |")


def speed(quick: bool) -> None:
    def rows() -> Iterator[Row]:
        cases = [(100, "cosine of X"), (2000, "folded noise"), (2000, "square of X")]
        cases += [(2000, "sparse"), (2000, "slopes by arm"), (2000, "families")]
        cases += [(100_000, "cosine of X"), (1_000_000, "cosine of X")]
        for m, name in cases[: 1 if quick else None]:
            draw = (LINKS | NULLS)[name](np.random.default_rng(m), m)
            cost = seconds_and_peak_mb(partial(ours, draw))
            for label in ("KCI", "RCIT") if m <= 2000 else ("RCIT",):
                yield Row(f"{m:,} rows, {name}", *cost, label, seconds(partial(TESTS[label], draw)))

    print_table(rows())


class Ours(CIT_Base):
    """PC asks most questions twice, so like the peers it keeps its answers."""

    method = "ours"

    def __call__(self, x: int, y: int, given: tuple[int, ...] = ()) -> float:
        *columns, key = self.get_formatted_XYZ_and_cachekey(x, y, given)
        if key not in self.pvalue_cache:
            self.pvalue_cache[key] = ours(Dataset(*(self.data[:, part] for part in columns)))
        return self.pvalue_cache[key]


def skeleton_errors(label: str, rng: Generator, size: int, m: int) -> int:
    """Each variable is a sum of random nonlinear functions of its parents, plus noise."""
    shapes = [np.tanh, np.abs, lambda u: np.sin(2 * u), lambda u: u**2 / 2]
    data, truth = rng.normal(size=(m, size)) / 2, np.zeros((size, size), dtype=bool)
    for parent, child in combinations(range(size), 2):
        if rng.random() < 0.3:
            truth[parent, child] = True
            cause = data[:, parent] / data[:, parent].std()
            data[:, child] += rng.choice([-1, 1]) * shapes[rng.integers(len(shapes))](cause)
    found = pc(data, 0.05, label.lower(), show_progress=False).G.graph
    return int(np.sum(np.triu(found != 0) != truth))


def graphs(quick: bool) -> None:
    size, m, counts = (4, 60, (2, 2, 2)) if quick else (8, 1000, GRAPHS)
    errors = {
        label: np.array([skeleton_errors(label, r, size, m) for r in generators("PC", m, count)])
        for label, count in zip(TESTS, counts, strict=True)
    }
    print("| Peer | Graphs | Our errors | Its errors | Difference |\n|---|--:|--:|--:|--:|")
    for label in ("KCI", "RCIT"):
        theirs, own = errors[label], errors["ours"][: len(errors[label])]
        spread = np.std(theirs - own, ddof=1) * len(own) ** 0.5
        totals = f"{own.sum()} | {theirs.sum()} | {np.sum(theirs - own)} ± {spread:.1f}"
        print(f"| {label} | {len(own)} | {totals} |")


register_ci_test("ours", Ours)
PARTS = {
    part.__name__: part
    for part in (speed, power, everyday, linear, generated, level, stability, graphs)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it runs")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UnlearnedZWarning)
    # The peers draw from numpy's global generator.
    np.random.seed(0)  # noqa: NPY002
    for part in arguments.parts or PARTS:
        print(f"\n### {part.capitalize()}\n")
        PARTS[part](arguments.quick)
