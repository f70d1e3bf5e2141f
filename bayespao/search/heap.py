"""A binary heap of nodes in a fixed array, which is faster than numba's `heapq`.

The caller keeps the size. Of nodes whose keys tie, the one discovered last is first.
"""

import numpy as np
from numba import njit

ENTRY = np.dtype([("key", "f8"), ("row", "i8")])


@njit(forceinline=True)
def _precedes(key: float, row: int, other_key: float, other_row: int) -> bool:
    return (key < other_key) | ((key == other_key) & (row > other_row))


@njit(forceinline=True)
def push(heap: np.ndarray, size: int, key: float, row: int) -> None:
    """Add an entry to a heap of this size."""
    at = size
    while at:
        above = heap[(at - 1) >> 1]
        if not _precedes(key, row, above.key, above.row):
            break
        heap[at].key, heap[at].row, at = above.key, above.row, (at - 1) >> 1
    heap[at].key, heap[at].row = key, row


@njit(forceinline=True)
def pop(heap: np.ndarray, size: int) -> int:
    """Remove the first entry from a heap of this size, and return its row."""
    row, at, below = heap[0].row, 0, 1
    while below < size - 1:
        left, right = heap[below], heap[below + 1]
        below += _precedes(right.key, right.row, left.key, left.row)
        heap[at].key, heap[at].row = heap[below].key, heap[below].row
        at, below = below, 2 * below + 1
    # The gap has sunk to a leaf, from which the last entry rises.
    if at < size - 1:
        push(heap, at, heap[size - 1].key, heap[size - 1].row)
    return row
