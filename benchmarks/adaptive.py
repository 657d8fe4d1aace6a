"""`adaptive` beside `oracle`, on laws drawn at random: python -m benchmarks.adaptive."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from ckcca import run_study

Keys = dict[str, Any]


def _shift(rng: Generator) -> Keys:
    return {
        "family": "shift",
        "beta": rng.uniform(1.2, 6),
        "alpha": rng.uniform(2, 6),
        "scale": 10 ** rng.uniform(-6, 2),
        "confounded": rng.uniform(0, 0.9),
        "points": 2 * int(rng.integers(12, 30)) + 1,
    }


def _gaussian(rng: Generator) -> Keys:
    xz, yz, partial = rng.uniform(-0.8, 0.8, 3)
    xy = xz * yz + partial * np.sqrt((1 - xz**2) * (1 - yz**2))
    keys = {"rho_xy": xy, "rho_xz": xz, "rho_yz": yz, "gamma": 10 ** rng.uniform(-1.5, 0.3)}
    return {"family": "gaussian", "points": 48, **keys}


def _rare_symbols(rng: Generator) -> Keys:
    """Zipf symbols that X and Y share part of the time, and that Z nudges."""
    count, levels = rng.integers(10, 60), rng.integers(1, 4)
    laws = np.arange(1, count + 1) ** -rng.uniform(1, 4) * rng.uniform(0.5, 1.5, (levels, count))
    laws /= laws.sum(axis=1, keepdims=True)
    shared = rng.uniform(0.2, 0.8)
    table = shared * laws[:, None] * np.eye(count) + (1 - shared) * laws[:, None] * laws[..., None]
    return {"family": "table", "probabilities": table.T, "scale": 10 ** rng.uniform(-6, 0)}


def _table(rng: Generator) -> Keys:
    shape = rng.integers(3, 14, 3)
    table = rng.dirichlet(np.full(shape.prod(), rng.choice([0.1, 1]))).reshape(shape)
    kernel = str(rng.choice(["delta", "rbf", "laplacian", "matern"]))
    keys = {} if kernel == "delta" else {"gamma": 10 ** rng.uniform(-1.5, 0.5)}
    scale = 10 ** rng.uniform(-6, 2)
    return {"family": "table", "probabilities": table, "kernel": kernel, "scale": scale, **keys}


def _density(rng: Generator) -> Keys:
    weights, phases = rng.normal(0, 0.7, (3, 3, 2)), rng.uniform(0, 6, 3)

    def waves(*blocks: np.ndarray) -> np.ndarray:
        x, y, z = np.cos(np.pi * np.array(blocks) * [1, 2, 3] + phases)
        return np.exp(np.einsum("ijk,ni,nj,nk->n", weights, x, y, z[:, :2] + 1) / 2)

    kernel = {"kernel": str(rng.choice(["rbf", "matern"])), "gamma": 10 ** rng.uniform(0, 1)}
    box = dict.fromkeys("xyz", (0, 1))
    return {"family": "density", "density": waves, "bounds": box, "points": 32, **kernel}


KINDS = (_shift, _gaussian, _rare_symbols, _table, _density)


def ratios(seed: int, count: int, replicates: int) -> Iterator[tuple[str, float, int]]:
    """For each law, the worst ratio of root mean square errors, and the m at which it stands."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        kind = KINDS[index % len(KINDS)]
        config = {"scenarios": {"law": kind(rng)}, "methods": ["adaptive", "oracle"]}
        errors = run_study(config, quantities="hs", replicates=replicates).errors
        rms = errors.pivot(index="m", columns="method", values="rms")
        ratio = rms.adaptive / rms.oracle
        yield kind.__name__[1:].replace("_", " "), ratio.max(), ratio.idxmax()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.adaptive")
    parser.add_argument("--seed", type=int, default=2030)
    parser.add_argument("--laws", type=int, default=10)
    parser.add_argument("--replicates", type=int, default=40)
    arguments = parser.parse_args()
    print("| Law | Worst adaptive ÷ oracle | At m |\n|---|--:|--:|")
    for row in ratios(arguments.seed, arguments.laws, arguments.replicates):
        print("| {} | {:.3f} | {:.0e} |".format(*row), flush=True)
