"""The run that `kedface identify` and `kedface verify` share: ask, print, and save a copy."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from app.client.connection import Connection, Json, PhotoError
from app.client.terminal import Exit, counted, note, print_table
from app.client.verdicts import HEADS, Verdict, rows_of
from core.errors import KedfaceError


def judge_photos(
    connection: Connection,
    photos: Sequence[Path],
    ask: Callable[[bytes], Json],
    verdicts_of: Callable[[Json], list[Verdict]],
    copies: dict[Path, Path],
    as_json: bool,
) -> Exit:
    """As grep exits: yes if any face passed, but an error if any photo could not be judged."""
    judged: list[tuple[Path, list[Verdict]]] = []
    try:
        with counted(photos, "Looking", len(photos)) as waiting:
            for photo in waiting:
                try:
                    data = connection.read(photo)
                    answer = ask(data)
                except PhotoError as error:
                    note(f"{photo}: {error}")
                    answer = {"error": {"code": error.code, "detail": str(error)}}
                else:
                    judged.append((photo, verdicts := verdicts_of(answer)))
                    if photo in copies:
                        from app.client.drawing import save_annotated  # slow to import

                        save_annotated(data, verdicts, copies[photo])
                if as_json:
                    print(json.dumps({"photo": str(photo)} | answer), flush=True)
    finally:
        if judged and not as_json:
            print_table(HEADS, [row for one in judged for row in rows_of(*one)])
    if len(judged) < len(photos):
        return Exit.ERROR
    return Exit.YES if any(one.passed for _, faces in judged for one in faces) else Exit.NO


def copies_of(
    photos: Sequence[Path], save: Path | None, keep: Sequence[Path] = ()
) -> dict[Path, Path]:
    """Where each photo's annotated copy goes: `save` is a file for one photo, or else a folder."""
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
