"""A sample size linear in n, from the KL divergence of the estimates. See docs/bounds.md."""

import sympy as sp

from bayespao.bounds.derivation import Derivation, M, delta, epsilon
from bayespao.bounds.hoeffding import FULL_LABELS, SETTING, C, chance, n, regret
from bayespao.bounds.proof import Proof, only_root

KL, TV, t, x = sp.symbols("KL TV t x", positive=True)


def full_labels_kl() -> Derivation:
    """Derive M = 2x (C/ε)², where x - n - n ln(x/n) = ln(1/δ) and x > n."""
    proof = Proof()
    gap, pinsker = 2 * C * TV, sp.sqrt(KL / 2)
    proof.given("Costs lie in [0, C], so total variation bounds the regret", regret <= gap)
    proof.given("Pinsker's inequality", sp.Le(TV, pinsker))
    tail = _chernoff(proof)
    size = proof.solve("If KL is at most x / M", gap.subs(TV, pinsker).subs(KL, x / M), epsilon, M)
    size = proof.substitute("So it is enough to take", M, size, {x: _invert(proof, tail)})
    # Chernoff's t must be positive: at x <= n nothing is guaranteed.
    bought = only_root(gap.subs(TV, pinsker).subs(KL, x / M), epsilon, x)
    failure = sp.Piecewise((tail.subs(x, bought), bought > n), (1, True))
    assumptions = (
        "the estimates are plain frequencies, not smoothed",
        "each precondition is one outcome of one parent",
    )
    title = "Items to label in full, by the KL divergence"
    return Derivation(title, size, failure, tuple(proof.steps), SETTING + FULL_LABELS + assumptions)


def _chernoff(proof: Proof) -> sp.Expr:
    """Return a bound on the chance that M KL reaches x, for x > n."""
    moment = (1 - t) ** -n
    proof.given(
        "Agrawal (2020), once for each experiment, for t < 1",
        sp.Function("E")(sp.exp(t * M * KL)) <= moment,
    )
    markov = moment * sp.exp(-t * x)
    proof.given("Markov's inequality", chance(sp.Ge(M * KL, x)) <= markov)
    slope = sp.simplify(markov.diff(t) / markov)
    best = proof.solve("That bound is least where its derivative is zero", slope, 0, t)
    tail = (x / n) ** n * sp.exp(sp.expand(-best * x))
    return proof.equal("There, for x > n, it is", delta, tail, residue=markov.subs(t, best) - tail)


def _invert(proof: Proof, tail: sp.Expr) -> sp.Expr:
    """Return the x above n at which the tail is δ."""
    y, z = sp.symbols("y z", positive=True)
    left = sp.expand(sp.exp(sp.expand(sp.expand_log(sp.log(tail.subs(x, n * y))) / n - 1)))
    right = delta ** (1 / n) / sp.E
    residue = (sp.E * left) ** n - tail.subs(x, n * y)
    proof.equal("With y = x / n, take n-th roots", left, right, residue=residue)
    # SymPy returns the principal branch, which is the root below 1.
    (root,) = sp.solve(left - z, y)
    root = root.replace(sp.LambertW, lambda argument: sp.LambertW(argument, -1))
    (w,) = root.atoms(sp.LambertW)
    residue = left.subs(y, root).subs(sp.exp(w), w.args[0] / w) - z  # W exp(W) is its argument
    text = "The root above n is on the lower branch of Lambert's W"
    return proof.equal(text, x, n * root.subs(z, right), residue=residue)
