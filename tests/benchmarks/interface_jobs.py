"""A job for each public function and command, at any size, on inputs drawn afresh for each call."""

from functools import cached_property, partial
from operator import attrgetter, itemgetter, methodcaller

import networkx as nx
import numpy as np
import xarray as xr

import bayespao as bp
from tests.brute_force import random_costs, random_rates, random_tree

SIZES = {
    "experiments": (4, 10, 100),
    "items": (100, 10_000, 100_000),
    "branching": (5, 20, 200),
    "values": (10, 1000, 10_000),
    "draws": (100, 1000, 10_000),
    "": (0, 0, 0),
}
QUIET = {"progressbar": False}
SHORT = {"chains": 2, "cores": 1, "draws": 300, "tune": 300, **QUIET}


class Inputs:
    """A random problem of 8 experiments and 2,000 items, but for the size that is given."""

    def __init__(self, seed, folder, unit, size):
        self.rng, self.folder, self.size = np.random.default_rng(seed), folder, size
        self.n_items = size if unit == "items" else 2000
        self.names = [f"x{i}" for i in range(size if unit == "experiments" else 8)]
        self.rule, self.costs = (
            random_tree(self.rng, self.names),
            random_costs(self.rng, self.names),
        )
        self.structure = bp.Structure(self.rule, self.costs, requires={"x1": "x0"})
        self.p, self.other = (random_rates(self.rng, self.names) for _ in range(2))
        self.checks = {name: itemgetter(name) for name in self.names}

    @cached_property
    def log(self):
        """Two kinds of item, so that the experiments are dependent."""
        rates = [[*self.p.values()], [*self.other.values()]]
        mixture = bp.Mixture(tuple(self.names), [0.7, 0.3], rates)
        return bp.simulate(self.structure, mixture, self.n_items, random_seed=self.rng)

    @property
    def items(self):
        return self.log.fillna(False).to_dict("records")

    @property
    def strategy(self):
        return bp.optimize(self.structure, self.p)

    @property
    def plan(self):
        return bp.fit(self.structure, self.log)

    @property
    def csv(self):
        self.log.to_csv(self.folder / "log.csv", index=False)
        return self.folder / "log.csv"

    @property
    def toml(self):
        costs = ", ".join(f"{name} = {cost}" for name, cost in self.costs.items())
        text = f'rule = "{self.rule}"\ncosts = {{ {costs} }}\nrequires.x1 = "x0"\n'
        (self.folder / "structure.toml").write_text(text)
        return self.folder / "structure.toml"

    @property
    def saved(self):
        bp.save(self.plan, self.folder / "plan.nc")
        return self.folder / "plan.nc"

    @property
    def durations(self):
        trials = self.log.melt(var_name="experiment", value_name="outcome").dropna()
        return trials.assign(duration=self.rng.exponential(size=len(trials)))

    @property
    def draws(self):
        return xr.DataArray(
            self.rng.beta(5, 5, (2, self.size // 2, 8)), dims=["chain", "draw", "e"]
        )

    @property
    def search(self):
        tree = bp.examples.random_tree(self.size, depth=3, random_seed=self.rng)
        return partial(bp.bhs, *tree.problem, noise=tree.noise)

    @property
    def graph(self):
        graph = nx.path_graph(self.size)
        graph.add_edges_from(self.rng.integers(self.size, size=(2 * self.size, 2)).tolist())
        nx.set_edge_attributes(graph, {e: self.rng.random() for e in graph.edges}, "weight")
        return graph


def jobs():
    """Yield each job's name, the unit of its size, and a function from `Inputs` to the job.

    A command's job is its arguments.
    """

    def job(name, unit, arguments, **options):
        function = attrgetter(name.split()[0])(bp)
        return name, unit, lambda x: partial(function, *arguments(x), **options)

    # Being local, these are pickled by value, so a cold process does not import this module.
    def run(strategy, items):
        return [strategy.run(item) for item in items]

    def sample(structure, log):
        return bp.sample_posterior(bp.rates_model(structure, log), **SHORT)

    def learn(structure, items):
        return list(map(bp.Learner(structure), items))

    n, items, branching = "experiments", "items", "branching"
    yield job("Structure", n, lambda x: (x.rule, x.costs))
    yield job("Structure.probability", n, attrgetter("structure", "p"))
    yield job("read_structure", n, lambda x: [x.toml])
    for name in ("is_tree_like", "remaining_costs", "plot_structure"):
        yield job(name, n, lambda x: [x.structure])
    for name in ("path", "direct_strategy"):
        yield job(name, n, lambda x: (x.structure, "x0"))
    for name in ("reach_probabilities", "optimize"):
        yield job(name, n, attrgetter("structure", "p"))
    for name in ("Strategy.expected_cost", "cost_gradient", "plot_strategy"):
        yield job(name, n, attrgetter("strategy", "other"))
    yield job("cost_polynomial", n, lambda x: [x.strategy])
    yield job("beats", n, lambda x: (x.strategy, bp.optimize(x.structure, x.other)))
    yield job("derive", "", lambda x: ["trials_guarded"])
    yield job("sample_size", n, lambda x: [x.structure], epsilon=1, method="kl")
    yield job("achievable_epsilon", n, lambda x: [x.structure], n_items=1000, method="kl")
    yield job("trial_counts", n, lambda x: [x.structure], epsilon=1)

    yield "Strategy.run", items, lambda x: partial(run, x.strategy, x.items)
    yield job("Strategy.replay", items, attrgetter("strategy", "log"))
    yield job("simulate", items, attrgetter("structure", "p", "size"))
    yield job("simulation_study", items, lambda x: (x.structure, x.p, x.size, lambda *_: {}))
    yield job("read_log", items, lambda x: [x.csv])
    yield job("count_trials", items, lambda x: [x.csv])
    yield job("estimate_costs", items, lambda x: [x.durations])
    for unit in (items, n):
        yield job("fit", unit, attrgetter("structure", "log"))
        yield job("fit (independent)", unit, attrgetter("structure", "log"), independent=True)
        yield job("pao", unit, attrgetter("structure", "items", "checks"), **QUIET)
    for method in ("paper", "paper-oracle"):
        yield job(f"pao ({method})", items, attrgetter("structure", "log"), method=method, **QUIET)
    yield "Learner", items, lambda x: partial(learn, x.structure, x.items)

    for unit in (items, n):
        yield "Plan.idata", unit, lambda x: partial(attrgetter("idata"), x.plan)
        yield job("diagnose (plan)", unit, lambda x: [x.plan])
    yield "Plan.model", n, lambda x: partial(attrgetter("model"), x.plan)
    yield "Plan.decisions", n, lambda x: partial(methodcaller("decisions"), x.plan)
    for name in ("plot_bound", "plot_cost", "plot_dependence"):
        yield job(name, n, lambda x: [x.plan])
    yield job("write_report (plan)", n, lambda x: (x.plan, x.folder / "plan.html"))
    yield job("save", items, lambda x: (x.plan, x.folder / "plan.nc"))
    yield job("load", items, lambda x: [x.saved])
    yield job("rates_model", items, attrgetter("structure", "log"))
    yield "sample_posterior", n, lambda x: partial(sample, x.structure, x.log)
    yield job("decide", "draws", attrgetter("structure", "draws"), **QUIET)
    yield job(
        "fit_beta_prior", "values", lambda x: (x.rng.integers(31, size=x.size), [30] * x.size)
    )

    yield job(
        "shrink", "values", lambda x: (x.rng.normal(size=x.size), x.rng.uniform(1, 2, x.size))
    )
    yield job("examples.random_tree", branching, lambda x: [x.size], depth=3)
    yield "bhs", branching, attrgetter("search")
    yield job("bhs_graph", "values", lambda x: (x.graph, 0, x.size - 1))
    yield "SearchResult.idata", branching, lambda x: partial(attrgetter("idata"), x.search())
    for name in ("diagnose (search)", "plot_search", "plot_shrinkage"):
        yield job(name, branching, lambda x: [x.search()])
    yield job("write_report (search)", branching, lambda x: (x.search(), x.folder / "search.html"))
    yield job("fit_error_model", branching, lambda x: [[x.search() for _ in range(8)]], **SHORT)

    yield "bayespao --help", "", lambda x: ["--help"]
    yield "bayespao demo", "", lambda x: ["demo", "--seed", str(x.rng.integers(1000))]
    yield "bayespao bounds", n, lambda x: ["bounds", str(x.toml)]
    yield "bayespao fit", items, lambda x: ["fit", str(x.toml), str(x.csv)]
