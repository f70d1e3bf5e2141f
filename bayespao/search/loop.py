"""The one search loop: Table 1 of the report, extended to graphs.

This half calls the user's functions. `search.queue` is the other, and chooses the nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from math import inf
from time import monotonic

import numpy as np

from bayespao.inference.shrinkage import LARGEST
from bayespao.search.estimates import Estimator
from bayespao.search.frontier import Frontier
from bayespao.search.nodes import GOAL
from bayespao.search.problem import (
    Problem,
    check_edges,
    listed_edges,
    noted,
    noting,
    start_is_goal,
)

PLAIN = frozenset({float, int, np.float64, np.int64})
"""Answers of these types go straight into the table."""


@dataclass
class Limits:
    """When to give up, and whom to tell of progress."""

    expansions: float
    deadline: float
    progress: Callable[[float], None] | None
    spent: int = 0

    def reached(self) -> str | None:
        """Return the name of a limit that has been reached; or else count one more expansion."""
        if self.progress is not None and not self.spent % (1 + self.spent // 256):
            self.progress(self.spent)
        if self.spent >= self.expansions:
            return "max_expansions"
        self.spent += 1
        return "max_seconds" if monotonic() >= self.deadline else None


def begin(problem: Problem, frontier: Frontier, estimator: Estimator) -> bool:
    """Take in the start; return whether there is anything to search for."""
    start = frontier.states[0]
    if reached := start_is_goal(problem.is_goal, start):
        frontier.inbox["status"][0] = GOAL
    else:
        with noting("the heuristic", start):
            answer = problem.heuristic(start)
        estimator.read(0, answer)
        estimator.finish(1)
    frontier.plant()
    return not reached


def run(
    problem: Problem, frontier: Frontier, estimator: Estimator, limits: Limits | None
) -> str | None:
    """Expand nodes until none promises to beat the best goal found; return any limit reached.

    The body is one function on local names, because a call for each edge would double its time.
    For the same reason edges are not checked here: a bad one raises an error or is refused by the
    queue, and only then is it looked for.
    """
    successors, heuristic, is_goal = problem
    index, states, claim = frontier.index, frontier.states, frontier.index.setdefault
    written, count, room, low, high = frontier.searches["written"].data, 1, -1, -LARGEST, LARGEST
    calling = "successors"

    for node in chain.from_iterable(frontier.stretches()):
        if limits and (limit := limits.reached()):
            return limit
        try:
            edges = successors(states[node])
            if type(edges) is not list:
                edges = listed_edges(states[node], edges)
        except Exception as error:
            noted(error, "successors", states[node])
            raise
        if len(edges) > room:
            known, steps, estimates, _, status = frontier.room_for(len(edges))
            room = len(known)
        at = 0
        try:
            for child, step in edges:
                steps[at] = step
                if (row := claim(child, count)) != count:
                    known[at] = row
                    at += 1
                    continue
                if step == inf:
                    del index[child]
                    continue
                states.append(child)
                count += 1
                calling = "is_goal"
                if is_goal(child):
                    status[at] = GOAL
                else:
                    calling = "the heuristic"
                    answer = heuristic(child)
                    if (
                        (type(answer) is float or type(answer) in PLAIN)
                        and low < answer
                        and answer < high
                    ):
                        estimates[at] = answer
                    else:
                        estimator.read(at, answer)
                at += 1
            written[0] = at
            if estimator.busy:
                estimator.finish(at)
        except Exception as error:
            check_edges(states[node], edges)
            noted(error, calling, child)
            raise
    if frontier.search["is_refused"]:
        check_edges(states[node], edges)
    return None
