"""The options of every command that reads a staff list or a manifest."""

from typing import Annotated

import typer

from core.data.listed_paths import as_text
from core.data.spreadsheets import TableOptions
from core.errors import KedfaceError

PANEL = "Reading a table"

Encoding = Annotated[
    str | None,
    typer.Option(
        help="Of a CSV file that is not UTF-8, such as cp1252 for Excel's plain CSV.",
        rich_help_panel=PANEL,
    ),
]
Sheet = Annotated[
    str | None, typer.Option(help="The sheet of a workbook to read.", rich_help_panel=PANEL)
]
Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=HEADING",
        help='Where a column stands, as in "path=Foto". May be repeated.',
        rich_help_panel=PANEL,
    ),
]


def table_options(
    encoding: str | None, sheet: str | None, column: list[str] | None
) -> TableOptions:
    headings = {}
    for mapping in map(as_text, column or []):
        key, equals, heading = mapping.partition("=")
        if not equals:
            raise KedfaceError(f'--column: write COLUMN=HEADING, as in "path={mapping}".')
        headings[key.strip().lower().replace("-", "_")] = heading.strip()
    return TableOptions(encoding, sheet and as_text(sheet), headings)
