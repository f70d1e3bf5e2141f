"""Matching the names in a log to the names that are wanted."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from bayespao.errors import BayesPAOError
from bayespao.structure.protocol import DecisionStructure


def experiments_of(structure: object) -> tuple[str, ...]:
    """Return the names of a structure's experiments, refusing what is no structure."""
    if not isinstance(structure, DecisionStructure):
        raise BayesPAOError(
            f"structure has the type {type(structure).__name__}; give a bp.Structure, and check "
            "the order of the arguments."
        )
    return tuple(structure.experiments)


def loose(name: str) -> str:
    """Return a name without the case and spacing in which two writings of it may differ."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matches(wanted: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    """Return where each wanted name stands among `names`: exactly, or failing that, loosely."""
    exact: dict[str, list[int]] = defaultdict(list)
    similar: dict[str, list[int]] = defaultdict(list)
    taken = set(wanted)
    for place, name in enumerate(names):
        (exact[name] if name in taken else similar[loose(name)]).append(place)
    return {name: exact[name] or similar.pop(loose(name), []) for name in wanted}


def find_columns(wanted: Sequence[str], names: Sequence[str], log: str, remedy: str) -> list[int]:
    """Return the position of each wanted column of the log called `log`."""
    found = matches(wanted, names)
    for name, places in found.items():
        if len(places) > 1:
            raise BayesPAOError(f"There are {len(places)} columns {name!r} in {log}; keep one.")
    if missing := [name for name in wanted if not found[name]]:
        used = {place for places in found.values() for place in places}
        spare = [name for place, name in enumerate(names) if place not in used]
        if any("\\x" in name for name in spare):
            remedy = "the file is not UTF-8, so give the option encoding, such as 'cp1252'"
        raise BayesPAOError(
            f"There is no column {near_misses(missing, spare)} in {log}, "
            f"whose columns are {listed(names)}; {remedy}."
        )
    return [found[name][0] for name in wanted]


def near_misses(missing: Sequence[str], spare: Sequence[str]) -> str:
    """List the missing names, each with the spare name that may have been meant."""
    written = {loose(name): name for name in spare}

    def described(name: str) -> str:
        close = difflib.get_close_matches(loose(name), written, n=1)
        return f"{name!r} (is it {written[close[0]]!r}?)" if close else repr(name)

    return ", ".join(map(described, missing[:5])) + _more(len(missing) - 5)


def listed(names: Sequence[str], most: int = 12) -> str:
    """List the first few names."""
    return (", ".join(repr(name[:60]) for name in names[:most]) or "none") + _more(
        len(names) - most
    )


def _more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""
