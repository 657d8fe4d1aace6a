"""Numbers as inline TeX."""

import math


def scientific(value: float, digits: int = 1) -> str:
    """With that many significant digits, and without the dollar signs."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    return rf"{mantissa} \times 10^{{{int(power)}}}".removeprefix(r"1 \times ")
