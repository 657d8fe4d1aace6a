"""σ̂₁ of default fits when only Z links X and Y, and when a hidden factor does too."""

from collections.abc import Callable

import numpy as np

from ckcca import ConditionalKernelCCA

ROWS, SEEDS, NOISES = 2000, 5, (0.1, 0.5)


def _total(z: np.ndarray) -> np.ndarray:
    return z.sum(axis=1, keepdims=True)


# What X and Y share, and the number of columns of Z.
CONFOUNDERS: list[tuple[str, int, Callable[[np.ndarray], np.ndarray]]] = [
    ("nothing", 2, np.zeros_like),
    ("Z²", 1, np.square),
    ("abs Z", 1, np.abs),
    ("sin 3Z", 1, lambda z: np.sin(3 * z)),
    ("Z²", 2, np.square),
    ("abs Z", 2, np.abs),
    ("sin 3Z", 2, lambda z: np.sin(3 * z)),
    ("Σ sin 3Z", 2, lambda z: _total(np.sin(3 * z))),
    ("ΣZ", 5, _total),
    ("Z₁²", 5, lambda z: z[:, :1] ** 2),
    ("sin ΣZ", 5, lambda z: np.sin(_total(z))),
    ("sin 3Z₁", 100, lambda z: np.sin(3 * z[:, :1])),
    ("‖Z‖²", 5, lambda z: _total(z**2)),
]


def measure(columns: int, shared: Callable, noise: float, seed: int) -> tuple[float, float, float]:
    """The null σ̂₁, its fit's `z_error_`, and σ̂₁ with a factor H added to X and H² to Y."""
    rng = np.random.default_rng(seed)
    z, hidden = rng.normal(size=(ROWS, columns)), rng.normal(size=(ROWS, 1))
    x, y = shared(z) + noise * rng.normal(size=(2, *shared(z).shape))
    null = ConditionalKernelCCA(1).fit(x, y, z)
    linked = ConditionalKernelCCA(1).fit(x + hidden, y + hidden**2, z)
    return null.singular_values_[0], null.z_error_, linked.singular_values_[0]


if __name__ == "__main__":
    print("| X and Y share | Z columns | Noise | Null, largest | `z_error_` | Linked, smallest |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, columns, shared in CONFOUNDERS:
        for noise in NOISES:
            runs = [measure(columns, shared, noise, seed) for seed in range(SEEDS)]
            null, z_error, linked = np.transpose(runs)
            print(
                f"| {name} | {columns} | {noise} | {null.max():.3f} | {z_error.mean():.2f} "
                f"| {linked.min():.3f} |",
                flush=True,
            )
