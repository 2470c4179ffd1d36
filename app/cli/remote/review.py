"""`kedface review` and `kedface faces`, which find and repair faults in a gallery."""

from typing import Annotated

import typer

from app.cli.remote.options import LOCAL, AsJson, Collection, Key, Url, Who, Yes, connect, segment
from app.client.terminal import Exit, confirm, note, person_label, print_json, print_table, say

commands = typer.Typer()
faces = typer.Typer(help="Move or erase one enrolled face.", no_args_is_help=True)
commands.add_typer(faces, name="faces")

FaceId = Annotated[str, typer.Argument(help="As `kedface review` or `people show` prints it.")]


@commands.command()
def review(
    dismiss: Annotated[
        str | None,
        typer.Option(metavar="FINDING", help="Say that all is right with it, and list it no more."),
    ] = None,
    as_json: AsJson = False,
    url: Url = LOCAL,
    key: Key = None,
    collection: Collection = "default",
) -> None:
    """List likely duplicates, and faces that do not fit their person.

    Exits with 0 if there are none, 1 if there are some, and 2 on an error.
    """

    with connect(url, key, collection) as connection:
        if dismiss is not None:
            connection.send("POST", f"review/{segment(dismiss)}/dismiss")
            say(f"Dismissed {dismiss}.")
            return
        pages = list(connection.pages("review"))
    findings = [finding for page in pages for finding in page["items"]]
    if as_json:
        for finding in findings:
            print_json(finding)
    elif findings:
        rows = []
        for one in findings:
            joint = " and " if one["kind"] == "duplicate" else ", but looks like "
            people = joint.join(map(person_label, one["subjects"]))
            face_id = one["face_ids"][0] if one["kind"] == "mismatch" else None
            rows.append((one["id"], one["kind"], f"{one['score']:.3f}", face_id, people))
        print_table(("finding", "kind", "score", "face id", "people"), rows)
    else:
        say("Nothing to review.")
    if pending := pages[-1]["pending"]:
        note(f"{pending} people are not checked yet. Ask again in a while.")
    raise typer.Exit(Exit.NO if findings else Exit.YES)


@faces.command()
def move(
    face_id: FaceId, who: Who, url: Url = LOCAL, key: Key = None, collection: Collection = "default"
) -> None:
    """Give a face to the person whom it really shows."""
    from app.client.lookup import find_person

    with connect(url, key, collection) as connection:
        subject = find_person(connection, who)
        connection.send("PATCH", f"faces/{segment(face_id)}", {"subject_id": subject["id"]})
    say(f"The face now belongs to {person_label(subject)}.")


@faces.command()
def delete(face_id: FaceId, yes: Yes = False, url: Url = LOCAL, key: Key = None) -> None:
    """Erase a face. Its person stays."""

    with connect(url, key) as connection:
        path = f"faces/{segment(face_id)}"
        owner = person_label(connection.send("GET", path))
        confirm(f"Erase this face of {owner} for good?", already=yes)
        connection.erase(path)
    say(f"Erased a face of {owner}.")
