"""One scenario's simulation beside its prediction, as rows of the tables."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ckcca.methods import Schedule
from ckcca.operators.moments import Array
from ckcca.quantities import HS, NOISE
from ckcca.quantities.linearisation import direction_count
from ckcca.study.curve import FLOOR, Curve, root_mean_square
from ckcca.study.experiment import Experiment, Run, Series
from ckcca.study.noise_test import noise_band
from ckcca.study.prediction import Prediction, predict
from ckcca.study.simulation import Replicates, simulate
from ckcca.study.slopes import Bootstrap
from ckcca.theory import claims, exponents
from ckcca.theory.claims import Claim

Row = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    experiment: Experiment
    prediction: Prediction
    replicates: Replicates

    @classmethod
    def of(cls, experiment: Experiment, replicates: int) -> "Outcome":
        return cls(experiment, predict(experiment), simulate(experiment, range(replicates)))

    def errors(self, series: Series) -> Array:
        """Of shape (replicate, m)."""
        return self.replicates.errors[:, self.experiment.series[series]]

    def epsilons(self, run: Run) -> Array:
        return self.replicates.epsilons[:, self.experiment.runs.index(run)]

    @cached_property
    def noise_bands(self) -> dict[Run, tuple[Array, Array]]:
        experiment, prediction = self.experiment, self.prediction
        counts = len(self.replicates.errors), direction_count(experiment.law.dimension)
        return {
            run: noise_band(
                prediction.predicted[experiment.series[Series(run, NOISE)]],
                prediction.freedom[row],
                prediction.allowance[row],
                *counts,
            )
            for row, run in enumerate(
                experiment.runs_of(experiment.schedule) if experiment.schedule else []
            )
        }

    def _noise_agrees(self, run: Run) -> bool:
        if run not in self.noise_bands:
            return True
        low, high = self.noise_bands[run]
        noise = root_mean_square(self.errors(Series(run, NOISE)))
        return bool(np.all((low <= noise) & (noise <= high)))

    @cached_property
    def curves(self) -> dict[Series, Curve]:
        """Those that were asked for and measured. A noise that fails its test is always shown."""
        experiment, prediction = self.experiment, self.prediction
        bootstrap = Bootstrap(len(self.replicates.errors), experiment.seed)
        asked = {quantity.name for quantity in experiment.quantities}
        curves = {}
        for series, index in experiment.series.items():
            errors, agrees = self.errors(series), self._noise_agrees(series.run)
            measured = ~np.isnan(errors).any(axis=0)
            if not measured.any() or (agrees and series.quantity.name not in asked):
                continue
            sizes, errors = np.array(experiment.sizes)[measured], errors[:, measured]
            epsilon = np.median(self.epsilons(series.run)[:, measured], axis=0)
            if series.run.method == experiment.schedule:
                expected = (
                    prediction.bias[index],
                    prediction.predicted[index],
                    prediction.resolved[index],
                )
            else:
                expected = self._expected(series, sizes, epsilon, root_mean_square(errors))
            curves[series] = Curve(
                sizes, errors, epsilon[:, 0], *expected, self._limit(series), agrees, bootstrap
            )
        return curves

    def _expected(
        self, series: Series, sizes: Array, epsilon: Array, rms: Array
    ) -> tuple[Array, Array, Array]:
        """The bias, the predicted error and the resolved sizes, where the method chooses its ε."""
        (method, _), quantity = series
        target, prediction = self.experiment.target, self.prediction
        bias, predicted = np.full((2, len(sizes)), np.nan)
        if method.shares_kernels and not np.isnan(epsilon).any():
            bias = np.array(
                [quantity.error(target.regularised(tuple(one)), target) for one in epsilon]
            )
            resolved = prediction.resolves(epsilon).all(axis=1) & (
                rms**2 - bias**2 <= quantity.saturation
            )
        else:
            # With no ε to go by, an error is resolved down to the bias at the finest resolved ε.
            rungs = prediction.rungs[prediction.rung_resolved > 0]
            finest = (
                quantity.error(target.regularised(rungs[-1]), target) if len(rungs) else math.inf
            )
            resolved = (rms >= finest) | prediction.rung_resolved.all()
        if method.balances and quantity == HS:
            predicted = prediction.balanced(sizes)[1]
        return bias, predicted, resolved & (rms > FLOOR)

    def _limit(self, series: Series) -> float:
        (method, theta), quantity = series
        if isinstance(method, Schedule) and method.theta_z is None and theta:
            return exponents.attained(
                theta, *self.prediction.orders[self.experiment.series[series]]
            )
        if method.balances and quantity == HS:
            return exponents.best_exponent(*self.prediction.hs_orders)
        return math.nan

    @cached_property
    def exponents(self) -> dict[str, float]:
        """The law's. Lemma 2 saturates at the filter's qualification: 1 for the paper's."""
        law = self.experiment.law.regularity
        s = exponents.least(law.smoothness, self.experiment.spectral_filter.qualification)
        return {"r": law.r, "q": law.q, "t": law.t, "alpha": law.alpha, "s": s}

    def claimed(self, claim: Claim, series: Series) -> float:
        method, theta = series.run
        if claim.needs_one_theta and isinstance(method, Schedule) and method.theta_z is not None:
            return math.nan
        b, g = map(float, self.prediction.orders[self.experiment.series[series]])
        return claim.claimed(self.exponents | {"theta": theta or math.nan, "b": b, "g": g})

    def _claims_on(self, series: Series, among: Iterable[Claim], scenario: str = "") -> list[Claim]:
        (method, _), quantity = series
        return [
            c
            for c in among
            if c.speaks_of(scenario, method.name, method.takes_theta, quantity.name)
        ]

    def error_rows(self) -> Iterator[Row]:
        for series, curve in self.curves.items():
            band = self.noise_bands.get(series.run) if series.quantity == NOISE else None
            low, high = band or np.full((2, len(curve.sizes)), np.nan)
            columns = {
                "m": curve.sizes,
                "epsilon": curve.epsilon,
                "rms": curve.rms,
                "se": curve.standard_error(),
                "bias": curve.bias,
                "predicted": curve.predicted,
                "resolved": curve.resolved.astype(bool),
                "band_low": low,
                "band_high": high,
            }
            for values in zip(*columns.values(), strict=True):
                yield series.labels() | dict(zip(columns, values, strict=True))

    def rate_rows(self) -> Iterator[Row]:
        for series, curve in self.curves.items():
            printed, corrected = (
                next(
                    (self.claimed(one, series) for one in self._claims_on(series, version)),
                    math.nan,
                )
                for version in (claims.PRINTED, claims.CORRECTED)
            )
            ends = curve.sizes[curve.window].tolist() or [None]
            yield series.labels() | {
                "m_min": ends[0],
                "m_max": ends[-1],
                **curve.rate.slope._asdict(),
                "predicted": curve.slope_of(curve.predicted),
                "limit": curve.limit,
                "printed": printed,
                "corrected": corrected,
                "verdict_printed": curve.rate.verdict(printed),
                "verdict_corrected": curve.rate.verdict(corrected),
            }

    def verdict_rows(self, claim: Claim, scenario: str) -> Iterator[Row]:
        for series, curve in self.curves.items():
            if self._claims_on(series, [claim], scenario):
                claimed = self.claimed(claim, series)
                yield series.labels() | {
                    "claimed": claimed,
                    "measured": curve.rate.slope.measured,
                    "verdict": curve.rate.verdict(claimed),
                }
