"""What the `kedface evaluate` commands share: their options, and where results go."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.train import reading, runtime
from core.errors import DataError

if TYPE_CHECKING:
    from core.data.reader import Reader
    from core.evaluation.paper.feature_rows import FeatureSource
    from core.evaluation.reports.report import Report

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


def feature_source(pipeline: Detector, features: Sequence[str]) -> "FeatureSource":
    from core.evaluation.paper.feature_rows import FeatureSource
    from core.training.recipe import DEFAULTS

    return FeatureSource.open(DEFAULTS[pipeline].detector, features, runtime())


def job(out: Path, cache: Path | None, threads: int | None) -> AbstractContextManager["Reader"]:
    try:  # before the long work, not after it
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DataError(f"Cannot make the folder {out}: {error.strerror}.") from error
    return reading(threads, cache or out / "cache")


def publish(report: "Report", out: Path) -> None:
    """Write the report, and print its tables."""
    from rich.console import Console
    from rich.table import Table

    from core.evaluation.reports.page import write_report
    from core.evaluation.reports.report import cell_text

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
