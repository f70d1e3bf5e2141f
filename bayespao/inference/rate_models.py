"""PyMC models of success probabilities."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from bayespao.arguments import one_of, whole_number
from bayespao.errors import BayesPAOError
from bayespao.inference.likelihood import observe
from bayespao.inference.marginals import pass_rates
from bayespao.inference.population import Population
from bayespao.inference.priors import Priors, PriorsLike, as_priors
from bayespao.inference.sample import Sample, make_sample
from bayespao.logs.counts import Counts
from bayespao.logs.reduce import count_log, count_rows
from bayespao.structure.structure import Structure

type Pooling = Literal["none", "experiments", "groups"]


def rates_model(
    structure: Structure,
    log: Any = None,
    *,
    pooling: Pooling | None = None,
    groups: Hashable | None = None,
    classes: int = 1,
    priors: PriorsLike = None,
    known: Mapping[str, float] | None = None,
    **read_options: Any,
) -> pm.Model:
    """Build a model of the success probabilities, without fitting it.

    Every model defines ``p`` by ``experiment``, and observes ``outcome`` by ``item`` and
    ``experiment``: 1, 0, or -1 where the experiment did not run.

    Parameters
    ----------
    log
        A DataFrame or a path, or a mapping from each group's name to its log. Without one the
        model is its prior.
    pooling
        ``"none"``: each rate has its own Beta prior. ``"experiments"``: the rates share a Beta
        prior of unknown ``mean`` and ``strength``; an experiment named in `priors` keeps its own.
        ``"groups"``: each group's rates ``p_group`` scatter about ``p``. The default is
        ``"groups"`` if there are groups, and otherwise ``"none"``.
    groups
        The column of a DataFrame that names each item's group.
    classes
        The number of latent classes, within which experiments are independent.
    known
        Probabilities that need no learning.
    **read_options
        As for `read_log`.

    Examples
    --------
    >>> checks = Structure("a & b", costs={"a": 1, "b": 2})
    >>> rates_model(checks, pooling="experiments").free_RVs
    [mean, strength, p]
    """
    grouped = groups is not None or isinstance(log, Mapping)
    pooling = pooling or ("groups" if grouped else "none")
    one_of("pooling", pooling, ("none", "experiments", "groups"))
    if grouped != (pooling == "groups"):
        raise BayesPAOError(
            f"pooling is {pooling!r} and the log has {'' if grouped else 'no '}groups. Use "
            "pooling='groups' with groups=COLUMN, or with a mapping from group to log."
        )
    if whole_number("classes", classes, low=1) > 1 and pooling != "none":
        raise BayesPAOError(f"classes is {classes} with pooling={pooling!r}; use one or the other.")
    priors = as_priors(priors)
    if grouped:
        logs = _by_group(log, groups)
        parts = {name: count_log(structure, part, **read_options) for name, part in logs.items()}
        return _group_model(parts, priors, known)
    if log is None:
        log = count_rows(structure.experiments, np.zeros((0, len(structure.experiments)), np.int8))
    counts = count_log(structure, log, **read_options)
    sample = make_sample(counts, priors, known)
    return _model(structure, counts, sample, classes, priors if pooling == "experiments" else None)


def population_model(population: Population) -> pm.Model:
    """Return the model that `population` was fitted under."""
    return _model(population.structure, population.counts, population.sample, population.n_classes)


def _model(
    structure: Structure, counts: Counts, sample: Sample, classes: int, pool: Priors | None = None
) -> pm.Model:
    with _blank(counts, sample) as model:
        if classes == 1:
            a, b = (sample.a, sample.b) if pool is None else _pooled(counts, sample, pool)
            weights, rates = np.ones(1), _rates("p", sample, a, b)[None, :]
        else:
            model.add_coord("latent_class", np.arange(classes))
            concentration = np.full(classes, sample.class_weight)
            weights = pm.Dirichlet("class_weights", concentration, dims="latent_class")
            rates = _rates("class_rates", sample, sample.a, sample.b, "latent_class")
            pm.Deterministic(
                "p", pass_rates(structure, weights, rates, pt.stack), dims="experiment"
            )
        observe(counts.patterns, sample.weights, weights, rates)
    return model


def _group_model(
    parts: dict[str, Counts], priors: Priors, known: Mapping[str, float] | None
) -> pm.Model:
    counts = Counts(
        next(iter(parts.values())).experiments,
        np.concatenate([part.patterns for part in parts.values()]),
        np.concatenate([part.totals for part in parts.values()])[None, :],
    )
    group = np.repeat(np.arange(len(parts)), [len(part.patterns) for part in parts.values()])
    sample = make_sample(counts, priors, known)
    with _blank(counts, sample) as model:
        model.add_coord("group", list(parts))
        p, strength = _rates("p", sample, sample.a, sample.b), _strength(priors)
        rates = _rates("p_group", sample, p * strength, (1 - p) * strength, "group")
        observe(counts.patterns, sample.weights, np.ones(1), rates[:, None, :], group)
    return model


def _blank(counts: Counts, sample: Sample) -> pm.Model:
    coords = {"experiment": list(counts.experiments)}
    if not sample.free.all():
        coords["free_experiment"] = [counts.experiments[e] for e in np.flatnonzero(sample.free)]
    return pm.Model(coords=coords, model=None)


def _rates(name: str, sample: Sample, a: Any, b: Any, *dims: str) -> Any:
    """Add Beta rates by `dims` and experiment, with the known ones held at their values."""
    if sample.free.all():
        return pm.Beta(name, a, b, dims=(*dims, "experiment"))
    free = np.flatnonzero(sample.free)
    drawn = pm.Beta(f"{name}_free", a[free], b[free], dims=(*dims, "free_experiment"))
    held = pt.zeros((*drawn.shape[:-1], 1)) + np.nan_to_num(sample.known)
    return pm.Deterministic(name, held[..., free].set(drawn), dims=(*dims, "experiment"))


def _pooled(counts: Counts, sample: Sample, priors: Priors) -> tuple[Any, Any]:
    """Return the parameters of each rate's prior: the pool's, unless it was given its own."""
    mean, strength = pm.Beta("mean", *priors.pooled_mean), _strength(priors)
    own = np.array([name in priors.rates for name in counts.experiments])
    return pt.where(own, sample.a, mean * strength), pt.where(own, sample.b, (1 - mean) * strength)


def _strength(priors: Priors) -> Any:
    median, spread = priors.pooled_strength
    return pm.LogNormal("strength", np.log(median), spread)


def _by_group(log: Any, column: Hashable | None) -> dict[str, Any]:
    if isinstance(log, Mapping) and column is None:
        parts = list(log.items())
    elif not isinstance(log, pd.DataFrame) or column not in log.columns:
        raise BayesPAOError(
            f"groups is {column!r}, which is not a column of a DataFrame log. Name one, or give "
            "the log as a mapping from group to log."
        )
    elif log[column].isna().any():
        raise BayesPAOError(f"Column {column!r} has a blank; give every item its group.")
    else:
        parts = list(log.groupby(log[column], sort=False, observed=True))
    named = {str(name): part for name, part in parts}
    if not named or len(named) < len(parts):
        names = [name for name, _ in parts]
        raise BayesPAOError(f"The groups are {names}; give at least one, each with its own name.")
    return named
