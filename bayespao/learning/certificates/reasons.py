"""What a bound rests on, and what would narrow it, in words."""

import math

from bayespao.learning.certificates.rivals import MAX_EXPERIMENTS
from bayespao.logs.counts import NOT_RUN, Counts
from bayespao.structure.structure import Structure

NO_DATA_NEEDED = "No strategy can be cheaper by more than ε, whatever the outcomes."
_ANY_DEPENDENCE = "It assumes only that items are drawn independently from one population."
_INDEPENDENT = "It assumes, as you stated, that the experiments are independent."


def explain(
    structure: Structure, counts: Counts, bound: float, epsilon: float, *, independent: bool
) -> str:
    """Say what a bound within ε assumes, or why it is above ε and what would help."""
    if bound <= epsilon:
        return _INDEPENDENT if independent else _ANY_DEPENDENCE
    if counts.n_items == 0:
        return "There are no items yet, so the bound is the worst case."
    names, lacking = structure.experiments, 0.0
    if independent:
        scarcest = int(counts.trials.argmin())
        if (trials := counts.trials[scarcest]) < counts.n_items / 10:
            ran = f"{names[scarcest]!r} ran on only {trials:,} of {counts.n_items:,} items"
            return f"The bound is above ε, and {ran}. Give more items on which it runs, or raise ε."
    else:
        gaps = (counts.patterns == NOT_RUN) & (structure.resolve(counts.patterns)[1] == 1)
        lacking = counts.totals @ gaps.any(axis=1) / counts.n_items
    if lacking * structure.total_cost > epsilon:
        return (
            f"{lacking:.0%} of the items lack an outcome that could have been had, most often of "
            f"{names[int((counts.totals @ gaps).argmax())]!r}, and the bound takes the worst case "
            "for each. Run every experiment on a fresh sample (bp.pao does), or state "
            "independent=True if the experiments are independent."
        )
    more = "far more"
    if bound < 1e6 * epsilon:  # a bound falls no faster than 1/n
        more = f"about {_roughly(1.1 * counts.n_items * bound / epsilon)} or more"
    return f"{counts.n_items:,} items are too few for this ε. Give {more}, or raise ε."


def out_of_reach(structure: Structure, dependent: bool = False) -> str:
    """Say that the structure is too large for the default certificate, and what else there is."""
    state = "" if dependent else "State independent=True if they are independent. "
    return (
        f"The certificate that allows for dependence takes up to {MAX_EXPERIMENTS} experiments, "
        f"not {len(structure.experiments):,}. {state}bp.Learner(..., certify=False) and bp.fit "
        "find a good strategy with no certificate; for one, merge some experiments."
    )


def _roughly(count: float) -> str:
    return f"{round(count, 1 - math.floor(math.log10(count))):,.0f}"
