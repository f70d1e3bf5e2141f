"""Running and replaying a strategy

`run` is timed against the same tree written out as nested `if` statements, with checks that only
look up a stored outcome. `replay` is timed against `DataFrame.apply` of that code by row, which
is measured on 50,000 rows and scaled.
"""

import numpy as np
import pandas as pd

import bayespao as bp
from tests.benchmarks.timing import best_time
from tests.brute_force import random_rates
from tests.strategy import instances


def by_hand(strategy, ask, **scope):
    """Compile a strategy into short-circuit code, in which `ask` spells one experiment."""

    def lines(branch, indent):
        if branch.experiment is None:
            return [f"{indent}return {branch.verdict}"]
        on_fail, on_pass = branch.children
        test = f"{indent}if {ask.format(branch.experiment)}:"
        return [test, *lines(on_pass, indent + " "), *lines(on_fail, indent)]

    exec("\n".join(["def decide(item):", *lines(strategy.branches(max_nodes=9999), " ")]), scope)
    return scope["decide"]


def compare(structure, p, rng, size):
    strategy, names = bp.optimize(structure, p), structure.experiments
    rows = (rng.random((size, len(names))) < [p[name] for name in names]).view(np.int8)
    log = pd.DataFrame(rows == 1, columns=names)
    if structure.requires:
        log = log.astype("boolean").mask(structure.resolve(rows)[1] == 0)
    items = log[:20_000].to_dict("records")
    checks = {name: lambda item, name=name: item[name] for name in names}
    decide, run = by_hand(strategy, "{}(item)", **checks), strategy.run
    results = [run(item, checks) for item in items]
    assert [x.verdict for x in results] == [*map(decide, items)]
    steps = sum(len(x.outcomes) for x in results)

    def ours():
        for item in items:
            run(item, checks)

    def theirs():
        for item in items:
            decide(item)

    extra = best_time(ours, repeats=7) - best_time(theirs, repeats=7)
    by_row, sample = by_hand(strategy, "item[{!r}]"), log[:50_000]
    applied = best_time(lambda: sample.apply(by_row, axis=1)) * size / len(sample)
    replayed = best_time(lambda: strategy.replay(log), repeats=5)
    return steps / len(items), extra / steps * 1e6, replayed * 1e3, applied / replayed


def measure(scale):
    rng, size = np.random.default_rng(31415), max(50_000, round(1_000_000 * scale))
    structures = {
        "a & b": bp.Structure("a & b", costs={"a": 1, "b": 2}),
        "Hepatitis": bp.examples.hepatitis(),
        "5 of 9": bp.Structure(**instances.k_of_n(rng, 9, k=5)),
        "And-or tree of 12": bp.Structure(**instances.and_or_tree(rng, 12)),
    }
    rows = [
        (label, *compare(structure, random_rates(rng, structure.experiments), rng, size))
        for label, structure in structures.items()
    ]
    columns = ["Structure", "Steps an item", "`run`: extra µs a step"]
    columns += [f"`replay`: ms for {size:,} rows", "Times faster than `apply`"]
    yield pd.DataFrame(rows, columns=columns)
