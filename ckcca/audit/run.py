"""The whole audit. It depends on the seed alone, not on the study's scenarios."""

from typing import NamedTuple

import numpy as np

from ckcca.audit import canonical, identities, lemmas, multiple, theorems
from ckcca.audit.finding import Finding
from ckcca.study.outcome import Row

EXPERIMENTS = (
    identities.gram_formula,
    identities.unconditional_gram_formula,
    identities.proposition_1,
    identities.proposition_2,
    identities.aa_from_contingency,
    identities.contingency_bound,
    lemmas.lemma_1,
    lemmas.lemma_2,
    lemmas.lemma_3,
    lemmas.lemma_4,
    lemmas.lemma_5,
    theorems.theorem_1,
    theorems.theorem_2,
    multiple.theorem_3,
)
NOT_AUDITED: tuple[str, ...] = (
    "The proofs, line by line: only the steps that have a row were tried.",
    "What the paper quotes from other work, such as Remark 1, and its comparisons with that work.",
    "Judgements, such as that AA is mild, or that term II matters most in Remark 4.",
    r"How Theorem 2's constant depends on $r$ and $\sigma_1$, and its threshold on $m$.",
    "Infinite dimensions, but for one series: every sample has finitely many features.",
)


class Audit(NamedTuple):
    findings: list[Finding]
    # The curves behind two of the findings.
    blocks: list[Row]
    canonical: list[Row]


def run_audit(seed: int) -> Audit:
    generators = iter(np.random.default_rng(seed).spawn(len(EXPERIMENTS) + 2))
    findings = [experiment(next(generators)) for experiment in EXPERIMENTS]
    remark, terms = canonical.remark_4(next(generators))
    inequality, blocks = multiple.section_3_inequality(next(generators))
    return Audit([*findings, remark, inequality], blocks, terms)
