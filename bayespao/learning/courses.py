"""Picking the course of learning that suits a structure and a goal."""

from typing import Any

import numpy as np

from bayespao.errors import TooLargeError
from bayespao.learning.course import Assessment, Course
from bayespao.learning.dependent import DependentCourse
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.learning.reasons import NO_DATA_NEEDED, explain, out_of_reach
from bayespao.learning.rivals import MAX_EXPERIMENTS
from bayespao.logs.reduce import count_rows
from bayespao.strategy.optimize import optimize
from bayespao.structure.structure import Structure


def start_course(structure: Structure, goal: Goal, random_seed: int) -> Course:
    """Return a course with no items yet, or say why none can lead to a certificate."""
    nothing = count_rows(structure.experiments, np.empty((0, len(structure.experiments)), np.int8))
    population = goal.population(structure, nothing, independent=True)
    strategy = optimize(structure, population.mixture)
    bound = trivial_bound(strategy)
    epsilon = goal.tolerance(strategy.expected_cost(population.mixture))
    reason = explain(structure, nothing, bound, epsilon, independent=False)
    start = Assessment(strategy, bound, epsilon, NO_DATA_NEEDED if bound <= epsilon else reason)
    if len(structure.experiments) > MAX_EXPERIMENTS:
        raise TooLargeError(out_of_reach(structure))
    course = DependentCourse(start, goal, random_seed)
    if start.certified:
        course._finish(start)
    return course


def resume_course(structure: Structure, goal: Goal, record: dict[str, Any]) -> Course:
    """Return the course that `Course.to_record` described."""
    return DependentCourse.from_record(structure, goal, record)
