"""The one search loop: Table 1 of the report, extended to graphs."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf
from time import monotonic
from typing import Any, NoReturn

from bayespao.errors import BayesPAOError
from bayespao.search.frontier import Frontier
from bayespao.search.nodes import DEAD_END, EXPANDED, GOAL, MERGED, OPEN, name

type Successors = Callable[[Any], Iterable[tuple[Any, float]]]

CHEAPER = 1 - 1e-13
"""A second path must beat the first by more than the rounding of a long sum."""


@dataclass(frozen=True)
class Limits:
    """When to give up, and whom to tell of progress."""

    expansions: float
    deadline: float
    progress: Callable[[float], None] | None

    def reached(self, expanded: int) -> str | None:
        """Return the name of a limit that has been reached."""
        if self.progress is not None:
            self.progress(expanded)
        if expanded >= self.expansions:
            return "max_expansions"
        return "max_seconds" if monotonic() >= self.deadline else None

    def next_look(self, expanded: int) -> float:
        """Return the count of expansions at which to call `reached` next."""
        if self.deadline < inf:
            return expanded + 1
        return min(self.expansions, expanded + 1 + expanded // 256 if self.progress else inf)


def run(
    frontier: Frontier, successors: Successors, is_goal: Callable[[Any], bool], limits: Limits
) -> tuple[int | None, int, str | None]:
    """Expand nodes until none promises to beat the best goal found, or a limit is reached.

    Returns the best goal, the count of expansions, and the limit that was reached, if any. The
    body is one function on local names because a call for each edge would double its time.
    """
    nodes, queue, intake, admit = frontier.nodes, frontier.queue, frontier.intake, frontier.admit
    states, costs, steps, parents = nodes.states, nodes.cost, nodes.step, nodes.parent
    depths, status, outlook = nodes.depth, nodes.status, nodes.outlook
    index = {checked_state(states[0]): 0}
    find, room, count = index.get, nodes.reserve(), 1
    best, best_goal, expanded, look = inf, None, 0, 0.0
    nodes.family_starts.append(0)
    if goal_test(is_goal, states[0]):
        status[0] = GOAL
        return 0, 0, None
    admit([0], 0)

    while (queue and queue[0][0] < best) or frontier.refill(best):
        node = heappop(queue)[2]
        so_far = costs[node]
        if status[node] or so_far >= best:
            continue
        if expanded >= look:
            if limit := limits.reached(expanded):
                return best_goal, expanded, limit
            look = limits.next_look(expanded)
        expanded += 1
        first, depth, mark = count, depths[node] + 1, EXPANDED
        try:
            for edge in successors(states[node]):
                try:
                    child, step = edge
                    known, cost = find(child), so_far + step
                    if not step >= 0.0:
                        raise ValueError
                except (TypeError, ValueError):
                    refuse_edge(states[node], edge)
                if known is not None:
                    mark = MERGED
                    if (
                        cost < costs[known]
                        and (cost := so_far + float(step)) < costs[known] * CHEAPER
                    ):
                        if status[parents[known]] == EXPANDED:
                            status[parents[known]] = MERGED
                        costs[known], steps[known], parents[known] = cost, step, node
                        if known >= first or status[known] == DEAD_END:
                            continue
                        if status[known] != GOAL:
                            status[known] = OPEN
                            heappush(intake, (cost + outlook[known], outlook[known], known))
                        elif cost < best:
                            best, best_goal = cost, known
                elif cost < inf:
                    index[child] = count
                    count += 1
                    states.append(child)
                    costs.append(so_far + float(step))
                    steps.append(step)
                    parents.append(node)
                    depths.append(depth)
        except Exception as error:
            error.add_note(f"Raised while listing the successors of {name(states[node])}.")
            raise
        status[node] = mark
        if count == first:
            continue
        if count > room:
            room = nodes.reserve()
        nodes.family_starts.append(first)
        family = []
        for child in range(first, count):
            if not goal_test(is_goal, states[child]):
                family.append(child)
                continue
            status[child] = GOAL
            if costs[child] < best:
                best, best_goal = costs[child], child
        if family:
            admit(family, depth)
    return best_goal, expanded, None


def goal_test(is_goal: Callable[[Any], bool], state: Any) -> bool:
    """Call the user's goal test."""
    try:
        return bool(is_goal(state))
    except Exception as error:
        error.add_note(f"Raised by is_goal for the state {name(state)}.")
        raise


def checked_state(state: Any) -> Hashable:
    """Return the state if it can be hashed."""
    try:
        hash(state)
    except TypeError:
        raise BayesPAOError(
            f"The state {name(state)} cannot be hashed, so a search cannot recognise it again; "
            "use a hashable form, such as a tuple, a frozenset or a frozen dataclass."
        ) from None
    return state


def refuse_edge(state: Any, edge: Any) -> NoReturn:
    """Say what is wrong with something that `successors` yielded."""
    if not isinstance(edge, tuple | list) or len(edge) != 2:
        raise BayesPAOError(
            f"successors gave {name(edge)} for the state {name(state)}; "
            "yield pairs of (child, step_cost)."
        ) from None
    raise BayesPAOError(
        f"The step from the state {name(state)} to {name(checked_state(edge[0]))} costs "
        f"{name(edge[1])}; give an int or a float of at least 0."
    ) from None
