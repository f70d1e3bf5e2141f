"""Reducing a log to counts of outcome patterns as it streams."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.logs.counts import Counts
from bayespao.logs.tally import Tally
from bayespao.structure.protocol import DecisionStructure

if TYPE_CHECKING:
    from bayespao.logs.tables import Log

__all__ = ["Tally", "count_groups", "count_log", "count_rows"]


def count_rows(experiments: Sequence[str], rows: NDArray[np.int8]) -> Counts:
    """Return the counts of rows of FAIL, PASS and NOT_RUN, taken as they are."""
    tally = Tally(experiments)
    tally.add_rows(rows)
    return tally.counts()


def count_log(
    structure: DecisionStructure,
    log: "Log | Counts",
    *,
    half_life: float | None = None,
    **options: Any,
) -> Counts:
    """Return the counts of a log, in memory that does not grow with a file's rows.

    With `half_life`, the counts also carry `weights` that halve every so many items, from the last
    row back. The other options are those of `read_log`.
    """
    if isinstance(log, Counts):
        reading = options.keys() - {"progressbar"} or half_life is not None
        if reading or log.experiments != tuple(structure.experiments):
            raise BayesPAOError(
                f"These counts are of {log.experiments}; give counts of the structure's own "
                "experiments, and no options for reading."
            )
        return log
    from bayespao.logs.stream import ItemStream

    tally = Tally(structure.experiments, half_life=half_life)
    for batch in ItemStream(log, structure, options):
        tally.add_rows(batch.outcomes)
    return tally.counts()


def count_groups(
    structure: DecisionStructure,
    log: "Log",
    group: str,
    *,
    half_life: float | None = None,
    **options: Any,
) -> dict[str, Counts]:
    """Return the counts for each value of the column `group`, as text and in sorted order.

    An item with several rows is in the group of its first. The options are those of `count_log`,
    and `half_life` is in items of the same group.
    """
    from bayespao.logs.labels import labels
    from bayespao.logs.stream import ItemStream

    tallies: dict[str, Tally] = defaultdict(
        lambda: Tally(structure.experiments, half_life=half_life)
    )
    for batch in ItemStream(log, structure, options, group=group):
        assert batch.groups is not None
        which, names = labels(batch.groups)
        order = np.argsort(which, kind="stable")
        parts = np.split(batch.outcomes[order], np.bincount(which).cumsum()[:-1])
        for name, rows in zip(names, parts, strict=True):
            tallies[name].add_rows(rows)
    return {name: tallies[name].counts() for name in sorted(tallies)}
