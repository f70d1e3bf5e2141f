"""The table of checks for a plan or a search result."""

from typing import Any

import pandas as pd

from bayespao.errors import BayesPAOError
from bayespao.inference.draws import classes_of
from bayespao.learning.plan import Plan
from bayespao.report import checks_fit
from bayespao.report.checks import Check, convergence_checks, prior_sensitivity, unanswerable
from bayespao.report.checks_loo import loo_checks

# Latent classes have no fixed labels, so only what does not depend on them is checked.
_LABEL_FREE = ("p", "expected_cost")


def diagnose(result: Any) -> pd.DataFrame:
    """Check the model behind a plan or a search result.

    Returns
    -------
    DataFrame
        One row a named check, with its `value`, a `verdict`, the `finding` in words and, where it
        fires, a `remedy`. The verdict is ``"pass"``, ``"warn"``, ``"fail"``, or ``"unknown"``
        where the data cannot answer.
    """
    checks = plan_checks(result) if isinstance(result, Plan) else _search_checks(result)
    return pd.DataFrame(checks).set_index("name").rename_axis("check")


def plan_checks(plan: Plan) -> list[Check]:
    """Return the checks of a plan's posterior, and of its model against the log."""
    idata = plan.idata
    if plan.supplied is None:
        population, watched = plan.population, list(_LABEL_FREE)
        drawn = classes_of(idata["posterior"].to_dataset(), population.counts.experiments)
        fit = [
            checks_fit.check_coverage(population),
            checks_fit.check_rates(population, drawn),
            checks_fit.check_dependence(population, drawn),
            *([checks_fit.check_independence(population)] if population.n_classes == 1 else []),
            checks_fit.check_drift(population),
        ]
    else:
        population, variables = None, idata["posterior"].data_vars.items()
        watched = [
            str(name)
            for name, x in variables
            if "latent_class" not in x.dims and not str(name).startswith(("regret", "saving"))
        ]
        why = "The plan holds your posterior, and no log."
        remedy = "Check the model with pm.sample_posterior_predictive."
        fit = [unanswerable(name, why, remedy) for name in ("rates", "dependence", "drift")]
    return [
        *convergence_checks(idata, watched),
        *fit,
        prior_sensitivity(idata, ["expected_cost"]),
        *loo_checks(idata, population, plan.random_seed),
    ]


def _search_checks(result: Any) -> list[Check]:
    from bayespao.search.result import SearchResult

    if not isinstance(result, SearchResult):
        raise BayesPAOError(
            f"Cannot diagnose a {type(result).__name__}; give a plan or a search result. "
            "A learner's is learner.plan, and bp.decide makes one from a model or a posterior."
        )
    from bayespao.report.checks_search import search_checks

    return search_checks(result)
