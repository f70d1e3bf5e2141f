"""Pictures of a structure and of a strategy."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from matplotlib.figure import Figure

from bayespao.arguments import whole_number
from bayespao.errors import BayesPAOError
from bayespao.learning.plan import Plan
from bayespao.report.boxes import Box, draw_boxes
from bayespao.report.canvas import short_labels
from bayespao.report.words import amount, percent
from bayespao.strategy.branches import Branch
from bayespao.strategy.mixture import Mixture
from bayespao.strategy.strategy import Strategy
from bayespao.structure.circuit import Gate
from bayespao.structure.structure import Structure

HOLDS_COLOUR, FAILS_COLOUR = "C0", "C1"


def plot_structure(
    structure: Structure | Strategy | Plan, *, max_nodes: int = 100, figure: Figure | None = None
) -> Figure:
    """Draw the rule as a tree, with each experiment's cost, precondition and set-ups.

    The rule is drawn in its simplest equivalent form, with weights scaled to whole numbers.

    Parameters
    ----------
    structure
        A structure, or a strategy or plan for one.
    max_nodes
        About how many boxes to draw. What is left out is counted in its place.
    figure
        A figure to draw on, in place of a new one.
    """
    found = getattr(structure, "structure", structure)
    if not isinstance(found, Structure):
        raise BayesPAOError(
            f"Cannot draw the rule of a {type(found).__name__}; give a bp.Structure."
        )
    boxes = _rule_boxes(found, whole_number("max_nodes", max_nodes, low=1))
    subtitle = f"{len(found.experiments):,} experiments, costing {amount(found.total_cost)} in all"
    return draw_boxes(boxes, "When the rule holds", subtitle, figure=figure)


def plot_strategy(
    strategy: Strategy | Plan,
    p: Mapping[str, float] | Mixture | None = None,
    *,
    max_nodes: int = 41,
    figure: Figure | None = None,
) -> Figure:
    """Draw a strategy (Definition 3) as a tree, with the chance and cost of each branch.

    A line is as thick as the share of items that take it. Each end shows that share and what
    those items have cost.

    Parameters
    ----------
    strategy
        A strategy, or a plan.
    p
        The chances of passing. A plan has its own. Without them, no chances are shown.
    max_nodes
        How many boxes to draw at most. The likeliest branches are kept.
    figure
        A figure to draw on, in place of a new one.
    """
    if isinstance(strategy, Plan):
        p = strategy.population.mixture if p is None else p
        strategy = strategy.strategy
    if not isinstance(strategy, Strategy):
        raise BayesPAOError(
            f"Cannot draw a {type(strategy).__name__}; give a strategy or a plan, such as "
            "learner.plan."
        )
    root = strategy.branches(p, max_nodes=whole_number("max_nodes", max_nodes, low=1))
    boxes = [*_branch_boxes(root, _labels(strategy.structure.experiments), chances=p is not None)]
    subtitle = "Follow each outcome until the rule holds or fails."
    if p is not None:
        subtitle = f"Expected cost {amount(strategy.expected_cost(p))} per item. {subtitle}"
    return draw_boxes(boxes, "What to run", subtitle, figure=figure, fold=True)


def _labels(names: Sequence[str]) -> dict[str, str]:
    return dict(zip(names, short_labels(names), strict=True))


def _branch_boxes(root: Branch, labels: dict[str, str], *, chances: bool) -> Iterator[Box]:
    nodes = [(root, -1, "")]
    for position, (node, parent, outcome) in enumerate(nodes):
        nodes += zip(node.children[::-1], [position] * 2, ["pass", "fail"], strict=False)
        line = Box(parent, "", edge=outcome)
        so_far = f"total cost {amount(node.spent)}"
        if chances and parent >= 0:
            above = nodes[parent][0].reach
            edge = f"{outcome} {percent(node.reach / above)}" if above else outcome
            line = line._replace(edge=edge, edge_width=0.6 + 5 * node.reach)
            so_far = f"{percent(node.reach)} of items, {so_far}"
        if node.experiment is None:
            name, colour = ("holds", HOLDS_COLOUR) if node.verdict else ("fails", FAILS_COLOUR)
            yield line._replace(name=name, colour=colour, beside=so_far)
        else:
            price, more = f"cost {amount(node.price)}", "" if node.children else "and so on…"
            yield line._replace(name=labels[node.experiment], below=price, beside=more)


def _rule_boxes(structure: Structure, max_nodes: int) -> list[Box]:
    """Unfold the circuit from its root, a level at a time, until the boxes run out."""
    circuit, labels = structure.circuit, _labels(structure.experiments)
    names = {value: name for name, value in zip(labels, circuit.values, strict=True)}
    boxes: list[Box] = []
    waiting = deque([(-1, circuit.root, "")])
    while waiting:
        parent, literal, edge = waiting.popleft()
        name = names.get(literal) or names.get(literal ^ 1)
        if literal >> 1 == circuit.true >> 1:
            boxes.append(Box(parent, "always" if literal == circuit.true else "never", edge=edge))
        elif name:
            label = labels[name] if literal in names else f"not {labels[name]}"
            boxes.append(Box(parent, label, beside=_terms(structure, name), edge=edge))
        else:
            gate = circuit.gates[(literal >> 1) - len(labels)]
            shown = gate.inputs[: max(0, max_nodes - len(boxes) - len(waiting) - 1)]
            label = _gate_label(gate, negated=bool(literal & 1))
            if hidden := len(gate.inputs) - len(shown):
                label += f" ({hidden:,} not shown)"
            weighted = set(gate.weights) != {1}
            for child, weight in zip(shown, gate.weights, strict=False):
                waiting.append((len(boxes), child, f"{weight:,}" * weighted))
            boxes.append(Box(parent, label, HOLDS_COLOUR, edge=edge))
    return boxes


def _gate_label(gate: Gate, *, negated: bool) -> str:
    if gate.need is None:
        return "an even number of" if negated else "an odd number of"
    if set(gate.weights) != {1}:
        return f"weights sum to {'under' if negated else 'at least'} {gate.need:,}"
    if gate.need == 1:
        return "none of" if negated else "any of"
    if gate.need == len(gate.inputs):
        return "not all of" if negated else "all of"
    return f"{'fewer than' if negated else 'at least'} {gate.need:,} of"


def _terms(structure: Structure, name: str) -> str:
    """Say what an experiment costs, and what it needs."""
    terms = f"cost {amount(structure.costs[name])}"
    setups = short_labels(structure.setups)
    for setup in structure.setups_of[structure.index[name]][:3]:
        terms += f" + {setups[setup]} {amount(structure.setup_prices[setup])} (shared)"
    if name in structure.requires:
        terms += f", needs {short_labels([structure.requires[name]], 48)[0]}"
    return terms
