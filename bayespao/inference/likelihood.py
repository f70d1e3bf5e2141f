"""The likelihood of a log in a PyMC model, one term an item."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayespao.inference.classes import EDGE
from bayespao.inference.items import kept_items
from bayespao.inference.sample import Floats
from bayespao.logs.counts import FAIL, NOT_RUN, PASS


def observe(
    patterns: NDArray[np.int8],
    amounts: Floats,
    weights: Any,
    rates: Any,
    group: NDArray[np.int64] | None = None,
) -> None:
    """Add the observed variable ``outcome`` to the model in context.

    The tensors are `weights[group, class]` and `rates[group, class, experiment]`, and `group` is
    that of each pattern. What the kept items leave of `amounts` enters as a potential, so that all
    rows count.
    """
    kept = kept_items(patterns, amounts)
    rest = amounts * (patterns != NOT_RUN).any(axis=1) - np.bincount(kept, minlength=len(amounts))
    group = np.zeros(len(patterns), np.int64) if group is None else group
    if len(kept):
        _observe_items(patterns[kept], group[kept], weights, rates)
    if len(others := np.flatnonzero(rest)):
        terms = _log_likelihood(pt.as_tensor(patterns[others]), group[others], weights, rates)
        pm.Potential("other_items", pt.dot(rest[others], terms))


def _observe_items(
    rows: NDArray[np.int8], group: NDArray[np.int64], weights: Any, rates: Any
) -> None:
    """Observe one vector of all trials, whose log-likelihood has a term for each item.

    ArviZ's predictive plots need binary data along one dimension, and leave-one-out must leave out
    a whole item.
    """
    item, experiment = np.nonzero(rows != NOT_RUN)

    def draw(weights: Any, rates: Any, size: Any) -> Any:
        classes = pm.Categorical.dist(weights[group])
        return pm.Bernoulli.dist(rates[group[item], classes[item], experiment]).astype("int8")

    def logp(value: Any, weights: Any, rates: Any) -> Any:
        cells = pt.as_tensor(np.full_like(rows, NOT_RUN))[item, experiment].set(value)
        return _log_likelihood(cells, group, weights, rates)

    pm.modelcontext(None).add_coord("trial", np.arange(len(item)))
    pm.Data("trial_item", item, dims="trial")
    pm.Data("trial_experiment", experiment, dims="trial")
    pm.CustomDist(
        "outcome",
        weights,
        rates,
        dist=draw,
        logp=logp,
        signature="(g,k),(g,k,n)->(t)",
        dtype="int8",
        observed=rows[item, experiment],
        dims="trial",
    )


def _log_likelihood(rows: Any, group: NDArray[np.int64], weights: Any, rates: Any) -> Any:
    """Sum out the class, and the cells that did not run."""
    cells = pt.concatenate([pt.eq(rows, PASS), pt.eq(rows, FAIL)], axis=-1).astype("float64")
    logs = pt.log(pt.maximum(pt.concatenate([rates, 1 - rates], axis=-1), EDGE))
    if group.any():
        by_class = (cells[:, None, :] * logs[group]).sum(axis=-1) + pt.log(weights)[group]
    else:
        by_class = cells @ logs[0].T + pt.log(weights[0])
    return by_class[:, 0] if rates.type.shape[1] == 1 else pt.logsumexp(by_class, axis=-1)
