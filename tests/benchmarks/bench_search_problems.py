"""Search on other problems

Tours: TSPLIB (Reinelt 1991), a beam of 10 and four random rollouts a node, as in `models/tour`; the
per cent above the optimal tour, over five seeds. A weight w ranks by path cost plus w times the
rollouts' mean. Graphs: the generators of `tests/search/problems.py`, with each method at its
default z, and the conventional search also tuned to the pooled one's gap. Grids: every scenario of
three Moving AI maps (Sturtevant 2012), with the octile distance and no noise.
"""

from functools import partial

import numpy as np
import pandas as pd

import bayespao as bp
from models.tour.run import rankings, read_tsplib
from models.trees.run import expansions_at
from tests.search import problems
from tests.search.grids import MAPS, octile, read_map
from tests.shared_data import reference

FRESH = 3_000_000
OPTIMA = {
    "gr17": 2085,
    "fri26": 937,
    "bays29": 2020,
    "att48": 10628,
    "eil51": 426,
    "berlin52": 7542,
}
GRAPHS = [
    ("Roads between 600 towns", problems.roads, (0.02, 0.1)),
    ("A grid of rough terrain", problems.terrain, (1, 4)),
    ("Hops of varied length", problems.hops, (1, 4)),
    ("A ragged tree", problems.ragged_tree, (2, 8)),
]


def tours(scale):
    seeds, rows = range(FRESH, FRESH + max(int(5 * scale), 1)), {}
    for name, optimum in OPTIMA.items():
        distance, _ = read_tsplib(reference(f"data/tsplib/{name}.tsp"))
        rows[name] = {
            ranking: 100 * (np.mean([run(seed).cost for seed in seeds]) / optimum - 1)
            for ranking, run in rankings(distance).items()
        }
    table = pd.DataFrame(rows)
    return table.assign(Mean=table.mean(axis=1)).round(1).reset_index(names="Ranking")


def averages(instances, **options):
    runs = [(x, x.search(**options)) for x in instances]
    return pd.DataFrame(
        {"expanded": r.expanded, "gap": 100 * x.gap(r.cost)} for x, r in runs
    ).mean()


def graphs(scale):
    rows = []
    for label, make, noises in GRAPHS:
        drawn = [make(FRESH + seed) for seed in range(max(int(120 * scale), 2))]
        for noise in noises:
            instances = [x.with_noise(noise) for x in drawn]
            pooled = averages(instances)
            curve = {
                z: averages(instances, method="conventional", z=z) for z in (0.5, 1, 1.5, 2, 3)
            }
            tuned = expansions_at(pd.DataFrame(curve).T, pooled.gap)
            rows.append((label, f"{noise:g}", *pooled, *curve[1], tuned / pooled.expanded))
    columns = ["Pooled expansions", "Gap, %", "Conventional expansions", "Gap, %"]
    return pd.DataFrame(rows, columns=["Graph", "Noise", *columns, "Times fewer at equal gap"])


def grids(scale):
    optimal = total = 0
    for name in MAPS:
        moves, scenarios = read_map(name)
        for start, goal, cost in scenarios[:: round(1 / min(scale, 1))]:
            result = bp.bhs(start, moves.get, partial(octile, goal), goal.__eq__)
            optimal, total = optimal + (abs(result.cost - cost) < 1e-3), total + 1
    return f"The optimal cost was found in {optimal:,} of {total:,} grid scenarios."


def deterministic(scale):
    moves, scenarios = read_map("den312d")
    rows = []
    for noise in (None, 1, 3):
        runs = [
            (bp.bhs(start, moves.get, partial(octile, goal), goal.__eq__, noise=noise), cost)
            for start, goal, cost in scenarios[:: round(8 / min(scale, 1))]
        ]
        gap = np.mean([max(x.cost / cost - 1, 0) for x, cost in runs if cost])
        rows.append((noise or "none", np.mean([x.expanded for x, _ in runs]), round(100 * gap, 2)))
    return pd.DataFrame(rows, columns=["Noise claimed", "Expansions", "Gap, %"])


def measure(scale):
    yield graphs(scale)
    yield tours(scale)
    yield grids(scale)
    yield "Claiming noise for that deterministic heuristic, on the map den312d:"
    yield deterministic(scale)
