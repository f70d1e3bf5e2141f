"""Holding the user's statements about the outcomes against the data."""

import math

import numpy as np

from bayespao.inference.dependence import dependence_evidence
from bayespao.inference.priors import known_rates
from bayespao.learning.certificates.box import Trials
from bayespao.learning.goal import Goal
from bayespao.logs.counts import Counts


def false_objection_rate(delta: float) -> float:
    """Return the most chance that `objection` ever speaks against statements that are true."""
    return min(delta / 10, 0.01)


def objection(counts: Counts, goal: Goal) -> str:
    """Say why the data reject independence or a known probability; nothing if they do not."""
    level = false_objection_rate(goal.delta)
    if goal.known:
        known, trials = known_rates(counts.experiments, goal.known), Trials.of(counts)
        if not goal.independent:  # the items on which an experiment ran may be unlike the rest
            trials = trials._replace(lost=counts.n_items - counts.trials)
        low, high = trials.box(np.full(len(known), np.nan), 0.1 * level)
        low, high = (
            np.maximum(low, 1e-12 * trials.passed),
            np.minimum(high, 1 - 1e-12 * trials.failed),
        )
        for e in np.flatnonzero((known < low) | (known > high))[:1]:
            return (
                f"The data reject the known probability {known[e]:g} of {counts.experiments[e]!r}, "
                f"which passed {trials.passed[e]:,} times in {counts.trials[e]:,}, so the plan "
                "does without what you stated."
            )
    if goal.independent:
        evidence = dependence_evidence(counts)
        if evidence.log_evalue >= -math.log(0.9 * level):
            finding = evidence.description
            return f"The data reject independence ({finding}), so the plan does without it."
    return ""
