"""Strategies (Definitions 3 and 4 of Greiner and Orponen)."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayespao.arguments import whole_number
from bayespao.display import Summary
from bayespao.errors import BayesPAOError
from bayespao.strategy.branches import Branch, branches_text, grow_branches
from bayespao.strategy.mixture import Mixture, as_mixture
from bayespao.strategy.pursuit import Pursuit, unroll
from bayespao.strategy.stepper import Checks, OnError, Resolution, Walk, as_outcome
from bayespao.strategy.table import BY_ORDER, FAILS, Table, make_table
from bayespao.structure.protocol import DecisionStructure
from bayespao.structure.rows import Cells
from bayespao.structure.rule import unknown_name
from bayespao.structure.structure import Structure

if TYPE_CHECKING:
    import pandas as pd

type Rates = Mapping[str, float] | Mixture
type Move = tuple[float, int, str | None]


class Estimate(float):
    """A float with its `standard_error`, which is 0 unless it was simulated."""

    standard_error: float

    def __new__(cls, value: float, standard_error: float = 0.0) -> Self:
        """Return `value` with its standard error."""
        self = super().__new__(cls, value)
        self.standard_error = standard_error
        return self


@dataclass(frozen=True, eq=False, repr=False)
class Strategy(Summary):
    """What to run next, given the outcomes so far. Get one from `optimize`.

    Attributes
    ----------
    structure
        What it decides.
    table, order
        The strategy itself, as plain data. Where the table is empty or says so, the experiments
        run in `order` (all their positions, prerequisites first), but for those that are barred
        or can no longer matter.
    method
        The algorithm that made it.
    is_optimal
        Whether it is proved optimal for the distribution that it was made for.
    lower_bound
        A proved floor on the expected cost of every strategy, for that distribution.
    """

    structure: DecisionStructure
    table: Table
    _: KW_ONLY
    order: NDArray[np.int32] | None = None
    method: str = "given"
    is_optimal: bool = False
    lower_bound: float = 0.0

    def next(self, outcomes: Mapping[str, bool]) -> str | None:
        """Return the experiment to run after these outcomes, or None once they decide the verdict.

        Outcomes that the strategy would not have asked for are used too, if they are possible.
        """
        if not hasattr(outcomes, "items"):
            raise BayesPAOError(f"outcomes is {outcomes!r}; give a mapping such as {{'a': True}}.")
        seen = {name: as_outcome(name, value, digits=True) for name, value in outcomes.items()}
        (_, at, name), used = self.moves[-1], 0
        while name is not None and name in seen:
            (_, at, name), used = self.moves[at + seen[name]], used + 1
        if used == len(seen) and at != BY_ORDER:
            return name
        if not isinstance(self.structure, Structure):
            return _first_allowed(self.structure, seen)
        pursuit = self.pursue(seen)
        for name in seen:
            if not pursuit.progress.may_run(self.structure.index[name]):
                raise BayesPAOError(
                    f"{name!r} cannot have run: it requires {self.structure.requires[name]!r}, "
                    "which the other outcomes do not show."
                )
        experiment = pursuit.choose()
        return None if experiment is None else self.structure.experiments[experiment]

    def walk(self) -> Walk:
        """Start an item whose experiments someone else runs: ask `.next`, then `.report`."""
        return Walk(self)

    def run(
        self, item: Any, checks: Checks | None = None, *, on_error: OnError = "raise"
    ) -> Resolution:
        """Decide one item.

        Parameters
        ----------
        item
            Anything that the checks take.
        checks
            For each name, a function of the item that returns True or False. Without them, an
            outcome is ``item[name]``.
        on_error
            An experiment's exception propagates, unless this is ``"continue"``. Then it is charged
            for, and the verdict is None unless the others decide it.
        """
        return Walk(self).run(item, checks, on_error=on_error)

    async def run_async(
        self, item: Any, checks: Checks | None = None, *, on_error: OnError = "raise"
    ) -> Resolution:
        """Decide one item as `run` does, awaiting the checks that are asynchronous."""
        return await Walk(self).run_async(item, checks, on_error=on_error)

    def expected_cost(self, p: Rates, *, random_seed: int | None = 0) -> Estimate:
        """Return the expected cost at independent rates, or under a mixture.

        It is exact, but for an order too large to unroll. That is simulated, and the result's
        `standard_error` is then above 0.
        """
        from bayespao.strategy import evaluate

        mixture = as_mixture(self.structure, p)
        costs = evaluate.exact_costs(self, mixture.rates)
        if costs is None:
            return Estimate(*evaluate.simulated_cost(self, mixture, random_seed))
        return Estimate(float(mixture.weights @ costs))

    def expected_costs(
        self, rates: ArrayLike, *, random_seed: int | None = 0
    ) -> NDArray[np.float64]:
        """Return the expected cost at each row of `rates`, which has a column an experiment."""
        from bayespao.strategy import evaluate

        given = np.atleast_2d(np.asarray(rates, float))
        draws = Mixture(tuple(self.structure.experiments), np.ones(len(given)), given).rates
        costs = evaluate.exact_costs(self, draws)
        return evaluate.simulated_costs(self, draws, random_seed) if costs is None else costs

    def trace(self, rows: Cells) -> tuple[Cells, NDArray[np.float64]]:
        """Return the verdict and cost of rows of 1, 0 and -1; -1 and NaN if it needs a -1."""
        from bayespao.strategy.evaluate import trace

        return trace(self, self._quickest_table, rows)[:2]

    def costs(self, rows: Cells) -> NDArray[np.float64]:
        """Return the cost of each row, as `trace` does."""
        return self.trace(rows)[1]

    def ran(self, rows: Cells) -> NDArray[np.bool_]:
        """Return the cells that the strategy asks for, in complete rows."""
        from bayespao.strategy.evaluate import trace

        return trace(self, self._quickest_table, rows, mark=True)[2]

    def replay(self, log: Any, **options: Any) -> "pd.DataFrame":
        """Return the `verdict` and `cost` of each row of a log; NA where a needed cell is missing.

        `log` is a DataFrame or a path, and the options are those of `read_log`.
        """
        import pandas as pd

        from bayespao.logs.read import outcome_matrix

        verdict, cost = self.trace(outcome_matrix(self.structure, log, **options))
        index = log.index if isinstance(log, pd.DataFrame) and len(log) == len(cost) else None
        columns = {"verdict": pd.arrays.BooleanArray(verdict == 1, verdict < 0), "cost": cost}
        return pd.DataFrame(columns, index=index, copy=False)

    def branches(self, p: Rates | None = None, *, max_nodes: int = 31) -> Branch:
        """Return the likeliest nodes of the strategy's tree; without `p`, those nearest the top."""
        rates = dict.fromkeys(self.structure.experiments, 0.5) if p is None else p
        most = whole_number("max_nodes", max_nodes, low=1)
        return grow_branches(self.structure, self.next, as_mixture(self.structure, rates), most)

    def text(self, p: Rates | None = None, *, max_nodes: int = 31) -> str:
        """Return `branches` as indented text."""
        return branches_text(self.branches(p, max_nodes=max_nodes), chances=p is not None)

    def facts(self) -> dict[str, str]:
        """Return how it was made, how good it is, and the top of its tree."""
        facts = {"method": self.method}
        if self.is_optimal:
            facts["quality"] = f"optimal, at an expected cost of {self.lower_bound:.6g}"
        elif self.lower_bound:
            facts["quality"] = f"not proved optimal; none costs less than {self.lower_bound:.6g}"
        return facts | {"tree": self.text()}

    @cached_property
    def full_table(self) -> Table | None:
        """A table that never hands over to an order, or None where that would be too large."""
        if self.order is None:
            return self.table
        return unroll(cast(Structure, self.structure), self.table, self.fallback)

    @property
    def _quickest_table(self) -> Table:
        """Its own table, which covers the likely outcomes; or if it has none, its order's."""
        return self.table if len(self.table.experiment) else self.full_table or self.table

    @cached_property
    def fallback(self) -> Sequence[int]:
        """The order that takes over from the table, and wherever outcomes leave its path."""
        if self.order is not None:
            return self.order.tolist()
        structure = cast(Structure, self.structure)
        return [structure.index[name] for name in structure.written_order]

    def pursue(self, outcomes: Mapping[str, bool]) -> Pursuit:
        """Return the state from which to go on after outcomes that the table does not cover."""
        structure = cast(Structure, self.structure)
        pursuit = Pursuit(structure, self.table, self.fallback)
        for name, passed in outcomes.items():
            pursuit.record(structure.position(name, "the outcomes"), passed)
        return pursuit

    def entrance(self, table: Table) -> Move:
        """Return the move that leads into the table, or past an empty one."""
        structure = self.structure
        paid = 0.0 if isinstance(structure, Structure) else float(structure.cost(()))
        if len(table.experiment):
            return paid, 0, structure.experiments[table.experiment[0]]
        verdict = structure.result(())
        return paid, BY_ORDER if verdict is None else FAILS - bool(verdict), None

    @cached_property
    def moves(self) -> list[Move]:
        """The table as Python steps through it fastest; the last move is the entrance.

        Move ``2 * node + passed`` is its price, the next node doubled (or the leaf), and its name.
        """
        table = self._quickest_table
        child, names = table.child.ravel(), np.array([*self.structure.experiments, None], object)
        name = names[np.where(child < 0, -1, table.experiment[child.clip(0)])].tolist()
        at = np.where(child < 0, child, 2 * child).tolist()
        return [*zip(table.cost.ravel().tolist(), at, name, strict=True), self.entrance(table)]

    def to_record(self) -> dict[str, Any]:
        """Return plain data from which, with the structure, `from_record` rebuilds the strategy."""
        record = {"method": self.method, "is_optimal": bool(self.is_optimal), "order": self.order}
        return record | {"lower_bound": float(self.lower_bound), "table": self.table._asdict()}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], structure: DecisionStructure) -> Self:
        """Rebuild the strategy that `to_record` described."""
        table, n = make_table(**record["table"]), len(structure.experiments)
        order = None if record["order"] is None else np.asarray(record["order"], np.int32)
        later = table.child > np.arange(len(table.child))[:, None]
        leaf = (table.child < 0) & (table.child >= BY_ORDER + (order is None))
        if not (
            table.child.shape == table.cost.shape == (table.experiment.size, 2)
            and (leaf | later & (table.child < len(table.child))).all()
            and ((table.experiment >= 0) & (table.experiment < n)).all()
            and (order is None or np.array_equal(np.sort(order), np.arange(n)))
        ):
            raise BayesPAOError("The saved strategy is damaged; make it again with optimize.")
        return cls(structure, **{**record, "table": table, "order": order})

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _first_allowed(structure: DecisionStructure, outcomes: dict[str, bool]) -> str | None:
    """Return a legal step after a history that a general structure's strategy does not cover."""
    history = tuple(outcomes.items())
    for length, name in enumerate(outcomes):
        if name not in structure.experiments:
            raise BayesPAOError(f"In the outcomes, {unknown_name(name, structure.experiments)}.")
        if name not in structure.allowed(history[:length]):
            raise BayesPAOError(f"{name!r} cannot have run after {history[:length]}.")
    if structure.result(history) is not None:
        return None
    allowed = set(structure.allowed(history)) - outcomes.keys()
    for name in structure.experiments:
        if name in allowed:
            return name
    raise BayesPAOError(f"After {history} the verdict is undecided and nothing may run.")
