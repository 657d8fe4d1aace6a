"""Section 3, on several components: Theorem 3, and the inequality between distances."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from ckcca.audit.cases import covariances_of
from ckcca.audit.finding import AGREEMENT, Finding, at_most
from ckcca.audit.optimisers import Problem, rotation_error, solve_sequentially, solve_trace
from ckcca.operators.distances import subspace_distance
from ckcca.operators.moments import Covariances
from ckcca.operators.nccco import Nccco, leading_pairs
from ckcca.scenarios import Cells
from ckcca.study.outcome import Row

PROBLEMS = 12
# A maximum is flat, so its place is known to about the root of its value's precision.
PLACE_AGREEMENT = 1e-4
THETA = 0.3
REPLICATES = 20


def _compare(
    covariances: Covariances, epsilon: float, count: int, rng: Generator
) -> tuple[float, float, float]:
    """The two methods' shortfall from Σσ̂, their distance up to Q₃ and Q₄, and σ̂_d − σ̂_(d+1)."""
    problem = Problem.of(covariances, epsilon)
    values = np.linalg.svd(Nccco(covariances).operator(epsilon), compute_uv=False)
    one_by_one, together = (
        solve(problem, count, rng) for solve in (solve_sequentially, solve_trace)
    )
    shortfall = max(
        abs(problem.value(*pair) - values[:count].sum()) for pair in (one_by_one, together)
    )
    apart = max(map(rotation_error, together, one_by_one, (problem.x_metric, problem.y_metric)))
    return shortfall, apart, values[count - 1] - values[count]


def theorem_3(rng: Generator) -> Finding:
    symbols = np.eye(3)
    tie = covariances_of(symbols, symbols, symbols[:, :0])
    # Two starts could end at the same maximiser by chance, so take the farthest of a few.
    results = [max((_compare(tie, 0.1, 1, rng) for _ in range(4)), key=lambda found: found[1])]
    for _ in range(PROBLEMS):
        mixed = rng.standard_normal((40, 12)) @ (np.eye(12) + 0.3 * rng.standard_normal((12, 12)))
        sample = covariances_of(*np.split(mixed, [5, 9], axis=1))
        results.append(_compare(sample, 0.1, int(rng.integers(1, 4)), rng))
    shortfall, apart, gap = np.transpose(results)
    forward, separated = at_most(shortfall, AGREEMENT), gap > 1e-3
    return Finding(
        "theorem-3",
        "§3, Theorem 3",
        "Solutions of the sequential problem (3.1) solve the trace problem (3.2), and any "
        "solution of (3.2) is one of (3.1) times orthogonal matrices Q₃ and Q₄.",
        f"On {len(results)} problems, alternating ascent on (3.1) and BFGS on (3.2) both reach the "
        f"sum of the top singular values to {shortfall.max():.0e}. Where there is a gap, Q₃ and Q₄ "
        f"are recovered to {apart[separated].max():.0e}. For X = Y = three distinct symbols, the "
        f"delta kernel, ε = 0.1 and d = 1, the gap is {round(gap[0], 12):.3g} and two optimal "
        f"solutions stay {apart[0]:.2f} apart under the best Q.",
        forward + at_most(apart, PLACE_AGREEMENT),
        "The first half holds. The converse needs a gap after the d-th empirical singular value.",
        forward + at_most(apart[separated], PLACE_AGREEMENT),
        cause="tie",
    )


def section_3_inequality(rng: Generator) -> tuple[Finding, list[Row]]:
    """On `cells`, with the distances of each block, of their union and of one single vector."""
    law = Cells.model_validate({"jitters": 2, "points": 48}).law(smallest_epsilon=0)
    truth, sizes = law.population.truth, [10**power for power in range(3, 16)]
    blocks = list(pairwise([0, *truth.gaps(4)]))
    spans = [*blocks, (0, blocks[-1][1]), (0, 1)]
    distances = np.zeros((REPLICATES, len(sizes), len(spans)))
    for replicate in distances:
        for found, size, sample in zip(replicate, sizes, law.stream(sizes, rng), strict=True):
            vectors = leading_pairs(Nccco(sample.moments).operator(size**-THETA), blocks[-1][1]).x
            found[:] = [subspace_distance(vectors[:, a:b], truth.x[:, a:b]) for a, b in spans]
    shares = distances[..., -2] ** 2 / np.sum(distances[..., :-2] ** 2, axis=-1)
    labels = [f"block {number}" for number in range(1, len(blocks) + 1)]
    rms = np.sqrt(np.mean(distances**2, axis=0))
    rows = [
        {"span": label, "theta": THETA, "m": size, "rms": rms[row, column]}
        for column, label in enumerate([*labels, "cumulative", "single vector"])
        for row, size in enumerate(sizes)
    ]
    finding = Finding(
        "section-3-inequality",
        "§3, after Theorem 3",
        "§3: the squared distance of several blocks together is at most the sum of the blocks' "
        "squared distances (read with t running to l_j, and estimates grouped as the truth is).",
        f"In {shares.size} fits of a law with blocks of 2 and 1, the left side is at most "
        f"{shares.max():.6f} of the right. At m = 1e15 the first block's distance is "
        f"{rms[-1, 0]:.2g}, while its first vector alone is {rms[-1, -1]:.2f} away.",
        at_most(shares.ravel(), 1 + AGREEMENT),
    )
    return finding, rows
