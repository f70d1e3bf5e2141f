"""The default certificate on a finished log: choose on some rows, and bet on the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayespao.inference.population import Population
from bayespao.learning.certificates.candidates import blended, choose_bettors
from bayespao.learning.certificates.claims import (
    UNSPLIT_SHARE,
    Bet,
    Choice,
    Claim,
    best_claim,
    claims_of,
    unsplit_bet,
)
from bayespao.learning.certificates.corners import Corners
from bayespao.learning.certificates.rivals import Rivals
from bayespao.learning.certificates.wealth import Rows
from bayespao.learning.goal import Goal
from bayespao.logs.counts import Counts
from bayespao.strategy.optimize import optimize

# For each random split, the part of the log that chooses and its weight in δ. Few rows choose a
# worse strategy but leave more to certify it. Large lattices afford only the first two.
_SPLITS = ((1 / 5, 4), (1 / 2, 2), (1 / 3, 2), (1 / 2, 1), (1 / 2, 1))
_LARGE = 3**10


def certify_log(
    population: Population,
    rivals: Rivals,
    goal: Goal,
    random_seed: int,
    corners: Corners | None = None,
) -> Choice:
    """Return the strategy to use for a population's counts, helped by a box if there is one."""

    def claims(bets: list[Bet]) -> list[Claim]:
        if corners is None:
            return claims_of(bets, rivals)
        found = claims_of(bets, corners.rivals)
        return [replace(x, ceiling=corners.regret_bound(x.strategy)) for x in found]

    counts = population.counts
    best = optimize(population.structure, population.mixture if corners else blended(population))
    rows = Rows(rivals.states(counts.patterns), counts.totals.astype(float))
    bets = [unsplit_bet(best, rivals, rows, goal.delta)]
    (claim,), epsilon = claims(bets), goal.tolerance(best.expected_cost(population.mixture))
    if claim.margin(epsilon) >= 0:
        return Choice(best, claim.bound(epsilon, precision=0.05), epsilon)
    bets += _split_bets(counts, rivals, goal, random_seed)
    return best_claim(claims(bets), population, goal)


def _split_bets(counts: Counts, rivals: Rivals, goal: Goal, random_seed: int) -> Iterator[Bet]:
    splits = _SPLITS[:2] if len(rivals.slot) > _LARGE else _SPLITS
    states, rng = rivals.states(counts.patterns), np.random.default_rng(random_seed)
    for part, weight in splits:
        (chosen,) = counts.folds([int(part * counts.n_items)], rng)
        rest = counts.totals - chosen
        rows = Rows(states[rest > 0], rest[rest > 0].astype(float))
        bettors = choose_bettors(
            rivals,
            counts.with_totals(chosen),
            goal,
            share=(1 - UNSPLIT_SHARE) * weight / sum(weight for _, weight in splits),
            n_items=int(rest.sum()),
            random_seed=random_seed,
        )
        yield from (Bet(bettor, rows) for bettor in bettors)
