"""Logs drawn from known distributions."""

import numpy as np
import pandas as pd
import pytest

from bayespao.inference.population import fit_population
from bayespao.learning.course import Assessment
from bayespao.learning.goal import Goal
from bayespao.learning.plan import make_plan
from bayespao.logs.counts import Counts
from bayespao.logs.reduce import count_log
from bayespao.strategy.optimize import optimize
from bayespao.structure.structure import Structure


def names(n):
    return tuple(f"e{i}" for i in range(n))


def conjunction(n):
    return Structure(" & ".join(names(n)), costs=dict.fromkeys(names(n), 1))


def frame(rows):
    return pd.DataFrame(np.where(rows < 0, np.nan, rows), columns=names(rows.shape[1]))


def counts_of(rows):
    patterns, totals = np.unique(np.asarray(rows, np.int8), axis=0, return_counts=True)
    return Counts(names(patterns.shape[1]), patterns, totals[None, :])


def independent(rng, size, rates):
    return (rng.random((size, len(rates))) < rates).astype(np.int8)


def mixed(rng, size, weights, rates):
    chosen = np.asarray(rates)[rng.choice(len(weights), size, p=weights)]
    return (rng.random(chosen.shape) < chosen).astype(np.int8)


def parity(rng, size, members, n):
    rows = independent(rng, size, np.full(n, 0.5))
    rows[:, members - 1] = rows[:, : members - 1].sum(axis=1) % 2
    return rows


def short_circuit(rng, rows, *, shuffled=True):
    """Hide each row's cells after its first failure, in the written order or in one of its own."""
    order = np.argsort(rng.random(rows.shape) * shuffled, axis=1, kind="stable")
    in_turn = np.take_along_axis(rows, order, axis=1)
    failed_before = np.cumsum(in_turn == 0, axis=1) > (in_turn == 0)
    hidden = np.empty_like(rows)
    np.put_along_axis(hidden, order, np.where(failed_before, -1, in_turn), axis=1)
    return hidden


TWO_CLASSES = [0.6, 0.4], [[0.9, 0.85, 0.8, 0.9], [0.15, 0.2, 0.3, 0.1]]


def fitted(rows, **options):
    """Return the population of a conjunction, fitted to these rows."""
    structure = conjunction(np.shape(rows)[1])
    return fit_population(structure, counts_of(rows), **{"random_seed": 0} | options)


def independent_plan(structure, log, **options):
    """Return a plan under the independent model, which `fit` gives up if the log rejects it."""
    population = fit_population(structure, count_log(structure, log), independent=True, **options)
    strategy = optimize(structure, population.mixture)
    unproved = Assessment(strategy, np.inf, 1.0, "", population)
    return make_plan(unproved, population.counts, Goal(), spent=0, method="log", random_seed=0)


# ArviZ's own use of names that xarray has deprecated.
ARVIZ_WARNINGS = pytest.mark.filterwarnings(
    r"ignore:(DataTree\.ds|Dataset\.to_array) is deprecated:FutureWarning"
)
