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
        pm.modelcontext(None).add_coord("item", np.arange(len(kept)))
        pm.CustomDist(
            "outcome",
            weights,
            rates,
            pt.as_tensor(group[kept]),
            pt.as_tensor((patterns[kept] != NOT_RUN).astype(np.int8)),
            dist=_draw,
            logp=_log_likelihood,
            signature="(g,k),(g,k,n),(),(n)->(n)",
            dtype="int8",
            observed=patterns[kept],
            dims=("item", "experiment"),
        )
    if len(others := np.flatnonzero(rest)):
        terms = _log_likelihood(pt.as_tensor(patterns[others]), weights, rates, group[others])
        pm.Potential("other_items", pt.dot(rest[others], terms))


def _log_likelihood(value: Any, weights: Any, rates: Any, group: Any, ran: Any = None) -> Any:
    """Sum out the class, and the cells that did not run."""
    cells = pt.concatenate([pt.eq(value, PASS), pt.eq(value, FAIL)], axis=-1).astype("float64")
    logs = pt.log(pt.maximum(pt.concatenate([rates, 1 - rates], axis=-1), EDGE))
    if rates.type.shape[0] == 1:
        by_class = cells @ logs[0].T + pt.log(weights)
    else:
        by_class = (cells[:, None, :] * logs[group]).sum(axis=-1) + pt.log(weights)[group]
    return by_class[:, 0] if rates.type.shape[1] == 1 else pt.logsumexp(by_class, axis=-1)


def _draw(weights: Any, rates: Any, group: Any, ran: Any, size: Any) -> Any:
    """Draw a class and then outcomes for each item, in the cells that ran in the log."""
    outcomes = pm.Bernoulli.dist(rates[group, pm.Categorical.dist(weights[group])])
    return pt.where(ran, outcomes, NOT_RUN).astype("int8")
