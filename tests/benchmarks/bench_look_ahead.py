"""Past the exact sizes

Costs are uniform on (1, 10) and random rates on (0.05, 0.95), from seeds that development did not
use. The gap is the expected cost over the proved lower bound, less one, so the true excess over the
optimum is at most the gap. Times are processor time for `optimize`, with the bound.
"""

import json
import time

import numpy as np
import pandas as pd

import bayespao as bp
from bayespao.strategy.orders import cheapest_first, written_order
from tests.brute_force import random_costs, random_rates, random_spec
from tests.shared_data import reference
from tests.strategy import instances


def simple_orders(structure, p):
    return [float(order(structure).expected_cost(p)) for order in (written_order, cheapest_first)]


def forced(rng, count, classes):
    excess, orders, floors = [], [], []
    while len(excess) < count:
        structure = bp.Structure(**random_spec(rng, 10 + len(excess) % 5))
        p = bp.Mixture(*instances.random_mixture(rng, structure.experiments, classes))
        if optimum := bp.optimize(structure, p).lower_bound:
            strategy = bp.optimize(structure, p, method="look-ahead")
            excess.append(strategy.expected_cost(p) / optimum - 1)
            orders.append(min(simple_orders(structure, p)) / optimum - 1)
            floors.append(strategy.lower_bound / optimum)
    return {
        "Classes": classes,
        "Rules": count,
        "Mean excess": f"{np.mean(excess):.2%}",
        "Worst": f"{max(excess):.1%}",
        "Mean excess of the better order": f"{np.mean(orders):.0%}",
        "Worse than either order": int((np.array(excess) > np.array(orders) + 1e-9).sum()),
        "Bound over optimum, mean": np.mean(floors),
        "Most": max(floors),
    }


def solved(structure, p):
    started = time.process_time()
    strategy = bp.optimize(structure, p)
    seconds, cost = time.process_time() - started, float(strategy.expected_cost(p))
    return {
        "Method": strategy.method,
        "Cost": cost,
        "Bound": strategy.lower_bound,
        "Gap": f"{max(cost / strategy.lower_bound - 1, 0):.1%}",
        "Better simple order": min(simple_orders(structure, p)),
        "s": round(seconds, 2),
    }


def large(rng):
    for label, make, classes in [
        ("And-or tree", instances.and_or_tree, 1),
        ("And-or tree", instances.and_or_tree, 3),
        ("Flat rule", instances.flat, 3),
        ("Flat rule", instances.flat, 300),
        ("Forest", instances.forest, 3),
        ("Or-tree", instances.or_tree, 3),
        ("20 of n", lambda rng, n: instances.k_of_n(rng, n, k=20), 3),
        ("Dag of fallbacks", instances.dag, 1),
    ]:
        structure = bp.Structure(**make(rng, 200))
        p = bp.Mixture(*instances.random_mixture(rng, structure.experiments, classes))
        yield {"200 experiments": label, "Classes": classes} | solved(structure, p)


def fault_trees(rng):
    for line in reference("data/fault-trees.jsonl").read_text("utf-8").splitlines():
        tree = json.loads(line)
        structure = bp.Structure(tree["rule"], random_costs(rng, tree["p"]))
        assert np.isclose(structure.probability(tree["p"]), tree["probability"], 1e-5, 0)
        for rates, p in (("own", tree["p"]), ("random", random_rates(rng, tree["p"]))):
            yield {"Tree": tree["name"], "Events": len(p), "Rates": rates} | solved(structure, p)


def measure(scale):
    rng = np.random.default_rng(31415)
    yield (
        "Look-ahead, forced on random rules of 10 to 14 experiments with preconditions and "
        "set-ups, against the exact optimum and against written order and cheapest first:"
    )
    sizes = {1: max(5, round(200 * scale)), 3: max(5, round(50 * scale))}
    yield pd.DataFrame(forced(rng, count, classes) for classes, count in sizes.items())
    yield pd.DataFrame(large(rng))
    yield (
        "The Aralia fault trees, from OpenPRA's data set. For each, `probability` matches the "
        "published figure to its six digits."
    )
    yield pd.DataFrame(fault_trees(rng))
