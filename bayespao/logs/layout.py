"""Which columns of a log hold what: the wide form and the long form."""

from collections.abc import Sequence
from dataclasses import dataclass

from bayespao.logs.names import find_columns, matches
from bayespao.logs.options import ReadOptions
from bayespao.logs.tables import Table, column_of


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
    roles = ("item", "experiment", "outcome")
    return [*(experiments or ()), *(str(getattr(options, role) or role) for role in roles)]


def find_layout(
    table: Table, experiments: Sequence[str] | None, options: ReadOptions
) -> Wide | Long:
    """Return the form of the log.

    It is long if the options name a column of the long form, or if it has a column called
    ``experiment`` and not one for each experiment.
    """
    found = matches([*(experiments or ()), "item", "experiment"], table.names)
    complete = bool(experiments) and all(found[name] for name in experiments or ())
    named = options.experiment is not None or options.outcome is not None
    if named or (found["experiment"] and not complete):
        return Long(*(_role(table, options, role) for role in ("item", "experiment", "outcome")))
    item = None
    by_default = options.item is None and found["item"] and "item" not in (experiments or ())
    if by_default or options.item not in (None, False):
        item = _role(table, options, "item")
    if experiments is None:
        return Wide([i for i in range(len(table.names)) if i != item], item)
    remedy = (
        "rename a column, add an empty one for an experiment that never ran, or name the columns "
        "of a long log with the options item, experiment and outcome"
    )
    return Wide(find_columns(experiments, table.names, table.title, remedy), item)


def _role(table: Table, options: ReadOptions, role: str) -> int:
    return column_of(table, getattr(options, role) or role, role)
