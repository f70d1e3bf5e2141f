"""One self-contained page about a plan or a search result, for a reader who is no statistician."""

import base64
import io
import os
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, NamedTuple

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from bayespao.atomic import write_atomically
from bayespao.errors import BayesPAOError
from bayespao.learning.plan import Plan
from bayespao.report.diagnose import diagnose
from bayespao.report.plot_plan import plot_bound, plot_cost, plot_dependence
from bayespao.report.plot_trees import plot_strategy, plot_structure
from bayespao.report.words import amount, percent
from bayespao.search.result import SearchResult
from bayespao.strategy.strategy import Strategy
from bayespao.structure.structure import Structure

MOST_ROWS = 500

type Plot = Callable[..., Figure]
type Contents = tuple[dict[str, Any], dict[Plot, str]]  # what the page says, and captions by plot

PAGES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "page"), autoescape=True)
PAGES.filters |= {"amount": amount, "percent": percent, "count": "{:,}".format}

CAPTIONS: dict[Plot, str] = {
    plot_strategy: "The likeliest branches of the strategy. Thicker lines carry more of the items.",
    plot_cost: "Left: what an item may cost on average, given the data. Right: how much of that a "
    "perfect strategy might save. Taller bars are more plausible.",
    plot_bound: "The most that another strategy could save, against the items seen. The plan is "
    "certified at or below the dotted line. The dashed line is what the original method (Greiner "
    "and Orponen, 1995) would have needed, even with independent experiments.",
    plot_dependence: "Experiments that go together repeat each other's information. If the two "
    "halves mirror each other, the estimates have taken that into account.",
    plot_structure: "The rule, and what each experiment costs.",
}


class Picture(NamedTuple):
    """An image as a data address, and the width in pixels below which its text is too small."""

    source: str
    caption: str
    least_width: int


def write_report(result: Plan | SearchResult, path: str | os.PathLike[str]) -> None:
    """Write one HTML page that says what to do, how sure that is, and what the checks found.

    The page needs no network and no other file. For a plan, it steps through the whole strategy,
    however large. The write is atomic.

    Parameters
    ----------
    result
        A plan or a search result. Its `idata` is built, for the checks.
    path
        The file to write, usually ending in ``.html``.
    """
    if isinstance(result, Plan):
        template, (content, plots) = "plan.html", _about_plan(result)
    elif isinstance(result, SearchResult):
        template, (content, plots) = "search.html", _about_search(result)
    else:
        raise BayesPAOError(
            f"Cannot report on a {type(result).__name__}; call bp.write_report(result, path) with "
            "a plan, such as learner.plan, or a search result."
        )
    page = PAGES.get_template(template).render(
        content,
        checks=diagnose(result).reset_index().to_dict("records"),
        pictures=[_picture(plot, result, caption) for plot, caption in plots.items()],
        most_rows=MOST_ROWS,
        version=version("bayespao"),
    )
    write_atomically(path, page.encode(errors="backslashreplace"))


def _about_plan(plan: Plan) -> Contents:
    counts, described = plan.counts, isinstance(plan.structure, Structure)
    content = {
        "plan": plan,
        "described": described,
        "decisions": None if plan.certified else plan.decisions(),
        "first": plan.strategy.branches(max_nodes=3),
        "steps": stepper_data(plan.strategy),
        "experiments": [*zip(counts.experiments, counts.passes, counts.trials, strict=True)],
    }
    shown: dict[Plot, bool] = {
        plot_strategy: True,
        plot_cost: True,
        plot_bound: plan.n_items > 0,
        plot_dependence: plan.n_items > 0 and len(counts.experiments) > 1,
        plot_structure: described,
    }
    return content, {plot: CAPTIONS[plot] for plot, applies in shown.items() if applies}


def _about_search(result: SearchResult) -> Contents:
    from bayespao.report.plot_search import plot_search, plot_shrinkage

    plots: dict[Plot, str] = {plot_search: "The states that the search looked at, and its path."}
    if result.method != "A*":
        plots[plot_shrinkage] = "Noisy estimates of rival steps, each pulled toward the others."
    nodes = [] if result.goal is None else result.nodes.lineage(result.goal).tolist()
    path = [(str(result.states[node]), result.nodes.step[node]) for node in nodes]
    return {"result": result, "path": path}, plots


def stepper_data(strategy: Strategy) -> dict[str, Any]:
    """Return what the page's script needs: the table, and for an order the circuit as well."""
    structure = strategy.structure
    paid, start, _ = strategy.entrance(strategy.table)
    steps = {"names": list(structure.experiments), "paid": paid, "start": start}
    steps |= {name: column.tolist() for name, column in strategy.table._asdict().items()}
    if strategy.order is None or not isinstance(structure, Structure):
        return steps
    circuit = structure.circuit
    return steps | {
        "order": strategy.order.tolist(),
        "gates": [
            # As text, since JavaScript's numbers would round a large weight.
            {"inputs": x, "weights": [*map(str, w)], "need": None if need is None else str(need)}
            for x, w, need in circuit.gates
        ],
        "root": circuit.root,
        "guards": circuit.guards,
        "diagram": structure.diagram.nodes if circuit.tangled else [],
        "roots": {signal: structure.diagram.roots[signal] for signal in circuit.tangled},
        "prices": structure.prices,
        "setups_of": structure.setups_of,
        "setup_prices": structure.setup_prices,
    }


def _picture(plot: Plot, result: Plan | SearchResult, caption: str) -> Picture:
    # The browser sets the text, in whichever of its fonts has the characters.
    svg = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = plot(result, figure=Figure())
        figure.savefig(svg, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return Picture(source, caption, round(72 * figure.get_figwidth()))
