"""The progress bar of long jobs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    label: str, *, total: float | None = None, show: bool = True
) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount done so far, and draws it on standard error.

    Nothing is drawn unless `show` is true and a terminal or a notebook is watching.
    """
    if not show:
        yield lambda done: None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
