"""Decision structures that no `Structure` can express, and a way to hide one that can."""


class Opaque:
    """A structure seen through the protocol alone."""

    def __init__(self, structure):
        self.experiments = structure.experiments
        self.allowed, self.result, self.cost = structure.allowed, structure.result, structure.cost


class Fatigue:
    """Any pass settles it. Each step costs more than the last, and a failure costs double."""

    experiments = ("a", "b", "c")

    def allowed(self, history):
        return [x for x in self.experiments if x not in dict(history)]

    def result(self, history):
        outcomes = [passed for _, passed in history]
        return True if any(outcomes) else False if len(outcomes) == 3 else None

    def cost(self, history):
        price = {"a": 1, "b": 2, "c": 3}
        return sum(k * price[x] * (2 - passed) for k, (x, passed) in enumerate(history, 1))


class Satisfiability:
    """Theorem 2's reduction: `g` may run once the choices of x or ~x satisfy the formula."""

    def __init__(self, n, formula):
        self.n, self.formula = n, formula
        self.experiments = (*(f"{sign}x{k}" for k in range(n) for sign in ("", "~")), "g")

    def allowed(self, history):
        k = len(history)
        if k > self.n or not all(passed for _, passed in history):
            return []
        if k < self.n:
            return [f"x{k}", f"~x{k}"]
        return ["g"] if self.formula(*(x[0] != "~" for x, _ in history)) else []

    def result(self, history):
        return None if self.allowed(history) else history[-1] == ("g", True)

    def cost(self, history):
        return len(history)
