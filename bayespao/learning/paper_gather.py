"""GS, the routine that gathers statistics: section 3.2's, and Figure 4's."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from bayespao.learning.course import Lesson
from bayespao.learning.paper_oracle import Oracle
from bayespao.learning.paper_strategies import aimed_at
from bayespao.logs.counts import NOT_RUN
from bayespao.structure.ways import Ways

type Counters = NDArray[np.int64]


def label_in_full(
    oracle: Oracle, lesson: Lesson, m0: Counters, show: Callable[[float], None]
) -> Counters:
    """Label the M items of section 3.2, and return how many are left for each experiment."""
    while oracle.n_items < m0.max() and not oracle.stopped:
        oracle.sample(lesson, int(m0.max()) - oracle.n_items)
        show(np.minimum(m0, oracle.n_items).sum(dtype=float))
    return m0 - oracle.n_items


def learn_while_doing(
    oracle: Oracle, ways: Ways, m0: Counters, show: Callable[[float], None]
) -> Counters:
    """Run the loop of Figure 4, and return the counters m(e) as they end.

    Each item that aims at e lowers m(e) by exactly one, whether it arrives or not, so the items
    that will aim at e can be asked for together.
    """
    structure, m = oracle.structure, m0.copy()

    @cache
    def lesson(e: int) -> Lesson:
        return Lesson(aimed_at(structure, ways, structure.experiments[e]))

    depths = {e: len(ways.path(structure.experiments[e])) for e in np.flatnonzero(m0).tolist()}
    for e, level in _aims(m0, sorted(depths, key=depths.__getitem__, reverse=True)):
        while m[e] > level:
            rows = oracle.sample(lesson(e), int(m[e] - level))
            performed = np.count_nonzero(rows != NOT_RUN, axis=0)
            m -= performed
            m[e] -= len(rows) - performed[e]
            show((m0 - m.clip(0)).sum(dtype=float))
            if oracle.stopped:
                return m
    return m


def _aims(m0: Counters, deepest_first: list[int]) -> Iterator[tuple[int, int]]:
    """Yield each experiment to aim at, with the level to bring its counter down to.

    Figure 4 lets GS aim at any needy experiment. The deepest go first, as the way to them samples
    their parents for nothing. Rounds that double keep the counters in step, so that a run cut
    short has seen something of every experiment.
    """
    for halvings in reversed(range(int(m0.max()).bit_length())):
        for e in deepest_first:
            yield e, int(m0[e] - (m0[e] >> halvings))
