"""Checks of the numbers that users pass."""

import math
from collections.abc import Hashable
from decimal import Decimal
from numbers import Integral, Real

from bayespao.errors import BayesPAOError


def shown(value: object) -> str:
    """Return a value as an error should name it: itself if that is short, or else its type."""
    text = repr(value)
    return text if len(text) <= 120 and "\n" not in text else f"a {type(value).__name__}"


def number(
    what: str, value: object, *, low: float = 0.0, high: float = math.inf, strict: bool = False
) -> float:
    """Return `value` as a finite float from `low` to `high`; `strict` leaves out both ends."""
    if isinstance(value, float | Real | Decimal) and not isinstance(value, bool):
        x = float(value)
        if math.isfinite(x) and (low < x < high if strict else low <= x <= high):
            return x
    if high < math.inf:
        wanted = f" {'strictly ' * strict}between {low:g} and {high:g}"
    elif low > -math.inf:
        wanted = f" above {low:g}" if strict else f" of at least {low:g}"
    else:
        wanted = ""
    raise BayesPAOError(f"{what} is {shown(value)}; give a finite number{wanted}.")


def whole_number(what: str, value: object, *, low: int = 0) -> int:
    """Return `value` as an int of at least `low`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= low:
        return int(value)
    raise BayesPAOError(f"{what} is {shown(value)}; give a whole number of at least {low}.")


def one_of[T](what: str, value: T, choices: tuple[T, ...]) -> T:
    """Return `value` if it is among `choices`."""
    if isinstance(value, Hashable) and value in choices:
        return value
    raise BayesPAOError(f"{what} is {shown(value)}; choose from {', '.join(map(repr, choices))}.")
