"""Live learning

A learner's own work is the processor time of calling it on stored outcomes, audits and drift watch
included. Memory is what Python and NumPy hold, by `tracemalloc`. False alarms are counted on
streams that never change, with rates uniform on (0.05, 0.95).
"""

import gc
import itertools
import time
import tracemalloc

import numpy as np
import pandas as pd

import bayespao as bp
from tests.learning.streams import HEPATITIS, PAIR, RATES, draw


def random_streams(runs, length):
    for seed in range(runs):
        rates = np.random.default_rng([1, seed]).uniform(0.05, 0.95, len(RATES))
        yield draw(dict(zip(RATES, rates, strict=True)), length, seed)


def certified_learner(items):
    learner = bp.Learner(HEPATITIS)
    for item in itertools.takewhile(lambda _: not learner.certified, items):
        learner(item)
    assert learner.certified
    return learner


def microseconds(decide, items, n):
    started = time.process_time()
    for item in itertools.islice(itertools.cycle(items), n):
        decide(item)
    return (time.process_time() - started) / n * 1e6


def own_work(scale):
    items, n = draw(RATES, 100_000), round(1_000_000 * scale)
    microseconds(certified_learner(items), items, 1000)  # loads the compiled code
    learner, streams = certified_learner(items), list(random_streams(round(200 * scale), 5000))
    started = time.process_time()
    used = sum(bp.pao(HEPATITIS, stream, epsilon=0.1).n_items for stream in streams)
    in_pao = (time.process_time() - started) / used * 1e6
    figures = {
        "`strategy.run`, for comparison": microseconds(learner.plan.strategy.run, items, n),
        f"a certified `Learner`, over {n:,} items": microseconds(learner, items, n),
        "the same, over its first 10,000": microseconds(certified_learner(items), items, 10_000),
        "`Learner(certify=False)`": microseconds(bp.Learner(HEPATITIS, certify=False), items, n),
        "`pao` at ε = 0.1, until certified": in_pao,
    }
    return pd.DataFrame(figures.items(), columns=["on `hepatitis`", "µs an item"])


def memory(scale):
    items = draw(RATES, 100_000)
    learner, table, done = certified_learner(items), [], 0
    tracemalloc.start()
    for n in np.round(np.array([100_000, 300_000, 1_000_000]) * scale).astype(int).tolist():
        microseconds(learner, items, n - done)
        gc.collect()
        held, peak = tracemalloc.get_traced_memory()
        table.append({"items since certified": n, "kB held": held // 1000, "peak kB": peak // 1000})
        done = n
    tracemalloc.stop()
    return pd.DataFrame(table)


def false_alarms(scale):
    runs, length, table = round(200 * scale), 10_000, []
    for rate in (0.01, 0.5):
        alarms = 0
        for stream in random_streams(runs, length):
            learner = bp.Learner(HEPATITIS, epsilon=0.5, false_alarm=rate)
            microseconds(learner, stream, length)
            alarms += bool(learner.withdrawals)
        table.append((rate, runs, length, alarms))
    return pd.DataFrame(table, columns=["`false_alarm`", "runs", "items a run", "with an alarm"])


def swap(scale):
    table = []
    for options in ({"false_alarm": None}, {}, {"independent": True}, {"certify": False}):
        costs, delays = [], []
        for seed in range(max(2, round(30 * scale))):
            items = draw({"a": 0.001, "b": 0.5}, 1000, seed)
            items += draw({"a": 0.5, "b": 0.001}, 9000, [seed, 1])
            learner = bp.Learner(PAIR, random_seed=seed, **options)
            costs.append(np.mean([learner(item).cost for item in items]))
            delays += [withdrawal.n_items - 1000 for withdrawal in learner.withdrawals[:1]]
        name = ", ".join(f"`{key}={value}`" for key, value in options.items()) or "default"
        delay = f"{np.median(delays):.0f}" if delays else ""
        table.append((name, f"{np.mean(costs):.3f}", f"{max(costs):.3f}", delay))
    columns = ["learner", "mean cost an item", "worst run", "median items to the alarm"]
    return pd.DataFrame(table, columns=columns)


def measure(scale):
    yield own_work(scale)
    yield memory(scale)
    yield false_alarms(scale)
    yield (
        "An AND of two experiments of unit cost, whose pass rates of 0.001 and 0.5 swap after "
        "1,000 of 10,000 items. The optimum costs 1.001 an item."
    )
    yield swap(scale)
