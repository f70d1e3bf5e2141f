"""Speed and memory of the search

Expansions a second of processor time, the best of 21 interleaved runs, with the same Python
heuristic and goal test. NetworkX and rustworkx are given their own graphs, built beforehand and not
timed; `bp.bhs` looks its successors up in a dict. The grid is the Moving AI map lak303d, where a
family has one or two new nodes. The tree has branching 20 and depth 4. Memory is the peak that
`tracemalloc` sees, with the states made beforehand, on a tree that keeps nearly all nodes queued.
"""

import time
import tracemalloc
from collections import defaultdict
from itertools import islice

import arviz as az
import networkx as nx
import numpy as np
import pandas as pd
import rustworkx as rx

import bayespao as bp
from tests.search.grids import octile, read_map


def grid():
    moves, scenarios = read_map("lak303d")
    return moves, [(start, goal) for start, goal, _ in scenarios[200::150]], octile


def tree():
    """Return a tree whose deepest inner nodes all lead to one goal, with a weak heuristic."""
    drawn, moves, waiting = bp.examples.random_tree(random_seed=0), {"goal": []}, [(0, 0)]
    for state in waiting:
        inner = state[0] < 3
        moves[state] = drawn.successors(state) if inner else [("goal", drawn.cost_to_go(state))]
        waiting += [child for child, _ in moves[state] if inner]
    bounds = {state: 0.97 * drawn.cost_to_go(state) for state in waiting} | {"goal": 0.0}
    return moves, [((0, 0), "goal")], lambda state, goal: bounds[state]


def jobs(moves, trips, heuristic):
    """Return, for each library, a function that searches every trip and counts its expansions."""
    edges = [(a, b, cost) for a, near in moves.items() for b, cost in near]
    graph, rusty = nx.DiGraph(), rx.PyDiGraph()
    graph.add_weighted_edges_from(edges)
    place = dict(zip(moves, rusty.add_nodes_from(list(moves)), strict=True))
    rusty.add_edges_from([(place[a], place[b], cost) for a, b, cost in edges])

    def networkx(weight="weight"):
        for start, goal in trips:
            nx.astar_path(graph, start, goal, lambda x, goal: heuristic(x, goal), weight=weight)

    def rustworkx(test):
        for start, goal in trips:
            rx.astar_shortest_path(
                rusty, place[start], test(goal), float, lambda x, goal=goal: heuristic(x, goal)
            )

    def ours(noise):
        return sum(
            bp.bhs(
                start,
                moves.get,
                lambda x, goal=goal: heuristic(x, goal),
                lambda x, goal=goal: x == goal,
                noise=noise,
            ).expanded
            for start, goal in trips
        )

    seen, tested = [], set()
    networkx(lambda a, b, edge: seen.append(b == moves[a][0][0]) or edge["weight"])
    rustworkx(lambda goal: lambda x: tested.add((x, goal)) or x == goal)
    by_networkx, by_rustworkx = sum(seen), len(tested) - len(trips)
    return {
        "networkx.astar_path": lambda: networkx() or by_networkx,
        "bp.bhs, no noise": lambda: ours(None),
        "bp.bhs, pooled": lambda: ours(0.3),
        "rustworkx": lambda: rustworkx(lambda goal: lambda x: x == goal) or by_rustworkx,
    }


def rates(work, repeats):
    best, searches = defaultdict(float), jobs(*work)
    for _ in range(repeats):
        for name, job in searches.items():
            started = time.process_time()
            best[name] = max(best[name], job() / (time.process_time() - started))
    return pd.Series(best)


def memory(count):
    rng = np.random.default_rng(0)
    states, steps = list(range(count + 1)), rng.normal(1, 0.1, count + 1)
    estimates, unseen = rng.normal(100, 1, count + 1), iter(states[1:])
    tracemalloc.start()
    result = bp.bhs(
        0,
        lambda _: [(child, steps.item(child)) for child in islice(unseen, 20)],
        estimates.item,
        lambda _: False,
        noise=1.0,
        max_expansions=count // 20,
    )
    kept, peak = (size / result.generated for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    az.summary(bp.bhs(0, lambda x: [(1, 1)], lambda x: 1, bool, noise=1.0).idata)
    started = time.process_time()
    az.summary(result.idata)
    return (
        f"A pooled search of {result.generated:,} nodes peaked at {peak:.0f} bytes each, and its "
        f"result keeps {kept:.0f}. Drawing `idata` and running `az.summary` on it took "
        f"{time.process_time() - started:.1f} s."
    )


def measure(scale):
    table = {}
    for name, work in (("Grid", grid()), ("Tree", tree())):
        table[name] = rate = rates(work, max(int(21 * scale), 1))
        table[f"{name}, over NetworkX"] = rate / rate.iloc[0]
    yield pd.DataFrame(table).reset_index(names="Search")
    yield memory(int(1_000_000 * scale))
