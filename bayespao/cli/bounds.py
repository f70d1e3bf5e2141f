"""``bayespao bounds``: the items that a guarantee needs, before any data are seen."""

from collections.abc import Callable
from typing import Any

import bayespao as bp
from bayespao.arguments import number, whole_number
from bayespao.cli.output import Output, facts_text, table_text
from bayespao.errors import BayesPAOError

DEFAULT_SHARE = 0.05  # of the total cost, where no epsilon is given

_WORST_CASE = "These allow for the worst case. `bayespao fit` often certifies from far fewer items."
_LABELS = {"paper": "equation 1", "kl": "KL bound", "trial_counts": "Figure 4"}
_DERIVATIONS = {
    "paper": ["sample_size"],
    "kl": ["sample_size_kl"],
    "trial_counts": ["trials_reachable", "trials_guarded"],
}


def run(
    structure: str,
    *,
    epsilon: float | None = None,
    items: int | None = None,
    delta: float = 0.05,
    steps: bool = False,
) -> Output:
    """Return each bound that applies to the structure, and why any other does not."""
    problem = bp.read_structure(structure)
    number("--delta", delta, high=1, strict=True)
    if items is None:
        given = (DEFAULT_SHARE * problem.total_cost or 1.0) if epsilon is None else epsilon
        text, data = _for_epsilon(problem, number("--epsilon", given, strict=True), delta)
    else:
        text, data = _for_budget(problem, whole_number("--items", items, low=1), delta)
    if steps:
        applies = [x for x in _LABELS if x not in data["not_applicable"]]
        used = [x for x in applies if x != "trial_counts" or items is None]
        data["derivations"] = {x: repr(bp.derive(x)) for key in used for x in _DERIVATIONS[key]}
        text = "\n\n".join([text, *data["derivations"].values()])
    return Output(text, data)


def _for_epsilon(problem: bp.Structure, epsilon: float, delta: float) -> Output:
    goal = {"epsilon": epsilon, "delta": delta}
    sizes, refused = _each(
        paper=lambda: bp.sample_size(problem, method="paper", **goal),
        kl=lambda: bp.sample_size(problem, method="kl", **goal),
        trial_counts=lambda: bp.trial_counts(problem, **goal),
    )
    trials = sizes.pop("trial_counts", None)
    found = {key: f"{size:,} fully labelled items" for key, size in sizes.items()}
    text = _text(f"a regret of at most ε = {epsilon:g}", delta, found, refused)
    if trials:
        rows = [("experiment", "attempts"), *((name, f"{m:,}") for name, m in trials.items())]
        text += f"\n\nLearning while doing (Figure 4):\n\n{table_text(rows)}"
    text += f"\n\n{_WORST_CASE}"
    data = {"sample_size": sizes, "trial_counts": trials, "not_applicable": refused}
    return Output(text, goal | data)


def _for_budget(problem: bp.Structure, n_items: int, delta: float) -> Output:
    budget: dict[str, Any] = {"n_items": n_items, "delta": delta}
    reached, refused = _each(
        paper=lambda: bp.achievable_epsilon(problem, method="paper", **budget),
        kl=lambda: bp.achievable_epsilon(problem, method="kl", **budget),
    )
    found = {key: f"a regret of at most {epsilon:.4g}" for key, epsilon in reached.items()}
    text = _text(f"{n_items:,} fully labelled items", delta, found, refused)
    text += f"\n\n{_WORST_CASE}"
    return Output(text, budget | {"achievable_epsilon": reached, "not_applicable": refused})


def _each(**bounds: Callable[[], Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the value of each bound that applies, and the reason of each that does not."""
    values, refused = {}, {}
    for key, bound in bounds.items():
        try:
            values[key] = bound()
        except BayesPAOError as reason:
            refused[key] = str(reason).removesuffix(" Use method='paper'.")
    if not values:
        raise BayesPAOError(next(iter(refused.values())))
    return values, refused


def _text(given: str, delta: float, found: dict[str, str], refused: dict[str, str]) -> str:
    results = found | {key: f"does not apply. {reason}" for key, reason in refused.items()}
    facts = facts_text({_LABELS[key]: text for key, text in results.items()})
    return f"For {given}, with δ = {delta:g}, if the experiments are independent:\n\n{facts}"
