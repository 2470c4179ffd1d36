"""A report as one HTML file that loads nothing and runs no script."""

import base64
import io
import warnings
from html import escape
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from PIL import Image

from core.arrays import Pixels
from core.errors import DataError
from core.evaluation.reports.report import (
    Chart,
    Pictures,
    Report,
    Section,
    Table,
    cell_text,
    to_json,
)

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2.2rem 0 .4rem }
p { color: #4d5968; margin: .3rem 0 .7rem }
section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #dde2e8; text-align: right }
th:first-child, td:first-child, .text td, .text th { text-align: left }
.chart { max-width: 100% }
.picture { width: 88px; margin: 2px; image-rendering: pixelated }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def write_report(report: Report, folder: Path) -> Path:
    """Write report.json and report.html into `folder`, and return the path of the page."""
    page = folder / "report.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.json").write_text(to_json(report), encoding="utf-8")
        page.write_text(to_html(report), encoding="utf-8", errors="replace")
    except OSError as error:
        raise DataError(f"Cannot write the report into {folder}: {error.strerror}.") from error
    return page


def to_html(report: Report) -> str:
    facts = Table("", (), list(report.facts.items()))
    counts = report.problem_counts()
    problems = Table(
        "Photos that could not be used",
        ("Photo", "Reason") if report.problems else (),
        [(str(problem.path), problem.reason) for problem in report.problems],
        f"{counts['unreadable']} unreadable, {counts['no face']} with no face found.",
    )
    return "\n".join(
        [
            '<!doctype html><html lang="en"><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{escape(report.title)}</title><style>{_STYLE}</style>",
            f"<h1>{escape(report.title)}</h1>",
            f'<div class="text">{_table(facts)}</div>',
            *map(_section, report.sections),
            f'<div class="text">{_section(problems)}</div></html>',
        ]
    )


def chart_svg(chart: Chart) -> bytes:
    # Labels are users' text: no formulas are read into them, and the browser picks their fonts.
    settings = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "kedface"}
    with rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(8, 4.2), layout="constrained")
        axes = figure.subplots()
        drawn = [
            axes.plot(x, y, linestyle=("-", "--", ":")[index // 10 % 3])[0]
            for index, (x, y) in enumerate(chart.lines.values())
        ]
        axes.set_xscale("linear" if chart.scale == "linear" else "log")
        axes.set_yscale("log" if chart.scale == "log-log" else "linear")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{100 * y:g}%"))
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
        axes.grid(color="#dde2e8")
        figure.legend(drawn, list(chart.lines), loc="outside right upper", frameon=False)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def _section(section: Section) -> str:
    match section:
        case Table():
            body = _table(section)
        case Chart():
            body = _image(chart_svg(section), "svg+xml", "chart", section.title)
        case Pictures():
            body = "".join(
                f"<p>{escape(name)}</p>"
                + "".join(_image(_png(pixels), "png", "picture", name) for pixels in pictures)
                for name, pictures in section.rows.items()
            )
    return f"<section><h2>{escape(section.title)}</h2><p>{escape(section.note)}</p>{body}</section>"


def _table(table: Table) -> str:
    head = "".join(f"<th>{escape(column)}</th>" for column in table.columns)
    rows = ("".join(f"<td>{escape(cell_text(cell))}</td>" for cell in row) for row in table.rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in (head, *rows) if row) + "</table>"


def _image(content: bytes, subtype: str, css_class: str, description: str) -> str:
    source = f"data:image/{subtype};base64,{base64.b64encode(content).decode()}"
    return f'<img class="{css_class}" alt="{escape(description)}" src="{source}">'


def _png(pixels: Pixels) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()
