"""A plan as a command prints it."""

from typing import Any

import numpy as np

from bayespao.cli.output import Output, facts_text, finite
from bayespao.learning.plan import Plan
from bayespao.strategy.orders import written_order
from bayespao.strategy.strategy import Strategy
from bayespao.strategy.table import BY_ORDER, FAILS, HOLDS

_ENDINGS = {HOLDS: True, FAILS: False, BY_ORDER: "order"}
_NUMBERS = (
    "expected_cost",
    "written_order_cost",
    "saving",
    "regret_bound",
    "epsilon",
    "delta",
    "spent",
)


def plan_output(plan: Plan, *, max_nodes: int = 31) -> Output:
    """Return the strategy, its cost and its guarantee."""
    facts, strategy = plan.facts(), plan.strategy
    facts.pop("strategy")
    tree = strategy.text(plan.population.mixture, max_nodes=max_nodes)
    ours, written = (_cost_on_log(x, plan) for x in (strategy, written_order(plan.structure)))
    if ours is not None and plan.method == "log":
        beside = "" if written is None else f", against {written:.4g} in written order"
        facts = {"cost on the log": f"{ours:.4g} an item{beside}"} | facts
    data = {
        **{name: finite(getattr(plan, name)) for name in _NUMBERS},
        "cost_on_log": ours,
        "written_order_cost_on_log": written,
        "certified": bool(plan.certified),
        "reason": plan.reason,
        "independent": plan.independent,
        "n_items": int(plan.n_items),
        "model": plan.population.name,
        "p": {name: float(rate) for name, rate in plan.population.p.items()},
        "costs": plan.structure.costs,
        "strategy": _strategy_data(strategy),
    }
    return Output(f"{tree}\n\n{facts_text(facts)}", data)


def _cost_on_log(strategy: Strategy, plan: Plan) -> float | None:
    """Return the mean cost on the plan's own items; None if one lacks an outcome that it needs."""
    counts = plan.counts
    if not counts.n_items:
        return None
    return finite(np.average(strategy.costs(counts.patterns), weights=counts.totals))


def _strategy_data(strategy: Strategy) -> dict[str, Any]:
    """Return the whole strategy, in a form that a program in any language can follow."""
    names, table = strategy.structure.experiments, strategy.full_table or strategy.table
    nodes = [
        {"run": names[i], "pass": _ENDINGS.get(yes, yes), "fail": _ENDINGS.get(no, no)}
        for i, (no, yes) in zip(table.experiment.tolist(), table.child.tolist(), strict=True)
    ]
    order = None if strategy.order is None else [names[i] for i in strategy.order]
    return {"first": strategy.next({}), "nodes": nodes, "order": order}
