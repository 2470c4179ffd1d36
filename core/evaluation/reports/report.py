"""What an evaluation found, in a form that is written alike as JSON, HTML and plain text."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats, Pixels
from core.data.reader import Problem

REPORT_VERSION = 1


@dataclass(frozen=True)
class Estimate:
    """A share between 0 and 1, shown in percent, with one standard error."""

    value: float
    error: float

    @classmethod
    def of_share(cls, hits: ArrayLike) -> "Estimate":
        """From one boolean for each independent trial."""
        trials = np.asarray(hits, float)
        share = float(trials.mean())
        return cls(share, math.sqrt(share * (1 - share) / trials.size))

    @classmethod
    def of_runs(cls, shares: ArrayLike) -> "Estimate":
        """From the share in each of two or more folds or splits."""
        runs = np.asarray(shares, float)
        return cls(float(runs.mean()), float(runs.std(ddof=1)) / math.sqrt(runs.size))

    def __str__(self) -> str:
        if self.value < 0.005:
            return f"{100 * self.value:.3f} ± {100 * self.error:.3f}"
        return f"{100 * self.value:.2f} ± {100 * self.error:.2f}"


Cell = str | int | float | Estimate | None


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """The first cell of a row names it."""
    note: str = ""

    def cell(self, row: str, column: str) -> Cell:
        return next(cells for cells in self.rows if cells[0] == row)[self.columns.index(column)]


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, tuple[Floats, Floats]]
    """The x and y of each named line. Each y is a share between 0 and 1."""
    scale: Literal["linear", "log-x", "log-log"] = "linear"
    note: str = ""


@dataclass(frozen=True, eq=False)
class Pictures:
    title: str
    rows: Mapping[str, Sequence[Pixels]]
    note: str = ""


Section = Table | Chart | Pictures


@dataclass(frozen=True)
class Report:
    title: str
    facts: Mapping[str, str | int | float]
    """The data and settings that the figures hold for."""
    sections: Sequence[Section]
    problems: Sequence[Problem] = field(default_factory=tuple)

    @property
    def tables(self) -> list[Table]:
        return [section for section in self.sections if isinstance(section, Table)]

    def problem_counts(self) -> dict[str, int]:
        kinds = [problem.kind for problem in self.problems]
        return {"unreadable": kinds.count("unreadable"), "no face": kinds.count("no face")}


def cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3g}" if abs(cell) < 1000 else f"{cell:,.0f}"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)


def to_json(report: Report) -> str:
    """Everything but the pictures."""
    content = {
        "version": REPORT_VERSION,
        "title": report.title,
        "facts": report.facts,
        "tables": {
            table.title: [dict(zip(table.columns, row, strict=True)) for row in table.rows]
            for table in report.tables
        },
        "charts": {
            chart.title: {
                name: {chart.x_label: x, chart.y_label: y} for name, (x, y) in chart.lines.items()
            }
            for chart in report.sections
            if isinstance(chart, Chart)
        },
        "problem_counts": report.problem_counts(),
        "problems": report.problems,
    }
    return json.dumps(content, indent=1, default=_plain)


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return vars(value) if isinstance(value, Estimate | Problem) else str(value)
