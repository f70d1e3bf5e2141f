"""Items to certify

`bp.pao` at δ = 0.05 on an endless stream, 1,000 runs a row. For `hepatitis` and `eight_tests` each
run draws new rates, uniform on (0.05, 0.95); the heart log's 297 rows are resampled. *Excess* is
what learning cost above the optimum on as many items. A run is cut off at 2,500 items, which leaves
the medians as they are. *Own work* is processor time with experiments that take none. The paper's
figure is equation 1. The sizes of the stages and bets were chosen on these problems, with other
seeds.
"""

import time

import numpy as np
import pandas as pd

import bayespao as bp
from tests.learning.problems import independent, is_false, stream
from tests.shared_data import HEART, heart_log


def uniform(structure):
    size = len(structure.experiments)
    return lambda rng: independent(structure, rng.uniform(0.05, 0.95, size))


def study(name, structure, population, epsilon, runs, stated=False):
    found = []
    for seed in range(-1, runs):  # the first only warms up
        rng = np.random.default_rng([2027, seed + 1])
        truth, started = population(rng), time.process_time()
        options = {"epsilon": epsilon, "independent": stated, "random_seed": seed + 1}
        plan = bp.pao(structure, stream(truth, rng), max_items=2500, progressbar=False, **options)
        seconds = time.process_time() - started
        excess = plan.spent - plan.n_items * bp.optimize(structure, truth).lower_bound
        found.append((plan.n_items, excess, seconds, is_false(plan, truth), not plan.certified))
    items, excess, seconds, false, cut = np.array(found[1:], float).T
    paper = bp.sample_size(structure, epsilon=epsilon, delta=0.05, method="paper")
    return {
        "Problem": f"{name}, ε = {epsilon}" + ", `independent=True`" * stated,
        "Paper": paper,
        "Median items": round(np.median(items)),
        "Quartiles": "{:,.0f} to {:,.0f}".format(*np.percentile(items, [25, 75])),
        "Median excess": round(np.median(excess)),
        "Cut off": int(cut.sum()),
        "False bounds": int(false.sum()),
        "Own work, ms an item": 1000 * seconds.sum() / items.sum(),
    }


def measure(scale):
    runs, rows = max(round(1000 * scale), 5), []
    for name in ("hepatitis", "eight_tests"):
        structure = getattr(bp.examples, name)()
        for stated in (False, True):
            rows.append(study(f"`{name}`", structure, uniform(structure), 0.1, runs, stated))
            print(rows[-1], flush=True)
    heart, log = bp.Structure(**HEART), heart_log()
    resampled = bp.Mixture(tuple(log), np.ones(len(log)), log.to_numpy(float))
    rows.append(study("Heart log", heart, lambda rng: resampled, 9, runs))
    yield pd.DataFrame(rows)
