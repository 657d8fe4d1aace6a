"""Lemmas 1 to 5."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.random import Generator
from scipy.special import bdtrc

from ckcca.audit.cases import CASES, SIGN_POINTS, random_law, table_law
from ckcca.audit.finding import AGREEMENT, Finding, at_most
from ckcca.operators.filters import tikhonov
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Eigensystem, Nccco
from ckcca.scenarios.table import GivenTable
from ckcca.theory import bounds

DELTA = 0.05
SIZE = 100
RUNS = 100
RANDOM_LAWS = 8
KAPPA_CORRECTION = "It holds with κ = sup √k(x,x) in place of (2.1)'s sup k(x,x)."


def _probability_bound(
    claim: str,
    where: str,
    statement: str,
    smallest: tuple[GivenTable, str],
    ratio: Callable[[GivenTable, Covariances, list[float]], float],
    rng: Generator,
) -> Finding:
    """A bound at confidence 1 − δ fails on a law if it is exceeded significantly more often."""
    failures = []
    for law in [smallest[0], *(random_law(rng) for _ in range(RANDOM_LAWS))]:
        samples = [next(law.stream([SIZE], rng)).moments for _ in range(RUNS)]
        readings = [[kappa**power for kappa in law.kappas] for power in (2, 1)]
        failures.append([sum(ratio(law, s, kappas) > 1 for s in samples) for kappas in readings])
    printed, corrected = np.transpose(failures)

    def plausible(counts: Array) -> list[bool]:
        return [bool(bdtrc(count - 1, RUNS, DELTA) > 1e-6) for count in counts]

    return Finding(
        claim,
        where,
        statement,
        f"{smallest[1]}, m = {SIZE} and δ = {DELTA}: the bound fails in {printed[0]} of {RUNS} "
        f"runs. With the root, it fails in {corrected.sum()} of {RUNS * len(failures)} runs on "
        f"that law and {RANDOM_LAWS} random tables.",
        plausible(printed),
        KAPPA_CORRECTION,
        plausible(corrected),
        cause="missing-root",
    )


def lemma_1(rng: Generator) -> Finding:
    def ratio(law: GivenTable, sample: Covariances, kappas: list[float]) -> float:
        epsilon, exact = law.kappas[0] ** 2, law.population.covariances()
        x_hat, y_hat, x, y = (
            Eigensystem.of(matrix).inverse_root(epsilon)
            for matrix in (sample.xx, sample.yy, exact.xx, exact.yy)
        )
        sides = (y @ exact.yx @ (x_hat - x), (y_hat - y) @ sample.yx @ x_hat)
        return max(
            float(np.linalg.norm(side)) / bounds.lemma_1(kappa, epsilon, SIZE, DELTA)
            for side, kappa in zip(sides, kappas, strict=False)
        )

    law = table_law([[[4], [0]], [[0], [1]]], kernel="linear", points=SIGN_POINTS, scale=1e-8)
    return _probability_bound(
        "lemma-1",
        "§4.1, Lemma 1",
        "Two whitening errors are at most 24κ²(κ+1)·log(6/δ)/√(ε³m), with confidence 1 − δ.",
        (law, "X = Y, a sign that is +1 with probability 0.8, k = 1e-8·xx′, ε = 1e-8"),
        ratio,
        rng,
    )


def lemma_5(rng: Generator) -> Finding:
    def ratio(law: GivenTable, sample: Covariances, kappas: list[float]) -> float:
        error = float(np.linalg.norm(sample.yx - law.population.covariances().yx))
        return error / bounds.lemma_5(kappas[0], kappas[1], SIZE, DELTA)

    law = table_law([[[3], [1]], [[1], [3]]], kernel="linear", points=SIGN_POINTS, scale=1e-3)
    return _probability_bound(
        "lemma-5",
        "Appendix A, Lemma 5",
        "A cross-covariance's sampling error is at most 6κ₁κ₂·log(6/δ)/√m, with confidence 1 − δ.",
        (law, "Signs with correlation 0.5, k = 0.001·xx′"),
        ratio,
        rng,
    )


def lemma_2(rng: Generator) -> Finding:
    ratios = []
    for _ in range(CASES):
        law = random_law(rng)
        population, r, epsilon = law.population, rng.uniform(0.05, 3), 10 ** rng.uniform(-6, 0)
        x, y, _ = (1 - np.sqrt(kept) for kept in population.kept(epsilon, tikhonov))
        error = max(np.linalg.norm(population.yx * x), np.linalg.norm(population.yx.T * y))
        constant = population.approximation_norms(r)[0] * bounds.lemma_2_factor(r, max(law.kappas))
        ratios.append(error / (constant * epsilon ** min(r, 1)))
    return Finding(
        "lemma-2",
        "§4.1, Lemma 2",
        "Under AA, the ridge's bias on one side of V_YX is at most C₁·ε^min(r,1).",
        f"With C₁ = M₁·c(r), the bias is at most {max(ratios):.3f} of the bound on {CASES} random "
        "tables, for r from 0.05 to 3.",
        at_most(ratios, 1 + AGREEMENT),
    )


def _squared_operators(rng: Generator) -> Iterator[tuple[Array, Array]]:
    """Pairs A = VᵀV and Â = V̂ᵀV̂, from poor estimates to good ones."""
    for _ in range(CASES):
        law = random_law(rng)
        sample = next(law.stream([int(10 ** rng.uniform(2, 8))], rng)).moments
        estimate = Nccco(sample).operator(10 ** rng.uniform(-8, -1))
        truth = law.population.truth.operator
        yield truth.T @ truth, estimate.T @ estimate


def lemma_3(rng: Generator) -> Finding:
    ratios = [
        np.abs(np.linalg.eigvalsh(exact) - np.linalg.eigvalsh(estimate)).max()
        / np.linalg.norm(exact - estimate, 2)
        for exact, estimate in _squared_operators(rng)
    ]
    return Finding(
        "lemma-3",
        "§4.2, Lemma 3",
        "Each squared singular value moves by at most ‖A − Â‖.",
        f"On {CASES} random samples, the largest move is {max(ratios):.6f} of the bound.",
        at_most(ratios, 1 + 1e-6),
    )


def lemma_4(rng: Generator) -> Finding:
    ratios = []
    for exact, estimate in _squared_operators(rng):
        squares, vectors = np.linalg.eigh(exact)
        distance = np.linalg.norm(exact - estimate, 2)
        gap = squares[-1] - squares[-2] if len(squares) > 1 else math.nan
        if distance <= min(gap / 4, squares[-1] / 2):
            overlap = vectors[:, -1] @ np.linalg.eigh(estimate).eigenvectors[:, -1]
            ratios.append((1 - overlap**2) / (8 * distance / gap))
    return Finding(
        "lemma-4",
        "§4.2, Lemma 4",
        "Once Â is near A, a top singular function's squared distance from the other's top "
        "subspace is at most 8‖A − Â‖/τ.",
        f"In the {len(ratios)} of {CASES} random cases that meet its condition, the squared "
        f"distance is at most {max(ratios):.3f} of the bound.",
        at_most(ratios, 1),
    )
