"""Each experiment's chance of a pass under latent classes, given that it may run."""

from functools import lru_cache
from typing import Any

import numpy as np

from bayespao.structure.diagram import Diagram, build_diagram
from bayespao.structure.structure import Structure


def pass_rates(structure: Structure, weights: Any, rates: Any, stack: Any = np.stack) -> Any:
    """Average `rates[..., class, experiment]` over the items on which each experiment may run.

    A precondition favours the classes that tend to meet it. The arguments are arrays, or tensors
    with `stack` to match.
    """
    shares = weights[..., None]
    one_class = isinstance(weights, np.ndarray) and weights.shape[-1] == 1
    if one_class or not (isinstance(structure, Structure) and structure.requires):
        return (shares * rates).sum(axis=-2)
    diagram, never = _guards(structure), 0 * weights
    holds = [never, never + 1]
    for experiment, failed, passed in diagram.nodes[2:]:
        rate = rates[..., experiment]
        holds.append((1 - rate) * holds[failed] + rate * holds[passed])
    may_run = []
    for guard in structure.circuit.guards:
        chance = holds[diagram.roots[guard >> 1]]
        may_run.append(1 - chance if guard & 1 else chance)
    shares = shares * (stack(may_run, axis=-1) + 1e-100)
    return (shares * rates).sum(axis=-2) / shares.sum(axis=-2)


@lru_cache(maxsize=4)
def _guards(structure: Structure) -> Diagram:
    circuit = structure.circuit
    return build_diagram(circuit, sorted({guard >> 1 for guard in circuit.guards}))
