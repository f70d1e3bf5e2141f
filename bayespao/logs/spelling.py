"""What the values in a log mean."""

import math
import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.logs.counts import FAIL, NOT_RUN, PASS
from bayespao.logs.names import loose

UNREADABLE = 2

# Each way to write a pass, and the failure that goes with it. True and false are 1 and 0.
PAIRS = {"1": "0", "yes": "no", "pass": "fail", "+": "-", "success": "failure"}
_SYNONYMS = {
    "1": ["true", "t"],
    "0": ["false", "f"],
    "yes": ["y"],
    "no": ["n"],
    "pass": ["passed"],
    "fail": ["failed"],
    "+": ["positive", "pos"],
    "-": ["negative", "neg", "−", "–"],
    "": [
        "na",
        "n/a",
        "#n/a",
        "nan",
        "null",
        "none",
        "<na>",
        "\\n",
        "?",
        "skipped",
        "skip",
        "not run",
    ],
}
_WORDS = {synonym: word for word, synonyms in _SYNONYMS.items() for synonym in synonyms}
_OPPOSITES = PAIRS | {failure: success for success, failure in PAIRS.items()}
_WHOLE_NUMBER = re.compile(r"([+-]?\d{1,18})(?:\.0*|,00?)?(?:e[+-]?0+)?")


def word(value: object) -> str:
    """Return the one form in which a value and its synonyms are compared; empty for no value.

    >>> [word(value) for value in (True, 1.0, " PASSED ", "−", "N/A", None)]
    ['1', '1', 'pass', '-', '', '']
    """
    text = loose(str(value))
    if number := _WHOLE_NUMBER.fullmatch(text):
        return str(int(number[1]))
    return _WORDS.get(text, text)


def is_outcome(value: object) -> bool:
    """Return whether a value is one of the usual ways to write a pass or a failure."""
    return word(value) in _OPPOSITES


class Spelling:
    """The values that mean a pass, a failure and not run; each argument is a value or a list.

    A side that the user names is exactly that. The other side is then its usual opposite, or
    failing that, the usual words for that side.
    """

    def __init__(
        self, passed: object = None, failed: object = None, not_run: object = None
    ) -> None:
        passes, failures, absent = map(_words, (passed, failed, not_run))
        for both in (passes & failures) | ((passes | failures) & absent):
            raise BayesPAOError(
                f"{both!r} is in two of passed, failed and not_run; keep it in one."
            )
        self._codes = {"": NOT_RUN}
        self._codes |= dict.fromkeys(passes or _other_side(failures, PAIRS), PASS)
        self._codes |= dict.fromkeys(failures or _other_side(passes, PAIRS.values()), FAIL)
        self._codes |= dict.fromkeys(absent, NOT_RUN)
        self._dash_is_named = "-" in passes | failures | absent
        self._met: frozenset[str] = frozenset()

    def decode(self, column: pd.Series) -> NDArray[np.int8]:
        """Return PASS, FAIL, NOT_RUN or UNREADABLE for each cell."""
        which, values = _distinct(column)
        words = [word(value) for value in values]
        self._met |= set(words)
        codes = [self._codes.get(x, UNREADABLE) for x in words]
        if codes == [FAIL, PASS]:
            return which.astype(np.int8, copy=False)
        return np.array([*codes, NOT_RUN], np.int8).take(which)

    def notes(self) -> list[str]:
        """Say so if a dash was read as a failure in a log that has other failures and no plus."""
        failures = {x for x in self._met if self._codes.get(x) == FAIL}
        doubtful = failures > {"-"} and "+" not in self._met and not self._dash_is_named
        note = (
            "'-' is read as a failure, though there is no '+'; if it means not run, give it as the "
            "option not_run, and if it is in a row of units, remove that row"
        )
        return [note] * doubtful

    def advice(self) -> str:
        """Say what a cell may hold."""
        passes, failures = (
            "/".join(x for x, code in self._codes.items() if code == side) for side in (PASS, FAIL)
        )
        return (
            f"write {passes} for a pass, {failures} for a failure and a blank for not run, "
            "or give its meaning with the option passed, failed or not_run"
        )


def _words(values: object) -> set[str]:
    if values is None:
        return set()
    several = isinstance(values, Collection) and not isinstance(values, str)
    return {word(value) for value in (values if several else [values])}  # type: ignore[attr-defined]


def _other_side(named: set[str], usual: Collection[str]) -> list[str]:
    opposites = {_OPPOSITES[x] for x in named if x in _OPPOSITES} - named
    return sorted(opposites) or [x for x in usual if x not in named]


def _distinct(column: pd.Series) -> tuple[NDArray[np.integer], list[object]]:
    """Return each cell's place in a list of values, with -1 for a missing cell."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), list(column.cat.categories)
    if column.dtype.kind == "b":
        ones, missing = column.to_numpy(bool, na_value=False), column.isna().to_numpy()
        return ones.view(np.int8) - missing.view(np.int8), [0, 1]
    if column.dtype.kind in "iuf":
        plain = isinstance(column.dtype, np.dtype)
        numbers = column.to_numpy() if plain else column.to_numpy(float, na_value=math.nan)
        ones, missing = numbers == 1, np.isnan(numbers)
        if (ones | missing | (numbers == 0)).all():
            return ones.view(np.int8) - missing.view(np.int8), [0, 1]
    with suppress(TypeError, NotImplementedError):  # cells that cannot be hashed, such as lists
        which, values = pd.factorize(column)
        return which, list(values)
    return _distinct(column.map(str))
