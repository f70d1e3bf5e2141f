"""The simulated trees of Seppi's report on Empirical Bayes assisted search."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Literal

import numpy as np

from bayespao.arguments import number, one_of, whole_number
from bayespao.display import Summary
from bayespao.errors import TooLargeError
from bayespao.inference.heuristic_spread import Floats

type State = tuple[int, int]

MOST_INNER_NODES = 20_000_000


@dataclass(frozen=True, repr=False, eq=False)
class RandomTree(Summary):
    """A tree whose leaves are its goals. A state is `(depth, position at that depth)`.

    Attributes
    ----------
    branching, depth : int
        The children of each inner node, and the depth of every leaf.
    noise : float
        The standard deviation of the heuristic's error.
    distribution : str
        Of the edge costs and of the errors.
    """

    branching: int
    depth: int
    noise: float
    distribution: str
    _edges: list[Floats] = field(repr=False)
    _to_go: list[Floats] = field(repr=False)
    _estimates: list[Floats] = field(repr=False)
    _least_leaf: Floats = field(repr=False)
    _leaf_seed: int = field(repr=False)

    start = (0, 0)

    @property
    def problem(self) -> tuple[State, Callable[..., Any], Callable[..., Any], Callable[..., Any]]:
        """The first four arguments of `bhs`."""
        return self.start, self.successors, self.heuristic, self.is_goal

    @property
    def optimal_cost(self) -> float:
        """The cost of the cheapest path from the root to a leaf."""
        return self.cost_to_go(self.start)

    def successors(self, state: State) -> list[tuple[State, float]]:
        """Return each child with the cost of its edge."""
        depth, position = state
        if depth == self.depth:
            return []
        first, last = position * self.branching, (position + 1) * self.branching
        is_inner = depth + 1 < self.depth
        costs = self._edges[depth][first:last] if is_inner else self._leaf_edges(position)
        return list(zip(zip(repeat(depth + 1), range(first, last)), costs.tolist(), strict=True))

    def heuristic(self, state: State) -> float:
        """Return the noisy estimate of the cost to go: the same at each call."""
        return 0.0 if self.is_goal(state) else self._estimates[state[0]].item(state[1])

    def is_goal(self, state: State) -> bool:
        """Return whether the state is a leaf."""
        return state[0] == self.depth

    def cost_to_go(self, state: State) -> float:
        """Return the true cost from the state to its cheapest leaf."""
        return 0.0 if self.is_goal(state) else self._to_go[state[0]].item(state[1])

    def gap(self, cost: float) -> float:
        """Return the share by which a cost exceeds the optimum."""
        return max(cost / self.optimal_cost - 1, 0.0)

    def facts(self) -> dict[str, str]:
        """Return the rows of the summary table."""
        return {
            "shape": f"depth {self.depth}, branching {self.branching}",
            "noise": f"{self.distribution}, sd {self.noise:.4g}",
            "optimal cost": f"{self.optimal_cost:.6g}",
        }

    def _leaf_edges(self, position: int) -> Floats:
        """Draw a family of leaves given its cheapest, above which the rest are independent."""
        rng = np.random.default_rng([self._leaf_seed, position])
        least = self._least_leaf[position]
        ranks = least + (1 - least) * rng.random(self.branching)
        ranks[rng.integers(self.branching)] = least
        return 100 + _standard(ranks, self.distribution)


def random_tree(
    branching: int = 20,
    *,
    depth: int = 4,
    noise_variance: float = 10.0,
    distribution: Literal["normal", "uniform"] = "normal",
    bias: float = 0.0,
    random_seed: int | np.random.Generator | None = None,
) -> RandomTree:
    """Draw a tree as in section 4 of the report.

    Edge costs have mean 100 and variance 1. The heuristic is the true cost to go, times
    `1 + bias`, plus noise. Leaves are drawn when they are first asked for, so the 6 million of a
    tree with branching 50 cost nothing.

    Parameters
    ----------
    branching, depth : int
        The children of each inner node, and the depth of every leaf.
    noise_variance : float
        The variance of the heuristic's error.
    distribution : {"normal", "uniform"}
        Of edge costs and errors alike: the report's Figure 2, or its Figure 3.
    bias : float
        The share by which the heuristic overestimates.
    random_seed : int or numpy.random.Generator, optional
        One seed gives the same edges and standardised errors at any `noise_variance` and `bias`.

    Examples
    --------
    >>> tree = random_tree(3, depth=2, random_seed=0)
    >>> [child for child, cost in tree.successors(tree.start)]
    [(1, 0), (1, 1), (1, 2)]
    """
    branching = whole_number("branching", branching, low=1)
    depth = whole_number("depth", depth, low=1)
    noise = math.sqrt(number("noise_variance", noise_variance))
    bias = number("bias", bias, low=-1)
    one_of("distribution", distribution, ("normal", "uniform"))
    if (depth - 1) * math.log(max(branching, 1.01)) > math.log(MOST_INNER_NODES):
        raise TooLargeError(
            f"A tree of branching {branching} and depth {depth} is too large; "
            f"keep branching ** (depth - 1) under {MOST_INNER_NODES:,}."
        )
    rng = np.random.default_rng(random_seed)

    def draw(level: int) -> Floats:
        if distribution == "normal":
            return rng.standard_normal(branching**level)
        return _standard(rng.random(branching**level), distribution)

    edges = [100 + draw(level) for level in range(1, depth)]
    least_leaf = -np.expm1(-rng.standard_exponential(branching ** (depth - 1)) / branching)
    to_go = [100 + _standard(least_leaf, distribution)]
    for costs in reversed(edges):
        to_go.insert(0, (costs + to_go[0]).reshape(-1, branching).min(axis=1))
    estimates = [true * (1 + bias) + noise * draw(level) for level, true in enumerate(to_go)]
    leaf_seed = int(rng.integers(2**63))
    return RandomTree(
        branching, depth, noise, distribution, edges, to_go, estimates, least_leaf, leaf_seed
    )


def _standard(rank: Floats, distribution: str) -> Floats:
    """Return quantiles of the distribution with mean 0 and variance 1."""
    if distribution == "uniform":
        return math.sqrt(12) * (rank - 0.5)
    from scipy.special import ndtri

    return ndtri(rank)
