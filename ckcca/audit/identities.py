"""The Gram formulas, the two propositions, and what the paper says of contingency."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ckcca.audit.cases import CASES, SIGNS, covariances_of, random_features, random_law
from ckcca.audit.finding import AGREEMENT, Finding, at_most
from ckcca.operators.moments import Array, Covariances
from ckcca.operators.nccco import Eigensystem, Nccco

# From G_Z and (G_Z + mε)^-1 to the matrix that stands between G_Y and G_X in the Z term.
Middle = Callable[[Array, Array], Array]


def _printed(gram: Array, inverse: Array) -> Array:
    return gram @ inverse @ gram


def _corrected(gram: Array, inverse: Array) -> Array:
    return gram @ inverse


def _top_by_gram(blocks: list[Array], epsilon: float, middle: Middle) -> float:
    """The maximum of the paper's problem in α and β."""
    m = len(blocks[0])
    x, y, z = (rows - rows.mean(axis=0) for rows in blocks)
    inner = np.eye(m) - middle(z @ z.T, np.linalg.inv(z @ z.T + m * epsilon * np.eye(m)))
    right, left = (
        Eigensystem.of(rows @ rows.T).inverse_root(m * epsilon) @ rows for rows in (x, y)
    )
    return float(np.linalg.norm(left.T @ inner @ right, 2))


def _top_by_moments(blocks: list[Array], epsilon: float) -> float:
    return float(np.linalg.norm(Nccco(covariances_of(*blocks)).operator(epsilon), 2))


def gram_formula(rng: Generator) -> Finding:
    smallest = [np.array(SIGNS, dtype=float)[:, None]] * 3
    cases = [(smallest, 1.0)]
    cases += [(random_features(rng), 10 ** rng.uniform(-2, 0)) for _ in range(CASES)]
    direct = np.array([_top_by_moments(*case) for case in cases])
    printed, corrected = (
        np.array([_top_by_gram(*case, middle) for case in cases])
        for middle in (_printed, _corrected)
    )
    return Finding(
        "gram-formula",
        "§2.2, after eq. (2.5)",
        "§2.2: problem (2.5) has the Gram form G_Y G_X − G_Y G_Z (G_Z+mε)⁻¹ G_Z G_X.",
        f"For X = Y = Z = (1, −1), linear kernels and ε = 1, the operator has top singular value "
        f"{direct[0]:.4g} and the printed formula gives {round(printed[0], 12):.4g}. On {CASES} "
        f"random samples the corrected one errs by at most {np.abs(corrected - direct).max():.0e}.",
        at_most(np.abs(printed - direct), AGREEMENT),
        "The matrix is G_Y G_X − G_Y G_Z (G_Z+mε)⁻¹ G_X, with one G_Z fewer.",
        at_most(np.abs(corrected - direct), AGREEMENT),
        cause="extra-gram-factor",
    )


def unconditional_gram_formula(rng: Generator) -> Finding:
    errors = []
    for _ in range(CASES):
        x, y, z = random_features(rng)
        case = [x, y, z[:, :0]], 10 ** rng.uniform(-2, 0)
        errors.append(abs(_top_by_gram(*case, _printed) - _top_by_moments(*case)))
    return Finding(
        "gram-formula-unconditional",
        "§2.2, after eq. (2.5)",
        "§2.2: without Z, the operator has the Gram form (G_Y+mε)^-½ G_Y G_X (G_X+mε)^-½.",
        f"On {CASES} random samples the top singular values differ by at most {max(errors):.0e}.",
        at_most(errors, AGREEMENT),
    )


def proposition_1(rng: Generator) -> Finding:
    errors = []
    for _ in range(CASES):
        law = random_law(rng)
        (x, y, _), exact = law.features, law.population.covariances()
        joint = law.probabilities.sum(axis=2)
        margin = joint.sum(axis=1)
        f, other, g = (rng.standard_normal(rows.shape[1]) for rows in (x, x, y))
        product = margin @ ((x @ f) * (x @ other)) - (margin @ x @ f) * (margin @ x @ other)
        regression = np.linalg.lstsq(x, joint @ y @ g / margin)[0]
        second = np.abs(exact.xx @ regression - exact.yx.T @ g).max()
        errors.append(max(abs(f @ exact.xx @ other - product), second))
    return Finding(
        "proposition-1",
        "§2.1, Proposition 1",
        "⟨Σ_XX f, g⟩ is the covariance of f and g, and Σ_XX E[g(Y) | X] = Σ_XY g.",
        f"On {CASES} random tables both sides agree to {max(errors):.0e}.",
        at_most(errors, AGREEMENT),
    )


def proposition_2(rng: Generator) -> Finding:
    def norm(covariances: Covariances) -> float:
        return float(np.linalg.norm(Nccco(covariances).operator(10 ** rng.uniform(-5, 0)), 2))

    samples = (random_features(rng) for _ in range(CASES))
    norms = [norm(covariances_of(x, z, y[:, :0])) for x, y, z in samples]
    return Finding(
        "proposition-2",
        "Appendix A, Proposition 2",
        "The empirical normalised cross-covariance operator has norm at most 1.",
        f"The largest norm over {CASES} random samples is {max(norms):.6f}.",
        at_most(norms, 1 + AGREEMENT),
    )


def contingency_bound(rng: Generator) -> Finding:
    norms, contingencies = np.zeros((2, CASES))
    for case in range(CASES):
        law = random_law(rng)
        joint = law.probabilities.sum(axis=2)
        contingencies[case] = np.sum(joint**2 / np.outer(joint.sum(1), joint.sum(0))) - 1
        norms[case] = np.sum(law.population.yx**2)
    room = contingencies + 1 - norms
    return Finding(
        "contingency-bound",
        "§2.3, after Remark 3",
        "§2.3: ‖V_YX‖²_HS ≤ ‖ϖ+1‖², which is C² + 1 for the mean square contingency C.",
        f"On {CASES} random tables the bound exceeds ‖V_YX‖²_HS by {room.min():.6f} to "
        f"{room.max():.6f}.",
        at_most(-room, AGREEMENT),
        "‖V_YX‖²_HS ≤ C², with equality when the RKHSs are dense.",
        at_most(np.abs(norms - contingencies), AGREEMENT),
        has_room=bool(room.min() > AGREEMENT),
    )


def aa_from_contingency(rng: Generator) -> Finding:
    """The circle with λ_k = e^-k and correlations 0.3/k². A series is judged by its last half."""
    k = np.arange(1.0, 2**17 + 1)

    def log10_sum(r: float, terms: int) -> float:
        logs = np.log(2 * (0.3 / k[:terms] ** 2) ** 2) + 2 * r * k[:terms]
        return float(np.logaddexp.reduce(logs) / np.log(10))

    def growth(r: float) -> float:
        return log10_sum(r, len(k)) - log10_sum(r, len(k) // 2)

    orders = (1.0, 0.1, 0.01, 0.001)
    return Finding(
        "aa-from-contingency",
        "§2.3, Remark 2",
        "A finite mean square contingency makes $V_{YX}$ Hilbert–Schmidt.",
        f"With eigenvalues e^-k and correlations 0.3/k², C² = {10 ** log10_sum(0, len(k)):.4f}. "
        f"At r = {orders[-1]}, the sum for M₁² is 1e{log10_sum(orders[-1], len(k)):.0f} after "
        f"{len(k):,} terms, and the last half of them multiplied it by 1e{growth(orders[-1]):.0f}.",
        at_most([growth(0)], AGREEMENT),
    )
