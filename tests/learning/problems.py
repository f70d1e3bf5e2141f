"""Populations made to tempt a certificate into a false claim, and one run of learning on each."""

import itertools

import numpy as np

import bayespao as bp
from bayespao.strategy.orders import written_order
from tests.brute_force import random_costs


def independent(structure, rates):
    return bp.Mixture(structure.experiments, [1], [rates])


def joint(structure, chance):
    """Return the distribution that gives each complete row this unnormalised chance."""
    rows = np.array(list(itertools.product([0, 1], repeat=len(structure.experiments))))
    return bp.Mixture(structure.experiments, [chance(*row) for row in rows], rows)


def unit_costs(rule, names):
    return bp.Structure(rule, costs=dict.fromkeys(names, 1))


def near_ties(rng):
    """The wrong order's regret is a hair above ε."""
    structure = unit_costs("a & b", "ab")
    p = rng.uniform(0.3, 0.6)
    return structure, independent(structure, rng.permutation([p, p + 0.1001])), 0.1


def rare_outcomes(rng):
    """A cheap screen saves a dear test on a few items, and early items may show none."""
    structure = bp.Structure("screen & dear", costs={"screen": 0.7, "dear": 20})
    return structure, independent(structure, [1 - rng.uniform(0.047, 0.055), 0.05]), 0.25


def copies(rng):
    structure, (p, q) = unit_costs("x & y & z", "xyz"), rng.uniform(0.4, 0.6, 2)
    truth = joint(structure, lambda x, y, z: (x == y) * (p if x else 1 - p) * (q if z else 1 - q))
    return structure, truth, 0.1


def opposites(rng):
    """`y` fails whenever `x` passes, so the two come first although `z` fails most."""
    structure, q = unit_costs("x & y & z", "xyz"), rng.uniform(0.38, 0.45)
    return structure, joint(structure, lambda x, y, z: (x != y) * (q if z else 1 - q)), 0.1


def parity(rng):
    """Two cheap outcomes tell which dear test to run first, though neither does alone."""
    costs = {"u": 0.05, "v": 0.05, "a": 1, "b": 1}
    structure, leak = bp.Structure("a & b & (u | v | a)", costs=costs), rng.uniform(0.1, 0.3)
    return (
        structure,
        joint(structure, lambda u, v, a, b: (a != b) * (1 if a == u ^ v else leak)),
        0.1,
    )


def short_circuit(rng):
    """`b` passes whenever `a` does, and fails on most of the items that a log would hide."""
    structure, hidden = bp.Structure("a & b", costs={"a": 2, "b": 1}), rng.uniform(0.7, 1)
    truth = joint(structure, lambda a, b: b if a else (1 - hidden if b else hidden))
    return structure, truth, 0.1


HARD = [near_ties, rare_outcomes, copies, opposites, parity, short_circuit]


def large(rule_of, n, seed=0):
    rng, names = np.random.default_rng(seed), [f"x{i}" for i in range(n)]
    structure = bp.Structure(rule_of(names), random_costs(rng, names))
    return structure, independent(structure, rng.uniform(0.05, 0.95, n))


def pairs(names):
    return " | ".join(f"{a} & {b}" for a, b in zip(names[::2], names[1::2], strict=True))


def stream(truth, rng):
    """Yield items for ever, as mappings from name to outcome."""
    while True:
        rates = truth.rates[rng.choice(len(truth.weights), 64, p=truth.weights)]
        for row in (rng.random(rates.shape) < rates).tolist():
            yield dict(zip(truth.experiments, row, strict=True))


def short_circuited(structure, log):
    """Blank the cells that code in written order would not have reached."""
    return log.where(written_order(structure).ran(log.fillna(False).to_numpy(np.int8)))


def regret(plan, truth):
    return plan.strategy.expected_cost(truth) - bp.optimize(plan.structure, truth).lower_bound


def is_false(plan, truth):
    return regret(plan, truth) > plan.regret_bound + 1e-9


def learn(problem, way, seed, **options):
    """Return a plan from `fit` on a log or from `pao` on a stream, and the truth."""
    rng = np.random.default_rng([seed, HARD.index(problem)])
    structure, truth, epsilon = problem(rng)
    options |= {"epsilon": epsilon, "random_seed": seed}
    if way == "pao" and problem is not short_circuit:
        items = stream(truth, rng)
        return bp.pao(structure, items, max_items=300, progressbar=False, **options), truth
    log = bp.simulate(structure, truth, int(rng.integers(30, 400)), random_seed=rng)
    log = short_circuited(structure, log) if problem is short_circuit else log
    if way == "pao":
        return bp.pao(structure, log, progressbar=False, **options), truth
    return bp.fit(structure, log, **options), truth
