"""The loop that `kedface identify` and `verify` share: send, print, and save a copy."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from app.client.connection import Connection, Json, RefusalError
from app.client.decisions import HEADS, Decision, rows_of
from app.client.terminal import Exit, counted, note, print_json, print_table
from core.errors import KedfaceError


def recognise_photos(
    connection: Connection,
    photos: Sequence[Path],
    ask: Callable[[bytes], Json],
    decisions_of: Callable[[Json], list[Decision]],
    copies: dict[Path, Path],
    as_json: bool,
) -> Exit:
    """Returns an exit code like grep's: YES if any face passed, but ERROR if any photo failed."""
    decided: list[tuple[Path, list[Decision]]] = []
    try:
        with counted(photos, "Looking", len(photos)) as waiting:
            for photo in waiting:
                try:
                    data = connection.read(photo)
                    answer = ask(data)
                except RefusalError as error:
                    note(f"{photo}: {error}")
                    answer = {"error": {"code": error.code, "detail": str(error)}}
                else:
                    decided.append((photo, decisions := decisions_of(answer)))
                    if photo in copies:
                        from app.client.annotating import save_annotated  # slow to import

                        save_annotated(data, decisions, copies[photo])
                if as_json:
                    print_json({"photo": photo} | answer)
    finally:
        if decided and not as_json:
            print_table(HEADS, [row for one in decided for row in rows_of(*one)])
    if len(decided) < len(photos):
        return Exit.ERROR
    return Exit.YES if any(one.passed for _, faces in decided for one in faces) else Exit.NO


def copies_of(
    photos: Sequence[Path], save: Path | None, keep: Sequence[Path] = ()
) -> dict[Path, Path]:
    """Maps each photo to its annotated copy. `save` is a folder, or a file for a single photo."""
    if save is None:
        return {}
    if save.suffix and not save.is_dir():
        if len(photos) > 1:
            raise KedfaceError("--save: give a folder, since there are several photos.")
        copies = {photos[0]: save}
    else:
        places = {photo: photo.parent.resolve() / photo.name for photo in photos}
        common = os.path.commonpath([place.parent for place in places.values()])
        copies = {photo: save / f"{at.relative_to(common)}.jpg" for photo, at in places.items()}
    originals = {photo.resolve() for photo in (*photos, *keep)}
    if any(copy.resolve() in originals for copy in copies.values()):
        raise KedfaceError("--save: that would overwrite a photo. Give another name.")
    return copies
