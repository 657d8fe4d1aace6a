"""A law's exponents, derived by its family or stated by the user."""

import math
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Annotated, Any

from pydantic import PlainValidator

from ckcca.support.fields import exponent, refuse_unknown_keys
from ckcca.theory.exponents import least


@dataclass(frozen=True)
class Regularity:
    """A law's exponents. The defaults are those of any finite-dimensional law.

    AA holds for exponents below r, q and t. Covariance eigenvalues fall like k^-alpha.
    Before the filter saturates, the bias is of order ε^bias_order; None means min(r, q, t) or,
    if that is infinite, the order of the exact bias as ε → 0.
    The noise is of order ε^-noise_growth/√m.
    """

    r: float = math.inf
    q: float = math.inf
    t: float = math.inf
    alpha: float = math.inf
    bias_order: float | None = None
    subspace_bias_order: float | None = None
    noise_growth: float = 0.0
    subspace_noise_growth: float = 0.0

    @property
    def smoothness(self) -> float:
        """min(r, q, t), which is unknown if any of them is."""
        return least(self.r, self.q, self.t)

    def stating(self, stated: dict[str, float] | None) -> "Regularity":
        return replace(self, **(stated or {}))


# NaN stands for an exponent that nobody has derived.
UNKNOWN = Regularity(math.nan, math.nan, math.nan, math.nan, None, None, math.nan, math.nan)


def stated_exponents(value: Any) -> dict[str, float]:
    """What a user states, as a `Regularity` or as a mapping of some of its fields."""
    if isinstance(value, Regularity):
        value = {key: item for key, item in asdict(value).items() if item is not None}
    if not isinstance(value, dict):
        raise ValueError("expected exponents such as {r: 0.5, q: 0.5, t: 0.5, alpha: 4}")
    refuse_unknown_keys(value, list(asdict(UNKNOWN)))
    stated = {}
    for key, item in value.items():
        is_nan = str(item).lower() in ("nan", ".nan")
        stated[key] = (
            float(item) if isinstance(item, Real) else math.nan if is_nan else exponent(item)
        )
        if not stated[key] >= 0 or (key == "alpha" and stated[key] == 0):
            allowed = "above 0" if key == "alpha" else "at least 0"
            raise ValueError(f"the exponent {key} must be {allowed}, not {item}")
    return stated


StatedExponents = Annotated[dict[str, float], PlainValidator(stated_exponents)] | None
