"""Bayesian heuristic search: the entry point."""

from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from math import inf
from time import monotonic
from typing import Any, Literal

import numpy as np

from bayespao.arguments import number, one_of, whole_number
from bayespao.errors import BayesPAOError
from bayespao.inference.error_model import ErrorModel
from bayespao.progress import progress_bar
from bayespao.search.estimates import Estimator, Noise
from bayespao.search.frontier import Beam, Frontier
from bayespao.search.keys import Conventional, Paper
from bayespao.search.loop import Limits, run
from bayespao.search.nodes import DROPPED, Nodes, name
from bayespao.search.pooled import Pooled
from bayespao.search.problem import InBulk, Problem, Successors, checked_state
from bayespao.search.result import SearchResult

METHODS = {"pooled": (Pooled, 2.0), "paper": (Paper, 1.0), "conventional": (Conventional, 1.0)}
"""Each method's keys, and its default z."""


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
        Stop at this limit, with the best solution so far. Time is checked between expansions.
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
    scoring, default_z = METHODS[one_of("method", method, tuple(METHODS))]
    z = default_z if z is None else number("z", z, low=-inf)
    _check_callables(successors=successors, heuristic=heuristic, is_goal=is_goal)
    _check_options(error_model, batched, executor)
    most = inf if max_expansions is None else whole_number("max_expansions", max_expansions)
    deadline = inf if max_seconds is None else started + number("max_seconds", max_seconds)
    seed = int(seeded(random_seed).integers(2**63))

    width = None if beam_width is None else whole_number("beam_width", beam_width, low=1)

    nodes = Nodes(checked_state(start))
    estimator = Estimator(nodes, noise, error_model)
    keys = scoring(nodes, z)
    frontier = (
        Frontier(nodes, estimator, keys) if width is None else Beam(nodes, estimator, keys, width)
    )
    problem = Problem(successors, heuristic, is_goal)
    if batched or executor is not None:
        bulk = InBulk(problem, nodes.index, executor)
        bulk.prepare([start])
        problem = bulk.problem

    goal: int | None = 0
    expanded, limit = 0, None
    if frontier.begin(problem):
        if method != "pooled" and noise is None and error_model is None and not estimator.repeated:
            raise BayesPAOError(
                f"method={method!r} needs a noise, and the heuristic gave one number; give noise=, "
                "return repeated estimates, or leave method out for A*."
            )
        with progress_bar("Expanding", total=max_expansions, show=progressbar) as progress:
            limits = Limits(most, deadline, progress if progressbar else None)
            goal, expanded, limit = run(problem, frontier, limits)
    if limit is None and goal is None and DROPPED in nodes.status:
        limit = "beam_width"
    frontier.queue.clear()
    return SearchResult(
        status="stopped" if limit else "exhausted" if goal is None else "solved",
        limit=limit,
        expanded=expanded,
        method=method if estimator.noisy else "A*",
        z=z,
        beam_width=width,
        seconds=monotonic() - started,
        random_seed=seed,
        corrected=error_model is not None,
        goal=goal,
        states=nodes.states,
        nodes=nodes.table(),
    )


def seeded(random_seed: int | np.random.Generator | None) -> np.random.Generator:
    """Return the generator for a seed that is checked first."""
    if not isinstance(random_seed, np.random.Generator | None):
        whole_number("random_seed", random_seed)
    return np.random.default_rng(random_seed)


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
