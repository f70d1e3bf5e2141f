"""One row of a diagnosis, and the checks that apply to any posterior."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import xarray as xr

type Verdict = Literal["pass", "warn", "fail", "unknown"]

MAX_QUANTITIES = 50  # of one variable; evenly spaced ones stand for more
MIN_DRAWS = 50
_SAMPLE_LONGER = (
    "Sample for longer: bp.sample_posterior(model, draws=4000, tune=2000). If that does not help, "
    "the data do not pin the model down; simplify it or tighten its priors."
)
_WEAK_CLASSES = (
    "The log does not pin the latent classes down, so posterior intervals may be too narrow; the "
    "strategy and its regret bound do not use these draws. Log more items on which every allowed "
    "experiment runs, or sample with NUTS: bp.decide(plan.structure, plan.model)."
)


class Check(NamedTuple):
    """A named check: its value, a verdict, what the value shows, and what to do about it."""

    name: str
    value: float
    verdict: Verdict
    finding: str
    remedy: str = ""


def unanswerable(name: str, why: str, remedy: str = "") -> Check:
    """Return a check that the data cannot answer."""
    return Check(name, math.nan, "unknown", why, remedy)


def graded(name: str, value: float, finding: str, remedy: str, *, warn: bool, fail: bool) -> Check:
    """Return a check that carries its remedy only if it fires."""
    verdict: Verdict = "fail" if fail else "warn" if warn else "pass"
    return Check(name, float(value), verdict, finding, remedy if warn or fail else "")


def convergence_checks(idata: "xr.DataTree", var_names: Sequence[str]) -> list[Check]:
    """Check r-hat, the effective sample size and divergences, on quantities that vary."""
    import arviz_stats

    draws, divergences = _varying(idata, var_names), _divergences(idata)
    if not draws or draws.sizes["draw"] < MIN_DRAWS:
        why = f"A chain has under {MIN_DRAWS} draws." if draws else "No quantity varies by draw."
        names = "r-hat", "effective sample size"
        return [*(unanswerable(name, why) for name in names), divergences]
    sampler = idata["posterior"].attrs.get("sampler")
    exact = sampler == "exact"
    remedy = _WEAK_CLASSES if sampler in ("gibbs", "scaled") else _SAMPLE_LONGER
    note = " The draws are exact and independent." * exact
    mixing = unanswerable("r-hat", "There is one chain.", "Sample with chains=4.")
    if draws.sizes["chain"] > 1:
        rhat, name = _extreme(arviz_stats.rhat(draws), max)
        finding = f"The largest r-hat, that of {name}; it should be under 1.01.{note}"
        warn, fail = (rhat >= limit and not exact for limit in (1.01, 1.05))
        mixing = graded("r-hat", rhat, finding, remedy, warn=warn, fail=fail)
    ess, name = _extreme(arviz_stats.ess(draws, method="bulk"), min)
    finding = f"The least bulk effective sample size, that of {name}; it should reach 400.{note}"
    warn, fail = (ess < limit and not exact for limit in (400, 100))
    size = graded("effective sample size", ess, finding, remedy, warn=warn, fail=fail)
    return [mixing, size, divergences]


def prior_sensitivity(
    idata: "xr.DataTree", var_names: Sequence[str], prior_var_names: Sequence[str] | None = None
) -> Check:
    """Check how far these quantities move when the prior is raised to a power, with ArviZ."""
    import arviz_stats
    import xarray as xr

    name, draws = "prior sensitivity", _varying(idata, var_names)
    if "log_prior" not in idata:
        remedy = "Add one with pm.stats.compute_log_prior(idata)."
        return unanswerable(name, "The posterior has no log_prior group.", remedy)
    prior = idata["log_prior"].to_dataset()
    terms = (prior[x] for x in prior_var_names or prior.data_vars)
    total = sum((x.sum(set(x.dims) - {"chain", "draw"}) for x in terms), xr.DataArray(0.0))
    if not draws or total.size < 2 * MIN_DRAWS:
        return unanswerable(name, "Too little varies from draw to draw.")
    if not np.isfinite(total).all() or total.std() < 1e-9:
        why = "Raising the prior to a power shows nothing where it is flat or unbounded."
        return unanswerable(name, why, "Fit again with another prior, and compare.")
    tree = xr.DataTree.from_dict({"posterior": draws, "log_prior": total.to_dataset(name="prior")})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "DataTree.ds is deprecated", FutureWarning)
        value, worst = _extreme(arviz_stats.psense(tree, group="prior"), max)
    finding = (
        f"A stronger or weaker prior moves {worst} {'little' if value < 0.1 else 'noticeably'}. "
        "The value is ArviZ's power-scaling sensitivity; it should be under 0.1."
    )
    remedy = "The prior shapes this result. Make sure that you believe it, or gather more items."
    return graded(name, value, finding, remedy, warn=value >= 0.1, fail=False)


def _varying(idata: "xr.DataTree", var_names: Sequence[str]) -> "xr.Dataset":
    """Return those of the variables' elements that are finite and not constant, by label."""
    import xarray as xr

    posterior, kept = idata["posterior"], {}
    for name in filter(posterior.__contains__, var_names):
        variable = posterior[name].transpose("chain", "draw", ...)
        values = variable.to_numpy().reshape(*variable.shape[:2], -1).astype(float)
        finite = np.flatnonzero(np.isfinite(values).all(axis=(0, 1)))
        low, high = np.quantile(values[..., finite], [0.01, 0.99], axis=(0, 1))
        varying = finite[high - low > 1e-12 * np.abs(high)]
        for i in varying[:: math.ceil(len(varying) / MAX_QUANTITIES) or 1]:
            places = zip(variable.dims[2:], np.unravel_index(i, variable.shape[2:]), strict=True)
            labels = ", ".join(str(variable[dim].values[place]) for dim, place in places)
            kept[f"{name}[{labels}]" if labels else name] = values[..., i]
    if not kept:
        return xr.Dataset()
    stacked = np.stack(list(kept.values()), axis=-1)
    return xr.Dataset({"x": (("chain", "draw", "quantity"), stacked)}, {"quantity": list(kept)})


def _extreme(results: "xr.Dataset", pick: Callable[..., tuple[float, str]]) -> tuple[float, str]:
    pairs = zip(results["x"].values.tolist(), results["quantity"].values.tolist(), strict=True)
    return pick(pairs)


def _divergences(idata: "xr.DataTree") -> Check:
    name = "divergences"
    if "sample_stats" in idata and "diverging" in idata["sample_stats"]:
        diverging = idata["sample_stats"]["diverging"].to_numpy()
        count = int(diverging.sum())
        finding = f"{count:,} of {diverging.size:,} transitions diverged."
        remedy = "Sample again with target_accept=0.99, or reparameterise the model."
        return graded(name, count, finding, remedy, warn=count > 0, fail=diverging.mean() > 0.01)
    if "sampler" in idata["posterior"].attrs:
        return Check(name, 0.0, "pass", "These draws follow no trajectory that could diverge.")
    return unanswerable(name, "The posterior came without the sampler's statistics.")
