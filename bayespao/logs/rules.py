"""The stated rules for repeated trials and for cells that break a precondition."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bayespao.errors import BayesPAOWarning
from bayespao.logs.counts import FAIL, NOT_RUN, PASS
from bayespao.structure.rows import Cells
from bayespao.structure.structure import Structure

_KEPT = {
    "first": "the first outcome counts",
    "last": "the last outcome counts",
    "any": "any pass counts as a pass",
    "all": "any failure counts as a failure",
}


def warn(message: str) -> None:
    """Warn that a rule was applied, pointing at the user's own line."""
    warnings.warn(message, BayesPAOWarning, skip_file_prefixes=(str(Path(__file__).parents[1]),))


@dataclass
class Rules:
    """Applies the rules to each batch, and reports once on the whole log."""

    repeats: str
    merged_rows: int = 0
    repeated: int = 0
    disagreeing: int = 0
    barred: Counter[str] = field(default_factory=Counter)
    unsupported: Counter[str] = field(default_factory=Counter)

    def one_outcome_each(self, cells: NDArray[np.intp], codes: Cells, size: int) -> Cells:
        """Return `size` outcomes, from trials that each name a cell and are in the log's order."""
        outcomes, passed = np.full(size, NOT_RUN, np.int8), codes == PASS
        outcomes[cells] = codes
        if repeated := len(cells) - np.count_nonzero(outcomes != NOT_RUN):
            self.repeated += int(repeated)
            self.disagreeing += len(np.unique(cells[outcomes[cells] != codes]))
            if self.repeats == "any":
                outcomes[cells[passed]] = PASS
            elif self.repeats == "all":
                outcomes[cells[~passed]] = FAIL
            else:
                order = slice(None, None, -1 if self.repeats == "last" else 1)
                distinct, first = np.unique(cells[order], return_index=True)
                outcomes[distinct] = codes[order][first]
        return outcomes

    def within_preconditions(self, structure: Structure, rows: Cells) -> Cells:
        """Return the rows without the outcomes whose precondition they do not show to hold."""
        allowed = structure.resolve(rows)[1]
        ran = rows != NOT_RUN
        stray = ran & (allowed != 1)
        if not stray.any():
            return rows
        for tally, state in ((self.barred, 0), (self.unsupported, -1)):
            amounts = (ran & (allowed == state)).sum(axis=0).tolist()
            tally += Counter(dict(zip(structure.experiments, amounts, strict=True)))
        # An outcome that goes may have been what showed another's precondition to hold.
        return self.within_preconditions(structure, np.where(stray, np.int8(NOT_RUN), rows))

    def notes(self) -> Iterator[str]:
        """Say which rules were applied."""
        merged = (
            f"{self.merged_rows:,} row(s) share an item with an earlier row, and were merged into "
            "it, which the option item=False prevents"
        )
        repeated = (
            f"{self.repeated:,} trial(s) repeat an experiment on the same item, with differing "
            f"outcomes in {self.disagreeing:,} case(s). Repeats are one item, and "
            f"{_KEPT.get(self.repeats)}; the option repeats chooses another rule"
        )
        if self.merged_rows or self.repeated:
            yield "; ".join([merged] * bool(self.merged_rows) + [repeated] * bool(self.repeated))
        for tally, state, effect in (
            (self.barred, "failed", "barred, so it counts as failed"),
            (self.unsupported, "is not known to hold", "not run"),
        ):
            if tally:
                most = ", ".join(f"{name!r}: {count:,}" for name, count in tally.most_common(5))
                yield (
                    f"{tally.total():,} outcome(s) belong to an experiment whose precondition "
                    f"{state} in that row ({most}). The rows are kept, and each such experiment is "
                    f"read as {effect}"
                )
