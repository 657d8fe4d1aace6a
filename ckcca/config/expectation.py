"""What a run must find, or else fail: the rate regression."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from ckcca.config.grid import Theta
from ckcca.scenarios.fields import Name, Number, Settings, Whole, listed, one_of
from ckcca.study.experiment import QUANTITY_NAMES

VERDICTS = ("tight", "slack", "violated", "pre-asymptotic", "unresolved", "no-claim")

LISTED = BeforeValidator(listed)
Verdicts = Annotated[list[Annotated[str, one_of(*VERDICTS)]], LISTED]


class Expectation(Settings):
    """The first four keys select rows of the rates table; an empty one selects all."""

    scenario: Annotated[list[Name], LISTED] = Field(default_factory=list)
    quantity: Annotated[list[Annotated[str, one_of(*QUANTITY_NAMES)]], LISTED] = Field(["hs"])
    components: Annotated[list[Whole], LISTED] = Field(default_factory=list)
    theta: Annotated[list[Theta], LISTED] = Field(default_factory=list)

    verdict_printed: Verdicts = Field(default_factory=list)
    verdict_corrected: Verdicts = Field(default_factory=list)
    exponent: Number | None = None
    tolerance: Annotated[Number, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if (self.exponent is None) != (self.tolerance is None):
            raise ValueError("give exponent and tolerance together")
        if not (self.verdict_printed or self.verdict_corrected or self.tolerance):
            raise ValueError("give verdict_printed, verdict_corrected, or exponent and tolerance")
        return self
