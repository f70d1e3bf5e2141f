"""Total cost while learning

The cost of 10,000 items, learning included, above what the optimal strategy pays for the same
items, averaged over random problems of eight experiments: costs uniform on (1, 10), and rates on
(0.05, 0.95), in each of three latent classes for the correlated kind.

The rivals all skip what can no longer matter. "Estimate, then commit" runs everything on 100
items, fits them as `fit` does and optimises exactly. "Re-sort" is the rule of database engines: it
orders experiments by cost per item settled, every 20 items. The ratio is that of
`certify=False`, with its standard error. On a flat AND, re-sorting is the right rule, and a tie is
the most to hope for.
"""

import numpy as np
import pandas as pd

import bayespao as bp
from bayespao.inference.population import fit_population
from bayespao.logs.reduce import count_rows
from bayespao.logs.simulate import simulate_rows
from bayespao.strategy.orders import cheapest_first, in_order, written_order
from tests.brute_force import random_tree

ITEMS, PROBLEMS = 10_000, 30
NAMES = list("abcdefgh")
KINDS = ("nested", "k of n", "shared set-ups", "correlated", "flat AND")


def problem(kind, rng):
    rule, setups = random_tree(rng, NAMES), None
    if kind == "k of n":
        rule = f"atleast({rng.integers(3, 7)}, {', '.join(NAMES)})"
    elif kind == "flat AND":
        rule = " & ".join(NAMES)
    elif kind == "shared set-ups":
        members = rng.permutation(NAMES)[:6].reshape(2, 3).tolist()
        setups = {x[0]: {"cost": rng.uniform(5, 15), "experiments": x} for x in members}
    costs = dict(zip(NAMES, rng.uniform(1, 10, len(NAMES)), strict=True))
    classes = 3 if kind == "correlated" else 1
    rates = rng.uniform(0.05, 0.95, (classes, len(NAMES)))
    return bp.Structure(rule, costs, setups=setups), bp.Mixture(NAMES, np.ones(classes), rates)


def estimate_then_commit(structure, rows):
    counts = count_rows(structure.experiments, rows[:100])
    strategy = bp.optimize(structure, fit_population(structure, counts, random_seed=0).mixture)
    return 100 * structure.total_cost + strategy.costs(rows[100:]).sum()


def resort(structure, rows):
    paid, settled, total = np.array(structure.prices), np.ones(len(NAMES)), 0.0
    orders, steps = {}, {}
    for block in np.split(rows, len(rows) // 20):
        order = tuple(NAMES[i] for i in np.argsort(paid / settled))
        if order not in orders:
            orders[order] = in_order(structure, order)
        for row in map(bytes, block):
            if (order, row) not in steps:
                steps[order, row] = _steps(orders[order], row)
            for experiment, price in steps[order, row]:
                paid[experiment] += price
                total += price
            settled[experiment] += 1
    return total


def _steps(strategy, row):
    walk, steps = strategy.walk(), []
    while walk.next is not None:
        experiment, before = NAMES.index(walk.next), walk.cost
        walk.report(row[experiment] == 1)
        steps.append((experiment, walk.cost - before))
    return steps


def learned(structure, rows, **options):
    learner = bp.Learner(structure, **options)
    for row in (rows == 1).tolist():
        learner(dict(zip(NAMES, row, strict=True)))
    return learner.spent


RIVALS = {
    "written order": lambda structure, rows: written_order(structure).costs(rows).sum(),
    "cheapest first": lambda structure, rows: cheapest_first(structure).costs(rows).sum(),
    "estimate, then commit": estimate_then_commit,
    "re-sort": resort,
}
OURS = {
    "`certify=False`": lambda structure, rows: learned(structure, rows, certify=False),
    "certifying (the default)": learned,
}


def excesses(kind, seed, methods):
    rng = np.random.default_rng([KINDS.index(kind), seed])
    structure, truth = problem(kind, rng)
    rows = simulate_rows(structure, truth, ITEMS, random_seed=rng)
    optimum = bp.optimize(structure, truth).costs(rows).sum()
    return {"optimum": optimum} | {x: f(structure, rows) - optimum for x, f in methods.items()}


def measure(scale):
    problems, table = max(2, round(PROBLEMS * scale)), []
    for kind in KINDS:
        runs = pd.DataFrame(excesses(kind, seed, RIVALS | OURS) for seed in range(problems))
        mean = runs.mean()
        ours, best = runs["`certify=False`"], runs[mean[list(RIVALS)].idxmin()]
        ratio = ours.mean() / best.mean()
        shown = f"{ratio:.2f} ± {(ours - ratio * best).sem() / best.mean():.2f}"
        table.append({"problem": kind, **mean.round().astype(int), "ratio to best rival": shown})
    yield f"The optimum's cost, and each method's excess over it; {problems} problems of each kind."
    yield pd.DataFrame(table)
