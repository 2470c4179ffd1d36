"""The photos that were confused or missed, side by side."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from core.arrays import Pixels
from core.evaluation.alterations import working_copy
from core.evaluation.attempts import Attempts
from core.evaluation.face_sets import FaceSet
from core.evaluation.reports.report import Mistake, Mistakes, Thumbnail
from core.images.align import HEAD, align
from core.images.decode import open_photo

SHOWN = 30
_SIDE = 112


def mistakes(
    sets: Sequence[FaceSet], identified: Attempts, false_matches: Attempts
) -> list[Mistakes]:
    """Returns the sections of confused and missed photos. All are unaltered photos in `sets`."""
    faces = FaceSet.joined(sets)
    landmarks = dict(zip(faces.paths[faces.found], faces.landmarks[faces.found], strict=True))

    @cache
    def pixels(path: str) -> Pixels:
        photo = open_photo(Path(path).read_bytes())
        shown = align(photo, landmarks[path], HEAD) if path in landmarks else working_copy(photo)
        return np.asarray(ImageOps.pad(Image.fromarray(shown), (_SIDE, _SIDE)))

    def mistake(one: Attempts, missed: bool) -> Mistake:
        path, person, own, other_path, other, score, accepted, withheld = (
            column.item() for column in vars(one).values()
        )
        shown = [(path, person), (own, person) if missed else (other_path, other)]
        if not np.isfinite(score):
            reason = "No face was found" if path not in landmarks else "No face is enrolled"
        elif accepted:
            reason = f"Taken for {other}"
        elif own == path:
            reason = "This person has no photo that could be enrolled"
        elif other != person:
            reason = f"Not named, and {other} came first"
        else:
            reason = "Name withheld" if withheld else "Below the threshold"
        thumbnails = [Thumbnail(file, name, pixels(file)) for file, name in shown]
        return Mistake(reason, score if np.isfinite(score) else None, thumbnails)

    confused = Attempts.joined([identified[identified.accepted & ~identified.right], false_matches])
    confused = confused[np.argsort(-confused.scores)]
    pairs = np.sort(np.column_stack([confused.people, confused.candidates]), axis=1)
    confused = confused[np.sort(np.unique(pairs, axis=0, return_index=True)[1])]

    unreadable = faces.paths[~faces.readable]
    mated = identified.mated
    missed = mated[~(mated.accepted & mated.right)]
    missed = missed[~np.isin(missed.paths, unreadable) & ~np.isin(missed.own_paths, unreadable)]
    missed = missed[np.unique(missed.paths, return_index=True)[1]]
    missed = missed[np.random.default_rng(0).permutation(len(missed))]

    def section(title: str, found: Attempts, note: str) -> Mistakes:
        rows = np.arange(len(found))[:SHOWN, None]
        note += f": {len(found):,}." + f" {SHOWN} are shown." * (len(found) > SHOWN)
        return Mistakes(title, [mistake(found[row], found is missed) for row in rows], note)

    return [
        section("Confused", confused, "Pairs of people taken for each other, highest score first"),
        section("Missed", missed, "Probes not rightly named, each beside its enrolled photo"),
    ]
