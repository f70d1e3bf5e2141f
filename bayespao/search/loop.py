"""The one search loop: Table 1 of the report, extended to graphs."""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from math import inf
from time import monotonic

from bayespao.inference.shrinkage import LARGEST
from bayespao.search.frontier import Frontier
from bayespao.search.nodes import DEAD_END, EXPANDED, GOAL, MERGED, OPEN
from bayespao.search.problem import Problem, noted, refuse_edge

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


def run(problem: Problem, frontier: Frontier, limits: Limits) -> tuple[int | None, int, str | None]:
    """Expand nodes until none promises to beat the best goal found, or a limit is reached.

    Returns the best goal, the count of expansions, and the limit that was reached, if any. The
    body is one function on local names, with the queue's push and pop written out, because a call
    for each edge would double its time.
    """
    successors, heuristic, is_goal = problem
    nodes, estimator, admit = frontier.nodes, frontier.estimator, frontier.admit
    index, states, status, costs = nodes.index, nodes.states, nodes.status, nodes.cost
    steps, parents, outlook, depths = nodes.step, nodes.parent, nodes.outlook, nodes.depth
    estimates, variances, families = nodes.estimate, nodes.variance, nodes.family
    heap, first, later = frontier.queue
    next_heap, next_first, next_later = frontier.intake
    exact, variance, low, high = not estimator.noisy, estimator.variance, -LARGEST, LARGEST
    best, best_goal, expanded, look, count = inf, None, 0, 0.0, 1
    family: list[int] = []
    find, diving = index.get, frontier.dive > 0

    while (heap and heap[0] < best) or frontier.refill(best):
        node = tied.pop() if (tied := later.get(heap[0])) else first.pop(heappop(heap))
        if status[node] or (so_far := costs[node]) >= best:
            continue
        if expanded >= look:
            if limit := limits.reached(expanded):
                return best_goal, expanded, limit
            look = limits.next_look(expanded)
        expanded += 1
        depth, mark, running = depths[node] + 1, EXPANDED, "successors"
        try:
            if (edges := successors(states[node])) is None:
                refuse_edge(states[node], None)
            for edge in edges:
                try:
                    child, step = edge
                    known, cost = find(child), so_far + step
                    if not step >= 0.0:
                        raise ValueError
                except (TypeError, ValueError):
                    refuse_edge(states[node], edge)
                if known is not None:
                    mark = MERGED
                    if cost >= costs[known]:
                        continue
                    if (cost := so_far + float(step)) >= costs[known] * CHEAPER:
                        continue
                    if status[parents[known]] == EXPANDED:
                        status[parents[known]] = MERGED
                    costs[known], steps[known], parents[known] = cost, step, node
                    if was := status[known]:
                        if was == GOAL and cost < best:
                            best, best_goal = cost, known
                        if was in (GOAL, DEAD_END):
                            continue
                        status[known] = OPEN
                    elif family and known >= family[0] and known in family:
                        continue
                    key = cost + outlook[known]
                elif (cost := so_far + float(step)) < inf:
                    running = "is_goal"
                    reached = GOAL if is_goal(child) else OPEN
                    running = "the heuristic"
                    answer = 0.0 if reached else heuristic(child)
                    running = "successors"
                    index[child] = known = count
                    count += 1
                    states.append(child)
                    status.append(reached)
                    parents.append(node)
                    steps.append(step)
                    costs.append(cost)
                    outlook.append(answer)
                    estimates.append(answer)
                    variances.append(variance)
                    families.append(node)
                    depths.append(depth)
                    if reached:
                        if cost < best:
                            best, best_goal = cost, known
                        continue
                    plain = (type(answer) is float or type(answer) is int) and low < answer < high
                    if not ((plain or estimator.read(known)) and exact):
                        family.append(known)
                        continue
                    key = cost + outlook[known]
                else:
                    continue
                if key in next_first:
                    next_later[key].append(known)
                else:
                    next_first[key] = known
                    heappush(next_heap, key)
        except Exception as error:
            noted(error, running, states[node] if running == "successors" else child)
            raise
        status[node] = mark
        if family:
            admit(family, depth)
            family.clear()
        if diving and best < inf:
            diving = False
            frontier.end_dive()
    return best_goal, expanded, None
