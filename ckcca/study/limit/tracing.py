"""Traces the bias and the noise of every series against m, on the law and on its twins.

An axis `lattice` has three places: the law, its twin, and that twin's twin. A place without a law
of its own repeats the one before. NaN stands for what was not measured.
"""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ckcca.methods import Method
from ckcca.operators.moments import Array
from ckcca.scenarios.family import TWIN_SHARE, Law
from ckcca.scenarios.finite import FiniteLaw
from ckcca.study.experiment import Experiment, Run
from ckcca.study.limit.bench import Bench, Estimates, left_out_if_it_fails
from ckcca.study.limit.completeness import is_still_taking_in
from ckcca.study.limit.resolution import discrepancy
from ckcca.study.limit.stand_ins import FAINT_SIZE
from ckcca.study.simulation import measure_replicate

# From 10 to 1e200, in even steps of log log m, so that every θ gets about as many points. They are
# closer up to 1e8, where the curves of a large θ end.
SIZES = 10 ** np.concatenate([np.geomspace(1, 8, 22, endpoint=False), np.geomspace(8, 200, 22)])
LOG_SIZES = np.log(SIZES)
# Full noise is traced between these columns. A smaller sample's is far from normal, and a larger
# one's is fainter than the faint noise.
FIRST_NOISY = int(np.searchsorted(SIZES, 100))
LAST_NOISY = int(np.searchsorted(SIZES, FAINT_SIZE)) - 1
HALF = 0.5
# An error counts if it is this many times what rounding can give, and what the basis leaves out.
ABOVE_ROUNDING, _NEAR_THE_FLOOR = 30, 1.01
_LATTICES = 3
# Below this share of the log m at which a noise ends, it is traced only at every few sizes.
_EARLY_SHARE, _EARLY_STRIDE = 0.38, 4
_ROUNDING_OF_THE_EXACT_BIAS = 1e-12
# A method whose work grows with m, such as an iteration, is followed no further once one call
# takes this long, and ten times as long as at any simulated size.
_LONGEST_CALL_SECONDS = 0.05


class BiasTraces(NamedTuple):
    # The error of the noiseless estimate, of shape (series, lattice, size).
    curves: Array
    # For each series: see `Bench.floors_and_rounding`.
    floor: Array
    rounding: Array
    twin_share: Array
    # For each series on a law without a twin: the first column at which its method has taken in
    # all of V. The limit begins only there.
    first_complete: NDArray[np.intp]
    # The HS error of the same estimates on the law, of shape (series, size).
    whole: Array

    def least_visible(self) -> Array:
        return np.maximum(ABOVE_ROUNDING * self.rounding, _NEAR_THE_FLOOR * self.floor)


class NoiseTraces(NamedTuple):
    # Of shape (series, lattice, draw, size). First the error on noisy stand-ins. Then the same
    # quantity between their estimate and the noiseless one, and that for faint stand-ins.
    total: Array
    noise: Array
    faint_noise: Array
    # Of shape (series, size), on the law: the first draw's noise at half its strength.
    half_noise: Array
    half_faint_noise: Array
    # Of shape (series, size): false where a size was skipped, or never reached.
    is_traced: NDArray[np.bool_]
    rounding: Array
    twin_share: Array


def draw_count(replicates: int) -> int:
    """Few draws are enough, because each serves every size and both lattices."""
    return min(4 + replicates // 12, 32)


def _with_twins(law: Law) -> tuple[list[Law], float]:
    """With the twin's share of the points."""
    twin = law.twin()
    if not twin:
        return [law], TWIN_SHARE
    # A finer twin is costly enough without a second.
    second = twin.law.twin() if twin.share < 1 else None
    return [law, twin.law, *([second.law] if second else [])], twin.share


def _stand_in_runs(experiment: Experiment) -> list[Run]:
    return [run for run in experiment.runs if not run.method.takes_rows]


def _indices(experiment: Experiment, run: Run) -> list[int]:
    return [index for _, index in experiment.measures[run]]


def _of(runs: list[Run], estimates: Estimates) -> Estimates:
    return {run: estimates[run] for run in runs if run in estimates}


def _unmeasured(*shape: int) -> Array:
    return np.full((*shape, len(SIZES)), np.nan)


class _Stopwatch:
    """Makes noiseless estimates, and leaves out a run from the size at which it grows too slow."""

    def __init__(self, experiment: Experiment) -> None:
        self._largest_simulated = experiment.sizes[-1]
        self._usual_seconds = dict.fromkeys(experiment.runs, 0.0)
        self._too_slow: set[Run] = set()

    def noiseless(self, bench: Bench, runs: list[Run], size: float) -> Estimates:
        sample = bench.stand_ins.noiseless(size)
        estimates: Estimates = {}

        def seconds_for(run: Run) -> float:
            start = time.process_time()
            estimates.update(bench.estimates([run], sample))
            return time.process_time() - start

        for run in runs:
            if run in self._too_slow:
                continue
            longest = max(_LONGEST_CALL_SECONDS, 10 * self._usual_seconds[run])
            if size <= self._largest_simulated or not self._usual_seconds[run]:
                self._usual_seconds[run] = max(self._usual_seconds[run], seconds_for(run), 1e-6)
            # One slow call may be a pause of the machine, so it is timed again.
            elif all(seconds_for(run) > longest for _ in range(3)):
                self._too_slow.add(run)
        return estimates


def _have_not_parted(curves: Array, twin_share: float) -> bool:
    """For any of some series, whose curves so far are of shape (series, lattice, draw, size)."""
    for own, twin, _ in curves:
        agrees = discrepancy(own, twin, twin_share) <= 1
        if np.all(agrees[1:] | agrees[:-1]):
            return True
    return False


def trace_bias(experiment: Experiment) -> BiasTraces:
    """Each run is followed until its bias is gone, even beyond its twin, in case it stalls."""
    laws, twin_share = _with_twins(experiment.law.for_the_bias())
    benches, stopwatch = [Bench(experiment, law) for law in laws], _Stopwatch(experiment)
    curves = _unmeasured(len(experiment.series), _LATTICES)
    floor, rounding = benches[0].floors_and_rounding()
    first_complete = np.zeros(len(curves), dtype=np.intp)
    whole = _unmeasured(len(curves))
    traces = BiasTraces(curves, floor, rounding, np.array(twin_share), first_complete, whole)
    earlier: Estimates = {}

    def needs_twins(run: Run, column: int) -> bool:
        indices = _indices(experiment, run)
        so_far = curves[indices, :, None, : column + 1]
        levels = np.maximum(so_far, ABOVE_ROUNDING * traces.rounding[indices, None, None, None])
        # Its drops from size to size may agree where the bias itself does not.
        return any(_have_not_parted(one, twin_share) for one in (levels, np.diff(so_far)))

    runs = twin_runs = _stand_in_runs(experiment)
    for column, size in enumerate(SIZES):
        for place, bench in enumerate(benches):
            estimates = stopwatch.noiseless(bench, twin_runs if place else runs, size)
            curves[:, place:, column] = bench.errors(estimates)[:, None]
            if place == 0:
                whole[:, column] = bench.whole_errors(estimates)
        if len(benches) == 1:
            for run in estimates.keys() & earlier.keys():
                if is_still_taking_in(laws[0].population, earlier[run], estimates[run]):
                    first_complete[_indices(experiment, run)] = column + 1
            earlier = estimates
        if size > experiment.sizes[-1]:
            is_left = curves[:, 0, column] > traces.least_visible()
            is_left |= first_complete > column
            runs = [run for run in runs if is_left[_indices(experiment, run)].any()]
        twin_runs = [run for run in twin_runs if run in runs and needs_twins(run, column)]
    return traces


def trace_exact_bias(experiment: Experiment) -> BiasTraces:
    """‖V_ε − V‖_HS at ε = 1/m, from the law's operators. It is the check on stated exponents."""
    laws, twin_share = _with_twins(experiment.law.for_the_bias())
    curves = _unmeasured(1, _LATTICES)
    for place, law in enumerate(laws if experiment.family.states_exponents() else ()):
        for column, size in enumerate(SIZES):
            with left_out_if_it_fails():
                curves[0, place:, column] = law.population.bias(
                    1 / size, experiment.spectral_filter
                )
    own = curves[:, 0]
    floor, rounding = np.nan_to_num(own[:, -1]), np.full(1, _ROUNDING_OF_THE_EXACT_BIAS)
    return BiasTraces(curves, floor, rounding, np.array(twin_share), np.zeros(1, int), own)


class _NoiseTracer:
    """Fills the traces a size at a time, and drops a run once larger sizes would tell nothing."""

    def __init__(self, experiment: Experiment, draws: int) -> None:
        self._experiment, self._draws = experiment, draws
        laws, self._twin_share = _with_twins(experiment.law)
        fluctuations = zip(*laws[0].shared_fluctuations(laws, draws), strict=True)
        pairs = zip(laws, fluctuations, strict=True)
        self._benches = [Bench(experiment, law, steps) for law, steps in pairs]
        self._stopwatch = _Stopwatch(experiment)
        count = len(experiment.series)
        self.traces = NoiseTraces(
            total=_unmeasured(count, _LATTICES, draws),
            noise=_unmeasured(count, _LATTICES, draws),
            faint_noise=_unmeasured(count, _LATTICES, draws),
            half_noise=_unmeasured(count),
            half_faint_noise=_unmeasured(count),
            is_traced=np.zeros((count, len(SIZES)), dtype=bool),
            rounding=self._benches[0].floors_and_rounding()[1],
            twin_share=np.array(self._twin_share),
        )

    def trace(self) -> NoiseTraces:
        noisy_runs = faint_runs = _stand_in_runs(self._experiment)
        first_of_all = self._where_every_size_counts(faint_runs)
        for column in range(FIRST_NOISY, len(SIZES)):
            if column > LAST_NOISY:
                noisy_runs = []
            is_kept = (column - FIRST_NOISY) % _EARLY_STRIDE == 0 or column == LAST_NOISY
            due = {run for run in first_of_all if is_kept or column >= first_of_all[run]}
            self._add(
                column, [r for r in noisy_runs if r in due], [r for r in faint_runs if r in due]
            )
            faint_runs = [run for run in faint_runs if self._needs_faint(run)]
            noisy_runs = [
                run for run in noisy_runs if run in faint_runs or self._needs_noisy(run, column)
            ]
        return self.traces

    def _where_every_size_counts(self, runs: list[Run]) -> dict[Run, int]:
        """For each run, the column from which slopes may be read. Most before it can be skipped.

        A cheap scout finds where the noise of the whole operator parts from its twin's.
        """
        if len(self._benches) == 1:
            return dict.fromkeys(runs, 0)
        ends, stopwatch = dict.fromkeys(runs, LOG_SIZES[-1]), _Stopwatch(self._experiment)
        for column in range(FIRST_NOISY, len(SIZES), 2):
            size = SIZES[column]
            own, twin = (
                bench.whole_faint_noise(stopwatch.noiseless(bench, runs, size), size)
                for bench in self._benches[:2]
            )
            have_parted = ~(discrepancy(own[None], twin[None], self._twin_share) <= 1)
            places = {run: self._experiment.runs.index(run) for run in runs}
            ends |= {run: LOG_SIZES[column] for run in runs if have_parted[places[run]]}
            runs = [run for run in runs if not have_parted[places[run]]]
        return {run: int(np.searchsorted(LOG_SIZES, _EARLY_SHARE * ends[run])) for run in ends}

    def _add(self, column: int, noisy_runs: list[Run], faint_runs: list[Run]) -> None:
        for run in {*noisy_runs, *faint_runs}:
            self.traces.is_traced[_indices(self._experiment, run), column] = True
        for place, bench in enumerate(self._benches):
            # The second twin only sharpens a slope, and that is read from the faint noise if any.
            noisy_here = [run for run in noisy_runs if place < 2 or run not in faint_runs]
            runs = list(dict.fromkeys(faint_runs + noisy_here))
            references = self._stopwatch.noiseless(bench, runs, SIZES[column])
            self._add_noisy(place, column, _of(noisy_here, references))
            self._add_faint(place, column, _of(faint_runs, references))

    def _add_noisy(self, place: int, column: int, references: Estimates) -> None:
        """The law's values go in the twin's place too, where they stay if it has none."""
        if not references:
            return
        bench, size = self._benches[place], SIZES[column]
        for draw in range(self._draws):
            estimates = bench.estimates(references, bench.stand_ins.noisy(size, draw))
            at = np.s_[:, place:, draw, column]
            self.traces.total[at] = bench.errors(estimates)[:, None]
            self.traces.noise[at] = bench.distances(estimates, references)[:, None]
        if place == 0:
            estimates = bench.estimates(references, bench.stand_ins.noisy(size, 0, HALF))
            self.traces.half_noise[:, column] = bench.distances(estimates, references)

    def _add_faint(self, place: int, column: int, references: Estimates) -> None:
        if not references:
            return
        bench, size = self._benches[place], SIZES[column]
        for draw in range(self._draws):
            estimates = bench.estimates(references, bench.stand_ins.faint(size, draw))
            noise = bench.distances(estimates, references)
            self.traces.faint_noise[:, place:, draw, column] = noise[:, None]
        if place == 0:
            estimates = bench.estimates(references, bench.stand_ins.faint(size, 0, HALF))
            self.traces.half_faint_noise[:, column] = bench.distances(estimates, references)

    def _still_agree(self, curves: Array, run: Run) -> bool:
        indices = _indices(self._experiment, run)
        is_traced = self.traces.is_traced[indices].any(axis=0)
        return _have_not_parted(curves[indices][..., is_traced], self._twin_share)

    def _needs_faint(self, run: Run) -> bool:
        return self._still_agree(self.traces.faint_noise, run)

    def _needs_noisy(self, run: Run, column: int) -> bool:
        # The whole error tells which of the simulated sizes are resolved.
        is_simulated = SIZES[column] < self._experiment.sizes[-1]
        return self._still_agree(self.traces.noise, run) or (
            is_simulated and self._still_agree(self.traces.total, run)
        )


def trace_noise(experiment: Experiment, draws: int) -> NoiseTraces:
    return _NoiseTracer(experiment, draws).trace()


def depends_on_the_twin(method: Method, law: Law) -> bool:
    """A method with kernels of its own never sees a streamed law's basis, only its exact points."""
    return method.shares_kernels or isinstance(law, FiniteLaw)


def real_twin_errors(experiment: Experiment, draws: int) -> Array:
    """A method that reads rows has no stand-in, so it gets real samples of the twin.

    They are of shape (series, draw, m), and NaN for other methods and where there is no twin.
    """
    errors = np.full((len(experiment.series), draws, len(experiment.sizes)), np.nan)
    readers = (run for run in experiment.runs if run.method.takes_rows)
    runs = [run for run in readers if depends_on_the_twin(run.method, experiment.law)]
    if runs and (twin := experiment.law.twin()):
        sizes = experiment.sizes_of(runs[0].method)
        for draw in range(draws):
            with left_out_if_it_fails():
                measured = measure_replicate(experiment, draw, twin.law, runs, sizes)
                errors[:, draw] = measured.errors[0]
    return errors
