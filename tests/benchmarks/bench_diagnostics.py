"""How often the checks of a plan fire

Each log has 400 items and five experiments, at random rates. The table counts the logs on which a
check gave a warning or a failure. The first four kinds are sound; the rest have a fault.
"""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

import bayespao as bp
from tests.inference.populations import (
    conjunction,
    frame,
    independent,
    independent_plan,
    mixed,
    short_circuit,
)

ITEMS, N = 400, 5


def unrelated(rng):
    return independent(rng, ITEMS, rng.uniform(0.05, 0.95, N))


def classes(rng):
    return mixed(rng, ITEMS, [0.6, 0.4], rng.uniform([[0.6], [0.05]], [[0.95], [0.4]], (2, N)))


def with_first(rng, rates):
    return np.column_stack([rng.random(ITEMS) < rates, unrelated(rng)[:, 1:]])


KINDS = {
    "Independent": (20, unrelated, bp.fit),
    "Two classes": (20, classes, bp.fit),
    "Independent, short-circuit": (20, lambda rng: short_circuit(rng, unrelated(rng)), bp.fit),
    "Two classes, short-circuit": (20, lambda rng: short_circuit(rng, classes(rng)), bp.fit),
    "Two classes, under the independent model": (15, classes, independent_plan),
    "A rate moves from 0.6 to 0.35": (
        15,
        lambda rng: with_first(rng, np.repeat([0.6, 0.35], ITEMS // 2)),
        bp.fit,
    ),
    "A rate of 0.1 under Beta(100, 100)": (
        15,
        lambda rng: with_first(rng, 0.1),
        partial(bp.fit, priors={"e0": (100, 100)}),
    ),
}


def measure(scale):
    rng, table = np.random.default_rng(0), []
    for kind, (runs, draw, fit) in KINDS.items():
        runs, fired = max(int(runs * scale), 2), Counter()
        for _ in range(runs):
            verdict = bp.diagnose(fit(conjunction(N), frame(draw(rng))))["verdict"]
            fired.update(verdict.index[verdict.isin(["warn", "fail"])])
        listed = ", ".join(f"{name} {count}" for name, count in fired.most_common())
        table.append({"Logs": kind, "Runs": runs, "Checks that fired": listed or "none"})
    yield pd.DataFrame(table)
