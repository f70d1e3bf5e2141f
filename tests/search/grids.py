"""Moving AI grid maps and their scenarios (Sturtevant 2012): eight moves, no cutting of corners."""

import math

from tests.shared_data import reference

MAPS = ("arena", "den312d", "lak303d")
DIAGONAL = math.sqrt(2)


def moves_between(cells):
    """Return each open cell's neighbours, with the cost of the move."""
    steps = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
    return {
        (x, y): [
            ((x + dx, y + dy), DIAGONAL if dx and dy else 1.0)
            for dx, dy in steps
            if {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= cells
        ]
        for x, y in sorted(cells)
    }


def octile(cell, goal):
    dx, dy = abs(cell[0] - goal[0]), abs(cell[1] - goal[1])
    return dx + (DIAGONAL - 1) * dy if dx > dy else dy + (DIAGONAL - 1) * dx


def read_map(name):
    """Return the moves of a map, and its scenarios as (start, goal, optimal cost)."""
    rows = reference(f"data/grids/{name}.map").read_text("ascii").splitlines()[4:]
    cells = {(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark == "."}
    lines = reference(f"data/grids/{name}.map.scen").read_text("ascii").splitlines()[1:]
    fields = [line.split()[4:] for line in lines if line.strip()]
    scenarios = [((int(a), int(b)), (int(c), int(d)), float(cost)) for a, b, c, d, cost in fields]
    return moves_between(cells), scenarios
