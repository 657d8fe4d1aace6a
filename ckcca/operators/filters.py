"""Spectral filters: regularised stand-ins for 1/λ."""

from collections.abc import Callable

from ckcca.operators.moments import Array

Filter = Callable[[Array, float], Array]


def tikhonov(eigenvalues: Array, epsilon: float) -> Array:
    """The paper's filter, 1/(λ+ε). Its bias falls no faster than ε."""
    return 1 / (eigenvalues + epsilon)


def iterated_tikhonov(eigenvalues: Array, epsilon: float, order: int = 2) -> Array:
    """Σ_(j<order) ε^j/(λ+ε)^(j+1). Its bias can fall as fast as ε^order."""
    inverse = tikhonov(eigenvalues, epsilon)
    return inverse * sum((epsilon * inverse) ** j for j in range(order))
