"""Choosing the number of latent classes that predicts held-out rows best."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from bayespao.inference.classes import Classes, log_likelihoods, random_start, run_em
from bayespao.inference.dependence import cells_of
from bayespao.inference.interactions import Interaction, find_interactions
from bayespao.inference.sample import Floats, Sample
from bayespao.logs.counts import NOT_RUN

LADDER = (2, 3, 4, 6, 8, 12, 16, 24, 32)
MAX_CLASSES = 128
MAX_CELLS = 40_000  # models are compared on rows that hold about this many distinct cells,
MIN_ROWS = 1000  # or on this many rows if that is more
WORK = 3e8  # cell updates that one run of EM may take
ROWS_A_CLASS = 6


def choose_classes(sample: Sample, rng: np.random.Generator) -> tuple[Classes, dict[int, float]]:
    """Return the best model, and each candidate's held-out log score a row by its size.

    A larger model must win by 3 nats, and one more for each 2,000 rows: ties go to the simpler.
    """
    few = sample
    if sample.patterns.size > MAX_CELLS:
        few = sample.thinned(max(MAX_CELLS // sample.patterns.shape[1], MIN_ROWS))
    best = random_start(sample, 1, rng)
    rows = float(few.weights.sum())
    if rows < 2 * ROWS_A_CLASS:
        return best, {}
    folds = _folds(few, rng)
    scores = {1: _held_out(few, folds, best)}
    found = [i for i in find_interactions(few.patterns, few.weights) if i.excess > 2]

    def consider(start: Classes) -> None:
        nonlocal best
        k, score = len(start.weights), _held_out(few, folds, start)
        margin = np.sign(k - len(best.weights)) * (3 + rows / 2000)
        if score > scores[len(best.weights)] + margin:
            best, scores[k] = start, score
        elif k != len(best.weights):
            scores[k] = max(score, scores.get(k, -np.inf))

    for k in LADDER:
        if k > max(2 * len(best.weights), 4 if found else 2) or k * ROWS_A_CLASS > rows:
            break
        if k > len(few.patterns) or few.patterns.size * k > WORK / 20:
            break
        consider(random_start(few, k, rng))
    for start in chain(_joint_starts(few, found), _sharp_starts(few)):
        consider(start)
    for part in [few] if few is sample else [few, sample]:
        best = run_em(part, part.weights, best, _iterations(part, best, 200))
    order = np.argsort(-best.weights, kind="stable")
    by_row = {k: score / float(np.sum(folds)) for k, score in sorted(scores.items())}
    return Classes(best.weights[order], best.rates[order]), by_row


def _folds(sample: Sample, rng: np.random.Generator) -> list[Floats]:
    """Deal the items into five folds; the more work each one is, the fewer are scored."""
    left, folds = sample.items, []
    for remaining in range(5, 0 if sample.patterns.size < 10_000 else 3, -1):
        taken = rng.binomial(left, 1 / remaining)
        left = left - taken
        folds.append(sample.weights_of(taken))
    return folds


def _held_out(sample: Sample, folds: list[Floats], start: Classes) -> float:
    total = 0.0
    for fold in folds:
        fit = run_em(sample, sample.weights - fold, start, _iterations(sample, start, 60))
        total += float(fold @ log_likelihoods(sample.patterns, *fit))
    return total


def _iterations(sample: Sample, classes: Classes, most: int) -> int:
    step = len(sample.patterns) * (sample.patterns.shape[1] + 10) * (len(classes.weights) + 2)
    return int(np.clip(WORK / max(step, 1), 3, most))


def _joint_starts(sample: Sample, found: list[Interaction]) -> Iterator[Classes]:
    """Yield classes that stand for the joint outcomes of the experiments that go together.

    EM from random rows seldom finds parity, which no pair reveals. These are smoothed empirical
    joint distributions: of the plainest set, and of as many sets as the rows can support.
    """
    most = min(MAX_CLASSES, sample.weights.sum() / ROWS_A_CLASS, WORK / 20 / sample.patterns.size)
    members: list[int] = []
    starts = []
    for interaction in found:
        wider = sorted({*members, *interaction.members})
        if wider == members:
            continue
        cells, weights = cells_of(sample.patterns[:, wider], sample.weights)
        complete = (cells != NOT_RUN).all(axis=1) & (weights > 0)
        if complete.sum() > most or len(wider) > 30:
            break
        if complete.sum() > 1:
            members = wider
            starts.append((members, cells[complete], weights[complete]))
    a, b = sample.beta_posterior()
    for members, cells, weights in starts[:1] + starts[1:][-1:]:
        rates = np.tile(a / (a + b), (len(cells), 1))
        rates[:, members] = 0.01 + 0.98 * cells
        yield Classes(weights / weights.sum(), rates)


def _sharp_starts(sample: Sample) -> Iterator[Classes]:
    """Yield the two commonest patterns as classes, if they leave cells unseen.

    In a short-circuit log a few rows may show that the unseen cells are unlike the seen ones, and
    from the overall rates EM has almost no slope to follow there.
    """
    common = sample.patterns[np.argsort(-sample.weights, kind="stable")[:2]]
    if len(common) == 2 and (common == NOT_RUN).any():
        yield Classes(np.full(2, 0.5), np.where(common == NOT_RUN, 0.5, 0.001 + 0.998 * common))
