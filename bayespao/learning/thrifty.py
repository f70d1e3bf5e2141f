"""Learning for the least total cost, by Thompson sampling, with no certificate.

Each item runs one strategy to its verdict and nothing more. That strategy is optimal for a draw
from the posterior, so it strays from the best guess only where the data leave room, and straying
costs only the gap between two strategies. A strategy can hide the very dependence that makes
another one better, so a small budget goes on probes: strategies that suit a wilder draw.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.inference.classes import Classes, memberships
from bayespao.inference.population import Population
from bayespao.learning.changes import ChangeTest
from bayespao.learning.course import Assessment, Lesson
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.logs.counts import FAIL, NOT_RUN, PASS, Counts
from bayespao.logs.reduce import count_rows
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure

MEMORY = 20_000  # items remembered; what is rarely run grows uncertain again, and is tried again
GROWTH = 0.1  # a draw is used for this share of the items remembered
LEAST_EFFORT = 0.01  # on a large structure, the optimiser works harder for a longer-lived draw
SHARPNESS = 2.0  # each item counts this many times in a draw, which then strays less

# In units of one item's cost: probes may lose PROBING √n over n items, and wait for LEAST_PROBE.
PROBING, LEAST_PROBE = 0.1, 0.25
WILD_CLASSES = 32

BLOCK = 64  # items between looks for a change
MAX_CONTEXTS, MAX_DEPTH = 256, 8
FALSE_ALARM = 0.001


class Thrifty:
    """A `Course` that never finishes, and forgets the past when the population changes."""

    finished = hopeless = False

    def __init__(self, structure: Structure, goal: Goal, random_seed: int) -> None:
        self._structure, self._goal, self._seed = structure, goal, random_seed
        self._rows = np.empty((0, len(structure.experiments)), np.int8)
        self._fresh: list[NDArray[np.int8]] = []
        self._seen = self._due = 0
        self._probed = 0.0
        self._contexts = _Contexts(self._structure)
        self._lesson = self._draw()

    def lesson(self) -> Lesson:
        """Return what to run on the next item."""
        return self._lesson

    def observe(self, row: NDArray[np.int8], lost: Sequence[int] = ()) -> None:
        """Take in an item's outcomes."""
        self._seen += 1
        self._fresh.append(row)
        if self._seen < self._due and len(self._fresh) < BLOCK:
            return
        fresh = np.array(self._fresh)
        self._rows, self._fresh = np.concatenate([self._rows, fresh])[-MEMORY:], []
        if self._contexts.changed(self._lesson.strategy, fresh):
            self._rows, self._due, self._contexts = (
                fresh[-BLOCK // 8 :],
                0,
                _Contexts(self._structure),
            )
        if self._seen >= self._due:
            self._lesson = self._draw()

    def counts(self) -> Counts:
        """Return the items remembered."""
        return count_rows(self._structure.experiments, np.vstack([self._rows, *self._fresh]))

    def assess(self) -> Assessment:
        """Return the strategy that is best for the posterior mean, with the trivial bound."""
        population = self._goal.population(self._structure, self.counts(), random_seed=self._seed)
        strategy = optimize(self._structure, population.mixture)
        epsilon = self._goal.tolerance(float(strategy.expected_cost(population.mixture)))
        reason = (
            "With certify=False the learner seeks only the least total cost, so the bound is the "
            "one that needs no data. Use certify=True for a narrow one."
        )
        return Assessment(strategy, trivial_bound(strategy), epsilon, reason, population)

    def history(self) -> list[tuple[int, float]]:
        """Return nothing, as no bound is being narrowed."""
        return []

    def _draw(self) -> Lesson:
        rng = np.random.default_rng([self._seed, self._seen])
        population = self._goal.population(self._structure, self.counts(), random_seed=rng)
        items = 1 + int(GROWTH * len(self._rows))
        effort = max(items / (GROWTH * MEMORY), LEAST_EFFORT)
        strategy = optimize(self._structure, posterior_draw(population, rng), effort=effort)
        credit = PROBING * math.sqrt(self._seen) - self._probed
        if credit >= LEAST_PROBE and not self._goal.independent:
            probe = optimize(
                self._structure, wild_draw(population.counts, rng), effort=LEAST_EFFORT
            )
            usual, probing = (x.expected_cost(population.mixture) for x in (strategy, probe))
            loss = probing / usual - 1 if usual else 0.0
            if 0 < loss <= credit:
                strategy, items = probe, min(items, int(credit / loss))
                self._probed += items * loss
        self._due = self._seen + items
        return Lesson(strategy)

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which `from_record` resumes the course."""
        return {
            "random_seed": self._seed,
            "counters": [self._seen, self._due, self._probed],
            "rows": self._rows,
            "fresh": np.array(self._fresh, np.int8),
            "strategy": self._lesson.strategy.to_record(),
            "contexts": [list(context) for context in self._contexts.slots],
            "test": self._contexts.test.to_record(),
        }

    @classmethod
    def from_record(cls, structure: Structure, goal: Goal, record: dict[str, Any]) -> Self:
        """Resume the course that `to_record` described."""
        course = cls(structure, goal, record["random_seed"])
        course._seen, course._due, course._probed = record["counters"]
        course._rows, course._fresh = record["rows"], list(record["fresh"])
        course._lesson = Lesson(Strategy.from_record(record["strategy"], structure))
        course._contexts.slots = {tuple(key): i for i, key in enumerate(record["contexts"])}
        course._contexts.test.restore(record["test"])
        return course


def posterior_draw(population: Population, rng: np.random.Generator) -> Mixture:
    """Draw class shares and rates from their conjugate posterior, given the expected classes."""
    sample, fit = population.sample, population.mixture
    _, chances = memberships(sample.patterns, Classes(fit.weights, fit.rates))
    items = SHARPNESS * chances.T * sample.weights
    passes, failures = items @ (sample.patterns == PASS), items @ (sample.patterns == FAIL)
    rates = sample.with_known(rng.beta(sample.a + passes, sample.b + failures))
    return Mixture(fit.experiments, rng.dirichlet(sample.class_weight + items.sum(axis=1)), rates)


def wild_draw(counts: Counts, rng: np.random.Generator) -> Mixture:
    """Draw a distribution in which what did not run on the commonest patterns could be anything."""
    common = np.argsort(-counts.totals, kind="stable")[:WILD_CLASSES]
    patterns = counts.patterns[common]
    rates = np.where(patterns == NOT_RUN, rng.beta(0.5, 0.5, patterns.shape), patterns)
    return Mixture(counts.experiments, counts.totals[common].astype(float), rates)


class _Contexts:
    """Tests for a change in each experiment's pass rate, given the outcomes seen before it ran.

    Unlike its overall pass rate among the items that ran it, this does not move when one strategy
    takes over from another.
    """

    def __init__(self, structure: Structure) -> None:
        self._index = structure.index
        self.slots: dict[tuple[int, ...], int] = {}
        self.test = ChangeTest(MAX_CONTEXTS, FALSE_ALARM)

    def changed(self, strategy: Strategy, rows: NDArray[np.int8]) -> bool:
        """Take in rows that `strategy` ran, and say whether some rate has changed."""
        if len(self.slots) > 2 * MAX_CONTEXTS:
            self.slots, self.test = {}, ChangeTest(MAX_CONTEXTS, FALSE_ALARM)
        block = np.zeros((2, MAX_CONTEXTS), np.int64)
        for row, items in Counter(map(bytes, rows)).items():
            walk, path = strategy.walk(), list[int]()
            while walk.next is not None and len(path) < MAX_DEPTH:
                experiment = self._index[walk.next]
                if (outcome := row[experiment]) not in (FAIL, PASS):
                    break
                slot = self.slots.setdefault((experiment, *sorted(path)), len(self.slots))
                if slot < MAX_CONTEXTS:
                    block[outcome, slot] += items
                path.append(2 * experiment + outcome)
                walk.report(outcome == PASS)
        return self.test.add(block) is not None
