"""Pictures of what a plan learned: its cost and regret, its bound, and dependence in its log."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from numpy.typing import NDArray

from bayespao.errors import BayesPAOError
from bayespao.learning.plan import Plan
from bayespao.report.canvas import PLAIN, ink, new_figure, short_labels
from bayespao.report.words import amount

LEGEND: dict[str, Any] = {"frameon": False, "fontsize": "small"}
TITLE: dict[str, Any] = {"loc": "left", "weight": "bold", "size": "large"}
BELOW_LEGEND = 0.75  # of the height of the axes
MOST_WITH_NUMBERS = 12


def plot_cost(plan: Plan, *, figure: Figure | None = None) -> Figure:
    """Draw the posterior of the plan's expected cost, and of its regret.

    The cost stands beside that of the written order. The regret, which is the cost above the best
    strategy's, stands beside ε and the plan's `regret_bound`. This builds `plan.idata`.
    """
    posterior = _checked(plan).idata["posterior"]
    costs = posterior["expected_cost"].to_numpy().ravel()
    exact = "regret" in posterior
    regrets = posterior["regret" if exact else "regret_at_least"].to_numpy().ravel()
    figure = new_figure(figure, 9, 3.8)
    left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.08})

    written = costs + (posterior["saving"].to_numpy().ravel() if "saving" in posterior else 0)
    bins = np.histogram_bin_edges([costs, written], 60, _around(costs, written))
    if "saving" in posterior:
        _histogram(left, written, bins, ink(0.45), "written order")
    _histogram(left, costs, bins, "C0", "this plan")
    left.set_title("Expected cost", **TITLE)
    left.set_xlabel("cost per item")

    span = max(regrets.max(), plan.epsilon) or 1
    near = plan.regret_bound <= 4 * span
    bins = np.linspace(0, max(span, plan.regret_bound if near else 0), 41)
    _histogram(right, regrets.clip(0), bins, "C0", "this plan")
    label = f"ε = {amount(plan.epsilon)}"
    right.axvline(plan.epsilon, ymax=BELOW_LEGEND, color=ink(), linestyle=":", label=label)
    label = f"proved bound {amount(plan.regret_bound)}" + ("" if near else " (off the scale)")
    right.axvline(plan.regret_bound, ymax=BELOW_LEGEND, color="C1", label=label)
    right.set_xlim(-0.02 * bins[-1], 1.05 * bins[-1])
    right.set_title("Regret" if exact else "Regret, at least", **TITLE)
    right.set_xlabel(f"cost per item above the best {'strategy' if exact else 'rival tried'}")

    for ax in (left, right):
        ax.set_yticks([])
        ax.xaxis.set_major_locator(MaxNLocator(5))
        ax.set_ylim(0, ax.get_ylim()[1] / BELOW_LEGEND)
        ax.spines[["left", "top", "right"]].set_visible(False)
        ax.legend(loc="upper left", **LEGEND)
    return figure


def _around(*draws: NDArray[np.float64]) -> tuple[float, float]:
    """Return a range that holds the draws, and has a width even if they are all the same."""
    margin = 0.01 * np.max(draws) or 1
    return np.min(draws) - margin, np.max(draws) + margin


def _histogram(
    ax: Axes, draws: NDArray[np.float64], bins: NDArray[np.float64], colour: str, name: str
) -> None:
    label = f"{name}, mean {amount(draws.mean())}"
    ax.stairs(*np.histogram(draws, bins), fill=True, color=colour, alpha=0.75, label=label)


def plot_bound(plan: Plan, *, figure: Figure | None = None) -> Figure:
    """Draw the regret bound as items arrived, beside the items that equation 1 asks for.

    Both axes are logarithmic. A bound near zero is drawn at the foot of the plot. A plan from
    `fit` saw its log all at once, so it is one point.
    """
    from bayespao.bounds.sizes import sample_size

    history = {**dict(_checked(plan).history), plan.n_items: plan.regret_bound}
    items, bounds = np.array(sorted(history.items()), float).T
    whole = max(bounds.max(), plan.expected_cost) or 1
    target = plan.epsilon or whole / 1000
    foot = min(target, *bounds[bounds > target / 100], whole) / 3
    items, bounds = items.clip(1), bounds.clip(foot * 1.2)
    paper: dict[str, Any] = {"delta": plan.delta, "method": "paper"}
    ends = (max(whole, target), target)  # Equation 1 is a straight line on these axes.
    demand = [sample_size(plan.structure, epsilon=x, **paper) or 1 for x in ends]

    figure = new_figure(figure, 7.5, 4.2)
    ax = figure.subplots()
    reached = f"{amount(plan.regret_bound)} after {plan.n_items:,} items"
    ours: dict[str, Any] = {"color": "C0", "linewidth": 2, "label": f"this plan: {reached}"}
    ax.step(items, bounds, "o-", where="post", markevery=[-1], **ours)
    asked = f"the paper: {amount(target)} after {demand[-1]:,} items"
    ax.plot(np.array(demand, float), ends, "o--", markevery=[-1], color="C1", label=asked)
    ax.axhline(target, color=ink(), linestyle=":", label=f"ε = {amount(plan.epsilon)}")
    ax.set(xscale="log", yscale="log", xlabel="items", ylabel="regret bound, cost per item")
    ax.set_ylim(bottom=foot)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: amount(value)))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_title("How much cheaper could the best strategy be?", **TITLE)
    figure.legend(loc="outside lower center", ncols=3, **LEGEND)
    return figure


def plot_dependence(plan: Plan, *, figure: Figure | None = None) -> Figure:
    """Draw the correlation of each pair of experiments: the log's below, the model's above.

    Where the model fits, the two halves mirror each other. A dot marks a pair that the log cannot
    show. Of more than 50 experiments, the most dependent are drawn.
    """
    names, matrix = _correlations(_checked(plan))
    labels, n = short_labels(names), len(names)
    cell = float(np.clip(5 / n, 0.17, 0.6))
    side = max(3.2, n * cell) + 0.08 * max(map(len, labels))
    figure = new_figure(figure, side + 1.6, side + 0.9)
    ax = figure.subplots()
    colours = LinearSegmentedColormap.from_list("", ["C1", ink(0.03), "C0"])
    image = ax.imshow(matrix, cmap=colours, vmin=-1, vmax=1, interpolation="none")
    size = mpl.rcParams["font.size"] * (0.9 if n <= MOST_WITH_NUMBERS else 0.8)
    unknown = np.argwhere(np.isnan(matrix) & ~np.eye(n, dtype=bool))
    ax.plot(*unknown.T[::-1], ".", color=ink(0.4), markersize=3)
    if n <= MOST_WITH_NUMBERS:
        for row, column in np.argwhere(np.isfinite(matrix)):
            text = f"{matrix[row, column]:z.2f}"
            ax.text(column, row, text, ha="center", va="center", size=0.85 * size)
    ax.axline((0, 0), slope=1, color=ink(0.4), linewidth=0.8)
    ax.set_xticks(range(n), labels, rotation=90 * (max(map(len, labels)) > 4), size=size, **PLAIN)
    ax.set_yticks(range(n), labels, size=size, **PLAIN)
    ax.tick_params(length=0)
    ax.grid(False)
    ax.spines[:].set_visible(False)
    figure.suptitle("Which experiments pass together?", weight="bold", size="large")
    caption = f"lower left: the log; upper right: the model ({plan.population.name})"
    ax.set_title(caption, size="small", weight="normal")
    bar = figure.colorbar(image, shrink=0.6, ticks=[-1, 0, 1])
    bar.set_ticklabels(["−1 opposite", "0 unrelated", "1 alike"], size=size)
    return figure


def _correlations(plan: Plan) -> tuple[list[str], NDArray[np.float64]]:
    """Return the names to draw, and a matrix with the log's below its diagonal."""
    from bayespao.report.checks_fit import pair_table

    pairs, experiments = pair_table(plan.population), plan.structure.experiments
    paired = {*pairs["first"], *pairs["second"]}
    names = [name for name in experiments if name in paired] or list(experiments[:1])
    first, second = (pairs[side].map(names.index).to_numpy(int) for side in ("first", "second"))
    low, high = np.minimum(first, second), np.maximum(first, second)
    matrix = np.full((len(names), len(names)), np.nan)
    matrix[high, low], matrix[low, high] = pairs["correlation"], pairs["predicted"]
    return names, matrix


def _checked(plan: Plan) -> Plan:
    if not isinstance(plan, Plan):
        raise BayesPAOError(
            f"Cannot draw a {type(plan).__name__}; give a plan from bp.fit, bp.pao or learner.plan."
        )
    return plan
