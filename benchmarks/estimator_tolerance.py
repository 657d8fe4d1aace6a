"""How often the low-rank solver's true error exceeds `tol`, or its own estimate `tol_`."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from ckcca import ConditionalKernelCCA

SEEDS, TOLERANCES = 100, (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
LAWS: dict[str, Callable[..., np.ndarray]] = {
    "normal": Generator.normal,
    "t₂": partial(Generator.standard_t, df=2),
    "Cauchy": Generator.standard_cauchy,
    "lognormal": partial(Generator.lognormal, sigma=1.5),
}
SETTINGS: list[dict] = [
    {},
    {"gamma": 0.5, "epsilon": 1e-3},
    {"gamma": 0.2, "epsilon": 1e-2, "standardize": False},
]


def measure(law: Callable[..., np.ndarray], seed: int) -> Iterator[tuple[float, float]]:
    """The true error over `tol` and over `tol_`, at each tolerance, on a random problem."""
    rng = np.random.default_rng(seed)
    size = 4, rng.choice([200, 700]), rng.choice([1, 1, 2, 3])
    z, hidden, noise_x, noise_y = law(rng, size=size)
    hidden *= rng.integers(2)
    blocks = z + hidden + noise_x / 2, np.sin(z) + np.abs(hidden) + noise_y / 2, z
    model = ConditionalKernelCCA(solver="exact", **SETTINGS[seed % len(SETTINGS)]).fit(*blocks)
    exact = model.singular_values_
    model.set_params(solver="low_rank", gamma=model.gamma_, epsilon=model.epsilon_)
    for tol in TOLERANCES:
        model.set_params(tol=tol, random_state=seed).fit(*blocks)
        error = np.abs(model.singular_values_ - exact).max()
        yield error / tol, error / model.tol_


if __name__ == "__main__":
    print("| Law | Fits | Over `tol` | Worst ratio | Over `tol_` | Worst ratio | Median ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, law in LAWS.items():
        asked, estimated = np.transpose([r for seed in range(SEEDS) for r in measure(law, seed)])
        print(
            f"| {name} | {len(asked)} | {(asked > 1).sum()} | {asked.max():.2f} "
            f"| {(estimated > 1).sum()} | {estimated.max():.2f} | {np.median(estimated):.2f} |",
            flush=True,
        )
