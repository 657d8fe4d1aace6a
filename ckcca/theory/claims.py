"""Defines a claim about a rate, and lists the built-in ones.

`PRINTED` are the paper's theorems as it prints them, `CORRECTED` the same with the smoothness
capped, and `OURS` the rates that this project derives.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from ckcca.theory.exponents import PAPER_NOISE_GROWTH
from ckcca.theory.formulas import Formula

OUTSIDE_ITS_CONDITION = "no theory here: the claim holds only when"


@dataclass(frozen=True)
class Claim:
    """The claim that some quantities fall at least like m^-exponent.

    An empty `methods` or `scenarios` selects all. If `when` is given, the claim holds only where
    that formula is positive or true.
    """

    name: str
    exponent: Formula
    quantities: tuple[str, ...]
    methods: tuple[str, ...] = ()
    scenarios: tuple[str, ...] = ()
    when: Formula | None = None
    # Whether it claims nothing where Z has a θ of its own.
    needs_one_theta: bool = False
    # How near the truth must be to count as tight, as a share of the claimed exponent. With None,
    # the default rules of `study.verdicts` apply.
    tolerance: float | None = None
    # With "lower", the claim is that the quantities fall no faster than m^-exponent.
    bound: str = "upper"

    @property
    def variables(self) -> set[str]:
        return {name for part in (self.exponent, self.when) if part for name in part.variables}

    @property
    def needs_theta(self) -> bool:
        return "theta" in self.variables

    def speaks_of(self, scenario: str, method: str, has_theta: bool, quantity: str) -> bool:
        """Return whether the claim is about this scenario, method and quantity."""
        return (
            quantity in self.quantities
            and method in (self.methods or [method])
            and scenario in (self.scenarios or [scenario])
            and (has_theta or not self.needs_theta)
        )

    def claimed(self, values: Mapping[str, float]) -> float:
        """Return the claimed exponent at these values of the variables, or NaN if there is none."""
        return self.exponent(values) if not self.when or self.when(values) > 0 else math.nan

    def silence(self, values: Mapping[str, float]) -> str:
        """Return why the claim gives no exponent.

        This is meaningful only where `claimed` is NaN.
        """
        if unknown := sorted(name for name in self.variables if math.isnan(values[name])):
            names = ", ".join(unknown)
            return f"no theory gives {names} for this law and quantity: see `regularity`"
        if self.when and self.when(values) <= 0:
            return f"{OUTSIDE_ITS_CONDITION} {self.when.text}"
        place = ", ".join(f"{name} = {values[name]:g}" for name in sorted(self.variables))
        return f"the formula has no value or limit at {place}: change `exponent` or `when`"


def _built_in(
    name: str, exponent: str, quantities: tuple[str, ...], methods: tuple[str, ...], when: str = "1"
) -> Claim:
    return Claim(
        name,
        Formula.parse(exponent),
        quantities,
        methods,
        when=Formula.parse(when),
        needs_one_theta=True,
    )


def _theorem(name: str, smoothness: str, divisor: int, quantities: tuple[str, ...]) -> Claim:
    """Return a theorem whose exponent is min(1/2 − 3θ/2, smoothness·θ)/divisor, for θ < 1/3."""
    growth = Fraction(PAPER_NOISE_GROWTH)
    noise = f"1/2 - {growth.numerator}*theta/{growth.denominator}"
    exponent = f"min({noise}, {smoothness}*theta)"
    if divisor != 1:
        exponent += f" / {divisor}"
    when = f"theta < {1 / (2 * growth)} and {smoothness} > 0"
    return _built_in(name, exponent, quantities, ("schedule",), when)


_SUBSPACES = ("subspace_x", "subspace_y")
PRINTED = (
    _theorem("theorem-1", "min(r, q, t)", 1, ("hs",)),
    _theorem("theorem-2", "min(r, q, t)", 2, _SUBSPACES),
)
CORRECTED = (
    _theorem("theorem-1-corrected", "s", 1, ("hs",)),
    _theorem("theorem-2-corrected", "s", 2, _SUBSPACES),
)
OURS = (
    _built_in("sharp", "min(b*theta, 1/2 - g*theta)", ("hs", *_SUBSPACES), ("schedule",)),
    _built_in("best-rate", "1/2 - g/(2*b + 2*g)", ("hs",), ("adaptive", "oracle")),
)
BUILT_IN = (*PRINTED, *CORRECTED, *OURS)
