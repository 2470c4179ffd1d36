"""What the `kedface evaluate` commands share: their options, and where results go."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.progress import progress_bars
from app.cli.train import runtime
from core.errors import DataError
from core.progress import Track

if TYPE_CHECKING:
    from core.data.cache import Cache
    from core.evaluation.report import Report
    from core.evaluation.shots import Describer

Out = Annotated[
    Path, typer.Option(file_okay=False, help="The folder for report.html and report.json.")
]
CacheFolder = Annotated[
    Path | None,
    typer.Option(
        "--cache",
        file_okay=False,
        help="Where features are kept for the next run. They are biometric data.",
        show_default="cache, inside --out",
    ),
]
Detector = Annotated[
    Literal["classic", "neural"], typer.Option(help="Whose detector: Viola-Jones or YuNet.")
]


@dataclass(frozen=True)
class Job:
    cache: "Cache"
    track: Track

    def describer(self, pipeline: Detector, features: Sequence[str]) -> "Describer":
        from core.embedding import open_features
        from core.evaluation.shots import Describer
        from core.pipelines import open_detector

        extract = open_features(features, runtime())
        return Describer(open_detector(pipeline, runtime()), features, extract, self.cache)


@contextmanager
def job(out: Path, cache: Path | None) -> Iterator[Job]:
    from core.data.cache import Cache

    try:  # before the long work, not after it
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {out}: {error.strerror}.") from error
    with progress_bars() as track:
        yield Job(Cache(cache or out / "cache"), track)


def publish(report: "Report", out: Path) -> None:
    """Write the report, and print its tables."""
    from rich.console import Console
    from rich.table import Table

    from core.evaluation.pages import write_report
    from core.evaluation.report import cell_text

    page = write_report(report, out)
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    for table in report.tables:
        shown = Table(*table.columns, title=table.title, title_justify="left")
        for row in table.rows:
            shown.add_row(*map(cell_text, row))
        console.print(shown)
    counts = report.problem_counts()
    print(f"Photos unreadable: {counts['unreadable']:,}. With no face: {counts['no face']:,}.")
    print(f"Wrote {page}, and report.json beside it.")
