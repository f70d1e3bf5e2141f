"""Sampling a PyMC model, with all that ArviZ needs to check the result."""

from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.graph.traversal import ancestors

from bayespao.errors import BayesPAOError
from bayespao.inference.gibbs import label_order


def sample_posterior(
    model: pm.Model, *, random_seed: Any = None, progressbar: bool = True, **options: Any
) -> xr.DataTree:
    """Run `pm.sample`, and add the pointwise log-likelihood and the log prior.

    The log prior is that of the top-level variables, which is what prior sensitivity asks for in
    a hierarchy. Variables along a ``latent_class`` dimension get the same labels in every draw.

    Parameters
    ----------
    **options
        Passed to `pm.sample`. Unless they say otherwise there are 4 chains, `target_accept` is
        0.9 (0.98 past two latent classes), and classes get 2,000 draws a chain, as they mix slowly.
    """
    if not isinstance(model, pm.Model):
        raise BayesPAOError(f"model is {model!r}; give a pm.Model, such as bp.rates_model's.")
    defaults: dict[str, Any] = {"chains": 4, "quiet": not progressbar}
    if model.continuous_value_vars and not options.keys() & {"step", "nuts"}:
        many_classes = len(model.coords.get("latent_class") or ()) > 2
        defaults["target_accept"] = 0.98 if many_classes else 0.9
    relabel = "latent_class" in model.named_vars_to_dims.get("class_rates", ())
    if relabel:
        defaults["draws"] = 2000
    checked = options.pop("compute_convergence_checks", not relabel)
    idata = pm.sample(
        model=model,
        random_seed=random_seed,
        progressbar=progressbar,
        compute_convergence_checks=checked,
        **defaults | options,
    )
    if not all(variable.name in idata["posterior"] for variable in model.free_RVs):
        return idata
    if relabel:
        idata["posterior"] = with_common_labels(idata["posterior"].to_dataset())
    if model.observed_RVs:
        pm.compute_log_likelihood(idata, model=model, progressbar=False)
    if "trial_item" in model and "outcome" in model:  # PyMC cannot know that terms are by item
        terms = idata["log_likelihood"].to_dataset()
        idata["log_likelihood"] = terms.rename({terms["outcome"].dims[-1]: "item"})
    free = set(model.free_RVs)
    top = [x.name for x in model.free_RVs if not free.intersection(ancestors(x.owner.inputs))]
    quick = {"mode": "FAST_COMPILE"}  # compiling so few terms takes longer than running them
    pm.stats.compute_log_prior(
        idata, var_names=top, model=model, progressbar=False, compile_kwargs=quick
    )
    return idata


def with_common_labels(posterior: xr.Dataset) -> xr.Dataset:
    """Order the latent classes of every draw alike, by their rates."""
    rates = posterior["class_rates"].transpose("chain", "draw", "latent_class", ...).to_numpy()
    rates = rates.reshape(*rates.shape[:3], -1)
    order = label_order(rates, rates[0].mean(axis=0))
    pivot = np.take_along_axis(rates, order[..., None], axis=2).mean(axis=(0, 1))
    order = label_order(rates, pivot)
    picks = {
        "chain": xr.Variable("chain", np.arange(order.shape[0])),
        "draw": xr.Variable("draw", np.arange(order.shape[1])),
        "latent_class": xr.Variable(("chain", "draw", "latent_class"), order),
    }
    labelled = {name: x for name, x in posterior.data_vars.items() if "latent_class" in x.dims}
    return posterior.assign({name: x.variable.isel(picks) for name, x in labelled.items()})
