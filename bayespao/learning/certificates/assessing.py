"""From a chosen strategy and its bound to the assessment that a plan reports."""

from bayespao.inference.population import Population
from bayespao.learning.certificates.claims import Choice
from bayespao.learning.certificates.reasons import NO_DATA_NEEDED, explain, out_of_reach
from bayespao.learning.course import Assessment
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.strategy.optimize import optimize


def assessed(choice: Choice, population: Population, goal: Goal, objection: str) -> Assessment:
    """Return the choice with its reason, after what the data object to, if anything."""
    strategy, bound, epsilon, remark = choice
    structure, counts = population.structure, population.counts
    reason = explain(structure, counts, bound, epsilon, independent=goal.independent)
    words = " ".join(filter(None, (objection, reason, remark * (bound > epsilon))))
    return Assessment(strategy, bound, epsilon, words, population, assumed=not objection)


def unproved(population: Population, goal: Goal, objection: str = "") -> Assessment:
    """Return the best strategy found for a model, with the bound that needs no data."""
    structure = population.structure
    strategy = optimize(structure, population.mixture)
    bound = trivial_bound(strategy)
    epsilon = goal.tolerance(strategy.expected_cost(population.mixture))
    reason = NO_DATA_NEEDED if bound <= epsilon else out_of_reach(structure, bool(objection))
    words = f"{objection} {reason}".strip()
    return Assessment(strategy, bound, epsilon, words, population, assumed=not objection)
