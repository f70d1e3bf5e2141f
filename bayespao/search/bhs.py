"""Bayesian heuristic search: the entry point."""

from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from functools import cache
from math import inf
from time import monotonic
from typing import Any, Literal

import numpy as np

from bayespao.arguments import number, one_of, whole_number
from bayespao.errors import BayesPAOError
from bayespao.inference.error_model import ErrorModel
from bayespao.progress import progress_bar
from bayespao.search.beam import Beam
from bayespao.search.estimates import Estimator, Noise
from bayespao.search.frontier import Frontier
from bayespao.search.loop import Limits, begin, run
from bayespao.search.nodes import DROPPED, name
from bayespao.search.problem import InBulk, Problem, Successors, checked_state
from bayespao.search.result import SearchResult
from bayespao.seeds import checked_seed, fixed_seed

DEFAULT_Z = {"pooled": 2.0, "paper": 1.0, "conventional": 1.0}


def bhs(
    start: Hashable,
    successors: Successors,
    heuristic: Callable[[Any], Any],
    is_goal: Callable[[Any], bool],
    *,
    noise: Noise = None,
    method: Literal["pooled", "paper", "conventional"] = "pooled",
    z: float | None = None,
    beam_width: int | None = None,
    max_expansions: int | None = None,
    max_seconds: float | None = None,
    error_model: ErrorModel | None = None,
    batched: bool = False,
    executor: Executor | None = None,
    progressbar: bool = False,
    random_seed: int | np.random.Generator | None = 0,
) -> SearchResult:
    r"""Find a cheap path to a goal, guided by a noisy heuristic.

    This is Table 1 of Seppi's report. The node expanded next has the least
    :math:`g + E[\theta] - z\,\mathrm{sd}[\theta]`, where :math:`g` is the cost of its path and
    :math:`\theta` its cost to go. The search ends when no such key is below the best goal found.
    Without noise it is A*, which is optimal if the heuristic never overestimates.

    Parameters
    ----------
    start : hashable
        The first state.
    successors : callable
        Takes a state and yields `(child, step_cost)`, with costs of at least 0.
    heuristic : callable
        Takes a state and estimates its cost to go: a number, or a sequence of repeated estimates.
        Infinity marks a dead end; among repeats, only if all are infinite. It is called once for
        each state, and never for a goal.
    is_goal : callable
        Takes a state. A goal is never expanded.
    noise : float or callable, optional
        The standard deviation of an estimate, or of the mean of its repeats; or a function that
        gives it for a state. Left out, it comes from `error_model` or else from the repeats.
    method : {"pooled", "paper", "conventional"}
        ``"pooled"`` shrinks costs to go by a model that all families share. ``"paper"`` is the
        report's BHS, which fits each family alone, and ``"conventional"`` shrinks nothing.
        These two need a noise.
    z : float, optional
        Higher values search longer for better solutions. The default is 2 for ``"pooled"``, and
        the report's 1 for the other two.
    beam_width : int, optional
        Search a layer at a time, and keep only this many nodes of each.
    max_expansions, max_seconds : optional
        Stop at this limit, with the best solution so far. Time is checked between expansions,
        and does not include the compiling that the first search needs.
    error_model : ErrorModel, optional
        From `fit_error_model`. Its bias is taken off each estimate.
    batched : bool
        Call `heuristic` with a list of siblings, for one answer each.
    executor : concurrent.futures.Executor, optional
        Estimate siblings in parallel. The result does not depend on it, provided that the
        heuristic's answer depends on the state alone.
    progressbar : bool
        Count the expansions on a terminal or in a notebook.
    random_seed : int or numpy.random.Generator, optional
        Fixes the result's posterior draws. The search itself draws nothing.

    Examples
    --------
    >>> roads = {"a": [("b", 1), ("c", 4)], "b": [("c", 1)], "c": [("d", 2)]}
    >>> result = bhs("a", roads.get, lambda town: 0, lambda town: town == "d")
    >>> result.status, result.path, result.cost
    ('solved', ['a', 'b', 'c', 'd'], 4.0)
    """
    started = monotonic()
    one_of("method", method, tuple(DEFAULT_Z))
    z = DEFAULT_Z[method] if z is None else number("z", z, low=-inf)
    _check_callables(successors=successors, heuristic=heuristic, is_goal=is_goal)
    _check_options(error_model, batched, executor)
    most = inf if max_expansions is None else whole_number("max_expansions", max_expansions)
    deadline = inf if max_seconds is None else started + number("max_seconds", max_seconds)
    seed = fixed_seed(checked_seed(random_seed))
    width = None if beam_width is None else whole_number("beam_width", beam_width, low=1)

    checked_state(start)
    frontier = Frontier(start, z) if width is None else Beam(start, z, width)
    estimator = Estimator(frontier, method, noise, error_model)
    problem = Problem(successors, heuristic, is_goal)
    if batched or executor is not None:
        bulk = InBulk(problem, frontier.index, executor)
        bulk.prepare([start])
        problem = bulk.problem

    limit = None
    if begin(problem, frontier, estimator):
        if method != "pooled" and noise is None and error_model is None and not estimator.repeated:
            raise BayesPAOError(
                f"method={method!r} needs a noise, and the heuristic gave one number; give noise=, "
                "return repeated estimates, or leave method out for A*."
            )
        if max_seconds is not None:
            paused = monotonic()
            _compile(method, noisy=estimator.noisy, beam=width is not None)
            deadline += monotonic() - paused
        with progress_bar("Expanding", total=max_expansions, show=progressbar) as progress:
            limits = Limits(most, deadline, progress if progressbar else None)
            watched = progressbar or min(most, deadline) < inf
            try:
                limit = run(problem, frontier, estimator, limits if watched else None)
            finally:
                frontier.halt()
    nodes, goal = frontier.table(), frontier.goal
    if limit is None and goal is None and DROPPED in nodes.status:
        limit = "beam_width"
    return SearchResult(
        status="stopped" if limit else "exhausted" if goal is None else "solved",
        limit=limit,
        expanded=int(frontier.search["expanded"]),
        method=method if estimator.noisy else "A*",
        z=z,
        beam_width=width,
        seconds=monotonic() - started,
        random_seed=seed,
        corrected=error_model is not None,
        goal=goal,
        states=frontier.states,
        nodes=nodes,
    )


@cache
def _compile(method: Any, *, noisy: bool, beam: bool) -> None:
    """Run a search of two steps, so that compiling does not use up a time limit."""
    options: dict[str, Any] = {"noise": float(noisy), "beam_width": 1 if beam else None}
    bhs(0, lambda x: [(x + 1, 1)], float, lambda x: x > 1, method=method, **options)


def _check_callables(**functions: object) -> None:
    for what, function in functions.items():
        if not callable(function):
            raise BayesPAOError(f"{what} is {name(function)}; give a function of a state.")


def _check_options(error_model: object, batched: bool, executor: object) -> None:
    if error_model is not None and not isinstance(error_model, ErrorModel):
        raise BayesPAOError(f"error_model is {name(error_model)}; give a fit_error_model result.")
    if executor is not None and not isinstance(executor, Executor):
        raise BayesPAOError(
            f"executor is {name(executor)}; give a concurrent.futures.Executor, "
            "such as a Dask client's get_executor()."
        )
    if batched and executor is not None:
        raise BayesPAOError("A batched heuristic takes a whole family; leave out the executor.")
