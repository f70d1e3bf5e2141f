"""Predicting the cost of new items

The 297 complete rows of the Cleveland heart data are split in half at random. A strategy is fitted
to one half and replayed on the other. In the partial logs, three rows in four of the fitted half
hold only the tests that written order needed.
"""

import numpy as np
import pandas as pd

import bayespao as bp
from bayespao.inference.population import fit_population
from bayespao.logs.reduce import count_rows
from bayespao.strategy.orders import written_order
from tests.benchmarks.timing import best_time
from tests.inference.populations import independent_plan
from tests.shared_data import HEART, heart_log


def measure(scale):
    structure, rng = bp.Structure(**HEART), np.random.default_rng(0)
    rows, names = heart_log().to_numpy(np.int8), structure.experiments

    def fitted(rows, **options):
        plan = bp.fit(structure, count_rows(names, rows), random_seed=rng, **options)
        return plan.strategy, plan.expected_cost

    def independent(rows):
        plan = independent_plan(structure, count_rows(names, rows))
        return plan.strategy, plan.expected_cost

    def empirical(rows):
        strategy = bp.optimize(structure, bp.Mixture(names, np.ones(len(rows)), rows))
        return strategy, strategy.lower_bound

    def partial(rows):
        full = np.arange(len(rows)) % 4 == 0
        return np.where(written_order(structure).ran(rows) | full[:, None], rows, -1).astype("i1")

    methods = {
        "`fit`": fitted,
        "The independent model": independent,
        "The rows as the distribution": empirical,
        "`fit`, partial log": lambda rows: fitted(partial(rows)),
        "`fit`, its complete rows alone": lambda rows: fitted(
            (log := partial(rows))[(log >= 0).all(axis=1)]
        ),
    }
    splits = [np.array_split(rng.permutation(rows), 2) for _ in range(max(int(30 * scale), 2))]
    table = []
    for name, method in methods.items():
        fits = [(*method(first), second) for first, second in splits]
        predicted, paid = np.array([(cost, x.costs(new).mean()) for x, cost, new in fits]).T
        table.append(
            {
                "Method": name,
                "Predicted": f"{predicted.mean():.1f}",
                "Paid": f"{paid.mean():.1f}",
                "Error of the means": f"{predicted.mean() / paid.mean() - 1:+.1%}",
                "Mean error of a split": f"{abs(predicted / paid - 1).mean():.1%}",
            }
        )
    yield pd.DataFrame(table)
    counts = count_rows(names, rows)
    seconds = best_time(lambda: fit_population(structure, counts, random_seed=0))
    yield f"{len(splits)} splits. Choosing the model for all rows takes {seconds * 1e3:.0f} ms."
