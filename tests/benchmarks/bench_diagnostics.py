"""How often the checks of a plan fire

Each log has 400 items and five experiments, at random rates. The table counts the logs on which a
check gave a warning or a failure. The first four kinds are sound; the rest have a fault.
"""

from collections import Counter

import numpy as np
import pandas as pd

import bayespao as bp
from tests.inference.populations import conjunction, frame, independent, mixed, short_circuit

ITEMS, N = 400, 5


def unrelated(rng):
    return independent(rng, ITEMS, rng.uniform(0.05, 0.95, N))


def classes(rng):
    return mixed(rng, ITEMS, [0.6, 0.4], rng.uniform([[0.6], [0.05]], [[0.95], [0.4]], (2, N)))


def with_first(rng, rates):
    return np.column_stack([rng.random(ITEMS) < rates, unrelated(rng)[:, 1:]])


KINDS = {
    "Independent": (40, unrelated, {}),
    "Two classes": (40, classes, {}),
    "Independent, short-circuit": (40, lambda rng: short_circuit(rng, unrelated(rng)), {}),
    "Two classes, short-circuit": (40, lambda rng: short_circuit(rng, classes(rng)), {}),
    "Two classes, `independent=True`": (15, classes, {"independent": True}),
    "A rate moves from 0.6 to 0.35": (
        15,
        lambda rng: with_first(rng, np.repeat([0.6, 0.35], ITEMS // 2)),
        {},
    ),
    "A rate of 0.1 under Beta(100, 100)": (
        15,
        lambda rng: with_first(rng, 0.1),
        {"priors": {"e0": (100, 100)}},
    ),
}


def measure(scale):
    rng, table = np.random.default_rng(0), []
    for kind, (runs, draw, options) in KINDS.items():
        runs, fired = max(int(runs * scale), 2), Counter()
        for _ in range(runs):
            verdict = bp.diagnose(bp.fit(conjunction(N), frame(draw(rng)), **options))["verdict"]
            fired.update(verdict.index[verdict.isin(["warn", "fail"])])
        listed = ", ".join(f"{name} {count}" for name, count in fired.most_common())
        table.append({"Logs": kind, "Runs": runs, "Checks that fired": listed or "none"})
    yield pd.DataFrame(table)
