"""Search states as JSON, for saving. Each comes back equal to what went in, and hashable."""

import json
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.search.nodes import name


def encode_states(states: list[Hashable]) -> NDArray[np.uint8]:
    """Return the bytes of a JSON list. A tuple is a list, and a frozenset is ``{"set": [...]}``."""
    plain = []
    for state in states:
        try:
            plain.append(_plain(state))
        except TypeError as error:
            raise BayesPAOError(
                f"The state {name(state)} cannot be saved, as JSON cannot hold a {error}; make "
                "states of numbers, strings, None, tuples and frozensets."
            ) from None
    return np.frombuffer(json.dumps(plain, separators=(",", ":")).encode(), np.uint8)


def decode_states(encoded: NDArray[np.uint8]) -> list[Hashable]:
    """Return the states that `encode_states` was given."""
    return [_hashable(state) for state in json.loads(encoded.tobytes())]


def _plain(value: object) -> Any:
    # Exact types only: an enum or a named tuple would come back as something else.
    if value is None or type(value) in (int, str, float, bool):
        return value
    if type(value) is tuple:
        return [_plain(part) for part in value]
    if type(value) is frozenset:
        return {"set": [_plain(part) for part in value]}
    if isinstance(value, np.integer | np.floating | np.bool_ | np.str_):
        return value.item()
    raise TypeError(type(value).__name__)


def _hashable(value: Any) -> Hashable:
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    return frozenset(map(_hashable, value["set"])) if isinstance(value, dict) else value
