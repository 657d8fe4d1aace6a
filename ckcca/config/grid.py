"""The keys that the study sets for all scenarios, and that a scenario may override."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo

from ckcca.scenarios.fields import Number, Settings, Whole, listed, one_of
from ckcca.scenarios.user_code import UserCode

MAX_SIZES = 200
MAX_THETAS = 100
MAX_REPLICATES = 100_000

Size = Annotated[Whole, Field(ge=2)]
Theta = Annotated[Number, Field(gt=0, le=1)]
SORTED = AfterValidator(lambda values: tuple(sorted(set(values))))


class SizeRange(Settings):
    min: Size
    max: Size
    per_decade: Annotated[Number, Field(gt=0, le=MAX_SIZES)] = 1.0


def _sizes(value: Any) -> list[Any]:
    if not isinstance(value, dict):
        return listed(value)
    span = SizeRange.model_validate(value)
    if span.max < span.min:
        raise ValueError("max is below min")
    steps = math.ceil(math.log10(span.max / span.min) * span.per_decade - 1e-9)
    if steps >= MAX_SIZES:
        raise ValueError(f"the range has {steps + 1:,} sizes; the limit is {MAX_SIZES}")
    # Six digits, so that the grid does not depend on a machine's last bit of 10^x.
    inner = (span.min * 10 ** (step / span.per_decade) for step in range(1, steps))
    return [span.min, *(round(float(f"{size:.6g}")) for size in inner), span.max]


class NamedFilter(Settings):
    name: Annotated[str, one_of("tikhonov", "iterated_tikhonov")]
    order: Annotated[Whole, Field(ge=1, le=8)] = 2


def _filter(value: Any, info: ValidationInfo) -> int | UserCode:
    if callable(value) or (isinstance(value, str) and ".py" in value):
        return _probed(UserCode.parse(value, info))
    named = NamedFilter.model_validate(value if isinstance(value, dict) else {"name": value})
    if named.name == "iterated_tikhonov":
        return named.order
    if "order" in named.model_fields_set:
        raise ValueError("tikhonov takes no order; did you mean 'iterated_tikhonov'?")
    return 1


def _probed(code: UserCode) -> UserCode:
    eigenvalues = np.concatenate([[0.0], np.logspace(-20, 3, 47)])
    for epsilon in (1e-12, 1e-3, 1.0):
        try:
            with np.errstate(all="ignore"):
                gains = code.load()(eigenvalues.copy(), epsilon)
        except Exception as error:
            raise ValueError(f"{code.name}(eigenvalues, epsilon) fails: {error!r}") from None
        if not isinstance(gains, np.ndarray) or gains.shape != eigenvalues.shape:
            raise ValueError(f"{code.name} must return an array with a value for each eigenvalue")
        if (bad := ~(np.isfinite(gains) & (gains >= 0))).any():
            raise ValueError(
                f"{code.name} must be finite and not negative, but gives {gains[bad][0]} at "
                f"the eigenvalue {eigenvalues[bad][0]:g} and epsilon {epsilon:g}"
            )
        kept = eigenvalues * gains
        if np.any(kept[eigenvalues > 100 * epsilon] < 0.5) or np.any(
            kept[eigenvalues < epsilon / 100] > 0.5
        ):
            raise ValueError(
                f"{code.name} must turn from damping to 1/eigenvalue near eigenvalue = epsilon; "
                "rescale its parameter, as in λ/(λ² + ε²) for λ/(λ² + ε)"
            )
    return code


class Grid(Settings):
    m: Annotated[
        tuple[Size, ...], BeforeValidator(_sizes), SORTED, Field(min_length=1, max_length=MAX_SIZES)
    ] = tuple(10**power for power in range(3, 16))
    theta: Annotated[
        tuple[Theta, ...],
        BeforeValidator(listed),
        SORTED,
        Field(min_length=1, max_length=MAX_THETAS),
    ] = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4)
    replicates: Annotated[Whole, Field(ge=2, le=MAX_REPLICATES)] = 20
    epsilon_scale: Annotated[Number, Field(ge=1e-6, le=1e6)] = 1.0
    components: Annotated[Whole, Field(ge=1, le=16)] = 4
    filter: Annotated[Any, PlainValidator(_filter)] = 1
