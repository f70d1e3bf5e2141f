"""Some rows of a log, with their outcomes read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayespao.logs.labels import Places
from bayespao.structure.rows import Cells


@dataclass(frozen=True)
class Batch:
    """Parallel arrays, with an entry for each row of a log or, once gathered, for each item.

    Attributes
    ----------
    rows
        The number of the row; for an item, that of its first.
    outcomes
        FAIL, PASS and NOT_RUN, in a column for each experiment, or in one if there are `positions`.
    items, groups
        Identifiers, where the log has them and they are wanted.
    positions
        In a long log, the experiment of each row.
    """

    rows: NDArray[np.int64]
    outcomes: Cells
    items: pd.Series | None = None
    groups: pd.Series | None = None
    positions: Places | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Places) -> Self:
        def pick(part: Any) -> Any:
            if part is None:
                return None
            return part.iloc[which] if isinstance(part, pd.Series) else part[which]

        return type(self)(*map(pick, vars(self).values()))

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """Return one batch of all these."""

        def join(parts: list[Any]) -> Any:
            if len(parts) == 1 or parts[0] is None:
                return parts[0]
            if isinstance(parts[0], pd.Series):
                return pd.concat(parts, ignore_index=True)
            return np.concatenate(parts)

        return cls(*(join([getattr(x, field.name) for x in batches]) for field in fields(cls)))

    def item_numbers(self) -> Places:
        """Return each row's item, numbered as they first appear. A blank is an item of its own."""
        assert self.items is not None
        which = pd.factorize(self.items)[0]
        (blank,) = np.nonzero(
            (self.items == "").to_numpy(bool) if self.items.dtype.kind == "O" else []
        )
        which[blank] = -1 - blank
        return pd.factorize(which)[0] if len(blank) else which
