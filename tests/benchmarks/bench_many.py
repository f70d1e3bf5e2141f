"""Certifying many independent experiments

`bp.pao(independent=True)` at its default ε, 5% of the cost, with costs uniform on (1, 10) and rates
on (0.05, 0.95). Medians of 5 runs, each cut off at 60,000 items. Costs are multiples of the
optimum.
"""

import numpy as np
import pandas as pd

import bayespao as bp
from tests.learning.problems import is_false, large, pairs, stream


def study(name, rule_of, n, runs):
    found = []
    for seed in range(1, runs + 1):
        structure, truth = large(rule_of, n, seed)
        items, best = stream(truth, np.random.default_rng(seed)), bp.optimize(structure, truth)
        plan = bp.pao(structure, items, independent=True, max_items=60_000, progressbar=False)
        costs = np.array([plan.spent / plan.n_items, structure.total_cost]) / best.lower_bound
        found.append((plan.n_items, *costs, plan.certified, is_false(plan, truth)))
    items, paid, everything, certified, false = np.array(found, float).T
    return {
        "Rule": f"{name}, {n} experiments",
        "Items": round(np.median(items)),
        "Cost an item, learning": np.median(paid),
        "Running everything": np.median(everything),
        "Certified": int(certified.sum()),
        "False bounds": int(false.sum()),
    }


def measure(scale):
    rules = [("AND", " & ".join, 30), ("AND", " & ".join, 300), ("OR of pairs", pairs, 100)]
    yield pd.DataFrame([study(*rule, max(round(5 * scale), 1)) for rule in rules])
