"""A plan from the user's own model or posterior."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from bayespao.errors import BayesPAOError
from bayespao.inference.draws import SAMPLE_DIMS, classes_of
from bayespao.inference.population import Population
from bayespao.inference.posterior import with_costs
from bayespao.inference.priors import Priors
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.learning.plan import Plan, fixed_seed
from bayespao.logs.reduce import count_rows
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.structure.structure import Structure

_REASON = (
    "The strategy comes from your posterior, which proves nothing about repeated use, so the bound "
    "is the one that needs no data. plan.decisions() gives the posterior regret; bp.fit and bp.pao "
    "give a guarantee."
)


def decide(
    structure: Structure,
    posterior: Any,
    *,
    model: Any = None,
    var_name: str = "p",
    coords: Mapping[str, Any] | None = None,
    epsilon: float | None = None,
    rel_epsilon: float = 0.05,
    random_seed: int | np.random.Generator | None = None,
    progressbar: bool = True,
    **sampler_options: Any,
) -> Plan:
    """Return the strategy of least posterior expected cost, with its posterior regret.

    Cost is averaged over the draws. It is not taken at their mean, which would miss what one
    outcome tells of the other rates.

    Parameters
    ----------
    posterior
        A `pm.Model`, which is sampled, or its draws: a DataTree, a Dataset or a DataArray.
    model
        The model behind those draws, to be kept as the plan's.
    var_name
        The variable that holds each experiment's chance of a pass, given that it may run. Its
        labels are the experiments' names; without labels it is read in the structure's order.
    coords
        The label to take along each of its other dimensions, such as ``{"group": "Zurich"}``.
    epsilon, rel_epsilon
        The regret that `Plan.decisions` counts as small enough.
    **sampler_options
        Passed to `sample_posterior`.

    Examples
    --------
    >>> checks = Structure("a & b", costs={"a": 1, "b": 1})
    >>> draws = xr.DataArray([[[0.9, 0.2], [0.7, 0.4]]], dims=("chain", "draw", "experiment"))
    >>> plan = decide(checks, draws)
    >>> plan.strategy.next({}), round(plan.expected_cost, 3)
    ('b', 1.3)
    """
    goal, seed = Goal(epsilon=epsilon, rel_epsilon=rel_epsilon), fixed_seed(random_seed)
    if hasattr(posterior, "free_RVs"):
        from bayespao.inference.sampling import sample_posterior

        model = posterior
        _check_defined(var_name, [x.name for x in model.free_RVs + model.deterministics], "model")
        options = {"random_seed": seed, "progressbar": progressbar}
        posterior = sample_posterior(model, **options | sampler_options)
    elif sampler_options:
        raise BayesPAOError(f"{sorted(sampler_options)} are sampler options; they need a pm.Model.")

    names = tuple(structure.experiments)
    idata = _with_rates(_as_tree(posterior, var_name), names, var_name, coords or {})
    weights, rates = classes_of(idata["posterior"], names)
    mixture = Mixture(names, weights.ravel(), rates.reshape(-1, len(names)))
    strategy = optimize(structure, mixture)
    idata = with_costs(idata, strategy)
    cost = float(idata["posterior"]["expected_cost"].mean())
    no_log = count_rows(names, np.zeros((0, len(names)), np.int8))
    return Plan(
        strategy=strategy,
        expected_cost=cost,
        regret_bound=trivial_bound(strategy),
        epsilon=goal.tolerance(cost),
        delta=goal.delta,
        reason=_REASON,
        n_items=0,
        spent=0.0,
        population=Population(structure, no_log, mixture, {}, Priors(), {}),
        method="posterior",
        independent=False,
        random_seed=seed,
        supplied=(model, idata),
    )


def _as_tree(posterior: Any, var_name: str) -> xr.DataTree:
    if isinstance(posterior, xr.DataArray):
        posterior = posterior.to_dataset(name=var_name)
    if isinstance(posterior, xr.DataTree) and not posterior.children:
        posterior = posterior.to_dataset()
    if isinstance(posterior, xr.Dataset):
        return xr.DataTree.from_dict({"posterior": posterior})
    if isinstance(posterior, xr.DataTree) and "posterior" in posterior:
        return posterior.copy()
    raise BayesPAOError(
        f"posterior is a {type(posterior).__name__} with no posterior group; give a pm.Model, what "
        "pm.sample returned, or an xarray of draws."
    )


def _with_rates(
    idata: xr.DataTree, names: tuple[str, ...], var_name: str, coords: Mapping[str, Any]
) -> xr.DataTree:
    """Make ``p`` the chosen rates by chain, draw and experiment, keeping any other ``p`` aside."""
    posterior = idata["posterior"].to_dataset()
    _check_defined(var_name, list(posterior.data_vars), "posterior")
    try:
        rates = posterior[var_name].sel(coords, drop=True)
    except (KeyError, ValueError, IndexError) as error:
        raise BayesPAOError(f"coords is {coords!r}; give labels of {var_name!r}: {error}") from None
    if var_name != "p" or coords:
        posterior = posterior.drop_dims("latent_class", errors="ignore")
        posterior = posterior.rename_vars({"p": "p_supplied"}) if "p" in posterior else posterior
    if "sample" in rates.dims:  # as az.extract leaves them
        flat = rates.transpose("sample", ...).drop_vars(["sample", *SAMPLE_DIMS], errors="ignore")
        rates, posterior = flat.rename(sample="draw"), xr.Dataset()
        idata = xr.DataTree()
    if "draw" in rates.dims and "chain" not in rates.dims:
        rates, posterior = (
            rates.drop_vars("chain", errors="ignore").expand_dims("chain"),
            xr.Dataset(),
        )
        idata = xr.DataTree()
    values, labels = _by_experiment(rates, names, var_name)
    if posterior.sizes.get("experiment", len(names)) != len(names):
        posterior = posterior.rename(experiment="experiment_supplied")
    variable = (*SAMPLE_DIMS, "experiment"), values
    if "experiment" in posterior.coords and set(posterior["experiment"].values) == set(names):
        order = [labels.index(name) for name in posterior["experiment"].values]
        variable, labels = (variable[0], values[..., order]), [labels[i] for i in order]
    posterior = posterior.assign(p=variable).assign_coords(experiment=labels)
    idata["posterior"] = posterior
    return idata


def _by_experiment(
    rates: xr.DataArray, names: tuple[str, ...], var_name: str
) -> tuple[Any, list[str]]:
    """Return the draws by chain, draw and experiment, and the names of those experiments."""
    others = [dim for dim in rates.dims if dim not in SAMPLE_DIMS]
    if len(others) > 1:
        rates = rates.squeeze([d for d in others[:-1] if rates.sizes[d] == 1], drop=True)
        others = [dim for dim in rates.dims if dim not in SAMPLE_DIMS]
    if len(others) != 1 or "draw" not in rates.dims or not rates.size:
        raise BayesPAOError(
            f"{var_name!r} has dimensions {dict(rates.sizes)}; it needs chain, draw and one for the "
            "experiments. Pick a label along any other with coords=."
        )
    rates = rates.transpose(*SAMPLE_DIMS, ...)
    labels = rates[others[0]].values.tolist()
    if labels == list(range(len(names))):
        return rates.to_numpy(), list(names)
    for name in names:
        if labels.count(name) != 1:
            raise BayesPAOError(
                f"{var_name!r} has {labels.count(name)} entries for {name!r} along {others[0]!r}; "
                f"label that dimension with the {len(names)} experiments' names."
            )
    return rates.sel({others[0]: list(names)}).to_numpy(), list(names)


def _check_defined(var_name: str, defined: list[Any], where: str) -> None:
    if var_name not in defined:
        raise BayesPAOError(
            f"The {where} does not define {var_name!r}; add it as a pm.Deterministic, or set "
            f"var_name to one of {defined[:20]}."
        )
