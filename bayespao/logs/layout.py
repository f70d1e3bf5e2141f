"""Which columns of a log hold what: the wide form and the long form."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from bayespao.errors import BayesPAOError
from bayespao.logs.counts import FAIL, PASS
from bayespao.logs.names import find_columns, listed, matches
from bayespao.logs.options import ReadOptions
from bayespao.logs.spelling import UNREADABLE, Spelling
from bayespao.logs.tables import Table

ROLES = ("item", "experiment", "outcome")


@dataclass(frozen=True)
class Wide:
    """A row an item, and a column an experiment."""

    columns: list[int]
    item: int | None


@dataclass(frozen=True)
class Long:
    """A row a trial."""

    item: int
    experiment: int
    outcome: int


def expected_names(experiments: Sequence[str] | None, options: ReadOptions) -> list[str]:
    """Return the names that the header of a log may hold."""
    return [*(experiments or ()), *(str(getattr(options, role) or role) for role in ROLES)]


def find_layout(
    table: Table, experiments: Sequence[str] | None, options: ReadOptions, spelling: Spelling
) -> Wide | Long:
    """Return the form of the log.

    It is long if the options name a column of the long form, or if it has a column called
    ``experiment`` and not one for each experiment.
    """
    found = matches([*(experiments or ()), "item", "experiment"], table.names)
    complete = bool(experiments) and all(found[name] for name in experiments or ())
    named = options.experiment is not None or options.outcome is not None
    if named or (found["experiment"] and not complete):
        columns = [_role(table, options, role) for role in ROLES]
        if len(set(columns)) < len(ROLES):
            raise BayesPAOError("Two of item, experiment and outcome name one column; give three.")
        return Long(*columns)
    item = None
    by_default = options.item is None and found["item"] and "item" not in (experiments or ())
    if by_default or options.item not in (None, False):
        item = _role(table, options, "item")
    if experiments is None:
        candidates = [i for i, name in enumerate(table.names) if name and i != item]
        return Wide(_outcome_columns(table, candidates, spelling), item)
    remedy = (
        "rename a column, add an empty one for an experiment that never ran, or name the columns "
        "of a long log with the options item, experiment and outcome"
    )
    return Wide(find_columns(experiments, table.names, table.title, remedy), item)


def _role(table: Table, options: ReadOptions, role: str) -> int:
    return table.column(getattr(options, role) or role, role)


def _outcome_columns(table: Table, candidates: list[int], spelling: Spelling) -> list[int]:
    """Return the columns whose first cells are mostly outcomes, or are all blank."""
    columns = candidates
    for frame in islice(table.batches(candidates), 1):
        columns = [i for i in candidates if _holds_outcomes(frame[i][:1000], copy(spelling))]
    if not columns:
        raise BayesPAOError(
            f"No column of {table.title} holds outcomes ({listed(table.names)}); "
            f"{spelling.advice()}."
        )
    return find_columns([table.names[i] for i in columns], table.names, table.title, "")


def _holds_outcomes(cells: pd.Series, spelling: Spelling) -> bool:
    codes = spelling.decode(cells)
    unreadable = np.count_nonzero(codes == UNREADABLE)
    return bool(unreadable <= np.isin(codes, (FAIL, PASS)).sum())
