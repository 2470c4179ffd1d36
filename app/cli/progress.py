"""Progress on standard error: bars on a terminal, a line per step in a log."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from core.progress import Progress, T


@contextmanager
def progress_bars() -> Iterator[Progress]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    with Bars(*Bars.get_default_columns(), MofNCompleteColumn(), console=console) as bars:

        def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
            if not console.is_terminal:
                console.print(f"{description}...", markup=False)
            return bars.track(items, total=total, description=description)

        yield progress
