"""Simulation studies: one analysis, repeated on many simulated logs."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayespao.arguments import whole_number
from bayespao.errors import BayesPAOError
from bayespao.logs.simulate import Classes, simulate
from bayespao.progress import progress_bar
from bayespao.seeds import Seed, generator
from bayespao.structure.protocol import DecisionStructure

MAX_TASKS = 200

type Analysis = Callable[[pd.DataFrame, int], Mapping[str, Any]]


def simulation_study(
    structure: DecisionStructure,
    p: Mapping[str, float] | Classes,
    n: int,
    analyse: Analysis,
    *,
    runs: int = 100,
    executor: Executor | None = None,
    random_seed: Seed = None,
    progressbar: bool = False,
) -> pd.DataFrame:
    """Analyse many simulated logs, to see how a method fares where the truth is known.

    Parameters
    ----------
    structure, p, n
        Each log is ``simulate(structure, p, n)``.
    analyse
        Takes a log and a seed for its own randomness, and returns a mapping of findings.
    executor
        Runs the analyses in parallel. Each run has its own seeds, drawn beforehand from
        `random_seed`, so the result is the same with any executor or with none.

    Returns
    -------
    pandas.DataFrame
        A row a run, and a column a finding.

    Examples
    --------
    >>> from bayespao import Structure
    >>> coin = Structure("a", costs={"a": 1})
    >>> heads = lambda log, seed: {"heads": log["a"].sum()}
    >>> simulation_study(coin, {"a": 1}, 10, heads, runs=2)["heads"].tolist()
    [10, 10]
    """
    runs, n = whole_number("runs", runs, low=1), whole_number("n", n)
    simulate(structure, p, 0)  # so that bad input is refused here, and not on a worker
    if not callable(analyse):
        raise BayesPAOError(f"analyse is {analyse!r}; give a function of a log and a seed.")
    if executor is not None and not hasattr(executor, "map"):
        raise BayesPAOError(f"executor is {executor!r}; give a concurrent.futures.Executor.")
    seeds = generator(random_seed).integers(2**63, size=(runs, 2))
    numbered = np.column_stack([np.arange(runs), seeds])
    tasks = [part.tolist() for part in np.array_split(numbered, min(runs, MAX_TASKS))]
    work = partial(_analysed, structure, p, n, analyse)
    findings: list[dict[str, Any]] = []
    with progress_bar("Simulating", total=runs, show=progressbar) as advance:
        for part in map(work, tasks) if executor is None else executor.map(work, tasks):
            findings += part
            advance(len(findings))
    return pd.DataFrame(findings, pd.RangeIndex(runs, name="run"))


def _analysed(
    structure: DecisionStructure,
    p: Mapping[str, float] | Classes,
    n: int,
    analyse: Analysis,
    task: list[list[int]],
) -> list[dict[str, Any]]:
    findings = []
    for run, log_seed, own_seed in task:
        log = simulate(structure, p, n, random_seed=log_seed)
        try:
            found = analyse(log, own_seed)
        except Exception as error:
            error.add_note(
                f"In run {run} of the study, on the log that simulate gives with "
                f"random_seed={log_seed}, analysed with the seed {own_seed}."
            )
            raise
        if not hasattr(found, "keys"):
            raise BayesPAOError(f"analyse returned {found!r:.80}; return a mapping of findings.")
        findings.append(dict(found))
    return findings
