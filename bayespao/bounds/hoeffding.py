"""Equations 1, 5 and 6 of Greiner and Orponen, from Hoeffding's inequality and Lemma 1."""

import sympy as sp

from bayespao.bounds.derivation import Derivation, M, delta, epsilon
from bayespao.bounds.proof import Proof, only_root

n = sp.Symbol("n", positive=True, integer=True)
C, D, L, s, margin = sp.symbols("C D L s lambda", positive=True)
i = sp.Symbol("i", integer=True)
regret, chance = sp.Symbol("regret"), sp.Function("Pr")
rho, p, p_hat = (sp.Function(name)(i) for name in ("rho", "p", "phat"))

SETTING = (
    "items are drawn independently from one population",
    "experiments are independent of one another",
    "the optimiser is exact; if not, its gap adds to epsilon",
)
FULL_LABELS = (
    "every experiment that may run is run on every item",
    "C is the greatest D(e): the most that one item can cost",
)
REMAINDER = "D is the most that can be spent from this experiment on (Definition 6)"


def tail(samples: sp.Expr, error: sp.Expr) -> sp.Expr:
    """Return Hoeffding's bound on the chance that a frequency errs so far to one side (4)."""
    return sp.exp(-2 * samples * error**2)


def _shares(proof: Proof, remainder: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """Return the error, and the chance of failure, that each experiment is allowed."""
    lemma = 2 * sp.Sum(sp.Function("D")(i) * rho * abs(p - p_hat), (i, 1, n))
    proof.given("Lemma 1 bounds the regret by the errors of the estimates", regret <= lemma)
    at_margin = lemma.xreplace({lemma.args[1].function: remainder * margin})
    text = f"Share epsilon equally: with D(i) at most {remainder}, each weighted error may be"
    error = proof.solve(text, at_margin, epsilon, margin)
    alpha = sp.Symbol("alpha", positive=True)
    text = "By the union bound, each experiment may fail with probability"
    return error, proof.solve(text, sp.Sum(alpha, (i, 1, n)), delta, alpha)


def _finish(proof: Proof, title: str, size: sp.Expr, *assumptions: str) -> Derivation:
    factor, level = size.as_independent(delta)
    failure = only_root(level, L, delta).subs(L, M / factor)
    return Derivation(title, size, failure, tuple(proof.steps), (*SETTING, *assumptions))


def _direct_trials(proof: Proof, remainder: sp.Symbol) -> sp.Expr:
    """Return the trials needed of an experiment that every attempt reaches."""
    error, risk = _shares(proof, remainder)
    both_tails = 2 * tail(M, margin)
    proof.given(
        "Hoeffding's inequality (4) bounds both tails after M trials",
        chance(abs(p - p_hat) >= margin) <= both_tails,
    )
    proof.at_most("More trials never raise that bound", sp.Derivative(both_tails, M), sp.S.Zero)
    return proof.solve("Set it to alpha and solve", both_tails.subs(margin, error), risk, M)


def full_labels() -> Derivation:
    """Derive equation 1."""
    proof = Proof()
    return _finish(
        proof,
        "Items to label in full (equation 1)",
        _direct_trials(proof, C),
        *FULL_LABELS,
    )


def reachable_trials() -> Derivation:
    """Derive equation 5."""
    proof = Proof()
    return _finish(
        proof,
        "Trials of an experiment with no precondition (equation 5)",
        _direct_trials(proof, D),
        REMAINDER,
    )


def guarded_trials() -> Derivation:
    """Derive equation 6, as the second half of the proof of Lemma 2 does."""
    proof = Proof()
    error, risk = _shares(proof, D)
    level, worst = _worst_product(proof, risk)
    gamma, t = sp.symbols("gamma t", positive=True)
    ratio = proof.solve("Write lambda as gamma / 2", gamma / 2, error, gamma)
    in_s = only_root(sp.sqrt(L / (2 * M)), s, M)
    root = proof.solve("The worst g is gamma / 2 when", worst.subs(M, in_s), gamma / 2, s)
    least = proof.substitute("that is, when", M, in_s, {s: sp.factor(root)})
    root_free = {gamma: ((1 + t) ** 2 - 1) / 2}  # any γ > 0, in a form that clears the roots
    simpler = sp.factor(sp.series(least, gamma, 0, 0).removeO())
    proof.at_most("The leading terms of its series are enough", least, simpler, root_free)
    in_level = sp.factor(simpler.subs(gamma, ratio))
    return _finish(
        proof,
        "Attempts to reach an experiment behind a precondition (equation 6)",
        proof.substitute("Put back gamma and L", M, in_level, {L: level}),
        "the structure is tree-like, and each attempt goes straight along path(e)",
        REMAINDER,
    )


def _worst_product(proof: Proof, risk: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Return L, and in terms of it the most that ρ |p - p̂| can be, however many attempts arrive."""
    k, r, w = sp.symbols("k r w", positive=True)
    g = sp.Function("g")
    proof.given(
        "If k of M attempts arrive, Hoeffding's inequality (4) bounds the reach",
        chance(rho >= k / M + s) <= tail(M, s),
    )
    proof.given("and the estimate", chance(abs(p - p_hat) >= w) <= 2 * tail(k, w))
    level = proof.solve("Give the estimate half of alpha", 2 * sp.exp(-L), risk / 2, L)
    width = proof.solve("Its error is then at most", -sp.log(tail(k, w)), L, w)
    slack = proof.solve("At the same L the reach errs by", -sp.log(tail(M, s)), L, s)
    spent = tail(M, slack).subs(L, level)
    proof.at_most("which spends no more than the other half", spent, risk / 2)
    reach = k / M + slack
    product = reach * width
    proof.given("The weighted error is at most their product", sp.Eq(g(k), product))
    first = proof.solve("No error exceeds 1, which w does below", width, 1, k)
    proof.at_most("Below it g is the reach alone, which rises", sp.S.Zero, sp.Derivative(reach, k))
    curvature = sp.Derivative(product.subs(k, r**2), r, 2)
    proof.at_most("Above it g is convex in r, the root of k", sp.S.Zero, curvature)
    worst = sp.expand(product.subs(k, M))
    for text, end in (("So g is greatest at an end", M), ("and the other end is the same", first)):
        proof.equal(text, g(end), worst, residue=product.subs(k, end) - worst)
    return level, worst
