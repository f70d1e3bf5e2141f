"""Counting patterns of outcomes as they arrive, in bounded memory."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.arguments import number
from bayespao.logs.counts import Counts

MAX_BLOCKS = 64
MAX_PATTERNS = 100_000
MAX_CELLS = 2**24  # in the patterns kept, so fewer are kept of a very wide log
_KEY_DIGITS = 35  # 3**35 patterns in each block of time can be numbered within an int64
_PENDING_CELLS = 2**17

type Rows = NDArray[np.int8]
type Integers = NDArray[np.int64]


def batch_size(n_columns: int) -> int:
    """Return how many rows of this width to handle at a time."""
    return min(2**18, max(2**11, 2**22 // max(n_columns, 1)))


class Tally:
    """Running counts of outcome patterns, by block of time.

    The blocks are of equal length, but for the last, and double in length whenever there would be
    more than `MAX_BLOCKS`. Once there are more than `capacity` distinct patterns, the tally keeps
    a uniform random sample of `capacity` items in their place (Vitter 1985, Algorithm R).
    With `half_life`, it also weighs the items: a weight halves every `half_life` items.

    Examples
    --------
    >>> tally = Tally(["a", "b"])
    >>> tally.add_rows(np.array([[1, 1], [0, -1], [1, 1]], np.int8))
    >>> tally.counts().patterns.tolist(), tally.counts().totals.tolist()
    ([[0, -1], [1, 1]], [1, 2])
    """

    def __init__(self, experiments: Sequence[str], *, half_life: float | None = None) -> None:
        self.experiments = tuple(experiments)
        self.half_life = None if half_life is None else number("half_life", half_life, strict=True)
        self.capacity = min(MAX_PATTERNS, max(1000, MAX_CELLS // len(self.experiments)))
        self._pending = bytearray()
        self._seen = 0
        self._slots: dict[bytes, int] = {}
        self._table = np.zeros((0, MAX_BLOCKS), np.int64)
        self._sample: tuple[Rows, Integers] | None = None  # rows, and their places in the log
        self._weights = np.zeros(0)  # of each slot, or of each row of the sample

    @property
    def n_logged(self) -> int:
        """Items added so far."""
        return self._seen + len(self._pending) // len(self.experiments)

    def add(self, row: Rows) -> None:
        """Count one item, given as an int8 array of FAIL, PASS and NOT_RUN."""
        self._pending += row.tobytes()
        if len(self._pending) >= _PENDING_CELLS:
            self._flush()

    def add_rows(self, rows: Rows) -> None:
        """Count an item for each row, oldest first."""
        self._flush()
        step = batch_size(len(self.experiments))
        for start in range(0, len(rows), step):
            self._absorb(np.asarray(rows[start : start + step], np.int8))

    def counts(self) -> Counts:
        """Return the counts so far."""
        self._flush()
        length = _block_length(self._seen)
        if self._sample is None:
            patterns = self._rows(b"".join(self._slots))
            order = np.argsort(_as_bytes(patterns + 1))
            patterns, table, which = patterns[order], self._table[order], np.argsort(order)
        else:
            rows, places = self._sample
            _, first, which = np.unique(_as_bytes(rows + 1), return_index=True, return_inverse=True)
            patterns, table = rows[first], np.zeros((len(first), MAX_BLOCKS), np.int64)
            np.add.at(table, (which, places // length), 1)
        by_block = table[:, : max(1, -(-self._seen // length))].T.copy()
        weights = np.bincount(which, self._weights).astype(float) if self.half_life else None
        left_out = self._seen - int(by_block.sum())
        return Counts(self.experiments, patterns, by_block, left_out, weights)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` resumes the tally."""
        return {"counts": self.counts().to_record(), "half_life": self.half_life}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """Resume the tally that `to_record` described."""
        counts = Counts.from_record(record["counts"])
        tally = cls(counts.experiments, half_life=record["half_life"])
        tally._seen = counts.n_logged
        blocks, which = np.nonzero(counts.by_block)
        amounts = counts.by_block[blocks, which]
        slots = tally._count(counts.patterns[which], blocks, amounts)
        if counts.weights is not None:
            tally._weigh(slots, counts.weights[which] * amounts / counts.totals[which])
        if counts.n_left_out:
            tally._start_sampling(counts.n_items)
        return tally

    def _rows(self, cells: bytes | bytearray) -> Rows:
        return np.frombuffer(cells, np.int8).reshape(-1, len(self.experiments))

    def _flush(self) -> None:
        if self._pending:
            pending, self._pending = self._pending, bytearray()
            self._absorb(self._rows(pending))

    def _absorb(self, rows: Rows) -> None:
        before, self._seen = self._seen, self._seen + len(rows)
        places = np.arange(before, self._seen)
        if self.half_life:
            self._weights *= 0.5 ** (len(rows) / self.half_life)
            fresh = 0.5 ** ((self._seen - 1 - places) / self.half_life)
        if self._sample is not None:
            slots = np.random.default_rng(before).integers(places + 1)
            kept = slots < len(self._sample[0])
            self._sample[0][slots[kept]], self._sample[1][slots[kept]] = rows[kept], places[kept]
            if self.half_life:
                self._weights[slots[kept]] = fresh[kept]
            return
        length = _block_length(self._seen)
        if length > _block_length(before):
            self._merge_blocks(min(length // _block_length(before), MAX_BLOCKS))
        if self.half_life:
            self._weigh(self._count(rows, places // length, np.ones_like(places)), fresh)
        else:
            self._count(*_grouped(rows, places // length))
        if len(self._slots) > self.capacity:
            self._start_sampling(self.capacity)

    def _merge_blocks(self, run: int) -> None:
        kept = MAX_BLOCKS // run
        self._table[:, :kept] = self._table.reshape(-1, kept, run).sum(axis=2)
        self._table[:, kept:] = 0

    def _count(self, rows: Rows, blocks: Integers, amounts: Integers) -> Integers:
        """Add amounts of these rows to these blocks, and return the slot of each row."""
        slots = self._slots
        which = [slots.setdefault(row, len(slots)) for row in _as_bytes(rows).tolist()]
        if len(slots) > len(self._table):
            spare = min(len(slots) // 2, max(0, self.capacity - len(slots)))
            table = np.zeros((len(slots) + spare, MAX_BLOCKS), np.int64)
            table[: len(self._table)] = self._table
            self._table = table
        numbers = np.array(which, np.int64)
        np.add.at(self._table.reshape(-1), numbers * MAX_BLOCKS + blocks, amounts)
        return numbers

    def _weigh(self, slots: Integers, weights: NDArray[np.float64]) -> None:
        self._weights = np.pad(self._weights, (0, len(self._slots) - len(self._weights)))
        np.add.at(self._weights, slots, weights)

    def _start_sampling(self, size: int) -> None:
        (cells,) = np.nonzero(self._table.reshape(-1))
        ends = self._table.reshape(-1)[cells].cumsum()
        chosen = np.random.default_rng(self._seen).choice(ends[-1], size, replace=False)
        which, blocks = np.divmod(cells[np.searchsorted(ends, chosen, "right")], MAX_BLOCKS)
        self._sample = self._rows(b"".join(self._slots))[which], blocks * _block_length(self._seen)
        if self.half_life:
            self._weights = self._weights[which] / self._table.sum(axis=1)[which]
        self._slots, self._table = {}, np.zeros((0, MAX_BLOCKS), np.int64)


def _block_length(n_items: int) -> int:
    """Return the least power of two with which `MAX_BLOCKS` blocks hold this many items."""
    return 1 << (max(n_items - 1, 0) // MAX_BLOCKS).bit_length()


def _as_bytes(rows: Rows) -> NDArray[np.void]:
    """View each row as one value, which sorts and hashes by its bytes."""
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1]}")[:, 0]


def _grouped(rows: Rows, blocks: Integers) -> tuple[Rows, Integers, Integers]:
    """Return rows, blocks and amounts, with equal rows of a block merged where that saves time."""
    n = rows.shape[1]
    if n > _KEY_DIGITS or len(rows) < 1000:
        return rows, blocks, np.ones(len(rows), np.int64)
    keys: NDArray[Any] = blocks.astype(np.int32 if MAX_BLOCKS * 3**n < 2**31 else np.int64)
    for column in rows.T:
        keys *= 3
        keys += column
    # The digits ran from -1 to 1; adding 11...1 in base 3 makes them run from 0 to 2.
    distinct, amounts = np.unique(keys + 3**n // 2, return_counts=True)
    patterns = np.empty((len(distinct), n), np.int8)
    for column in patterns.T[::-1]:
        distinct, digits = np.divmod(distinct, 3)
        column[:] = digits - 1
    return patterns, distinct.astype(np.int64), amounts
