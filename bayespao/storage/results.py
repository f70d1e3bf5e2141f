"""`save` and `load`: which results go into a file, and how they come back."""

import inspect
import os
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Any

import xarray as xr

from bayespao.errors import BayesPAOError
from bayespao.storage.container import read_tree, write_tree
from bayespao.storage.records import from_dataset, to_dataset
from bayespao.strategy.strategy import Strategy
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.structure import Structure

KINDS = ("Plan", "Strategy", "Learner", "SearchResult", "ErrorModel")
RECORD_GROUP = "bayespao"


def save(result: Any, path: str | os.PathLike[str]) -> None:
    """Write a plan, strategy, learner, search result or error model to a netCDF file.

    The write is atomic: if it fails, a file already at `path` is left as it was. An `idata` that
    has been built or was supplied goes in as ordinary ArviZ groups, with anything added to it.

    Parameters
    ----------
    result
        What to save. Users' functions are left out, and are given again to `load`.
    path
        The file to write, usually ending in ``.nc``.
    """
    kind = _kind(result)
    idata = vars(result).get("idata")  # Not getattr, which would build it.
    tree = xr.DataTree() if idata is None else idata.copy()
    record = _strategy_record(result) if kind == "Strategy" else result.to_record()
    tree[RECORD_GROUP] = to_dataset(record).assign_attrs(
        kind=kind, written_by=f"bayespao {version('bayespao')}"
    )
    write_tree(tree, path)


def load(path: str | os.PathLike[str], **supplied: Any) -> Any:
    """Return what `save` wrote. Nothing in the file is run as code, and PyMC is not imported.

    Parameters
    ----------
    path
        The file to read.
    **supplied
        What a file cannot hold: a learner's ``checks``, the ``model`` of a plan from `decide`, or
        the ``structure`` of a strategy for your own `DecisionStructure`.

    Raises
    ------
    BayesPAOError
        If the file is missing, damaged, from another program or from a newer bayespao.
    """
    tree = read_tree(path)
    group = tree.children[RECORD_GROUP].to_dataset(inherit=False)
    del tree[RECORD_GROUP]
    kind = group.attrs["kind"]
    if kind not in KINDS:
        raise BayesPAOError(f"{path} holds a {kind}, which needs a newer bayespao; upgrade.")
    rebuild = _strategy if kind == "Strategy" else resolve_name(f"bayespao:{kind}").from_record
    record = from_dataset(group)
    try:
        inspect.signature(rebuild).bind(record, **supplied)
    except TypeError as error:
        _, *takes = inspect.signature(rebuild).parameters
        raise BayesPAOError(
            f"{path} holds a {kind}, and bp.load {error}; "
            f"give {', '.join(f'{name}=' for name in takes) or 'the path'} and nothing else."
        ) from None
    result = rebuild(record, **supplied)
    if tree.children:
        vars(result)["idata"] = tree
    return result


def _strategy_record(strategy: Strategy) -> dict[str, Any]:
    structure = strategy.structure
    return {
        "structure": structure.to_record() if isinstance(structure, Structure) else None,
        "experiments": list(structure.experiments),
        "strategy": strategy.to_record(),
    }


def _strategy(record: dict[str, Any], structure: DecisionStructure | None = None) -> Strategy:
    if record["structure"] is not None:
        saved = Structure.from_record(record["structure"])
        if structure not in (None, saved):
            raise BayesPAOError(
                "The strategy was saved with another structure; leave structure out."
            )
        structure = saved
    if structure is None or list(structure.experiments) != record["experiments"]:
        raise BayesPAOError(
            "The strategy's structure is code, which a file cannot hold; give it again as "
            f"structure=, with the experiments {record['experiments']}."
        )
    return Strategy.from_record(record["strategy"], structure)


def _kind(result: object) -> str:
    for base in type(result).__mro__:
        if base.__name__ in KINDS and base.__module__.startswith("bayespao."):
            return base.__name__
    raise BayesPAOError(
        f"Cannot save a {type(result).__name__}; call bp.save(result, path) with one of "
        f"{', '.join(KINDS)}."
    )
