"""Evidence against the independence of experiments, as an e-value.

For a prior over joint distributions, the marginal likelihood of the cells that ran, over their
likelihood under the true independent rates, is a non-negative martingale. It is so whatever decides
which cells run, provided that it looks only at outcomes already seen. Dividing by the greatest
independent likelihood, keeping only some terms of the prior, and replacing a marginal likelihood by
its variational lower bound all make the ratio smaller. So, by Ville's inequality, the result ever
reaches 1/α with probability at most α, however the terms were picked.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayespao.display import Summary
from bayespao.inference.classes import memberships, random_start, run_em
from bayespao.inference.interactions import Interaction, find_interactions
from bayespao.inference.sample import Floats, Sample, make_sample
from bayespao.logs.counts import FAIL, NOT_RUN, PASS, Counts

# The prior gives this much to "some set has any joint distribution", and the rest to two classes.
SHARE_OF_SETS = 0.75
SETS_TRIED = 3
_lgamma = np.vectorize(math.lgamma, otypes=[float])


@dataclass(frozen=True, repr=False)
class Evidence(Summary):
    """Evidence against independence.

    Attributes
    ----------
    log_evalue
        Independence is rejected at level α once this reaches log(1/α).
    experiments
        The set that shows it most plainly; empty if nothing points to dependence.
    description
        The same in words.
    """

    log_evalue: float
    experiments: tuple[str, ...]
    description: str

    def facts(self) -> dict[str, str]:
        """Return the rows of the table, as plain text."""
        return {"log e-value": f"{self.log_evalue:.3g}", "finding": self.description}


def dependence_evidence(counts: Counts) -> Evidence:
    """Weigh the evidence that the experiments are not independent. Valid at every look at once.

    Examples
    --------
    >>> opposites = Counts(("x", "y"), np.int8([[0, 1], [1, 0]]), np.array([[20, 20]]))
    >>> dependence_evidence(opposites).description
    "'x' and 'y' tend to disagree"
    """
    sample = make_sample(counts)
    suspects = find_interactions(sample.patterns, sample.weights)[:SETS_TRIED]
    if not suspects:
        return Evidence(-math.inf, (), "fewer than two experiments have both passed and failed")
    by_set = [_set_evidence(sample, suspect.members) for suspect in suspects]
    log_evalue = float(np.logaddexp.reduce([*by_set, _class_evidence(sample)]))
    if log_evalue <= 0:
        return Evidence(log_evalue, (), "no experiments are seen to go together")
    plainest = suspects[int(np.argmax(by_set))]
    names = tuple(counts.experiments[e] for e in plainest.members)
    return Evidence(log_evalue, names, describe(names, plainest))


def describe(names: tuple[str, ...], interaction: Interaction) -> str:
    """Say in words how these experiments go together."""
    listed = f"{', '.join(map(repr, names[:-1]))} and {names[-1]!r}"
    if len(names) > 2:
        return f"{listed} depend on one another as a group"
    return f"{listed} tend to {'agree' if interaction.z > 0 else 'disagree'}"


def cells_of(patterns: NDArray[np.int8], weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Merge the equal rows of a few columns, adding up their weights."""
    codes = (patterns + 1) @ 3 ** np.arange(patterns.shape[1])
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return patterns[first], np.bincount(inverse, weights, len(first))


def _set_evidence(sample: Sample, members: tuple[int, ...]) -> float:
    """Return the log of the term in which this set has a Dirichlet(1/2) joint distribution."""
    size, n = len(members), sample.patterns.shape[1]
    patterns, weights = cells_of(sample.patterns[:, members], sample.weights)
    bits = 1 << np.arange(size)
    ran, passed = (patterns != NOT_RUN) @ bits, (patterns == PASS) @ bits
    fits = (np.arange(2**size) & ran[:, None]) == passed[:, None]
    expected = np.ones(2**size)
    for _ in range(1 if ran.min() == 2**size - 1 else 20):
        chances = fits * expected
        chances /= chances.sum(axis=1, keepdims=True)
        expected = weights @ chances + 0.05
    bound = _log_dirichlet(weights @ chances, 0.5) + _entropy(weights, chances)
    prior = math.log(SHARE_OF_SETS / (size * (size - 1))) - math.log(math.comb(n, size))
    return prior + bound - _best_independent(patterns, weights)


def _class_evidence(sample: Sample) -> float:
    """Return the log of the term in which there are two latent classes."""
    few = sample.thinned(2000)
    fit = run_em(few, few.weights, random_start(few, 2, np.random.default_rng(0)), 50)
    chances = memberships(sample.patterns, fit)[1]
    amounts = chances.T * sample.weights
    outcomes = np.stack([amounts @ (sample.patterns == x) for x in (FAIL, PASS)], axis=-1)
    bound = _log_dirichlet(amounts.sum(axis=1), 1.0) + _log_dirichlet(outcomes, 0.5)
    bound += _entropy(sample.weights, chances)
    return math.log(1 - SHARE_OF_SETS) + bound - _best_independent(sample.patterns, sample.weights)


def _log_dirichlet(counts: Floats, alpha: float) -> float:
    """Return the log marginal likelihood of sequences with these counts along the last axis."""
    cells = counts.shape[-1]
    above = _lgamma(counts + alpha) - math.lgamma(alpha)
    below = _lgamma(counts.sum(axis=-1) + cells * alpha) - math.lgamma(cells * alpha)
    return float(above.sum() - below.sum())


def _entropy(weights: Floats, chances: Floats) -> float:
    return float(-weights @ (chances * np.log(np.maximum(chances, 1e-300))).sum(axis=1))


def _best_independent(patterns: NDArray[np.int8], weights: Floats) -> float:
    outcomes = np.column_stack([weights @ (patterns == x) for x in (FAIL, PASS)])
    trials = outcomes.sum(axis=1)
    return -_entropy(trials, outcomes / np.maximum(trials, 1)[:, None])
