"""Fitting a heuristic's error model to solved instances."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayespao.errors import BayesPAOError
from bayespao.inference.error_model import ErrorModel, Solved
from bayespao.inference.heuristic_spread import Integers
from bayespao.search.nodes import name
from bayespao.search.result import SearchResult
from bayespao.seeds import checked_seed, fixed_seed, generator

type Instance = SearchResult | pd.DataFrame

FEWEST_KNOWN = 8
"""The known costs to go that a band of depths needs."""

MOST_BANDS, MOST_FAMILIES, MOST_SIBLINGS, MOST_RIVALS = 8, 120, 30, 300
"""The size of the sample that is fitted."""


def fit_error_model(
    solved: Instance | Iterable[Instance],
    *,
    heavy_tails: bool = False,
    random_seed: int | np.random.Generator | None = None,
    progressbar: bool = True,
    **options: Any,
) -> ErrorModel:
    """Learn a heuristic's bias and noise by depth from solved instances.

    Siblings share a bias, so no search can see it by comparing them. Solved instances show it.

    Parameters
    ----------
    solved : SearchResult or DataFrame, or several
        One for each instance. A result's path is taken as optimal, so solve with a high `z` or a
        wide beam. A frame has the columns `depth`, `estimate` and `cost_to_go` (NaN where
        unknown), and may have `family` and `at_least`, as `SearchResult.to_frame` does. If an
        exact solver is at hand, fill that frame's `cost_to_go` from it.
    heavy_tails : bool
        Give the errors a Student t distribution, so that a few wild ones do not sway the bias.
    random_seed : int or numpy.random.Generator, optional
        Fixes the choice of families, when there are over 120, and the posterior draws.
    progressbar : bool
        Show the sampler's progress.
    **options
        Passed to `pm.sample`. There are 4 chains of 1,500 draws, unless they say otherwise.
    """
    rng = generator(checked_seed(random_seed))
    data = gather(solved, rng)
    seed = fixed_seed(rng)
    return ErrorModel.sampled(
        data, heavy_tails=bool(heavy_tails), random_seed=seed, progressbar=progressbar, **options
    )


def gather(solved: Instance | Iterable[Instance], rng: np.random.Generator) -> Solved:
    """Return a sample of the families in which some cost to go is known, spread over the depths."""
    many = isinstance(solved, Iterable) and not isinstance(solved, pd.DataFrame | str)
    frames = [_frame(instance) for instance in (solved if many else [solved])]  # type: ignore
    _require_known(sum(int(frame.known.sum()) for frame in frames))
    nodes = pd.concat(frames, keys=range(len(frames)), names=["instance"]).reset_index("instance")
    nodes["level"] = nodes.groupby(["instance", "depth"]).ngroup()
    nodes["family"] = nodes.groupby(["level", "family"]).ngroup()
    nodes["on_path"] = np.isclose(nodes.cost_to_go, nodes.at_least, rtol=1e-9, atol=0)
    if alone := _depends_on_the_path(nodes):
        nodes = nodes[nodes.on_path | nodes.groupby("family").known.transform("all")]
        _require_known(len(nodes))
    nodes = nodes.sample(frac=1, random_state=rng)
    firsts = _bands(np.sort(nodes.depth[nodes.known]))
    nodes["depth"] = firsts[np.maximum(firsts.searchsorted(nodes.depth, "right") - 1, 0)]
    if alone:
        nodes["family"] = nodes.groupby(["instance", "depth"]).ngroup()

    informed = nodes.groupby("family").known.transform("any")
    families = nodes[informed].drop_duplicates("family").groupby("depth")
    chosen = nodes[nodes.family.isin(families.head(MOST_FAMILIES // len(firsts)).family)]
    nodes = pd.concat([chosen, _rivals(chosen, nodes[~informed])])
    nodes = nodes.sort_values(["depth", "family", "known"], ascending=[True, True, False])
    nodes = nodes.groupby("family").head(MOST_SIBLINGS)
    data = Solved(*(nodes[x].to_numpy() for x in Solved.__dataclass_fields__))
    slope, noise = data.rough_fit
    if noise <= 1e-9 * np.abs(data.estimate[data.known]).max():
        raise BayesPAOError(
            f"Every estimate is exactly {slope:.6g} times its cost to go, so there is no noise to "
            "model; search without an error model."
        )
    return data


def _require_known(count: int) -> None:
    if count < FEWEST_KNOWN:
        raise BayesPAOError(
            f"The instances hold {count} estimates whose cost to go is known; "
            f"solve more of them, for at least {FEWEST_KNOWN}."
        )


def _depends_on_the_path(nodes: pd.DataFrame) -> bool:
    """Return whether siblings' estimates go with their path costs, as they do in most graphs.

    The model takes siblings as alike before their estimates are seen. Where they are not, those
    whose cost to go is unknown would distort the bias, and only known ones can measure it.
    """
    floored = nodes.dropna(subset="at_least")
    families = floored.groupby("family")[["at_least", "estimate"]]
    saving, estimate = (families.transform("mean") - floored[["at_least", "estimate"]]).to_numpy().T
    covariance, freedom = abs(saving @ estimate), len(floored) - families.ngroups
    is_large = covariance > 0.1 * (saving @ saving)
    return bool(
        is_large and covariance**2 * freedom > 9 * (saving @ saving) * (estimate @ estimate)
    )


def _rivals(chosen: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """Return the nodes of other families that came nearest to beating the chosen solutions' nodes.

    A solution's node is the cheapest of its whole depth, not just of its family. Without these
    nodes' floors it would seem typical, and the heuristic would seem to overestimate.
    """
    rivals = others[others.level.isin(chosen.level[chosen.on_path]) & others.at_least.notna()]
    ranked = rivals.sort_values("at_least", ascending=False).groupby("level")
    return ranked.head(MOST_RIVALS // max(ranked.ngroups, 1))


def _bands(depths: Integers) -> Integers:
    """Return the least depth of each band, given the sorted depths of the known costs to go."""
    distinct = len(np.unique(depths))
    size = max(FEWEST_KNOWN, len(depths) // MOST_BANDS + 1 if distinct > MOST_BANDS else 0)
    firsts, at = [], 0
    while len(depths) - at >= min(size, len(depths)):
        firsts.append(depths[at])
        at = int(depths.searchsorted(depths[min(at + size, len(depths)) - 1], "right"))
    return np.array(firsts)


def _frame(instance: object) -> pd.DataFrame:
    """Return an instance's estimates, less those of goals, dead ends and the start."""
    if isinstance(instance, SearchResult):
        if instance.corrected:
            raise BayesPAOError(
                "A result's estimates were already corrected by an error model; "
                "solve the instances without error_model=."
            )
        instance = instance.to_frame().iloc[instance.fitted]
    if not isinstance(instance, pd.DataFrame):
        raise BayesPAOError(f"solved holds {name(instance)}; give search results or DataFrames.")
    if missing := [x for x in ("depth", "estimate", "cost_to_go") if x not in instance]:
        raise BayesPAOError(f"A frame of solved nodes has no column {missing[0]!r}; add it.")
    frame = pd.DataFrame({"at_least": np.nan}, range(len(instance)))
    for column in {"depth", "estimate", "cost_to_go", "at_least"}.intersection(instance.columns):
        try:
            frame[column] = instance[column].to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise BayesPAOError(f"The column {column!r} must hold numbers ({error}).") from None
    for depth in frame.depth[~((frame.depth >= 0) & (frame.depth % 1 == 0))][:1]:
        raise BayesPAOError(f"A depth is {depth}; give whole numbers of at least 0.")
    frame["family"] = pd.factorize(instance["family"])[0] if "family" in instance else 0
    useful = np.isfinite(frame.estimate) & ~np.isinf(frame.cost_to_go)
    if "status" in instance:
        useful &= ((instance["status"] != "goal") & (instance["depth"] > 0)).to_numpy()
    return frame.assign(known=frame.cost_to_go.notna())[useful].astype({"depth": int})
