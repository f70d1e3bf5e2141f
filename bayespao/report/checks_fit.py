"""Posterior predictive checks of a model against its log: rates, dependence and drift."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from bayespao.inference.classes import Classes
from bayespao.inference.dependence import dependence_evidence
from bayespao.inference.interactions import centred, find_interactions
from bayespao.inference.population import Population
from bayespao.inference.residuals import (
    Pairs,
    correlations,
    drift_scores,
    pair_scores,
    rate_scores,
)
from bayespao.inference.sample import Floats, Sample
from bayespao.logs.counts import FAIL, NOT_RUN, PASS
from bayespao.report.checks import Check, graded, unanswerable

WARN, FAIL_AT = 0.01, 0.001  # tail probabilities, after allowing for the number of quantities
MAX_EXPERIMENTS = 50  # whose pairs are checked
MAX_TERMS = 1_000_000  # patterns times quantities; a larger log is thinned
DRAWS = 24
MIN_ITEMS = 10
LEAST_CORRELATION = 0.05  # a smaller misfit changes no cost, however many rows show it
_GATHER = "Gather more items."
_RUN_ALL = "Log some items on which every allowed experiment runs, as bp.pao does while it learns."


def check_coverage(population: Population) -> Check:
    """Check that every experiment with a rate to learn has run."""
    counts, free = population.counts, population.sample.free
    unseen = [counts.experiments[e] for e in np.flatnonzero(free & (counts.trials == 0))]
    listed = ", ".join(map(repr, unseen[:5])) + ", …" * (len(unseen) > 5)
    finding = (
        f"Only the prior speaks for {listed}." if unseen else "No rate rests on its prior alone."
    )
    return graded(
        "unseen experiments", len(unseen), finding, _RUN_ALL, warn=bool(unseen), fail=False
    )


def check_rates(population: Population, drawn: Classes) -> Check:
    """Check each experiment's passes against the posterior's predictions."""
    counts = population.counts
    seen = np.flatnonzero(counts.trials)
    if not len(seen):
        return unanswerable("rates", "No experiment has run.", _GATHER)
    few = _thinned(population, len(counts.experiments))
    tails = _tails(drawn, lambda draw: rate_scores(few.patterns, few.weights, draw))[seen]
    e = seen[tails.argmin()]
    name = counts.experiments[e]
    tail = tails.min() * len(seen)
    finding = "Every pass rate fits the model."
    if tail < WARN:
        finding = (
            f"{name!r} passed {counts.passes[e]:,} of {counts.trials[e]:,} times, but the model's "
            f"rate is {population.p[name]:.3g}."
        )
    remedy = f"A prior or a known probability contradicts the log; correct that of {name!r}."
    return _by_tail("rates", tail, finding, remedy)


def check_dependence(population: Population, drawn: Classes) -> Check:
    """Check how each pair of experiments goes together against the posterior's predictions."""
    few, pairs = _pairs(population)
    table = _pair_table(population, few, pairs)
    shown = table["correlation"].notna().to_numpy()
    if not shown.any():
        why = "No two experiments ran together often enough, each with both outcomes."
        return unanswerable("dependence", why, _RUN_ALL)
    tails = _tails(drawn, lambda draw: pair_scores(few.patterns, few.weights, draw, pairs))
    misfit = (table["correlation"] - table["predicted"]).abs().to_numpy()
    tails = np.where(misfit < LEAST_CORRELATION, 1, tails)
    worst = table.iloc[np.where(shown, tails, 2).argmin()]
    n = np.count_nonzero(population.counts.trials)
    searched = shown.sum() if n <= MAX_EXPERIMENTS else math.comb(n, 2)  # these were the worst
    tail = tails[shown].min() * searched
    finding = "Pairs of experiments go together as the model expects."
    if tail < WARN:
        finding = (
            f"{worst['first']!r} and {worst['second']!r} have correlation "
            f"{worst['correlation']:.2f} in the log, but {worst['predicted']:.2f} in the model."
        )
    if not shown.all():
        finding += f" The log cannot show {(~shown).sum():,} of the {len(shown):,} pairs."
    remedy = (
        "The expected cost may be off. Leave out independent=True, and any known probability of "
        "these two, so that their dependence is modelled. Otherwise, gather more items."
    )
    return _by_tail("dependence", tail, finding, remedy)


def check_independence(population: Population) -> Check:
    """Check an independent model with the e-value, which sees beyond pairs."""
    name, evidence = "independence", dependence_evidence(population.counts)
    several = (population.counts.patterns != NOT_RUN).sum(axis=1) > 1
    tail = math.exp(-max(evidence.log_evalue, 0))
    if tail >= WARN and (
        population.counts.totals[several].sum() < MIN_ITEMS
        or pair_table(population)["correlation"].isna().all()
    ):
        return unanswerable(name, "The log cannot show whether experiments go together.", _RUN_ALL)
    finding = "No set of experiments is seen to go together."
    if tail < WARN:
        finding = f"{evidence.description}, but the model takes them to be independent."
    remedy = "Leave out independent=True, so that the estimate and the guarantee do without it."
    return _by_tail(name, tail, finding, remedy)


def check_drift(population: Population) -> Check:
    """Check that no experiment's rate changes along the log."""
    counts, mixture = population.counts, population.mixture
    items = counts.by_block.sum(axis=1)
    tested = np.flatnonzero(counts.trials >= 2 * MIN_ITEMS)
    if np.count_nonzero(items) < 2 or not len(tested):
        return unanswerable("drift", "The log is too short, or has no order in time.", _GATHER)
    scores = drift_scores(counts, Classes(mixture.weights, mixture.rates))[:, tested]
    block, column = np.unravel_index(np.abs(scores).argmax(), scores.shape)
    score = scores[block, column]
    tail = special.kolmogorov(abs(score)) * len(tested)
    finding = "No pass rate is seen to change along the log."
    if tail < WARN:
        finding = (
            f"{counts.experiments[tested[column]]!r} passed {'less' if score > 0 else 'more'} "
            f"often after about item {items[: block + 1].sum():,}."
        )
    remedy = (
        "If the log is in order of time, the population has changed: fit the recent rows, or run a "
        "Learner. If it is sorted some other way, nothing is wrong."
    )
    return _by_tail("drift", tail, finding, remedy)


def pair_table(population: Population) -> pd.DataFrame:
    """Tabulate how pairs of experiments go together, in the log and in the model.

    The columns are the names `first` and `second`; `n_both`, the items on which both ran;
    `correlation` on those, NaN where the log cannot show it; the model's `predicted`; and `z`, the
    standard score of the misfit. Of more than 50 experiments, the most dependent are listed.
    """
    return _pair_table(population, *_pairs(population))


def _pair_table(population: Population, few: Sample, pairs: Pairs) -> pd.DataFrame:
    counts, fit = population.counts, Classes(population.mixture.weights, population.mixture.rates)
    columns, (i, j) = np.unique(pairs), (np.searchsorted(np.unique(pairs), x) for x in pairs)
    patterns = counts.patterns[:, columns]

    def across(left: Floats, right: Floats) -> Floats:
        return (left.T * counts.totals.astype(float)) @ right

    ran, (residual, variance) = patterns != NOT_RUN, centred(patterns, counts.totals.astype(float))
    both, spread = across(ran, ran)[i, j], np.sqrt(variance)
    varies = (across(patterns == PASS, ran) > 0) & (across(patterns == FAIL, ran) > 0)
    correlation = across(residual, residual)[i, j] / np.maximum(
        across(spread, spread)[i, j], 1e-300
    )
    shown = (both >= MIN_ITEMS) & varies[i, j] & varies[j, i]
    names = np.array(counts.experiments, object)
    return pd.DataFrame(
        {
            "first": names[pairs[0]],
            "second": names[pairs[1]],
            "n_both": both.round().astype(np.int64),
            "correlation": np.where(shown, correlation.clip(-1, 1), np.nan),
            "predicted": correlations(fit, pairs),
            "z": pair_scores(few.patterns, few.weights, fit, pairs),
        }
    )


def _pairs(population: Population) -> tuple[Sample, Pairs]:
    counts = population.counts
    columns = np.argsort(-counts.trials, kind="stable")
    if len(columns) > MAX_EXPERIMENTS:
        found = find_interactions(counts.patterns, counts.totals.astype(float))
        suspects = [e for interaction in found for e in interaction.members]
        columns = np.array(list(dict.fromkeys([*suspects, *columns])))
    columns = np.sort(columns[:MAX_EXPERIMENTS])
    i, j = np.triu_indices(len(columns), 1)
    return _thinned(population, max(len(i), len(counts.experiments))), (columns[i], columns[j])


def _thinned(population: Population, quantities: int) -> Sample:
    """Return the sample, with the outcomes of known experiments put back, at a workable size."""
    sample, room = (
        replace(population.sample, patterns=population.counts.patterns),
        MAX_TERMS // quantities,
    )
    return sample.thinned(room) if len(sample.patterns) > room else sample


def _tails(drawn: Classes, scores: Callable[[Classes], Floats]) -> Floats:
    """Return two-sided posterior predictive tail probabilities of standard Normal scores."""
    picks = np.linspace(0, len(drawn.weights) - 1, DRAWS).astype(int)
    z = np.array([scores(Classes(drawn.weights[d], drawn.rates[d])) for d in picks])
    return 2 * np.minimum(special.ndtr(z).mean(axis=0), special.ndtr(-z).mean(axis=0))


def _by_tail(name: str, tail: float, finding: str, remedy: str) -> Check:
    finding += " The value is a p-value."
    return graded(name, min(tail, 1), finding, remedy, warn=tail < WARN, fail=tail < FAIL_AT)
