"""Find a short tour by beam search, ranking partial tours by a few random rollouts each."""

import argparse
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayespao as bp

type State = tuple[int, frozenset[int]]
"""The city that the tour has reached, and those still to visit. It starts and ends at city 0."""

ROLLOUTS, BEAM = 4, 10
WEIGHTS = (0.0, 0.1, 0.25, 0.5)


def search(
    distance: np.ndarray, seed: int, weight: float | None = None, **options: str
) -> bp.SearchResult:
    """Rank by the pooled rollouts, or by path cost plus `weight` times their raw mean."""
    rng, rows = np.random.default_rng(seed), distance.tolist()

    def successors(state: State) -> list[tuple[State, float]]:
        here, left = state
        return [((city, left - {city}), rows[here][city]) for city in sorted(left) or [0]]

    def rollouts(family: list[State]) -> list:
        """Finish each sibling's tour in several random orders, all in one array."""
        routes = np.array([[[here, *sorted(left), 0]] * ROLLOUTS for here, left in family])
        routes[..., 1:-1] = rng.permuted(routes[..., 1:-1], axis=-1)
        lengths = distance[routes[..., :-1], routes[..., 1:]].sum(axis=-1)
        return (lengths if weight is None else weight * lengths.mean(axis=1)).tolist()

    start, goal = (0, frozenset(range(1, len(distance)))), (0, frozenset())
    return bp.bhs(
        start,
        successors,
        rollouts,
        lambda state: state == goal,
        beam_width=BEAM,
        batched=True,
        random_seed=seed,
        **options,
    )


def rankings(distance: np.ndarray) -> dict[str, Callable[[int], bp.SearchResult]]:
    """Return each way of ranking a layer, as a function of the seed."""
    return {
        "raw mean": lambda seed: search(distance, seed, 1.0),
        "the report's BHS": lambda seed: search(distance, seed, method="paper"),
        **{f"weight {w:g}": lambda seed, w=w: search(distance, seed, w) for w in WEIGHTS},
        "pooled": lambda seed: search(distance, seed),
    }


def read_tsplib(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the distances of a symmetric TSPLIB file, and its cities' places if it has them."""
    words = path.read_text("latin-1").replace(":", " ").split()

    def after(keyword: str) -> list[str]:
        return words[words.index(keyword) + 1 :] if keyword in words else [""]

    def numbers(section: str) -> np.ndarray:
        return np.array(list(takewhile(lambda word: not word[0].isalpha(), after(section))), float)

    kind, layout = after("EDGE_WEIGHT_TYPE")[0], after("EDGE_WEIGHT_FORMAT")[0]
    if kind in ("EUC_2D", "ATT"):
        places = numbers("NODE_COORD_SECTION").reshape(-1, 3)[:, 1:]
        apart = straight_lines(places)
        return np.ceil(apart / 10**0.5) if kind == "ATT" else np.floor(apart + 0.5), places
    if layout not in ("FULL_MATRIX", "LOWER_DIAG_ROW"):
        raise SystemExit(
            f"{path}: give a TSPLIB file of EUC_2D, ATT, FULL_MATRIX or LOWER_DIAG_ROW."
        )
    distance = np.zeros((int(after("DIMENSION")[0]),) * 2)
    cells = np.ones(distance.shape, bool)
    distance[cells if layout == "FULL_MATRIX" else np.tril(cells)] = numbers("EDGE_WEIGHT_SECTION")
    return np.maximum(distance, distance.T), None


def straight_lines(places: np.ndarray) -> np.ndarray:
    """Return the distance between each pair of places."""
    return np.linalg.norm(places[:, None] - places, axis=-1)


def draw(
    lengths: pd.DataFrame, tours: dict[str, bp.SearchResult], places: np.ndarray | None
) -> Figure:
    """Plot every run's length, and the first run's tours where the cities have places."""
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    runs, *maps = figure.subplots(1, 1 + len(tours) * (places is not None), squeeze=False)[0]
    for name, column in lengths.items():
        runs.plot(column, [name] * len(column), "o", color="C0", alpha=0.5)
    runs.set(xlabel="length of the tour, by run")
    for axes, (name, result) in zip(maps, tours.items(), strict=False):
        axes.plot(*places[[city for city, _ in result.path]].T, "o-", ms=4)
        axes.set(title=f"{name}: {result.cost:,.0f}", aspect="equal", xticks=[], yticks=[])
    return figure


def main() -> None:
    """Compare the rankings, print the pooled search's model and checks, and save the picture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a TSPLIB file, such as berlin52.tsp")
    parser.add_argument("--small", action="store_true", help="a quick run")
    parser.add_argument("--output", type=Path, default=Path(), help="where the picture goes")
    options = parser.parse_args()
    if options.data:
        distance, places = read_tsplib(options.data)
    else:
        places = 1000 * np.random.default_rng(0).random((15 if options.small else 30, 2))
        distance = straight_lines(places)
        print(f"No TSPLIB file was given, so these {len(places)} cities are simulated.\n")

    seeds = range(2 if options.small else 10)
    runs = {name: [run(seed) for seed in seeds] for name, run in rankings(distance).items()}
    lengths = pd.DataFrame({name: [x.cost for x in results] for name, results in runs.items()})
    print("Mean length of the tour:", lengths.mean().round().to_string(), sep="\n")
    pooled = runs["pooled"][0]
    print("\nThe PyMC model of the rollouts:", pooled.model.str_repr(), sep="\n")
    print("\nIts checks:", bp.diagnose(pooled)[["value", "verdict"]], sep="\n")
    options.output.mkdir(parents=True, exist_ok=True)
    tours = {name: runs[name][0] for name in ("raw mean", "pooled")}
    draw(lengths, tours, places).savefig(options.output / "tour.png", dpi=110)


if __name__ == "__main__":
    main()
