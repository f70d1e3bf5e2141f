"""Structure files."""

import tomllib
from os import PathLike
from pathlib import Path

from bayespao.errors import BayesPAOError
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
    for key in record.keys() - set(_KEYS):
        raise BayesPAOError(f"{path} has the unknown key {key!r}; the keys are {', '.join(_KEYS)}.")
    for key in _KEYS[:2]:
        if key not in record:
            raise BayesPAOError(f"{path} has no {key!r}; put it above the first [table].")
    try:
        return Structure(**record)
    except BayesPAOError as error:
        raise type(error)(f"{path}: {error}") from None
