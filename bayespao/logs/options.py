"""The options that say how to read a log."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from bayespao.arguments import one_of
from bayespao.errors import BayesPAOError
from bayespao.logs.names import listed, near_misses

REPEATS = ("first", "last", "any", "all", "error")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a log; `read_log` describes each option."""

    passed: object = None
    failed: object = None
    not_run: object = None
    item: str | Literal[False] | None = None
    experiment: str | None = None
    outcome: str | None = None
    repeats: str = "first"
    encoding: str | None = None
    progressbar: bool = False

    @classmethod
    def checked(cls, options: dict[str, Any]) -> Self:
        """Return the options given as keyword arguments, refusing a name that is none."""
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in options if name not in known]:
            raise BayesPAOError(
                f"There is no option {near_misses(unknown, known)}; "
                f"the options for reading a log are {listed(known)}."
            )
        one_of("repeats", options.get("repeats", cls.repeats), REPEATS)
        return cls(**options)
