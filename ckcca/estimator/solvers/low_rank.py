"""One pass of the low-rank solver: stream the features' moments, solve, and judge the error."""

from collections.abc import Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from ckcca.estimator.conditioning.interface import Conditioning, LowRankRemoval, Streamed
from ckcca.estimator.data.rows import RowIndices, add_level_sums, rows_of
from ckcca.estimator.features.basis import CHUNK_ROWS, ROUNDING_SHARE, Basis, leading_features
from ckcca.estimator.on_request import OnRequest
from ckcca.estimator.solvers.solution import Solution
from ckcca.estimator.threads import serial_blas, share_out
from ckcca.operators.kernels import Linear
from ckcca.operators.moments import Array, Covariances, RunningMoments
from ckcca.operators.nccco import Nccco, Ridges, leading_pairs
from ckcca.support.progress import Bar

# To estimate the error, we solve again with two smaller bases and see how far the values move.
# Each pair gives how many times more that basis misses, and the least share of features it drops.
# One would not do: on heavy tails the last landmarks are often outliers that f and g ignore.
_STEPS = ((4, 1 / 6), (16, 1 / 3))
# The estimate is multiplied by up to this margin. benchmarks/estimator_tolerance.py tests it.
_SAFETY = 6


class Pass(NamedTuple):
    """`residuals` has a row per block, and `rank_errors` the error that its rank may cause.

    X and Y are judged together, so they have the same one. `rounding` is the part of the error
    that no rank cures.
    """

    solution: Solution
    residuals: Array
    rank_errors: Array
    rounding: float

    def meets(self, tol: float) -> bool:
        """Whether the error is within `tol`, or as small as rounding lets it be."""
        return self.solution.error <= max(tol, 2 * self.rounding)


def solve(bases: list[Basis], z: Conditioning, count: int, verbose: bool) -> Pass:
    """`bases` are those of X, of Y and of `z.basis_blocks`."""
    streamed, residuals = stream(bases, z, verbose)
    return analyse(streamed, z, residuals, count)


def stream(
    bases: list[Basis], z: Conditioning, verbose: bool, subset: RowIndices | None = None
) -> tuple[Streamed, np.ndarray]:
    """What a pass over all rows, or a `subset`, gathers, and what each basis misses of each row."""
    rows = len(bases[0].block.points if subset is None else subset)
    ranks = [basis.rank for basis in bases] + [z.width]
    residuals = np.empty((len(bases), rows), dtype=np.float32)
    labels = z.level_of_rows()
    sums = np.zeros((1 if labels is None else labels.max() + 1, sum(ranks)))
    lock = Lock()

    def accumulate(starts: Sequence[int]) -> RunningMoments:
        moments = RunningMoments(ranks[0], ranks[1], sum(ranks[2:]))
        buffer = np.empty((sum(ranks), min(rows, CHUNK_ROWS)))
        for start in starts:
            chunk = slice(start, min(start + CHUNK_ROWS, rows))
            taken = chunk if subset is None else subset[chunk]
            features = buffer[:, : chunk.stop - start]
            parts = np.split(features, np.cumsum(ranks[:-1]))
            for i, basis in enumerate(bases):
                residuals[i, chunk] = basis.write_features(
                    rows_of(basis.block.points, taken), parts[i]
                )
            z.write_features(taken, parts[-1])
            if labels is not None:
                with lock:
                    add_level_sums(sums, labels[taken], features.T)
            moments.add(features.T)
            progress.update(chunk.stop - start)
        return moments

    label = f"Streaming at ranks {ranks[0]}, {ranks[1]} and {sum(ranks[2:])}"
    with Bar(desc=label, total=rows, unit="row", unit_scale=True, disable=not verbose) as progress:
        total, *others = share_out(accumulate, range(0, rows, CHUNK_ROWS))
    for other in others:
        total.merge(other)
    if labels is None:
        sums = rows * total.mean[None]
    return Streamed(bases, total, sums), residuals


def analyse(streamed: Streamed, z: Conditioning, residuals: Array, count: int) -> Pass:
    """Solve from what a pass over all rows gathered."""
    with serial_blas():
        removal = z.low_rank(streamed)
        return _analyse(streamed.bases, removal, streamed.moments.mean, residuals, count)


def _analyse(
    bases: list[Basis], removal: LowRankRemoval, mean: Array, residuals: Array, count: int
) -> Pass:
    covariances = removal.covariances
    means = np.split(mean, np.cumsum([basis.rank for basis in bases]))
    # Without a basis for Z, the last ε multiplies nothing.
    ridges = (bases[0].block.epsilon, bases[1].block.epsilon, bases[-1].block.epsilon)
    nccco = Nccco(covariances)
    operator = nccco.operator(ridges)
    pairs = leading_pairs(operator, count)

    rounding, spectra = removal.rounding, []
    for i, (basis, system) in enumerate(zip(bases, (nccco.x, nccco.y, nccco.z), strict=False)):
        energies = covariances[i].diagonal() + means[i] ** 2
        residual = max(float(residuals[i].mean(dtype=float)), 0)
        # A linear kernel at full rank has no direction of variance zero for rounding to fill.
        complete = type(basis.block.kernel) is Linear and basis.rank == _dimension(basis)
        least = system.values[0] if complete else 0
        rounding += basis.block.rounding(energies.sum() + residual, least)
        spectra.append((energies, residual))

    rank_errors = _rank_errors(covariances, ridges, pairs.values, spectra)
    # The error that X and Y share counts once.
    error = rounding + rank_errors[1:].sum()

    real = pairs.values > ROUNDING_SHARE + rounding / 100
    f = nccco.x.inverse_root(ridges[0]) @ pairs.x[:, real]
    g = nccco.y.inverse_root(ridges[1]) @ pairs.y[:, real]
    functions = list(map(Basis.expansion, bases[:2], (f, g), means[:2], strict=True))
    on_z = removal.regress(nccco, f, g)
    hs_norm = OnRequest.known(float(np.linalg.norm(operator)))
    solution = Solution("low_rank", pairs.values[real], functions, on_z, min(error, 1.0), hs_norm)
    return Pass(solution, residuals, rank_errors, rounding)


def _rank_errors(
    covariances: Covariances, ridges: Ridges, values: Array, spectra: list[tuple[Array, float]]
) -> Array:
    """Each block's part in the error, extrapolated from the values at smaller ranks."""
    errors, ranks = np.zeros(len(spectra)), [len(energies) for energies, _ in spectra]
    # Dropping features of X or Y lowers the values and dropping Z's mostly raises them, so the
    # two are tried apart, lest they cancel.
    blocks = list(range(len(spectra)))
    for sides in (blocks[:2], blocks[2:]):
        steps = {tuple(_coarse_rank(*spectra[i], *step) for i in sides) for step in _STEPS}
        for step in steps:
            gain = max((gain for _, gain in step), default=0)
            if gain:
                kept = np.array(ranks)
                kept[sides] = [rank for rank, _ in step]
                rough = Nccco(leading_features(covariances, *kept)).operator(ridges)
                rough_values = leading_pairs(rough, len(values)).values
                change = values - np.pad(rough_values, (0, len(values) - len(rough_values)))
                # If the error is in proportion to the residual, it is gain·change. Where the
                # residual decays slowly, the gain is large and needs less of a margin.
                error = min(_SAFETY * gain, 1 + gain) * np.abs(change).max(initial=0)
                errors[sides] = np.maximum(errors[sides], error)
    return errors


def _dimension(basis: Basis) -> int:
    kernel = basis.block.kernel
    return kernel.columns + sum(count - 1 for count in kernel.levels.values())


def _coarse_rank(
    energies: Array, residual: float, coarser: float, share: float
) -> tuple[int, float]:
    """A smaller rank, and the ratio of the residual that is left to what the step from it removed.

    `energies` are the features' mean squares. The error falls about as fast as the residual, so
    the ratio turns a change in the values into the error that remains.
    """
    if residual <= ROUNDING_SHARE * energies.sum() or not len(energies):
        return len(energies), 0.0
    removed = np.cumsum(energies[::-1])
    # A handful of features can all miss the canonical functions by chance.
    dropped = max(
        1 + int(np.searchsorted(removed, (coarser - 1) * residual)), int(share * len(energies))
    )
    dropped = min(dropped, (len(energies) + 1) // 2)
    return len(energies) - dropped, residual / removed[dropped - 1]
