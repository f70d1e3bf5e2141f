"""A rule over costly pass/fail experiments, with preconditions and shared set-ups."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bayespao.arguments import number
from bayespao.display import Summary
from bayespao.errors import BayesPAOError, TooLargeError
from bayespao.structure.circuit import Builder, Circuit
from bayespao.structure.diagram import Diagram, build_diagram
from bayespao.structure.probability import read_once_chances
from bayespao.structure.progress import Progress
from bayespao.structure.protocol import DecisionStructure, History
from bayespao.structure.rows import Cells, resolve_rows
from bayespao.structure.rule import Rule, unknown_name

MAX_EXPERIMENTS = 100_000


class Structure(Summary):
    """A verdict decided by pass/fail experiments that cost something to run.

    Parameters
    ----------
    rule
        Names joined by ``& | ^ ~`` (or ``and or not``), ``atleast(k, ...)`` and weighted sums such
        as ``10*a + 5.3*b >= 15``. Backticks quote any other name. A SymPy boolean serves too.
    costs
        The cost of each experiment. Its keys, in order, are `experiments`.
    requires
        A rule for each experiment that has a precondition. The experiment may run once that rule
        is certain to hold, and counts as failed if it cannot hold.
    setups
        For each shared set-up, its ``cost`` and its ``experiments``. The first of them to run pays.

    Examples
    --------
    >>> checks = Structure("lint & (unit | smoke)", costs={"lint": 1, "unit": 9, "smoke": 4})
    >>> checks.probability({"lint": 0.5, "unit": 0.5, "smoke": 0.5})
    0.375
    """

    def __init__(
        self,
        rule: Any,
        costs: Mapping[str, float],
        *,
        requires: Mapping[str, Any] | None = None,
        setups: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.costs = _checked_costs(costs)
        self.experiments = tuple(self.costs)
        self.index = {name: i for i, name in enumerate(self.experiments)}
        self.prices = list(self.costs.values())

        verdict = self._rule(rule, "the rule")
        guards = {
            self._name(name, "requires"): self._rule(text, f"requires[{name!r}]")
            for name, text in _table("requires", requires).items()
        }
        self.rule = verdict.text
        self.requires = {name: guard.text for name, guard in guards.items()}
        self.prerequisites = {name: tuple(guard.names) for name, guard in guards.items()}
        self.circuit = self._circuit(verdict, guards)
        self._written = tuple(verdict.names)

        self.setups = {name: self._setup(name, x) for name, x in _table("setups", setups).items()}
        self.setup_prices: list[float] = [setup["cost"] for setup in self.setups.values()]
        self.setups_of: list[tuple[int, ...]] = [()] * len(self.experiments)
        for position, setup in enumerate(self.setups.values()):
            for name in setup["experiments"]:
                self.setups_of[self.index[name]] += (position,)
        self.total_cost = number("The sum of all costs", sum(self.prices + self.setup_prices))

    def position(self, name: object, where: str) -> int:
        """Return an experiment's position, or raise an error that says `where` it was named."""
        if not isinstance(name, str) or name not in self.index:
            raise BayesPAOError(f"In {where}, {unknown_name(name, self.experiments)}.")
        return self.index[name]

    def _name(self, name: object, where: str) -> str:
        return self.experiments[self.position(name, where)]

    def _rule(self, source: Any, where: str) -> Rule:
        if hasattr(source, "is_Boolean"):
            from bayespao.structure.symbolic import rule_text

            try:
                source = rule_text(source)
            except RecursionError:
                raise TooLargeError(
                    f"{where} is nested too deep for SymPy; give it as text."
                ) from None
        if not isinstance(source, str):
            raise BayesPAOError(f"{where} is {source!r}; give it as text, such as 'a & (b | c)'.")
        return Rule(source, self.index, where)

    def _circuit(self, verdict: Rule, guards: dict[str, Rule]) -> Circuit:
        builder = Builder(len(self.experiments))
        values = {name: 2 * i for name, i in self.index.items()}
        may_run = dict.fromkeys(self.experiments, builder.true)
        try:
            order = [*TopologicalSorter(self.prerequisites).static_order()]
        except CycleError as error:
            cycle = " requires ".join(map(repr, error.args[1][::-1][:20]))
            raise BayesPAOError(f"Preconditions form a cycle: {cycle}. Remove one.") from None
        for name in order:
            if name in guards:
                may_run[name] = guards[name].build(builder, values)
                values[name] = builder.all_of([may_run[name], values[name]])
        root = verdict.build(builder, values)
        return Circuit(tuple(builder.gates), tuple(may_run.values()), tuple(values.values()), root)

    def _setup(self, name: str, setup: Any) -> dict[str, Any]:
        where = f"setups[{name!r}]"
        members = _table(where, setup).get("experiments")
        listed = isinstance(members, Collection) and not isinstance(members, str)
        if not listed or not members or set(setup) != {"cost", "experiments"}:
            raise BayesPAOError(f"{where} is {setup!r}; give a cost and a list of experiments.")
        return {
            "cost": number(f"The cost of set-up {name!r}", setup["cost"]),
            "experiments": list(dict.fromkeys(self._name(x, where) for x in members)),
        }

    @cached_property
    def written_order(self) -> tuple[str, ...]:
        """The experiments as the rule names them, each after its prerequisites; then the rest."""
        return self.prerequisites_first(self._written + self.experiments)

    def prerequisites_first(self, names: Sequence[str]) -> tuple[str, ...]:
        """Return these experiments in order, each after those that its precondition names."""
        order: dict[str, None] = {}
        stack = [(self._name(name, "the order"), False) for name in reversed(names)]
        while stack:
            name, ready = stack.pop()
            if ready:
                order[name] = None
            elif name not in order:
                stack += [
                    (name, True),
                    *((x, False) for x in self.prerequisites.get(name, ())[::-1]),
                ]
        return tuple(order)

    @cached_property
    def diagram(self) -> Diagram:
        """The decision diagram of the verdict, and of the preconditions that need one."""
        return build_diagram(self.circuit, [self.circuit.root >> 1, *sorted(self.circuit.tangled)])

    def probability(self, p: Mapping[str, float]) -> float:
        """Return the exact chance that the rule holds, for independent experiments.

        `p` gives each experiment's chance of passing, given that it may run.
        """
        rates, root = as_rates(self, p).tolist(), self.circuit.root
        chances = read_once_chances(self.circuit, rates)
        return (chances or self.diagram.probability(root >> 1, rates))[1 - root % 2]

    @cached_property
    def _start(self) -> Progress:
        return Progress(self)

    def start(self) -> Progress:
        """Return the state of an item on which nothing has run."""
        return self._start.copy()

    def after(self, history: Iterable[tuple[str, bool]]) -> Progress:
        """Return the state of an item with these outcomes, whatever order they are given in."""
        progress = self.start()
        for name, passed in history:
            experiment = self.position(name, "the outcomes")
            if progress.outcomes[experiment] is not None:
                raise BayesPAOError(f"{name!r} has two outcomes; an experiment runs at most once.")
            progress.record(experiment, passed)
        return progress

    def allowed(self, history: History) -> tuple[str, ...]:
        """Return the experiments that have not run and whose preconditions are certain to hold."""
        now = self.after(history)
        return tuple(x for x, i in self.index.items() if now.outcomes[i] is None and now.may_run(i))

    def result(self, history: History) -> bool | None:
        """Return the verdict, or None while an unseen outcome could change it."""
        return self.after(history).verdict

    def cost(self, history: History) -> float:
        """Return the total cost of the experiments run, with their set-ups."""
        return self.after(history).cost

    def resolve(self, rows: Cells) -> tuple[Cells, Cells]:
        """Return each row's verdict, and whether each experiment may run on it.

        In the rows and in both results, 1 is yes, 0 is no, and -1 is not known.
        """
        return resolve_rows(self, rows)

    def spent(self, rows: Cells) -> NDArray[np.float64]:
        """Return the cost of the experiments that ran (the cells other than -1) in each row."""
        ran = rows >= 0
        total = ran @ np.array(self.prices)
        for setup in self.setups.values():
            total += setup["cost"] * ran[:, [self.index[x] for x in setup["experiments"]]].any(1)
        return total

    def to_record(self) -> dict[str, Any]:
        """Return the four keys that define the structure, as plain data."""
        return {key: getattr(self, key) for key in ("rule", "costs", "requires", "setups")}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Rebuild the structure that `to_record` described."""
        return cls(**record)

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, Structure) and self.experiments == other.experiments
        return same and self.to_record() == other.to_record()  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash((self.rule, self.experiments))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_record, (self.to_record(),)

    def facts(self) -> dict[str, str]:
        """Return the definition, cut to a readable length."""
        facts = {
            "rule": self.rule,
            "costs": ", ".join(f"{name} {cost:g}" for name, cost in self.costs.items()),
            "requires": "; ".join(f"{name}: {rule}" for name, rule in self.requires.items()),
            "set-ups": "; ".join(
                f"{name} {setup['cost']:g} ({', '.join(setup['experiments'])})"
                for name, setup in self.setups.items()
            ),
        }
        return {key: text[:400] + "…" * (len(text) > 400) for key, text in facts.items() if text}


def as_rates(structure: DecisionStructure, p: Mapping[str, float]) -> NDArray[np.float64]:
    """Return the success probabilities `p`, checked, in the order of the experiments."""
    given, names = _table("p", p), structure.experiments
    for name in given.keys() - set(names):
        raise BayesPAOError(f"In p, {unknown_name(name, names)}.")
    for name in names:
        if name not in given:
            raise BayesPAOError(f"p has no value for {name!r}; give its chance of passing.")
    return np.array([number(f"p[{name!r}]", given[name], high=1) for name in names])


def _table(what: str, value: Any) -> dict[Any, Any]:
    """Return a mapping (or a pandas Series) as a dict, and None as an empty one."""
    if value is not None and not hasattr(value, "keys"):
        raise BayesPAOError(f"{what} is {value!r}; give a mapping by name.")
    return {} if value is None else dict(value)


def _checked_costs(costs: Mapping[str, float]) -> dict[str, float]:
    given = _table("costs", costs)
    if not given:
        raise BayesPAOError("costs is empty; give the cost of each experiment, such as {'a': 1}.")
    if len(given) > MAX_EXPERIMENTS:
        raise TooLargeError(f"costs has {len(given):,} names; the limit is {MAX_EXPERIMENTS:,}.")
    for name in given:
        if not isinstance(name, str) or not name:
            raise BayesPAOError(f"costs has the key {name!r}; name each experiment with text.")
    return {str(name): number(f"The cost of {name!r}", cost) for name, cost in given.items()}
