"""An evaluation's results, in a form that can be written as JSON, HTML or plain text."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from core.arrays import Floats, Pixels
from core.data.reader import Problem
from core.evaluation.estimates import Estimate, Interval

REPORT_VERSION = 1


Cell = str | int | float | Estimate | Interval | None


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    """The first cell of a row names it."""
    note: str = ""


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, tuple[Floats, Floats]]
    """The x and y of each named line. Each y is a share between 0 and 1."""
    scale: Literal["linear", "log-x", "log-log"] = "linear"
    note: str = ""
    x_is_share: bool = False


def det_chart(
    title: str,
    lines: Mapping[str, tuple[Floats, Floats]],
    x_label: str = "False match rate",
    y_label: str = "False non-match rate",
) -> Chart:
    return Chart(title, x_label, y_label, lines, "log-x", x_is_share=True)


@dataclass(frozen=True, eq=False)
class Pictures:
    title: str
    rows: Mapping[str, Sequence[Pixels]]
    note: str = ""


@dataclass(frozen=True, eq=False)
class Thumbnail:
    path: str
    person: str
    pixels: Pixels


@dataclass(frozen=True)
class Mistake:
    reason: str
    score: float | None
    photos: Sequence[Thumbnail]
    """The probe, then the enrolled photo."""


@dataclass(frozen=True)
class Mistakes:
    title: str
    cases: Sequence[Mistake]
    note: str


Section = Table | Chart | Pictures | Mistakes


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

    def with_facts(self, facts: Mapping[str, str]) -> "Report":
        return replace(self, facts={**self.facts, **facts})

    def problem_counts(self) -> dict[str, int]:
        kinds = [problem.kind for problem in self.problems]
        return {"unreadable": kinds.count("unreadable"), "no face": kinds.count("no face")}


def cell_text(cell: Cell) -> str:
    if isinstance(cell, float):
        return f"{cell:.3g}" if abs(cell) < 1000 else f"{cell:,.0f}"
    return "" if cell is None else f"{cell:,}" if isinstance(cell, int) else str(cell)


def to_json(report: Report) -> str:
    """Returns the report as JSON, without its pictures."""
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
        "mistakes": {s.title: s.cases for s in report.sections if isinstance(s, Mistakes)},
        "problem_counts": report.problem_counts(),
        "problems": report.problems,
    }
    return json.dumps(content, indent=1, default=_plain)


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Thumbnail):
        return {"path": value.path, "person": value.person}
    return vars(value) if isinstance(value, Estimate | Interval | Mistake | Problem) else str(value)
