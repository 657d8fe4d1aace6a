"""One scenario over its grid: everything that a simulation depends on."""

from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ckcca.operators.filters import Filter, iterated_tikhonov, tikhonov
from ckcca.operators.moments import Array
from ckcca.scenarios.family import Family, Law
from ckcca.scenarios.fingerprint import fingerprint
from ckcca.scenarios.user_code import UserCode


class Quantity(NamedTuple):
    """A measured error: `hs`, `noise`, or a subspace distance with its side and dimension."""

    name: str
    components: int | None = None

    @property
    def side(self) -> str:
        return self.name[-1]


QUANTITY_NAMES = ("hs", "noise", "subspace_x", "subspace_y")
HS = Quantity("hs")
NOISE = Quantity("noise")


@dataclass(frozen=True)
class Experiment:
    family: Family
    sizes: tuple[int, ...]
    thetas: tuple[float, ...]
    seed: int = 1
    epsilon_scale: float = 1.0
    components: int = 4
    # The order of iterated Tikhonov (1 is the paper's filter), or the user's function.
    filter: int | UserCode = 1

    def __getstate__(self) -> dict[str, Any]:
        """The definition alone, without what has been computed from it."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def law(self) -> Law:
        # Tied to θ = ½, not to the grid, so that one θ's results do not depend on the others.
        return self.family.law(self.epsilon(self.sizes[-1], 0.5))

    @cached_property
    def spectral_filter(self) -> Filter:
        if isinstance(self.filter, UserCode):
            return self.filter.load()
        return tikhonov if self.filter == 1 else partial(iterated_tikhonov, order=self.filter)

    @cached_property
    def quantities(self) -> list[Quantity]:
        gaps = self.law.population.truth.gaps(self.components)
        return [HS, NOISE, *(Quantity(f"subspace_{side}", n) for side in "xy" for n in gaps)]

    def epsilon(self, size: float, theta: float) -> float:
        return self.epsilon_scale * float(size) ** -theta

    def empty_grid(self) -> Array:
        """Room for a value at each θ, m and quantity."""
        return np.zeros((len(self.thetas), len(self.sizes), len(self.quantities)))

    @cached_property
    def law_entropy(self) -> int:
        """The law's share of each seed. A numerical tolerance is not part of the law."""
        parameters = {key: value for key, value in self.family if key != "tolerance"}
        return int(fingerprint((type(self.family).__name__, parameters), with_sources=False), 16)

    def replicate_rng(self, replicate: int) -> np.random.Generator:
        seeds = np.random.SeedSequence(self.seed, spawn_key=(self.law_entropy, replicate))
        return np.random.default_rng(seeds)

    def seconds_per_replicate(self) -> float:
        analyses = len(self.sizes) * (len(self.thetas) + 3)
        return self.law.cost(self.sizes)[0] + analyses * (1e-4 + 1e-9 * self.law.dimension**3)
