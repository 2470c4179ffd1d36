"""`kedface enroll`, which calls a running service."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from app.cli.remote.options import (
    LOCAL,
    AsJson,
    Collection,
    DateOrder,
    Key,
    Pick,
    Url,
    connect,
    text_option,
)
from app.cli.table_options import PANEL, Column, Encoding, Sheet, table_options
from core.errors import KedfaceError

commands = typer.Typer()

_SYNC = "Keeping in step with a list"


@commands.command()
def enroll(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="Photos, a folder per person, a folder of Name.jpg, or a staff list (.xlsx, .ods "
            "or CSV) with the columns name and path, and perhaps external_id and expires. "
            "Further columns become metadata."
        ),
    ],
    subject: Annotated[str | None, text_option("All the photos show this person.")] = None,
    external_id: Annotated[
        str | None, text_option("The employee or badge number of that person.")
    ] = None,
    pick: Pick = None,
    face: Annotated[
        int | None, typer.Option(min=0, help="The face to take from one photo: 0 is the largest.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Store a face that is unlike the person's others.")
    ] = False,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Photos to send at a time.")] = 4,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be done, and change nothing.")
    ] = False,
    as_json: AsJson = False,
    root: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="The folder with the listed photos. By default the list's own.",
            rich_help_panel=PANEL,
        ),
    ] = None,
    column: Column = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    date_order: DateOrder = None,
    sync: Annotated[
        bool,
        typer.Option(
            "--sync",
            help="Also rename, replace changed photos, clear blanked cells and erase leavers.",
            rich_help_panel=_SYNC,
        ),
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask first.", rich_help_panel=_SYNC)
    ] = False,
    allow_shrink: Annotated[
        bool,
        typer.Option(
            "--allow-shrink", help="Accept an empty or much shorter list.", rich_help_panel=_SYNC
        ),
    ] = False,
    adopt: Annotated[
        bool,
        typer.Option(
            "--adopt",
            help="Take over listed people who came from another list, or from none.",
            rich_help_panel=_SYNC,
        ),
    ] = False,
    list_name: Annotated[
        str | None, text_option("Tells this list from others.", rich_help_panel=_SYNC)
    ] = None,
    url: Url = LOCAL,
    key: Key = None,
    collection: Collection = "default",
) -> None:
    """Enrol people from their photos. It is safe to interrupt, and to run again.

    Exits with 0 if every photo is enrolled, 1 if some failed, and 2 if it could not go on.
    """
    from app.client.staff import sync_plan, syncing
    from app.client.staff.enrolling import EnrolOptions, enrol_all
    from app.client.staff.enrolment_report import report_enrolment, show_plan
    from app.client.staff.sources import is_list, read_entries
    from app.client.staff.staff_list import ListOptions, read_staff_list

    reading = ListOptions(table_options(encoding, sheet, column), root, date_order, list_name)
    options = EnrolOptions(jobs, pick, face, force)
    if sync:
        if len(sources) > 1 or not is_list(sources[0]):
            raise KedfaceError("--sync takes one staff list: an .xlsx, .ods or CSV file.")
        if (subject, external_id, face) != (None, None, None):
            raise KedfaceError("--subject, --external-id and --face do not go with --sync.")
        staff = read_staff_list(sources[0], reading)
        with connect(url, key, collection) as connection:
            listed = sync_plan.read_listed(connection, staff)
            enrolled = sync_plan.read_enrolled(connection)
            plan = sync_plan.make_plan(staff, listed, enrolled, named=bool(list_name), adopt=adopt)
            code = syncing.sync(
                connection,
                plan,
                options,
                dry_run=dry_run,
                yes=yes,
                allow_shrink=allow_shrink,
                as_json=as_json,
            )
        raise typer.Exit(code)
    if allow_shrink or adopt:
        raise KedfaceError("--allow-shrink and --adopt go with --sync.")
    entries = read_entries(sources, reading, subject, external_id)
    if face is not None and len(entries) > 1:
        raise KedfaceError("--face goes with one photo. For several, there is --pick.")
    if dry_run:
        raise typer.Exit(show_plan(entries, as_json))
    with (
        connect(url, key, collection) as connection,
        closing(enrol_all(connection, entries, options)) as outcomes,
    ):
        raise typer.Exit(report_enrolment(outcomes, len(entries), as_json))
