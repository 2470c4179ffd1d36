"""A report as one HTML file that loads nothing and runs no script."""

import base64
import io
import warnings
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from PIL import Image

from core.arrays import Pixels
from core.errors import DataError
from core.evaluation.reports.report import Chart, Report, cell_text, to_json


def write_report(report: Report, folder: Path) -> Path:
    """Write report.json and report.html into `folder`, and return the path of the page."""
    page = folder / "report.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.json").write_text(to_json(report), encoding="utf-8")
        page.unlink(missing_ok=True)
        page.touch(0o600)  # it shows faces
        page.write_text(to_html(report), encoding="utf-8", errors="replace")
    except OSError as error:
        raise DataError(f"Cannot write the report into {folder}: {error.strerror}.") from error
    return page


def to_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell_text": cell_text,
        "chart_address": lambda chart: _address(chart_svg(chart), "svg+xml"),
        "image_address": _image_address,
        "file_name": lambda path: Path(path).name,
    }
    return environment.get_template("page.html.j2").render(report=report)


def chart_svg(chart: Chart) -> bytes:
    # Labels are users' text, so they are not parsed as formulas and the browser picks the fonts.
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
        labelled = (axes.xaxis, chart.x_label, chart.x_is_share), (axes.yaxis, chart.y_label, True)
        for axis, label, is_share in labelled:
            axis.set_major_formatter(FuncFormatter(_percent if is_share else lambda x, _: f"{x:g}"))
            axis.set_label_text(f"{label} (%)" if is_share else label)
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.grid(color="#dde2e8")
        figure.legend(drawn, list(chart.lines), loc="outside right upper", frameon=False)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def _percent(share: float, _position: int | None) -> str:
    return np.format_float_positional(100 * share, precision=6, trim="-")


def _image_address(pixels: Pixels, kind: str) -> str:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, kind)
    return _address(buffer.getvalue(), kind.lower())


def _address(content: bytes, subtype: str) -> str:
    return f"data:image/{subtype};base64,{base64.b64encode(content).decode()}"
