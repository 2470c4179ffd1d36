"""`kedface enroll`, `identify` and `verify`, which call a running service."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Literal

import typer

from core.errors import KedfaceError

commands = typer.Typer()

LOCAL = "http://127.0.0.1:8000"
_SERVICE = "The service"

Url = Annotated[
    str, typer.Option(envvar="KEDFACE_URL", help="Its address.", rich_help_panel=_SERVICE)
]
Key = Annotated[
    str | None,
    typer.Option(
        envvar=["KEDFACE_API_KEY", "KEDFACE_ADMIN_KEY"],
        help="Prefer the variable: other users of this machine can see a command line.",
        rich_help_panel=_SERVICE,
    ),
]
Collection = Annotated[str, typer.Option(help="The gallery to use.", rich_help_panel=_SERVICE)]
Pick = Annotated[
    Literal["largest", "central"] | None,
    typer.Option(help="The face to take where several are of like size. By default none is."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print a line of JSON for each photo.")]
Save = Annotated[
    Path | None,
    typer.Option(help="Save a copy with boxes and verdicts: a file, or a folder for several."),
]


@commands.command()
def enroll(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="Photos, a folder per person, a folder of Name.jpg, or a CSV with the columns "
            "name and path, whose further columns become metadata."
        ),
    ],
    subject: Annotated[str | None, typer.Option(help="All the photos show this person.")] = None,
    root: Annotated[
        Path | None, typer.Option(help="Where a CSV's paths start. By default its own folder.")
    ] = None,
    pick: Pick = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Photos to send at a time.")] = 4,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List who would be enrolled, and send nothing.")
    ] = False,
    as_json: AsJson = False,
    url: Url = LOCAL,
    key: Key = None,
    collection: Collection = "default",
) -> None:
    """Enrol people from their photos. It is safe to interrupt, and to run again.

    Exits with 0 if every photo is enrolled, 1 if some failed, and 2 if it could not go on.
    """
    from app.client.connection import Connection
    from app.client.enrolling import enrol_all
    from app.client.enrolment_report import report_enrolment, show_plan
    from app.client.sources import read_entries

    entries = read_entries(sources, subject, root)
    if dry_run:
        raise typer.Exit(show_plan(entries))
    with (
        closing(Connection(url, key)) as connection,
        closing(enrol_all(connection, entries, collection, pick, jobs)) as outcomes,
    ):
        raise typer.Exit(report_enrolment(outcomes, len(entries), as_json))


@commands.command()
def identify(
    photos: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    top_k: Annotated[
        int, typer.Option(min=1, max=100, help="Candidates to list for each face, with --json.")
    ] = 1,
    false_name_rate: Annotated[
        float | None, typer.Option(help="The share of strangers that may get a name.")
    ] = None,
    save: Save = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    key: Key = None,
    collection: Collection = "default",
) -> None:
    """Name every face in photos, or say that it is unknown.

    Exits with 0 if someone was named, 1 if nobody was, and 2 on an error.
    """
    from app.client.connection import Connection
    from app.client.judging import copies_of, judge_photos
    from app.client.sources import photos_in
    from app.client.verdicts import identified

    found = photos_in(photos)
    copies = copies_of(found, save)
    options = {"collection": collection, "top_k": top_k, "false_name_rate": false_name_rate}
    with closing(Connection(url, key)) as connection:
        code = judge_photos(
            connection,
            found,
            lambda data: connection.call("identify", {"image": data} | options),
            identified,
            copies,
            as_json,
        )
    raise typer.Exit(code)


@commands.command()
def verify(
    photo: Path,
    reference: Annotated[
        Path | None, typer.Argument(help="A second photo to compare with, in place of --subject.")
    ] = None,
    subject: Annotated[str | None, typer.Option(help="Who the photo is said to show.")] = None,
    false_match_rate: Annotated[
        float | None, typer.Option(help="The share of impostors that may pass.")
    ] = None,
    pick: Pick = None,
    save: Save = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    key: Key = None,
    collection: Collection = "default",
) -> None:
    """Decide whether a photo shows an enrolled subject, or the person in a second photo.

    Exits with 0 for a match, 1 for none, and 2 on an error.
    """
    from app.client.connection import Connection, PhotoError
    from app.client.judging import copies_of, judge_photos
    from app.client.picking import call_on_one_face
    from app.client.verdicts import verified

    if (reference is None) == (subject is None):
        raise KedfaceError("Give either a second photo or --subject, and not both.")
    copies = copies_of([photo], save, keep=[reference] if reference else [])
    with closing(Connection(url, key)) as connection:
        try:
            claim = {"reference": connection.read(reference)} if reference else {"subject": subject}
        except PhotoError as error:
            raise KedfaceError(f"{reference}: {error}") from None
        options = claim | {"collection": collection, "false_match_rate": false_match_rate}
        code = judge_photos(
            connection,
            [photo],
            lambda data: call_on_one_face(connection, "verify", {"image": data} | options, pick),
            verified,
            copies,
            as_json,
        )
    raise typer.Exit(code)
