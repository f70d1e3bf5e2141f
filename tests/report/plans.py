"""Plans that several test modules draw and report on."""

from functools import cache

import numpy as np

import bayespao as bp
from tests.report.drawn import AWKWARD, LONG, any_of_groups


def two_kinds_of_item(structure, n):
    """Return a log in which even-numbered experiments go together, and against the others."""
    names = structure.experiments
    high = np.resize([0.9, 0.2], len(names))
    mixture = bp.Mixture(names, [0.5, 0.5], [high, 1.05 - high])
    return bp.simulate(structure, mixture, n, random_seed=0)


@cache
def hepatitis_plan(n=3000):
    structure = bp.examples.hepatitis()
    p = dict(zip(structure.experiments, [0.8, 0.6, 0.3, 0.4, 0.5, 0.3], strict=True))
    log = bp.simulate(structure, p, n, random_seed=0)
    return bp.fit(structure, log, epsilon=0.5, independent=True, progressbar=False)


@cache
def awkward_plan():
    structure = any_of_groups(AWKWARD, 2)
    log = two_kinds_of_item(structure, 200)
    return bp.fit(structure, log, epsilon=0.001, progressbar=False)


@cache
def long_plan():
    structure = any_of_groups(LONG, 1)
    return bp.fit(structure, two_kinds_of_item(structure, 300), independent=True, progressbar=False)
