"""Streams of items for the tests of live learning."""

import operator

import numpy as np

import bayespao as bp

PAIR = bp.Structure("a & b", costs={"a": 1, "b": 1})
HEPATITIS = bp.examples.hepatitis()
RATES = {"e1": 0.6, "e2": 0.3, "e3": 0.2, "e4": 0.7, "e5": 0.5, "e6": 0.4}


def draw(p, n, seed=0):
    """Return `n` items, each a dict of independent outcomes at the rates `p`."""
    rows = np.random.default_rng(seed).random((n, len(p))) < list(p.values())
    return [dict(zip(p, row, strict=True)) for row in rows.tolist()]


def lookups(structure):
    """Return checks that can be pickled."""
    return {name: operator.itemgetter(name) for name in structure.experiments}


def answer(ticket, item):
    while (name := ticket.next) is not None:
        ticket.report(item[name])
    return ticket.result


def essence(plan):
    """Return all that should be equal between two runs that learned the same."""
    counts = plan.counts.patterns.tolist(), plan.counts.totals.tolist()
    return plan.strategy.text(), plan.regret_bound, plan.n_items, plan.spent, counts
