"""Continuous laws, whose samples are streamed in chunks so that memory is flat in m."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence

from numpy.random import Generator

from ckcca.operators.moments import Array, Covariances, RunningMoments
from ckcca.scenarios.family import Law
from ckcca.scenarios.progress import progress

PILOT_ROWS = 2**18


def chunks(sizes: Sequence[int], rows: int) -> Iterator[tuple[int, bool]]:
    """Each chunk's length, and whether it completes one of the sizes."""
    with progress(total=sizes[-1], unit="sample", unit_scale=True) as bar:
        done = 0
        for size in sizes:
            while done < size:
                length = min(rows, size - done)
                done += length
                yield length, done == size
                bar.update(length)


class StreamedLaw(Law):
    @abstractmethod
    def sample_features(self, size: int, rng: Generator) -> Array:
        """The features of fresh draws, a row for each: X's, then Y's, then Z's."""

    @property
    @abstractmethod
    def axes(self) -> Sequence[Array]:
        """For each block, the covariance's eigenvectors in the sampled features, as columns."""

    def stream(self, sizes: Sequence[int], rng: Generator) -> Iterator[Covariances]:
        x, y, z = self.axes
        moments = RunningMoments(len(x), len(y), len(z))
        for length, completes in chunks(sizes, rows=2**12):
            moments.add(self.sample_features(length, rng))
            if completes:
                # Turning the moments, not every row, saves a product and a copy of each chunk.
                sides = ((x, x), (y, y), (z, z), (y, x), (y, z), (z, x))
                pairs = zip(moments.covariances(), sides, strict=True)
                yield Covariances(*(left.T @ block @ right for block, (left, right) in pairs))

    def fluctuations(self, count: int, rng: Generator) -> list[Covariances]:
        """Pilot samples, always through dense features, against the exact covariances."""
        rows = max(PILOT_ROWS // count, 1024)
        exact = self.population.covariances()
        pilots = (next(StreamedLaw.stream(self, [rows], rng)) for _ in range(count))
        return [
            Covariances(
                *(
                    math.sqrt(rows - 1) * (drawn * rows / (rows - 1) - expected)
                    for drawn, expected in zip(pilot, exact, strict=True)
                )
            )
            for pilot in pilots
        ]

    def cost(self, sizes: Sequence[int]) -> tuple[float, float]:
        width = 3 * self.dimension
        return sizes[-1] * (1e-7 + 5e-9 * width + 3e-11 * width**2), 0.3 * width
