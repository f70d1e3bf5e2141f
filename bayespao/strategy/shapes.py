"""Recognising the classes of structure that have an optimiser of their own.

Each function works on the circuit, so it does not matter how the rule was spelled. Literal
``2 * e`` says that experiment `e` passes, and ``2 * e + 1`` that it fails.
"""

from typing import NamedTuple

from bayespao.strategy.solution import NotApplicable
from bayespao.structure.circuit import Circuit


class AndOrTree(NamedTuple):
    """Alternating ANDs and ORs that read each experiment once. A gate comes before its children.

    Attributes
    ----------
    parent
        Each gate's parent; -1 for the root.
    is_or
        Whether each gate is an OR.
    leaves
        The literals directly under each gate: its class of siblings.
    """

    parent: list[int]
    is_or: list[bool]
    leaves: list[list[int]]


class Forest(NamedTuple):
    """Experiments that each wait for at most one other.

    Attributes
    ----------
    literals
        The outcome of each that makes progress.
    parent
        The place in `literals` of the one that each waits for, or -1.
    verdict
        The verdict when progress is complete.
    """

    literals: list[int]
    parent: list[int]
    verdict: bool


def require_no_preconditions(circuit: Circuit) -> None:
    """Refuse a circuit in which an experiment that can matter has a precondition."""
    true = circuit.true
    if any(used and x != true for x, used in zip(circuit.guards, circuit.uses, strict=False)):
        raise NotApplicable("experiments without preconditions")


def and_or_tree(circuit: Circuit) -> AndOrTree:
    """Return the verdict as a tree, with negations pushed down and subtrees numbered in runs."""
    n, tree = len(circuit.guards), AndOrTree([], [], [])
    if circuit.root < 2 * n:
        return AndOrTree([-1], [False], [[circuit.root]])
    if max(circuit.uses) > 1:
        raise NotApplicable("a rule that names each experiment once")
    stack = [(circuit.root, -1)]
    while stack:
        literal, above = stack.pop()
        is_or, inputs = _junction(circuit, literal)
        if is_or is None:
            raise NotApplicable("a rule of only &, | and ~")
        if above < 0 or tree.is_or[above] != is_or:
            tree.parent.append(above)
            tree.is_or.append(is_or)
            tree.leaves.append([])
            above = len(tree.parent) - 1
        tree.leaves[above] += [x for x in inputs if x < 2 * n]
        stack += [(x, above) for x in reversed(inputs) if x >= 2 * n]
    return tree


def conjunction(circuit: Circuit, *, relaxed: bool = False) -> Forest:
    """Return the verdict, or its negation, as an AND whose preconditions form a forest.

    If `relaxed`, an experiment that requires several others waits only for the last of them.
    """
    named = {value >> 1: e for e, value in enumerate(circuit.values)}
    named.pop(circuit.true >> 1, None)
    for verdict in (True, False):
        needed = _conjuncts(circuit, circuit.root ^ (not verdict), named)
        place = {circuit.values[x >> 1] ^ x & 1: i for i, x in enumerate(needed)}
        place[circuit.true] = -1
        guards = [circuit.guards[x >> 1] for x in needed]
        for guard in {x for x in guards if x >> 1 not in named} - place.keys() if relaxed else ():
            is_or, inputs = _junction(circuit, guard)
            if is_or is False and place.keys() >= set(inputs):
                place[guard] = place[max(inputs)]
        consistent = len({x >> 1 for x in needed}) == len(needed)
        if needed and consistent and all(guard in place for guard in guards):
            return Forest(needed, [place[guard] for guard in guards], verdict)
    raise NotApplicable("an AND or an OR in which each experiment waits for at most one other")


def _conjuncts(circuit: Circuit, top: int, named: dict[int, int]) -> list[int]:
    """Return the literals that `top` is the AND of; none if it is no AND."""
    needed, stack, seen = [], [top], {circuit.true}
    while stack:
        literal = stack.pop()
        if literal in seen:
            continue
        seen.add(literal)
        if literal >> 1 in named:
            experiment = named[literal >> 1]
            needed.append(2 * experiment + literal % 2)
            if literal % 2 == 0:  # to pass, it must be allowed
                stack.append(circuit.guards[experiment])
        else:
            is_or, inputs = _junction(circuit, literal)
            if is_or is not False:
                return []
            stack += reversed(inputs)
    return needed


def or_tree(circuit: Circuit) -> Forest:
    """Return the verdict, or its negation, as: some path from a root to a leaf passes throughout.

    Each experiment on a path must require the one before it. Parents come before their children.
    """
    n, uses = len(circuit.guards), circuit.uses
    named = {circuit.values[e]: e for e in range(n) if uses[e]}
    children: dict[int, list[int]] = {}
    for experiment in named.values():
        children.setdefault(circuit.guards[experiment], []).append(experiment)
    listed, stack = [], children.get(circuit.true, [])[::-1]
    while stack:
        listed.append(stack.pop())
        stack += reversed(children.get(circuit.values[listed[-1]], ()))
    subtree = {circuit.values[e]: [i, i] for i, e in enumerate(listed)}  # first and last place
    for experiment in reversed(listed):
        if above := subtree.get(circuit.guards[experiment]):
            above[1] = max(above[1], subtree[circuit.values[experiment]][1])
    plausible = len(listed) == len(named) and (len(children) > 1 or sum(uses[n:]) <= 1)
    for verdict in (True, False) if plausible else ():
        if goals := _goals(circuit, circuit.root ^ (not verdict), subtree):
            return _paths(circuit, listed, goals, verdict)
    raise NotApplicable("an OR of paths on which each experiment requires the one before")


def _goals(circuit: Circuit, top: int, subtree: dict[int, list[int]]) -> set[int]:
    """Return the experiments' values that `top` is the OR of; none if it is no such OR."""
    span = {value: (first, first) for value, (first, _) in subtree.items()}  # of its goals' places
    parts: dict[int, list[int]] = {}
    for signal, _ in circuit.numbered():
        for literal in (2 * signal, 2 * signal + 1) if 2 * signal not in subtree else ():
            is_or, inputs = _junction(circuit, literal)
            if is_or is None or not all(x in span for x in inputs):
                continue
            if not is_or:  # it equals its deepest input, if that implies all the others
                deepest = max(inputs, key=lambda x: (span[x][0], x not in subtree))
                above = [subtree.get(x) for x in inputs if x != deepest]
                if not all(x and span[deepest][1] <= x[1] for x in above):
                    continue
                inputs = [deepest]
            parts[literal] = inputs
            span[literal] = min(span[x][0] for x in inputs), max(span[x][1] for x in inputs)
    reached = {top} & span.keys()
    for literal in reversed(parts):
        if literal in reached:
            reached.update(parts[literal])
    return reached & subtree.keys()


def _paths(circuit: Circuit, listed: list[int], goals: set[int], verdict: bool) -> Forest:
    """Return the experiments on the way to a goal. Those past one can never matter."""
    past, useful = set(goals), set()
    for experiment in listed:
        if circuit.guards[experiment] in past:
            past.add(circuit.values[experiment])
    for experiment in reversed(listed):
        value, guard = circuit.values[experiment], circuit.guards[experiment]
        if guard not in past and (value in goals or value in useful):
            useful |= {value, guard}
    kept = [e for e in listed if circuit.values[e] in useful]
    place = {circuit.values[e]: i for i, e in enumerate(kept)}
    return Forest([2 * e for e in kept], [place.get(circuit.guards[e], -1) for e in kept], verdict)


def _junction(circuit: Circuit, literal: int) -> tuple[bool | None, list[int]]:
    """Say whether a gate's literal is an OR, an AND or neither (None), and of which literals."""
    gate, negated = circuit.gates[(literal >> 1) - len(circuit.guards)], literal & 1
    if gate.settled_by is None:
        return None, []
    return gate.settled_by != negated, [x ^ negated for x in gate.inputs]
