"""The user's own claims."""

from typing import Annotated

from pydantic import Field, PlainValidator

from ckcca.support.fields import Names, Number, Settings, one_of
from ckcca.theory.claims import Claim
from ckcca.theory.formulas import Formula

Parsed = Annotated[Formula, PlainValidator(Formula.parse)]


class OwnClaim(Settings):
    exponent: Parsed
    quantity: Annotated[Names, Field(min_length=1)] = ("hs",)
    method: Names = ()
    scenario: Names = ()
    when: Parsed | None = None
    tolerance: Annotated[Number, Field(gt=0, lt=1)] | None = None
    bound: Annotated[str, one_of("upper", "lower")] = "upper"

    def named(self, name: str) -> Claim:
        selection = self.quantity, self.method, self.scenario
        return Claim(
            name, self.exponent, *selection, self.when, tolerance=self.tolerance, bound=self.bound
        )
