"""The paper's algorithms and bounds

Speed is on `hepatitis` at ε = 0.1, from a DataFrame in memory, in processor time. It includes
reading and shuffling the frame, the test of independence and the plan. The baseline is Figure 4
as a plain Python loop over lists, with the strategies at hand, timed on 200,000 items.
"""

import numpy as np
import pandas as pd

import bayespao as bp
from tests.benchmarks.timing import best_time
from tests.brute_force import random_rates

HEPATITIS = bp.examples.hepatitis()
P = {"e1": 0.8, "e2": 0.6, "e3": 0.3, "e4": 0.4, "e5": 0.7, "e6": 0.5}
METHODS = ("paper-oracle", "paper")


def plain_figure_4(rows, tables, m):
    tot, suc = [0] * len(m), [0] * len(m)
    for row in rows:
        aim = m.index(max(m))
        experiment, child = tables[aim]
        node, reached = 0, False
        while node >= 0:
            e = experiment[node]
            tot[e] += 1
            suc[e] += row[e]
            m[e] -= 1
            reached |= e == aim
            node = child[node][row[e]]
        m[aim] -= not reached
    return tot, suc


def speed(scale):
    epsilon = 0.1 / scale**0.5
    log = bp.simulate(HEPATITIS, P, int(7_000_000 * scale), random_seed=0)
    rows = log[:200_000].fillna(False).astype(int).to_numpy().tolist()
    tables = [bp.direct_strategy(HEPATITIS, name).full_table for name in P]
    tables = [(table.experiment.tolist(), table.child.tolist()) for table in tables]
    m0 = bp.trial_counts(HEPATITIS, epsilon=epsilon).values()
    plain = len(rows) / best_time(lambda: plain_figure_4(rows, tables, [*m0]))
    for method in METHODS:

        def run(method=method):
            return bp.pao(HEPATITIS, log, epsilon=epsilon, method=method, progressbar=False)

        items, seconds = run().n_items, best_time(run)
        yield f"`{method}`", items, seconds, items / seconds, f"{items / seconds / plain:.1f}"
    yield "plain loop", len(rows), len(rows) / plain, plain, "1"


def guarantee(runs, epsilon=2.0):
    most, rng = pd.Series(bp.remaining_costs(HEPATITIS)), np.random.default_rng(0)
    for method in METHODS:
        shares, regrets, widened = [], [], 0
        for _ in range(runs):
            p = random_rates(rng, list(P))
            log = bp.simulate(HEPATITIS, p, 55_000, random_seed=rng)
            plan = bp.pao(HEPATITIS, log, epsilon=epsilon, method=method, progressbar=False)
            errors = abs(plan.counters["p_hat"] - pd.Series(p))
            weighted = most * pd.Series(bp.reach_probabilities(HEPATITIS, p)) * errors
            shares.append(weighted >= epsilon / (2 * len(p)))
            regrets.append(plan.strategy.expected_cost(p) - bp.optimize(HEPATITIS, p).lower_bound)
            widened += not plan.certified
        over = int(np.sum(np.array(regrets) > epsilon))
        yield f"`{method}`", runs, int(np.sum(shares, axis=0).max()), over, max(regrets), widened


def sizes():
    for n in (2, 6, 20, 50):
        names = [f"x{i}" for i in range(n)]
        structure = bp.Structure(" & ".join(names), dict.fromkeys(names, 10 / n))
        paper, kl = (bp.sample_size(structure, epsilon=1, method=x) for x in ("paper", "kl"))
        yield n, paper, kl, paper / kl


def measure(scale):
    columns = ["method", "items", "seconds", "items a second", "times the baseline"]
    yield pd.DataFrame(speed(scale), columns=columns)
    yield (
        "The guarantees, at ε = 2 and δ = 0.05, with each run's rates uniform on (0.05, 0.95). "
        "Lemma 2 allows each experiment to miss its share in 0.83% of runs."
    )
    columns = ["method", "runs", "most misses of a share", "regret over ε", "worst regret"]
    yield pd.DataFrame(guarantee(max(2, int(500 * scale))), columns=[*columns, "not certified"])
    yield "Fully labelled items needed at C = 10, ε = 1 and δ = 0.05."
    yield pd.DataFrame(sizes(), columns=["n", "equation 1", "KL bound", "ratio"])
