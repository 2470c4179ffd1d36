"""Which of a photo's faces a call is about."""

from collections.abc import Sequence

from app.errors import Code, ServiceError, invalid
from core.detection.detector import Face, dominant_face
from core.pipeline.engine import Probe
from core.scoring.consistency import matching_faces
from core.scoring.matcher import Matcher
from core.video.tracks import Track


def no_face(field: str) -> ServiceError:
    return ServiceError(
        Code.NO_FACE,
        f"{field}: no face was found. Send a photo that shows the face from the front, well lit.",
        field=field,
    )


def pick_face(faces: Sequence[Face], index: int | None, field: str = "image") -> Face:
    """The face that the caller chose, or the one that dominates. Never a bystander."""
    option = "face_index" if field in ("image", "video") else f"{field}_face_index"
    if not faces:
        raise no_face(field)
    if index is not None:
        if not 0 <= index < len(faces):
            raise invalid(option, f"this photo's faces are numbered 0 to {len(faces) - 1}.")
        return faces[index]
    if face := dominant_face(faces):
        return face
    raise ServiceError(
        Code.MULTIPLE_FACES,
        f"{field}: {len(faces)} faces were found and none dominates. Crop the photo, "
        f"or send it again with `{option}` set to the index of one of `faces`.",
        field=field,
        faces=faces,
    )


def people_in(tracks: Sequence[Track]) -> list[Track]:
    """Those to choose from, largest first. A face of no use counts only if there is no other."""
    usable = [track for track in tracks if not track.probe.quality.problem]
    return sorted(usable or tracks, key=lambda track: -track.probe.face.box.area)


def pick_track(people: Sequence[Track], index: int | None, field: str) -> int:
    """As `pick_face`, by each person's best frame."""
    faces = [track.probe.face for track in people]
    return faces.index(pick_face(faces, index, field))


def matching_face(
    matcher: Matcher, faces: Sequence[Face], group: Sequence[Probe], own: list[bytes]
) -> Face | None:
    """The face of a group that matches a subject's `own` templates. `group` describes `faces`."""
    matching = matching_faces(matcher, [probe.template for probe in group], matcher.read(own))
    return dominant_face([faces[index] for index in matching])
