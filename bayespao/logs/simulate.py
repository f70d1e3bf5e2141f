"""Logs drawn from a known distribution."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from bayespao.arguments import whole_number
from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.logs.counts import NOT_RUN
from bayespao.logs.names import experiments_of
from bayespao.logs.tally import batch_size
from bayespao.seeds import Seed, generator
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.rows import Cells
from bayespao.structure.structure import Structure, as_rates

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 2**31


@runtime_checkable
class Classes(Protocol):
    """Classes of items with their own rates, as a `Mixture` holds them."""

    @property
    def experiments(self) -> tuple[str, ...]:
        """The names of the columns of `rates`."""

    @property
    def weights(self) -> NDArray[np.float64]:
        """The share of items in each class."""

    @property
    def rates(self) -> NDArray[np.float64]:
        """Each experiment's chance of passing in each class."""


def simulate(
    structure: DecisionStructure,
    p: Mapping[str, float] | Classes,
    n: int,
    *,
    random_seed: Seed = None,
) -> "pd.DataFrame":
    """Draw a log of `n` items, on each of which every experiment ran that was allowed to.

    Parameters
    ----------
    p
        Each experiment's chance of passing, given that it may run; or a `Mixture`, for
        experiments that depend on one another.

    Returns
    -------
    pandas.DataFrame
        Nullable booleans, missing where a precondition barred the experiment.

    Examples
    --------
    >>> guarded = Structure("a & b", costs={"a": 1, "b": 1}, requires={"b": "a"})
    >>> simulate(guarded, {"a": 0, "b": 0.5}, 1).to_dict("records")
    [{'a': False, 'b': None}]
    """
    from bayespao.logs.read import outcome_frame

    rows = simulate_rows(structure, p, n, random_seed=random_seed)
    return outcome_frame(structure.experiments, rows)


def simulate_rows(
    structure: DecisionStructure,
    p: Mapping[str, float] | Classes,
    n: int,
    *,
    random_seed: Seed = None,
) -> Cells:
    """Return what `simulate` does, as FAIL, PASS and NOT_RUN by item and experiment."""
    weights, rates = _classes(structure, p)
    n, width, rng = whole_number("n", n), rates.shape[1], generator(random_seed)
    if n * width > MAX_CELLS:
        raise TooLargeError(
            f"n is {n:,}; a log of {width:,} experiments is limited to {MAX_CELLS // width:,} "
            "items, so simulate it in parts."
        )
    rows, step = np.empty((n, width), np.int8), batch_size(width)
    for start in range(0, n, step):
        part = rows[start : start + step]
        chances = rates if len(rates) == 1 else rates[rng.choice(len(rates), len(part), p=weights)]
        part[:] = rng.random(part.shape) < chances
        if isinstance(structure, Structure) and structure.requires:
            part[structure.resolve(part)[1] != 1] = NOT_RUN
    return rows


def _classes(
    structure: DecisionStructure, p: Mapping[str, float] | Classes
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    names = experiments_of(structure)
    if not isinstance(p, Classes):
        return np.ones(1), as_rates(structure, p)[None, :]
    columns = {name: i for i, name in enumerate(p.experiments)}
    if odd := sorted(columns.keys() ^ set(names)):
        raise BayesPAOError(f"The mixture and the structure differ in the experiments {odd}.")
    return p.weights, p.rates[:, [columns[name] for name in names]]
