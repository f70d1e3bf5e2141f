"""Exact optimisers

Each time is processor time for `optimize` on a structure that it has not seen, with compiled code
warm. Rules are random, from seeds that development did not use. The baseline is a memoised
recursion in Python over partial outcomes, which reads verdicts from a truth table of integers.
"""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import bayespao as bp
from tests.benchmarks.timing import best_time
from tests.brute_force import BruteForce, random_rates, random_spec
from tests.strategy import instances


def recursion_in_python(spec, p):
    truth = BruteForce(spec)
    costs, rates = list(spec["costs"].values()), list(p.values())
    holds, *columns = (
        int.from_bytes(np.packbits(x).tobytes()) for x in (truth.holds, *truth.column.values())
    )

    known = {}

    def best(seen, worlds):
        if seen not in known:
            known[seen] = 0.0
            if worlds & holds not in (0, worlds):
                known[seen] = min(
                    costs[i]
                    + rates[i] * best((*seen[:i], True, *seen[i + 1 :]), worlds & column)
                    + (1 - rates[i]) * best((*seen[:i], False, *seen[i + 1 :]), worlds & ~column)
                    for i, column in enumerate(columns)
                    if seen[i] is None
                )
        return known[seen]

    optimum = best((None,) * len(costs), (1 << len(truth.worlds)) - 1)
    known.clear()  # or the garbage collector would slow the next one down
    return optimum


def solve_afresh(spec, p, repeats=3):
    """Return the least time over several copies of a structure, and the strategy."""
    times = []
    for spaces in range(repeats):  # the spaces keep the copies from being recognised
        structure = bp.Structure(**spec | {"rule": spec["rule"] + " " * spaces})
        started = time.process_time()
        strategy = bp.optimize(structure, p)
        times.append(time.process_time() - started)
    return min(times), strategy


def twelve(rng, count):
    for _ in range(count):
        spec = random_spec(rng, 12, requires=False, setups=False)
        p, optimum = random_rates(rng, list(spec["costs"])), []
        ours, strategy = solve_afresh(spec, p, 5)
        theirs = best_time(lambda: optimum.append(recursion_in_python(spec, p)), repeats=1)  # noqa: B023
        assert np.isclose(strategy.expected_cost(p), optimum[0])
        yield ours, theirs


def sixteen(seed):
    rng = np.random.default_rng(seed)
    spec = random_spec(rng, 16)
    while not (spec["requires"] and spec["setups"]):
        spec = random_spec(rng, 16)
    seconds, strategy = solve_afresh(spec, random_rates(rng, list(spec["costs"])), 2)
    assert strategy.is_optimal
    return seconds, int(
        re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    ) / 1e6


def measure(scale):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, memory = np.array(
            [*pool.map(sixteen, range(31415, 31415 + max(1, round(4 * scale))))]
        ).T
    yield (
        f"On {len(seconds)} rules of 16 experiments with preconditions and set-ups, the exact "
        f"solve takes at most {seconds.max():.2g} s, and the whole process {memory.max():.2g} GB."
    )

    rng = np.random.default_rng(31415)
    ours, theirs = np.array([*twelve(rng, max(2, round(30 * scale)))]).T
    ratios = theirs / ours
    yield (
        f"On {len(ours)} rules of 12 experiments, a solve takes {ours.mean() * 1e3:.2g} ms on "
        f"average, against {theirs.mean():.2g} s: {theirs.sum() / ours.sum():,.0f} times faster. "
        f"By rule, the ratio runs from {ratios.min():,.0f} to {ratios.max():,.0f}, with a median "
        f"of {np.median(ratios):,.0f}; it is lowest where the baseline meets few states."
    )

    rows = []
    for label, make, sizes in [
        ("Flat rule", instances.flat, (1000, 10_000)),
        (
            "AND with a forest of preconditions",
            lambda *x: instances.forest(*x, operator="&"),
            (1000, 10_000),
        ),
        (
            "OR with a forest of fallbacks",
            lambda *x: instances.forest(*x, operator="|"),
            (1000, 10_000),
        ),
        ("Or-tree", instances.or_tree, (1000, 10_000)),
        ("Half of n", lambda rng, n: instances.k_of_n(rng, n, k=n // 2), (1000,)),
        ("And-or tree, 8 equal classes of siblings", lambda *x: instances.deep_tree(*x, 8), (30,)),
    ]:
        times = []
        for n in sizes:
            spec = make(rng, n)
            seconds, strategy = solve_afresh(spec, random_rates(rng, list(spec["costs"])), 5)
            assert strategy.is_optimal
            times.append(seconds)
        growth = f"{times[1] / times[0]:.1f}" if len(times) > 1 else ""
        rows.append((label, n, strategy.method, seconds * 1e3, growth))
    columns = ["Structure", "Experiments", "Method", "ms", "Times the ms at a tenth the size"]
    yield pd.DataFrame(rows, columns=columns)
