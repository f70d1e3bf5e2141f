"""False bounds

Populations made to tempt a false claim (`tests/learning/problems.py`), 2,000 runs a row at
δ = 0.05, which allows 100 false bounds. Half the runs are `bp.fit` on a log of 30 to 400 rows, and
half are `bp.pao` on up to 300 items. A bound is false if the strategy's exact regret is above it.
"""

import pandas as pd

from tests.learning.problems import HARD, is_false, learn, near_ties, regret


def study(problem, runs, **options):
    found = [
        learn(problem, ("fit", "pao")[seed % 2], 1000 + seed, **options) for seed in range(runs)
    ]
    return {
        "Population": problem.__name__.replace("_", " ") + ", `independent=True`" * bool(options),
        "Certified": sum(plan.certified for plan, _ in found),
        "Strategy not optimal": sum(int(regret(*run) > 1e-9) for run in found),
        "False bounds": sum(int(is_false(*run)) for run in found),
    }


def measure(scale):
    runs = max(round(2000 * scale), 10)
    rows = [study(problem, runs) for problem in HARD]
    yield pd.DataFrame([*rows, study(near_ties, runs, independent=True)])
