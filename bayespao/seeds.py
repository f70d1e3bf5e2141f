"""What a `random_seed` stands for."""

import numpy as np

from bayespao.arguments import whole_number
from bayespao.errors import BayesPAOError

type Seed = int | np.random.Generator | None


def checked_seed(random_seed: Seed) -> Seed:
    """Return the seed if it is a whole number, a Generator or None; NumPy would take more."""
    if isinstance(random_seed, np.random.Generator | None):
        return random_seed
    return whole_number("random_seed", random_seed)


def generator(random_seed: Seed) -> np.random.Generator:
    """Return the generator that `random_seed` stands for."""
    try:
        return np.random.default_rng(random_seed)
    except (TypeError, ValueError):
        raise BayesPAOError(
            f"random_seed is {random_seed!r}; give a whole number of at least 0, or a Generator."
        ) from None


def fixed_seed(random_seed: Seed) -> int:
    """Return a whole number that stands for `random_seed` at every later stage, and in files."""
    if isinstance(random_seed, int) and 0 <= random_seed < 2**63:
        return random_seed
    return int(generator(random_seed).integers(2**63))
