"""What a search returns."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayespao.display import Summary
from bayespao.inference.heuristic_families import Families, chance_of_any_below
from bayespao.inference.heuristic_spread import Floats, Integers
from bayespao.search.nodes import DROPPED, OPEN, STATUS_NAMES, Nodes, NodeTable, name
from bayespao.search.paper import score_alone
from bayespao.search.pooled import FIT, LEVEL, ceiling, guessed_spread, informs, note_all, score_all
from bayespao.search.states import decode_states, encode_states

if TYPE_CHECKING:
    import pandas as pd
    import pymc as pm
    import xarray as xr


@dataclass(frozen=True, repr=False, eq=False)
class SearchResult(Summary):
    """The best path that a search found, its statistics, and its posterior.

    Attributes
    ----------
    status : {"solved", "exhausted", "stopped"}
        ``"solved"``: a path was found, and no node still in the queue promised a cheaper one.
        That proves it optimal only for A* without a beam, if the heuristic never overestimates.
        ``"exhausted"``: no path exists, if the heuristic's dead ends are real.
        ``"stopped"``: a limit cut the search short, or the beam dropped nodes and found no goal.
    limit : str or None
        The name of the option that stopped the search.
    expanded : int
        The calls of `successors`. A state that is reopened counts again.
    method : str
        How nodes were ranked: the method asked for, or ``"A*"`` if there was no noise.
    z, beam_width, seconds, random_seed
        The key's optimism, the beam's width, the time taken, and the seed of the posterior draws.
    corrected : bool
        Whether an error model took its bias off the estimates.
    states, nodes, goal
        Every state in the order of discovery, what is known of each, and the best goal's place.
    """

    status: Literal["solved", "exhausted", "stopped"]
    limit: str | None
    expanded: int
    method: str
    z: float
    beam_width: int | None
    seconds: float
    random_seed: int
    corrected: bool
    goal: int | None
    states: list[Hashable]
    nodes: NodeTable

    @cached_property
    def path(self) -> list[Any] | None:
        """The states from the start to the best goal found, or None."""
        if self.goal is None:
            return None
        return [self.states[node] for node in self.nodes.lineage(self.goal)]

    @cached_property
    def cost(self) -> float:
        """The sum of the step costs of `path`; infinity if there is none."""
        if self.goal is None:
            return math.inf
        return math.fsum(self.nodes.step[self.nodes.lineage(self.goal)])

    @property
    def generated(self) -> int:
        """The number of distinct states seen, besides the start."""
        return len(self.states) - 1

    @cached_property
    def _ceiling_and_guess(self) -> tuple[float, float]:
        rows = self.nodes.rows()
        return ceiling(rows), guessed_spread(rows)

    @cached_property
    def fitted(self) -> Integers:
        """The nodes that inform the model: all but goals, dead ends and their stand-ins."""
        nodes, (most, _) = self.nodes, self._ceiling_and_guess
        return np.flatnonzero(informs(nodes.status, nodes.estimate, most))

    @cached_property
    def families(self) -> Families:
        """The estimates of `fitted`, by family."""
        nodes, node = self.nodes, self.fitted[self.nodes.depth[self.fitted].argsort(kind="stable")]
        columns: list[Any] = [nodes.estimate, nodes.variance, nodes.arrival]
        columns += [nodes.family, nodes.depth]
        families = Families.of(node, *(column[node] for column in columns))
        return replace(families, guess=self._ceiling_and_guess[1]).likelier()

    def scored(self, *, pooled: bool) -> tuple[Nodes, np.ndarray]:
        """Return rows with the pooled beliefs or the heuristic's own, and the depths' means."""
        nodes, families, fit = self.nodes.rows(), self.families, np.zeros(1, FIT)[0]
        levels = np.zeros(self.nodes.depth.max() + 1, LEVEL)
        if pooled and families.siblings.variance.any():
            fit["within2"], fit["between2"], fit["doubt2"] = families.spreads
            fit["ceiling"], fit["totals"] = self._ceiling_and_guess[0], families.totals
        note_all(nodes, levels, fit)
        score_all(nodes, levels, fit)
        return nodes, levels

    @cached_property
    def beliefs(self) -> tuple[Floats, Floats]:
        """The mean and sd of each node's cost to go, by `method`, given all the estimates."""
        nodes, _ = self.scored(pooled=self.method == "pooled")
        if self.method == "paper" and len(self.families.node):
            for kin in np.split(self.families.node, self.families.siblings.starts[1:]):
                score_alone(nodes, kin, self.nodes.arrival[kin])
        return nodes["mean"].copy(), nodes["sd"].copy()

    @cached_property
    def prob_better(self) -> float:
        """The posterior probability that a node left unexpanded leads to a cheaper solution.

        It comes from the pooled model, whichever method ranked the nodes. It takes the estimates
        as unbiased and the waiting nodes' solutions as distinct, so it runs high where paths merge.
        """
        nodes = self.nodes
        waiting = np.isin(nodes.status, (OPEN, DROPPED))
        if self.goal is None:
            return float(waiting.any())
        room = self.cost * (1 - 1e-12) - nodes.cost
        room[~waiting | (room <= 0)] = -np.inf
        if not (families := self.families).siblings.variance.any():
            return float((nodes.estimate < room).any())
        rng = np.random.default_rng(self.random_seed)
        return chance_of_any_below(families, room[families.node], rng)

    @cached_property
    def modelled(self) -> Families:
        """The estimates behind `model` and `idata`: all of them, or a sample of a large search."""
        return self.families.sample(np.random.default_rng(self.random_seed))

    @cached_property
    def model(self) -> "pm.Model":
        """The hierarchical Normal model of the search's estimates."""
        from bayespao.inference.heuristic_models import search_model

        return search_model(self.modelled)

    @cached_property
    def idata(self) -> "xr.DataTree":
        """Independent draws from the posterior of `model`, made without PyMC."""
        from bayespao.inference.heuristic_draws import search_posterior

        return search_posterior(self.modelled, np.random.default_rng(self.random_seed))

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each node, in the order of discovery.

        `cost` is that of the path to the node. `estimate` and `noise` are the heuristic's, and
        `mean` and `sd` are the method's belief about the cost to go. `cost_to_go` is given
        where the search revealed it: along `path`, and where all children are goals or dead ends.
        `at_least` is the floor on it that holds if `path` is optimal.
        """
        import pandas as pd

        nodes = self.nodes
        return pd.DataFrame(
            {
                "state": pd.Series(self.states, dtype=object),
                "parent": nodes.parent,
                "family": nodes.family,
                "depth": nodes.depth,
                "status": np.array(STATUS_NAMES)[nodes.status],
                "cost": nodes.cost,
                "estimate": nodes.estimate,
                "noise": np.sqrt(nodes.variance),
                "mean": self.beliefs[0],
                "sd": self.beliefs[1],
                "cost_to_go": nodes.revealed_to_go(self.goal),
                "at_least": np.nan if self.goal is None else self.cost - nodes.cost,
            }
        ).rename_axis("node")

    def facts(self) -> dict[str, str]:
        """Return the rows of the summary table."""
        noisy = self.method != "A*"
        facts = {"status": f"stopped by {self.limit}" if self.limit else self.status}
        if self.path is not None:
            shown = [name(state) for state in self.path[:3] + self.path[3:][-3:]]
            shown[3:3] = [f"({len(self.path) - 6:,} more)"] * (len(self.path) > 6)
            facts |= {"cost": f"{self.cost:.6g}", "path": "\n".join(shown)}
        facts["method"] = f"{self.method}, z = {self.z:g}" if noisy else self.method
        facts["method"] += f", beam of {self.beam_width}" * bool(self.beam_width)
        facts["nodes"] = f"{self.expanded:,} expanded, {self.generated:,} generated"
        if noisy and self.path is not None:
            facts["chance of better"] = f"{self.prob_better:.0%}, if the heuristic is unbiased"
        return facts

    def to_record(self) -> dict[str, Any]:
        """Return the result as plain data. A state that JSON cannot hold is refused by name."""
        record = {field.name: getattr(self, field.name) for field in fields(self)}
        columns = {field.name: getattr(self.nodes, field.name) for field in fields(self.nodes)}
        return record | {"states": encode_states(self.states), "nodes": columns}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "SearchResult":
        """Rebuild a result from `to_record`."""
        states, nodes = decode_states(record["states"]), NodeTable(**record["nodes"])
        parts: dict[str, Any] = record | {"states": states, "nodes": nodes}
        return cls(**parts)
