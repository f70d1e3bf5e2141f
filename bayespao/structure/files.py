"""Structure files."""

import tomllib
from os import PathLike
from pathlib import Path

from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.structure.structure import Structure

_KEYS = ("rule", "costs", "requires", "setups")


def read_structure(path: str | PathLike[str]) -> Structure:
    """Read a TOML file with the keys ``rule`` and ``costs``, and maybe ``requires``, ``setups``."""
    try:
        record = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise BayesPAOError(f"Cannot read {path}: {error.strerror}.") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise BayesPAOError(f"{path} is not TOML saved as UTF-8: {error}.") from error
    except RecursionError:
        raise TooLargeError(f"{path} is nested too deep; a structure has three levels.") from None
    for key in record.keys() - set(_KEYS):
        raise BayesPAOError(f"{path} has the unknown key {key!r}; the keys are {', '.join(_KEYS)}.")
    for key in _KEYS[:2]:
        if key not in record:
            raise BayesPAOError(f"{path} has no {key!r}; put it above the first [table].")
    for name, cost in record["costs"].items() if isinstance(record["costs"], dict) else ():
        if isinstance(cost, dict):
            remedy = "put it above [costs]" if name in _KEYS else "quote a name that has a dot"
            raise BayesPAOError(f"{path} has a table {name!r} among the costs; {remedy}.")
    try:
        return Structure(**record)
    except BayesPAOError as error:
        raise type(error)(f"{path}: {error}") from None
