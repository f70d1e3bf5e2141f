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

    `rates` is by class and experiment or, if each pattern has a `group`, by group, class and
    experiment. What the kept items leave of `amounts` enters as a potential, so all rows count.
    """
    kept = kept_items(patterns, amounts)
    rest = amounts * (patterns != NOT_RUN).any(axis=1) - np.bincount(kept, minlength=len(amounts))

    def rates_of(rows: NDArray[np.int64]) -> Any:
        return rates if group is None else rates[group[rows]]

    if len(kept):
        pm.modelcontext(None).add_coord("item", np.arange(len(kept)))
        pm.CustomDist(
            "outcome",
            pt.as_tensor(weights),
            rates_of(kept),
            pt.as_tensor((patterns[kept] != NOT_RUN).astype(np.int8)),
            dist=_draw,
            logp=_log_likelihood,
            signature="(k),(k,n),(n)->(n)",
            dtype="int8",
            observed=patterns[kept],
            dims=("item", "experiment"),
        )
    if len(others := np.flatnonzero(rest)):
        terms = _log_likelihood(pt.as_tensor(patterns[others]), weights, rates_of(others))
        pm.Potential("other_items", pt.dot(rest[others], terms))


def _log_likelihood(value: Any, weights: Any, rates: Any, ran: Any = None) -> Any:
    """Sum out the class, and the cells that did not run."""
    passed, failed = (pt.eq(value, outcome).astype("float64") for outcome in (PASS, FAIL))
    log_pass, log_fail = pt.log(pt.maximum(rates, EDGE)), pt.log(pt.maximum(1 - rates, EDGE))
    if rates.ndim == 2:
        by_class = passed @ log_pass.T + failed @ log_fail.T
    else:
        by_class = (passed[..., None, :] * log_pass + failed[..., None, :] * log_fail).sum(axis=-1)
    if rates.type.shape[-2] == 1:
        return by_class[..., 0]
    return pt.logsumexp(by_class + pt.log(weights), axis=-1)


def _draw(weights: Any, rates: Any, ran: Any, size: Any) -> Any:
    """Draw a class and then outcomes for each item, in the cells that ran in the log."""
    chosen = pm.Categorical.dist(weights, size=ran.shape[:-1])
    member = pt.eq(chosen[..., None], pt.arange(weights.shape[-1]))
    outcomes = pm.Bernoulli.dist((member[..., None] * rates).sum(axis=-2))
    return pt.where(ran, outcomes, NOT_RUN).astype("int8")
