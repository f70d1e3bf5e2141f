"""Reading a whole log into memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayespao.logs.batch import Batch
from bayespao.logs.counts import NOT_RUN, PASS
from bayespao.logs.stream import ItemStream
from bayespao.logs.tables import Log
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.rows import Cells


def read_log(log: Log, structure: DecisionStructure | None = None, **options: Any) -> pd.DataFrame:
    """Read a log of outcomes: a row an item, a column an experiment, and NA where it did not run.

    Parameters
    ----------
    log
        A DataFrame, or the path of a CSV, TSV or Parquet file. It is wide (a row an item, a column
        an experiment) or long (columns ``item``, ``experiment`` and ``outcome``, a row a trial).
    structure
        Says which experiments to read, and their preconditions. Without it, a wide log gives each
        column that mostly holds outcomes, and a long log gives each experiment that it names.
    **options
        ``passed``, ``failed``, ``not_run``
            The value or values with that meaning. By default, 1/0, true/false, yes/no, pass/fail
            and +/- in any case are outcomes, and a blank, NA, ``?`` or ``skipped`` is not run.
        ``item``, ``experiment``, ``outcome``
            The columns of the long form, where they have other names. ``item`` serves a wide log
            too, and ``item=False`` makes each of its rows an item whatever its columns hold.
        ``repeats``
            Which outcome counts where an experiment ran again on one item: ``"first"`` (the
            default), ``"last"``, a pass if ``"any"`` or ``"all"`` passed, or an ``"error"``.
        ``encoding``
            That of a text file, if it is neither UTF-8 nor UTF-16.
        ``progressbar``
            Whether to count the items on a terminal or in a notebook.

    Returns
    -------
    pandas.DataFrame
        Nullable booleans, indexed by the items' identifiers where the log has them.

    Examples
    --------
    >>> trials = {"item": [7, 7, 8], "experiment": ["a", "b", "a"], "outcome": ["+", "-", "-"]}
    >>> read_log(pd.DataFrame(trials)).to_dict("index")
    {7: {'a': True, 'b': False}, 8: {'a': False, 'b': None}}
    """
    stream = ItemStream(log, structure, options, identified=True)
    items = _whole(stream)
    frame = outcome_frame(stream.experiments, items.outcomes)
    if items.items is not None:
        return frame.set_axis(_index(items.items))
    return frame.set_axis(log.index) if isinstance(log, pd.DataFrame) and log.size else frame


def outcome_matrix(structure: DecisionStructure, log: Log, **options: Any) -> Cells:
    """Return what `read_log` does, as FAIL, PASS and NOT_RUN by item and experiment."""
    return np.ascontiguousarray(_whole(ItemStream(log, structure, options)).outcomes)


def outcome_frame(experiments: Sequence[str], rows: Cells) -> pd.DataFrame:
    """Return rows of FAIL, PASS and NOT_RUN as a DataFrame of nullable booleans."""
    columns = (pd.arrays.BooleanArray(x == PASS, x == NOT_RUN) for x in rows.T)
    return pd.DataFrame(dict(zip(experiments, columns, strict=True)), copy=False)


def _whole(stream: ItemStream) -> Batch:
    nothing = Batch(np.empty(0, np.int64), np.empty((0, len(stream.experiments)), np.int8))
    return Batch.joined(list(stream) or [nothing])


def _index(items: pd.Series) -> pd.Index:
    """Return the identifiers, as numbers if each is a plainly written whole number."""
    if items.dtype.kind in "iu":
        return pd.Index(items.to_numpy(), name="item")
    texts = items.astype("string[pyarrow]")
    whole = texts.str.fullmatch("0|-?[1-9][0-9]{0,17}").all()
    return pd.Index(texts.astype(np.int64 if whole else str), name="item")
