"""PyMC models of success probabilities."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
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
from bayespao.logs.reduce import count_groups, count_log, count_rows
from bayespao.structure.structure import Structure

type Pooling = Literal["none", "experiments", "groups"]


def rates_model(
    structure: Structure,
    log: Any = None,
    *,
    pooling: Pooling | None = None,
    groups: str | None = None,
    classes: int = 1,
    priors: PriorsLike = None,
    known: Mapping[str, float] | None = None,
    **read_options: Any,
) -> pm.Model:
    """Build a model of the success probabilities, without fitting it.

    Every model defines ``p`` by ``experiment``, and observes ``outcome`` by ``trial``: 1 or 0 for
    each cell that ran. Its log-likelihood is by item.

    Parameters
    ----------
    log
        A DataFrame or a path, or a mapping from each group's name to its log. Without one the
        model is its prior, and a group whose log is None learns from the others alone.
    pooling
        ``"none"``: each rate has its own Beta prior. ``"experiments"``: the rates share a Beta
        prior of unknown ``mean`` and ``strength``; an experiment named in `priors` keeps its own.
        ``"groups"``: ``p`` is also by ``group``, and its log-odds scatter about those of
        ``typical_rates``. The default is ``"groups"`` if there are groups, else ``"none"``.
    groups
        The column of the log that names each item's group.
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
    if whole_number("classes", classes, low=1) > 1 and pooling == "experiments":
        raise BayesPAOError(f"classes is {classes} with pooling={pooling!r}; use one or the other.")
    priors = as_priors(priors)
    if grouped:
        parts = _count_parts(structure, log, groups, read_options)
        return _group_model(structure, parts, classes, priors, known)
    counts = _count(structure, log, read_options)
    sample = make_sample(counts, priors, known, counts.weights)
    return _model(structure, counts, sample, classes, priors if pooling == "experiments" else None)


def population_model(population: Population) -> pm.Model:
    """Return the model that `population` was fitted under."""
    return _model(population.structure, population.counts, population.sample, population.n_classes)


def _model(
    structure: Structure, counts: Counts, sample: Sample, classes: int, pool: Priors | None = None
) -> pm.Model:
    with _blank(counts, sample, classes) as model:
        if classes == 1:
            a, b = (sample.a, sample.b) if pool is None else _pooled(counts, sample, pool)
            weights, rates = pt.ones(1), _rates("p", sample, a, b)[None, :]
        else:
            weights = _weights("class_weights", sample, classes)
            rates = _rates("class_rates", sample, sample.a, sample.b, "latent_class")
            p = pass_rates(structure, weights, rates, pt.stack)
            pm.Deterministic("p", p, dims="experiment")
        observe(counts.patterns, sample.weights, weights[None], rates[None])
    return model


def _group_model(
    structure: Structure,
    parts: dict[str, Counts],
    classes: int,
    priors: Priors,
    known: Mapping[str, float] | None,
) -> pm.Model:
    """Shift each group's log-odds, of a pass and of each class, from the typical ones.

    The shifts sum to zero over groups, so that they cannot trade off against the typical value.
    Dimensions go class, experiment, group in every variable, as az.summary needs for its labels.
    """
    counts = Counts(
        tuple(structure.experiments),
        np.concatenate([part.patterns for part in parts.values()]),
        np.concatenate([part.totals for part in parts.values()])[None, :],
    )
    group = np.repeat(np.arange(len(parts)), [len(part.patterns) for part in parts.values()])
    amounts = [part.totals if part.weights is None else part.weights for part in parts.values()]
    sample = make_sample(counts, priors, known, np.concatenate(amounts))
    by_class = ("latent_class",) * (classes > 1)
    with _blank(counts, sample, classes) as model:
        model.add_coord("group", list(parts))
        weights = pt.ones((len(parts), 1))
        if by_class:
            shares = pt.log(_weights("typical_weights", sample, classes))
            tilt = pm.ZeroSumNormal("class_offset", n_zerosum_axes=2, dims=(*by_class, "group"))
            weights = pt.special.softmax(shares + priors.group_spread * tilt.T, axis=-1)
        typical = _rates("typical_rates", sample, sample.a, sample.b, *by_class)
        odds = pm.math.logit(pt.where(sample.free, pt.atleast_2d(typical), 0.5))
        shifted = pt.sigmoid(odds + _rate_shifts(list(parts.values()), priors).T[:, None, :])
        rates = pt.where(sample.free, shifted, np.nan_to_num(sample.known))
        if by_class:
            pm.Deterministic("class_weights", weights.T, dims=(*by_class, "group"))
            dims = (*by_class, "experiment", "group")
            pm.Deterministic("class_rates", rates.transpose(1, 2, 0), dims=dims)
        p = pass_rates(structure, weights, rates, pt.stack) if by_class else rates[:, 0]
        pm.Deterministic("p", p.T, dims=("experiment", "group"))
        observe(counts.patterns, sample.weights, weights, rates, group)
    return model


def _blank(counts: Counts, sample: Sample, classes: int) -> pm.Model:
    coords: dict[str, Any] = {"experiment": list(counts.experiments)}
    if not sample.free.all():
        coords["free_experiment"] = [counts.experiments[e] for e in np.flatnonzero(sample.free)]
    if classes > 1:
        coords["latent_class"] = np.arange(classes)
    return pm.Model(coords=coords, model=None)


def _weights(name: str, sample: Sample, classes: int) -> Any:
    return pm.Dirichlet(name, np.full(classes, sample.class_weight), dims="latent_class")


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
    median, spread = priors.pooled_strength
    mean = pm.Beta("mean", *priors.pooled_mean)
    strength = pm.LogNormal("strength", np.log(median), spread)
    own = np.array([name in priors.rates for name in counts.experiments])
    return pt.where(own, sample.a, mean * strength), pt.where(own, sample.b, (1 - mean) * strength)


def _rate_shifts(parts: list[Counts], priors: Priors) -> Any:
    """Return Normal shifts of log-odds by experiment and group, of deviation ``rate_spread``.

    ``rate_offset`` is a shift in units of its own posterior deviation, roughly. That is the
    non-centred form where an experiment has few trials, and the centred one where it has many.
    """
    passes, trials = np.array([(part.passes, part.trials) for part in parts]).swapaxes(0, 1)
    information = np.median(passes * (trials - passes) / np.maximum(trials, 1), axis=0)
    spread = pm.HalfNormal("rate_spread", priors.group_spread)
    scale = pt.sqrt(1 + spread**2 * information)[:, None]
    return spread / scale * pm.ZeroSumNormal("rate_offset", scale, dims=("experiment", "group"))


def _count(structure: Structure, log: Any, options: dict[str, Any]) -> Counts:
    if log is None:
        return count_rows(structure.experiments, np.zeros((0, len(structure.experiments)), np.int8))
    return count_log(structure, log, **options)


def _count_parts(
    structure: Structure, log: Any, column: str | None, options: dict[str, Any]
) -> dict[str, Counts]:
    if isinstance(log, Mapping) and column is None:
        names = [str(name) for name in log]
        parts = {str(name): _count(structure, part, options) for name, part in log.items()}
    elif isinstance(log, Mapping | None) or column is None:
        raise BayesPAOError(
            f"groups is {column!r}; give it with one log that has such a column, or leave it out "
            "and give a mapping from group to log."
        )
    else:
        parts = count_groups(structure, log, column, **options)
        names = list(parts)
    if len(parts) < max(len(names), 2):
        raise BayesPAOError(f"The groups are {names}; give two or more, each with its own name.")
    return parts
