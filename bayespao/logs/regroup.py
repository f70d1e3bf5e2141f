"""Bringing the rows of each item together, in memory that does not follow the length of the log."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.logs.batch import Batch
from bayespao.logs.labels import tidy
from bayespao.logs.tables import Table
from bayespao.logs.tally import batch_size

BATCHES_IN_MEMORY = 2

type Gather = Callable[[Batch], Iterator[Batch]]


class Survey(NamedTuple):
    """What a first pass over the identifiers shows."""

    n_rows: int
    n_batches: int
    ascending: bool
    distinct: bool  # known to be; they may be so without ascending


def survey(table: Table, item: int) -> Survey:
    """Read the column of identifiers. Text ascends by length first, so that 9 comes before 10."""
    n_rows, n_batches, ascending, distinct = 0, 0, True, True
    keys = None
    for frame in table.batches([item]):
        n_rows, n_batches = n_rows + len(frame), n_batches + 1
        if ascending:
            cells = tidy(frame[item])
            keys = cells if keys is None else pd.concat([keys[-1:], cells])
            least = int(_steps(keys).min(initial=1))
            ascending, distinct = least >= 0, distinct and least > 0
    if n_batches == 1 and not distinct:
        distinct = tidy(frame[item]).is_unique
    return Survey(n_rows, n_batches, ascending, distinct)


def _steps(keys: pd.Series) -> NDArray[np.integer]:
    """Return a number for each key but the first, whose sign compares it with the one before."""
    whole = keys.dtype.kind in "iu"
    values: Any = keys.to_numpy() if whole else (keys := keys.astype("string[pyarrow]")).array
    before, after = values[:-1], values[1:]
    steps = np.asarray(after > before, np.int8) - np.asarray(after < before, np.int8)
    return steps if whole else steps + 2 * np.diff(keys.str.len().to_numpy(int))


def by_item(batches: Iterable[Batch], gather: Gather, seen: Survey, width: int) -> Iterator[Batch]:
    """Yield items in order of first appearance. `gather` makes them from all of their rows.

    The rows of an item are neighbours if the identifiers ascend. Otherwise they are dealt into
    temporary files by a hash of the identifier, and the items dealt back by their first row.
    """
    if seen.ascending or seen.n_batches == 1:
        whole = _whole_items(batches) if seen.n_batches > 1 else batches
        return (items for rows in whole for items in gather(rows))
    size = BATCHES_IN_MEMORY * batch_size(width)
    n_piles = -(-seen.n_rows // size)
    piles = _dealt(batches, lambda rows: _hashes(rows) % n_piles)
    scattered = (items for pile in piles for items in gather(pile))
    piles = _dealt(scattered, lambda items: items.rows // size)
    return (pile[np.argsort(pile.rows)] for pile in piles)


def _whole_items(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Hold the last item of each batch over to the next, where more of its rows may be."""
    held: list[Batch] = []
    for batch in batches:
        rows = Batch.joined([*held, batch])
        last = int(rows.item_numbers().argmax())
        held = [rows[last:]]
        if last:
            yield rows[:last]
    yield from held


def _hashes(rows: Batch) -> NDArray[np.uint64]:
    assert rows.items is not None
    which, distinct = pd.factorize(rows.items)
    texts = distinct.astype("string[pyarrow]").to_numpy(object)
    return pd.util.hash_array(texts, categorize=False)[which]


def _dealt(
    batches: Iterable[Batch], pile_of: Callable[[Batch], NDArray[np.integer]]
) -> Iterator[Batch]:
    """Deal the entries into piles on disk, and yield each pile whole, in ascending order."""
    with TemporaryDirectory(prefix="bayespao-") as folder:
        pieces: dict[int, int] = {}
        for batch in batches:
            piles = pile_of(batch)
            order = np.argsort(piles, kind="stable")
            for part in np.split(order, np.flatnonzero(np.diff(piles[order])) + 1):
                pile = int(piles[part[0]])
                pieces[pile] = pieces.get(pile, 0) + 1
                with Path(folder, str(pile)).open("ab") as file:
                    pickle.dump(batch[part], file)
        for pile, count in sorted(pieces.items()):
            with Path(folder, str(pile)).open("rb") as file:
                yield Batch.joined([pickle.load(file) for _ in range(count)])
