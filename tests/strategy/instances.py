"""Random specs of the classes that have an optimiser of their own."""

import numpy as np

from tests.brute_force import random_costs, random_tree


def names_of(n):
    return [f"x{i}" for i in range(n)]


def _negated(rng, names, chance=0.2):
    return ["~" * (rng.random() < chance) + name for name in names]


def _spec(rng, rule, names, awkward, requires=None):
    shuffled = [names[i] for i in rng.permutation(len(names))]
    return {"rule": rule, "costs": random_costs(rng, shuffled, awkward), "requires": requires or {}}


def _parents(rng, n, roots=0.25):
    return {i: int(rng.integers(i)) for i in range(1, n) if rng.random() > roots}


def flat(rng, n, awkward=False):
    names = names_of(n)
    return _spec(rng, rng.choice([" & ", " | "]).join(_negated(rng, names)), names, awkward)


def forest(rng, n, awkward=False, operator=None):
    """An AND in which each waits for another to hold, or an OR in which it waits for a failure."""
    names, operator = names_of(n), operator or rng.choice(["&", "|"])
    literals = _negated(rng, names, 0.2 if awkward else 0)
    waits = "~" * (operator == "|")
    requires = {names[i]: waits + literals[j] for i, j in _parents(rng, n).items()}
    return _spec(rng, f" {operator} ".join(literals), names, awkward, requires)


def or_tree(rng, n, awkward=False, nested=None):
    """An OR of the leaves of a forest of preconditions, or the same with its paths spelled out."""
    names, parents = names_of(n), _parents(rng, n)
    parts = {i: [] for i in range(-1, n)}
    nested = rng.random() < 0.5 if nested is None else nested
    for i in reversed(range(n)):
        below = " | ".join(parts[i])
        text = f"{names[i]} & ({below})" if below and nested else below or names[i]
        parts[parents.get(i, -1)].append(text)
    requires = {names[i]: names[j] for i, j in parents.items()}
    rule = "~" * (awkward and rng.random() < 0.3) + f"({' | '.join(parts[-1])})"
    return _spec(rng, rule, names, awkward, requires)


def k_of_n(rng, n, awkward=False, k=None):
    names = names_of(n)
    rule = f"atleast({k or rng.integers(1, n + 1)}, {', '.join(_negated(rng, names))})"
    return _spec(rng, "~" * (rng.random() < 0.2) + rule, names, awkward)


def two_levels(rng, n, awkward=False):
    names, (inner, outer) = names_of(n), rng.permutation([" & ", " | "])
    groups = np.array_split(_negated(rng, names), rng.integers(1, n + 1))
    return _spec(rng, outer.join(f"({inner.join(group)})" for group in groups), names, awkward)


def and_or_tree(rng, n, awkward=False):
    names = names_of(n)
    return _spec(rng, random_tree(rng, _negated(rng, names)), names, awkward)


def deep_tree(rng, n, classes):
    """An and-or tree of depth 3 or more, with `n` leaves in `classes` classes of siblings."""
    names = names_of(n)
    parts = [list(group) for group in np.array_split(names, classes)]
    parent, depth = [0, 0, 1], [0, 1, 2]
    for gate in range(3, classes):
        parent.append(int(rng.integers(gate)))
        depth.append(depth[parent[-1]] + 1)
    operators = rng.permutation([" & ", " | "])
    for gate in range(classes - 1, 0, -1):
        parts[parent[gate]].append(f"({operators[depth[gate] % 2].join(parts[gate])})")
    return _spec(rng, operators[0].join(parts[0]), names, False)


def dag(rng, n, awkward=False):
    """Simon and Kadane's search: any pass settles it, and some must wait for several failures."""
    names = names_of(n)
    requires = {
        names[i]: " & ".join(f"~{x}" for x in rng.choice(names[max(0, i - 6) : i], 2, False))
        for i in range(3, n)
    }
    return _spec(rng, " | ".join(names), names, awkward, requires)


def random_mixture(rng, names, classes, awkward=False):
    """Return the arguments of a `Mixture`."""
    shape = (classes, len(names))
    rates = rng.choice([0, 0.5, 1], shape) if awkward else rng.uniform(0.05, 0.95, shape)
    return tuple(names), rng.dirichlet(np.full(classes, 2)), rates
