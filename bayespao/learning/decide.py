"""A plan from the user's own model or posterior."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from bayespao.errors import BayesPAOError
from bayespao.inference.draws import CLASS_VARIABLES, SAMPLE_DIMS, classes_of, has_classes
from bayespao.inference.population import Population
from bayespao.inference.posterior import with_costs
from bayespao.inference.priors import Priors
from bayespao.learning.goal import Goal, trivial_bound
from bayespao.learning.plan import Plan
from bayespao.logs.reduce import count_rows
from bayespao.seeds import fixed_seed
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.optimize import optimize
from bayespao.structure.protocol import DecisionStructure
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
        Where ``p`` comes with ``class_weights`` and ``class_rates`` by ``latent_class``, those
        give the joint distribution.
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
    if not isinstance(structure, Structure | DecisionStructure):
        raise BayesPAOError(
            f"structure is a {type(structure).__name__}; call bp.decide(structure, posterior)."
        )
    goal, seed = Goal(epsilon=epsilon, rel_epsilon=rel_epsilon), fixed_seed(random_seed)
    if hasattr(posterior, "free_RVs"):
        from bayespao.inference.sampling import sample_posterior

        model = posterior
        _check_defined(var_name, [x.name for x in model.free_RVs + model.deterministics], "model")
        posterior = sample_posterior(
            model, random_seed=seed, progressbar=progressbar, **sampler_options
        )
    elif sampler_options:
        raise BayesPAOError(f"{sorted(sampler_options)} are sampler options; they need a pm.Model.")

    names = tuple(structure.experiments)
    idata = _as_tree(posterior, var_name)
    idata["posterior"] = _with_rates(idata["posterior"].to_dataset(), names, var_name, coords or {})
    weights, rates = classes_of(idata["posterior"].to_dataset(), names)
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
    """Return a tree of our own, whose posterior group is by chain and draw."""
    if isinstance(posterior, xr.DataTree) and "posterior" in posterior:
        if set(SAMPLE_DIMS) <= set(posterior["posterior"].dims):
            return posterior.copy()
        posterior = posterior["posterior"]
    if isinstance(posterior, xr.DataTree) and not posterior.children:
        posterior = posterior.to_dataset()
    if isinstance(posterior, xr.DataArray):
        posterior = posterior.to_dataset(name=var_name)
    if not isinstance(posterior, xr.Dataset):
        raise BayesPAOError(
            f"posterior is a {type(posterior).__name__} with no posterior group; give a pm.Model, "
            "what pm.sample returned, or an xarray of draws."
        )
    if "sample" in posterior.dims:  # as az.extract leaves them
        posterior = posterior.drop_vars(["sample", *SAMPLE_DIMS], errors="ignore")
        posterior = posterior.rename(sample="draw")
    if "chain" not in posterior.dims:
        posterior = posterior.drop_vars("chain", errors="ignore").expand_dims("chain")
    if not posterior.sizes.get("draw"):
        raise BayesPAOError(
            f"The posterior has dimensions {dict(posterior.sizes)}; give draws along 'draw'."
        )
    return xr.DataTree.from_dict({"posterior": posterior.transpose(*SAMPLE_DIMS, ...)})


def _with_rates(
    posterior: xr.Dataset, names: tuple[str, ...], var_name: str, coords: Mapping[str, Any]
) -> xr.Dataset:
    """Make ``p``, and any latent classes behind it, the chosen draws by ``experiment``.

    A variable whose place this takes is kept, with ``_supplied`` added to its name.
    """
    _check_defined(var_name, list(posterior.data_vars), "posterior")
    classes = list(CLASS_VARIABLES) if var_name == "p" and has_classes(posterior) else []
    try:
        chosen = posterior[[var_name, *classes]].sel(coords, drop=True).reset_coords(drop=True)
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise BayesPAOError(f"coords is {coords!r}; give labels of {var_name!r}: {error}") from None
    chosen = _by_experiment(chosen, names, var_name).rename_vars({var_name: "p"})
    labels = chosen["experiment"].values.tolist()
    if "experiment" in posterior.dims:
        if posterior["experiment"].values.tolist() in (labels, list(range(len(names)))):
            posterior = posterior.assign_coords(experiment=labels)
        else:
            posterior = posterior.rename(experiment="experiment_supplied")
    displaced = [
        name
        for name in ("p", *CLASS_VARIABLES)
        if name in posterior and not (name in chosen and posterior[name].equals(chosen[name]))
    ]
    posterior = posterior.rename_vars({name: f"{name}_supplied" for name in displaced})
    return posterior.assign(chosen.data_vars)


def _by_experiment(draws: xr.Dataset, names: tuple[str, ...], var_name: str) -> xr.Dataset:
    """Name the dimension of the experiments, and keep the structure's, in the user's order."""
    others = [dim for dim in draws[var_name].dims if dim not in SAMPLE_DIMS]
    if len(others) != 1:
        raise BayesPAOError(
            f"{var_name!r} has dimensions {dict(draws[var_name].sizes)}; it needs chain, draw and "
            "one for the experiments. Pick a label along any other, as in coords={'group': 'a'}."
        )
    labels = draws[others[0]].values.tolist()
    if labels == list(range(len(names))):
        labels = list(names)
    found = Counter(labels)
    for name in names:
        if found[name] != 1:
            raise BayesPAOError(
                f"{var_name!r} has {found[name]} entries for {name!r} along {others[0]!r}; "
                f"label that dimension with the {len(names)} experiments' names."
            )
    draws = draws.assign_coords({others[0]: labels}).rename({others[0]: "experiment"})
    return draws.isel(experiment=draws.indexes["experiment"].isin(names))


def _check_defined(var_name: str, defined: list[Any], where: str) -> None:
    if var_name not in defined:
        raise BayesPAOError(
            f"The {where} does not define {var_name!r}; add it as a pm.Deterministic, or set "
            f"var_name to one of {defined[:20]}."
        )
