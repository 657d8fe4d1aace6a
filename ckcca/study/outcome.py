"""One scenario's simulation beside its prediction, as rows of the errors and rates tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ckcca.operators.moments import Array
from ckcca.study.experiment import HS, NOISE, Experiment, Quantity
from ckcca.study.limits import qualification
from ckcca.study.linearisation import direction_count
from ckcca.study.noise_test import noise_band
from ckcca.study.prediction import Prediction, predict
from ckcca.study.simulation import simulate
from ckcca.study.slopes import Bootstrap, fit_window
from ckcca.study.verdicts import verdict
from ckcca.theory import exponents

Row = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    experiment: Experiment
    prediction: Prediction
    # Of shape (replicate, θ, m, quantity).
    errors: Array

    @classmethod
    def of(cls, experiment: Experiment, replicates: int) -> "Outcome":
        return cls(experiment, predict(experiment), simulate(experiment, range(replicates)))

    @cached_property
    def rms(self) -> Array:
        return np.sqrt(np.mean(self.errors**2, axis=0))

    @cached_property
    def noise_band(self) -> tuple[Array, Array]:
        directions = direction_count(self.experiment.law.dimension)
        return noise_band(self.prediction, len(self.errors), directions)

    @cached_property
    def corrected_smoothness(self) -> float:
        """s: Lemma 2 saturates at the filter's qualification, which is 1 for the paper's."""
        smoothness = self.experiment.law.regularity.smoothness
        return min(smoothness, qualification(self.experiment))

    def _series(self) -> Iterator[tuple[int, int, Row]]:
        for index, quantity in enumerate(self.experiment.quantities):
            for row, theta in enumerate(self.experiment.thetas):
                labels = {"quantity": quantity.name, "components": quantity.components}
                yield row, index, labels | {"theta": theta}

    def error_rows(self) -> Iterator[Row]:
        spread = np.std(self.errors**2, axis=0, ddof=1) / math.sqrt(len(self.errors))
        # The delta method, from the mean square to its root.
        standard_error = spread / np.maximum(2 * self.rms, 1e-300)
        for row, index, labels in self._series():
            is_noise = self.experiment.quantities[index] == NOISE
            for column, size in enumerate(self.experiment.sizes):
                at = row, column, index
                low, high = (edge[row, column] if is_noise else None for edge in self.noise_band)
                yield labels | {
                    "m": size,
                    "epsilon": self.experiment.epsilon(size, labels["theta"]),
                    "rms": self.rms[at],
                    "se": standard_error[at],
                    "bias": self.prediction.bias[at],
                    "predicted": self.prediction.predicted[at],
                    "resolved": bool(self.prediction.resolved[at]),
                    "band_low": low,
                    "band_high": high,
                }

    def claims(self, quantity: Quantity, theta: float) -> tuple[float, float]:
        """The printed and the corrected exponent: ϑ for the operator, ϑ/2 for a subspace."""
        share = math.nan if quantity == NOISE else 1.0 if quantity == HS else 0.5
        printed = exponents.guaranteed(theta, self.experiment.law.regularity.smoothness)
        return share * printed, share * exponents.guaranteed(theta, self.corrected_smoothness)

    def rate_rows(self) -> Iterator[Row]:
        sizes = np.array(self.experiment.sizes, dtype=float)
        bootstrap = Bootstrap(len(self.errors), self.experiment.seed)
        low, high = self.noise_band
        noise_agrees = np.all((low <= self.rms[..., 1]) & (self.rms[..., 1] <= high), axis=1)
        for row, index, labels in self._series():
            window = fit_window(sizes, self.prediction.resolved[row, :, index])
            slope = bootstrap.slope(sizes[window], self.errors[:, row, window, index])
            limit = exponents.attained(labels["theta"], *self.prediction.orders[index])
            printed, corrected = self.claims(self.experiment.quantities[index], labels["theta"])
            ends = [self.experiment.sizes[column] for column in window] or [None]
            yield labels | {
                "m_min": ends[0],
                "m_max": ends[-1],
                **slope._asdict(),
                "limit": limit,
                "printed": printed,
                "corrected": corrected,
                "verdict_printed": verdict(slope, limit, printed, noise_agrees[row]),
                "verdict_corrected": verdict(slope, limit, corrected, noise_agrees[row]),
            }
