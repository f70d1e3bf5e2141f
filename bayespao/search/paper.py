"""The report's beliefs: each family's total costs, shrunk by maximum likelihood."""

import numpy as np

from bayespao.inference.heuristic_spread import Floats, Integers
from bayespao.inference.shrinkage import shrink
from bayespao.search.nodes import Nodes


def score_alone(nodes: Nodes, family: Integers | list[int], path_cost: Floats) -> None:
    """Write the belief about each of some siblings, none of which is a goal or a dead end."""
    noise = np.sqrt(nodes["variance"][family])
    fit = shrink(path_cost + nodes["estimate"][family], noise, method="mle")
    nodes["mean"][family], nodes["sd"][family] = fit.mean - path_cost, fit.sd
