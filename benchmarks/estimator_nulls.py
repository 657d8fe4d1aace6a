"""Default fits when only Z links X and Y, and when a hidden factor does too.

python -m benchmarks.estimator_nulls [--quick]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from itertools import cycle, islice

import numpy as np
import pandas as pd
from numpy.random import Generator

from ckcca import ConditionalKernelCCA, UnlearnedZWarning
from ckcca.calibration.confounders import CONFOUNDERS, Confounded

Draw = Callable[[Generator, int], Confounded]


def normal_z(columns: int, shared: Callable[[np.ndarray], np.ndarray], noise: float) -> Draw:
    def draw(rng: Generator, m: int) -> Confounded:
        z = rng.normal(size=(m, columns))
        return Confounded(z, shared(z), noise, "")

    return draw


def weekly(rng: Generator, m: int) -> Confounded:
    """Both halves of the rows cover the same days."""
    t = np.tile(np.arange(m / 2), 2)
    return Confounded(t, np.sin(2 * np.pi * t / 7) + 3 * t / 1000, 0.5, "")


def sites(rng: Generator, m: int) -> Confounded:
    site, number = rng.integers(m // 20, size=m), rng.normal(size=m)
    z = pd.DataFrame({"site": pd.Categorical(site), "number": number})
    return Confounded(z, rng.normal(size=m // 20)[site] + number, 0.5, "")


def lognormal(rng: Generator, m: int) -> Confounded:
    shared = 2 * rng.normal(size=m)
    return Confounded(np.exp(shared), shared, 0.5, "")


CASES: dict[str, tuple[int, Draw]] = {
    "Nothing + N": (2000, normal_z(2, lambda z: 0 * z[:, 0], 1)),
    **{
        f"ΣZ/√d + 0.5N, d = {d}": (500, normal_z(d, lambda z: z.sum(axis=1) / len(z.T) ** 0.5, 0.5))
        for d in (25, 26, 50)
    },
    "Σ sin 2Z_j + 0.3N, d = 3": (400, normal_z(3, lambda z: np.sin(2 * z).sum(axis=1), 0.3)),
    "sin 2(Z₁+Z₂) + 0.1N, d = 30": (1000, normal_z(30, lambda z: np.sin(2 * z[:, :2].sum(1)), 0.1)),
    "sin(2πt/7) + 3t/1000 + 0.5N": (1000, weekly),
    "2,000 sites + a number + 0.5N": (20_000, sites),
    "‖Z‖² + 0.5N, d = 5": (2000, normal_z(5, lambda z: np.square(z).sum(axis=1), 0.5)),
    "log Z + 0.5N, Z = exp(2N)": (2000, lognormal),
}


def measure(draw: Draw, m: int, rng: Generator) -> dict[str, object]:
    """For the link, a standard normal H is added to X and H² to Y."""
    z, shared, noise, description = draw(rng, 2 * m)
    x, y = shared[:, None] + noise * rng.normal(size=(2, 2 * m, 1))
    hidden, start = rng.normal(size=(m, 1)), time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnlearnedZWarning)
        null = ConditionalKernelCCA().fit(x[:m], y[:m], z[:m])
    seconds = time.perf_counter() - start
    link = ConditionalKernelCCA().fit(x[:m] + hidden, y[:m] + hidden**2, z[:m])
    return {
        "law": f"{description}, noise {noise:.2f}",
        "null": null.singular_values_[0],
        "link": link.singular_values_[0],
        "score": null.score(x[m:], y[m:], z[m:]),
        "warned": any(w.category is UnlearnedZWarning for w in caught),
        "seconds": seconds,
    }


def summarise(label: str, m: int, runs: pd.DataFrame) -> pd.DataFrame:
    """Print a line of the table, and return the runs that miss."""
    met = (runs.null <= 0.1) & (runs.null < runs.link / 2) & (runs.score.abs() <= 0.1)
    print(
        f"| {label} | {m:,} | {runs.null.max():.3f} | {runs.link.min():.3f} "
        f"| {runs.score.mean():.3f} | {met.sum()} of {len(runs)} | {runs.warned.sum()} "
        f"| {runs.seconds.median():.2f} |",
        flush=True,
    )
    return runs[~met]


def beside_a_link(rng: Generator, m: int, laws: int) -> None:
    """The first columns of X and Y correlate by 0.3, and Z moves some of the others."""
    for tails, freedom in {"Normal": 1e6, "Student's t₃": 3, "Student's t₂": 2}.items():
        found, warned = [], []
        for law in rng.spawn(laws):
            columns, moved, noise = law.integers(4, 11), law.integers(1, 4), law.uniform(0.1, 1)
            (x, y), z = law.normal(size=(2, m, columns)), law.standard_t(freedom, (m, moved))
            y[:, 0] = 0.3 * x[:, 0] + 0.91**0.5 * y[:, 0]
            for block in (x, y):
                block[:, -moved:] = z + noise * block[:, -moved:]
            with warnings.catch_warnings(record=True, action="always") as caught:
                found.append(ConditionalKernelCCA().fit(x, y, z).singular_values_[0])
            warned.append(any(w.category is UnlearnedZWarning for w in caught))
        too_large = np.sum(np.array(found) > 0.36)
        spread = " | ".join(f"{value:.2f}" for value in np.quantile(found, [0, 0.5, 1]))
        print(f"| {tails} | {spread} | {too_large} of {laws} | {sum(warned)} |", flush=True)


def repeated_measures(subjects: int, noise: float, seeds: int) -> None:
    groups, found = np.repeat(np.arange(subjects), 10), []
    for rng in np.random.default_rng(subjects).spawn(seeds):
        x, y = rng.normal(size=(2, subjects, 2))[:, groups]
        x, y = (block + noise * rng.normal(size=block.shape) for block in (x, y))
        fits = [ConditionalKernelCCA().fit(x, y, groups=given) for given in (groups, None)]
        found.append([fit.partial_correlations_[0] for fit in fits])
    mean, error = np.mean(found, axis=0), np.std(found, axis=0) / seeds**0.5
    print(f"| {subjects} | {noise:g} | {mean[0]:.2f} ± {error[0]:.2f} | {mean[1]:.2f} |")


def gaussian(m: int, seeds: int) -> None:
    correlations, found = [[1, 0.7, 0.5], [0.7, 1, 0.5], [0.5, 0.5, 1]], []
    for rng in np.random.default_rng(m).spawn(seeds):
        x, y, z = rng.multivariate_normal(np.zeros(3), correlations, m).T
        found.append(ConditionalKernelCCA(3).fit(x[:, None], y, z).singular_values_)
    # Mehler's formula.
    worst = np.abs(np.array(found) - (0.7 ** np.arange(1, 4) - 0.25 ** np.arange(1, 4))).max()
    print(f"| {m:,} | {', '.join(f'{v:.3f}' for v in np.mean(found, axis=0))} | {worst:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it runs")
    parser.add_argument("--seed", type=int, default=0, help="of the laws drawn at random")
    arguments = parser.parse_args()
    quick, rng = arguments.quick, np.random.default_rng(arguments.seed)
    seeds, laws, rows = (1, 7, 300) if quick else (10, 100, 2000)

    print("| X and Y are each | m | Null, largest | Link, least | Score | Met | Warned | Seconds |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for label, (m, draw) in CASES.items():
        m = min(m, rows) if quick else m
        summarise(label, m, pd.DataFrame([measure(draw, m, r) for r in rng.spawn(seeds)]))
    kinds = list(islice(cycle(CONFOUNDERS), laws))
    runs = pd.DataFrame([measure(CONFOUNDERS[kind], rows, rng.spawn(1)[0]) for kind in kinds])
    misses = [summarise(f"Random: {k}", rows, part) for k, part in runs.groupby(np.array(kinds))]
    print("\nRandom laws that miss:", pd.concat(misses).round(3).to_string(index=False), sep="\n")

    print("\n| Z | Least σ̂ | Median | Largest | Over 0.36 | Warned |\n|---|--:|--:|--:|--:|--:|")
    beside_a_link(np.random.default_rng(arguments.seed), 10 * rows, 2 * seeds)

    print("\n| Groups of ten | Noise within | With `groups` | Without |\n|--:|--:|--:|--:|")
    repeated_measures(200, 1e-9, 5 * seeds)
    repeated_measures(30, 0.5, 5 * seeds)
    print("\n| m | Mean σ̂ | Largest error |\n|--:|---|--:|")
    for m in [1000] if quick else [10**3, 10**4, 10**5, 10**6]:
        gaussian(m, seeds)
