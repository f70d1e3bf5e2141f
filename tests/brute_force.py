"""Random problems, and their answers by enumeration. Nothing here uses the library.

A spec is the keyword arguments of `Structure`. Its rules must also be valid Python, which
evaluates them over every possible world at once, so bracket each weighted comparison.
"""

import itertools
from functools import cache
from graphlib import TopologicalSorter

import numpy as np


class BruteForce:
    """A spec's meaning in each of the 2^n worlds; a world says what each experiment would give."""

    def __init__(self, spec):
        self.costs = spec["costs"]
        self.names = list(self.costs)
        self.setups = list((spec.get("setups") or {}).values())
        self.worlds = np.array(list(itertools.product([False, True], repeat=len(self.names))))
        self.column = dict(zip(self.names, self.worlds.T, strict=True))
        requires = spec.get("requires") or {}
        rules = {name: compile(rule, name, "eval") for name, rule in requires.items()}
        needs = {name: set(rules[name].co_names) if name in rules else () for name in self.names}
        scope = {"atleast": lambda k, *parts: np.sum(parts, axis=0) >= k}
        self.may_run = {}
        for name in TopologicalSorter(needs).static_order():
            if name in self.costs:
                always = np.ones(len(self.worlds), bool)
                self.may_run[name] = eval(rules[name], scope) if name in rules else always
                scope[name] = self.column[name] & self.may_run[name]
        self.holds = eval(spec["rule"], scope)

    def matching(self, seen):
        mask = np.ones(len(self.worlds), bool)
        for name, passed in seen.items():
            mask &= self.column[name] == passed
        return mask

    def verdict(self, seen):
        possible = self.holds[self.matching(seen)]
        return bool(possible[0]) if possible.all() or not possible.any() else None

    def allowed(self, seen):
        mask = self.matching(seen)
        return [x for x in self.names if x not in seen and self.may_run[x][mask].all()]

    def cost(self, seen):
        shared = (s["cost"] for s in self.setups if any(x in seen for x in s["experiments"]))
        return sum(self.costs[name] for name in seen) + sum(shared)

    def chances(self, p):
        """Return the chance of each world, under a mapping of rates or a mixture of classes."""
        weights, rates = (
            (p.weights, p.rates) if hasattr(p, "rates") else ([1], [[p[x] for x in self.names]])
        )
        rates = np.asarray(rates, float)[:, None, :]
        return weights @ np.where(self.worlds, rates, 1 - rates).prod(axis=2)

    def probability(self, p):
        return self.chances(p) @ self.holds

    def optimal_cost(self, p):
        chances = self.chances(p)

        @cache
        def best(pairs):
            seen = dict(pairs)
            if self.verdict(seen) is not None:
                return self.cost(seen) * chances[self.matching(seen)].sum()
            return min(
                best(pairs | {(name, False)}) + best(pairs | {(name, True)})
                for name in self.allowed(seen)
            )

        return best(frozenset())

    def cost_of(self, next_step, p):
        """Return the expected cost of a policy, asserting that it is legal and stops on time."""
        chances = self.chances(p)

        def follow(seen):
            name = next_step(dict(seen))
            if self.verdict(seen) is not None:
                assert name is None, f"{name} runs after {seen} decided the verdict"
                return self.cost(seen) * chances[self.matching(seen)].sum()
            assert name in self.allowed(seen), f"{name} may not run after {seen}"
            return follow(seen | {name: False}) + follow(seen | {name: True})

        return follow({})


def split(rng, names, most=4):
    """Cut a list into two or more runs."""
    cuts = rng.choice(np.arange(1, len(names)), rng.integers(1, min(most, len(names))), False)
    return [list(part) for part in np.split(np.array(names, object), np.sort(cuts))]


def random_tree(rng, names, operator=None):
    """Return an and-or tree that uses each name once."""
    if len(names) == 1:
        return names[0]
    operator = operator or rng.choice(["&", "|"])
    parts = [random_tree(rng, part, "&" if operator == "|" else "|") for part in split(rng, names)]
    return "(" + f" {operator} ".join(parts) + ")"


def random_rule(rng, names, repeats=0.3):
    """Return a rule of every kind of gate, which uses each name and repeats some."""

    def build(leaves):
        if len(leaves) == 1:
            return f"~{leaves[0]}" if rng.random() < 0.2 else leaves[0]
        kind = rng.choice(["&", "|", "^", "atleast", "sum"], p=[0.35, 0.35, 0.06, 0.14, 0.1])
        if kind == "sum" and len(leaves) <= 6:
            weights = rng.choice([-2, -1, 1, 2, 3, 5], len(leaves))
            terms = " ".join(f"{w:+d}*{x}" for w, x in zip(weights, leaves, strict=True))
            need = rng.integers(weights[weights < 0].sum(), weights[weights > 0].sum()) + 1
            return f"({terms.removeprefix('+')} >= {need})"
        parts = [build(part) for part in split(rng, leaves, 5)]
        if kind in ("atleast", "sum"):
            return f"atleast({rng.integers(1, len(parts) + 1)}, {', '.join(parts)})"
        return "~" * (rng.random() < 0.1) + "(" + f" {kind} ".join(parts) + ")"

    leaves = [*names, *(x for x in names if rng.random() < repeats)]
    return build([leaves[i] for i in rng.permutation(len(leaves))])


def random_costs(rng, names, awkward=False):
    """Return costs from 1 to 10; awkward ones tie and may be free."""
    n = len(names)
    costs = rng.choice([0.0, 1.0, 1.0, 2.0, 4.0], n) if awkward else rng.uniform(1, 10, n).round(2)
    return dict(zip(names, costs.tolist(), strict=True))


def random_rates(rng, names, awkward=False):
    """Return rates from 0.05 to 0.95; awkward ones tie and may be 0 or 1."""
    n = len(names)
    rates = rng.choice([0, 0.25, 0.5, 0.5, 0.9, 1], n) if awkward else rng.uniform(0.05, 0.95, n)
    return dict(zip(names, rates.tolist(), strict=True))


def random_spec(rng, n, *, requires=True, setups=True, awkward=False):
    """Return a spec of `n` experiments with any rule, and perhaps preconditions and set-ups."""
    names = [f"x{i}" for i in range(n)]
    spec = {"rule": random_rule(rng, names), "costs": random_costs(rng, names, awkward)}
    if requires:
        order = [names[i] for i in rng.permutation(n)]
        spec["requires"] = {
            name: random_rule(rng, rng.choice(order[:i], min(i, size), False).tolist(), 0)
            for i, name in enumerate(order)
            if i and (size := rng.choice([0, 0, 0, 0, 1, 2, 3]))
        }
    if setups:
        spec["setups"] = {
            f"s{i}": {
                "cost": float(rng.integers(1, 10)),
                "experiments": rng.choice(names, min(n, rng.integers(2, 4)), False).tolist(),
            }
            for i in range(rng.integers(0, 3))
        }
    return spec
