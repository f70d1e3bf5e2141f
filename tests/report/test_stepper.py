"""The page's script takes the same steps as the library, on every path."""

from itertools import product

import numpy as np
import pytest

import bayespao as bp
from bayespao.report.html import PAGES, stepper_data
from bayespao.strategy.orders import in_order
from bayespao.strategy.table import BY_ORDER, make_table
from tests.brute_force import random_rates, random_spec

PLAY = """items => items.map(item => {
    const part = id => document.getElementById(id), ran = [];
    part("restart").click();
    while (!part("passed").disabled && ran.length < 100) {
        ran.push(part("prompt").querySelector("code").textContent);
        part(item[ran.at(-1)] ? "passed" : "failed").click();
    }
    return [ran, part("prompt").textContent, part("bill").textContent];
})"""


def assert_same_walks(page, path, strategy):
    steps = PAGES.get_template("stepper.html").render(steps=stepper_data(strategy))
    path.write_text(f"<!doctype html><meta charset=utf-8>{steps}", "utf-8")
    page.goto(path.as_uri())
    names = strategy.structure.experiments
    items = [dict(zip(names, x, strict=True)) for x in product([False, True], repeat=len(names))]
    for item, (ran, prompt, bill) in zip(items, page.evaluate(PLAY, items), strict=True):
        result = strategy.run(item)
        assert ran == list(result.outcomes)
        assert prompt == f"Stop. The rule {'holds' if result.verdict else 'fails'}."
        assert float(bill.removeprefix("Total cost ")[:-1]) == pytest.approx(result.cost)


def handing_over(order):
    """Return a strategy whose table takes the order's first step and then hands over to it."""
    structure, first = order.structure, order.next({})
    if first is None:
        return order
    price = structure.cost(((first, True),))
    table = make_table([structure.index[first]], [BY_ORDER, BY_ORDER], [price])
    return bp.Strategy(structure, table, order=order.order)


def test_tables_and_orders_of_random_structures(page, tmp_path):
    rng = np.random.default_rng(0)
    for case in range(36):
        structure = bp.Structure(**random_spec(rng, 6))
        names = structure.experiments
        if case % 4 == 0:
            strategy = bp.optimize(structure, random_rates(rng, names))
        else:
            strategy = in_order(structure, rng.permutation(names).tolist())
            strategy = handing_over(strategy) if case % 4 == 1 else strategy
        assert_same_walks(page, tmp_path / f"{case}.html", strategy)


@pytest.mark.parametrize(
    "rule", ["a & b | a & ~b", "a | ~a", f"{2**60}*a + {2**60}*b + c >= {2**60 + 1}"]
)
def test_rules_that_gates_or_floats_would_get_wrong(page, tmp_path, rule):
    structure = bp.Structure(rule, costs={"a": 1, "b": 2, "c": 4})
    assert_same_walks(page, tmp_path / "steps.html", in_order(structure, ["a", "b", "c"]))
