"""From the frames of a clip to one track for each person, each with one template.

Faces are followed into tracklets, and only each tracklet's best frames are described. Tracklets
that show one person are then joined by their templates, however the people moved in between.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from core.arrays import Floats, Pixels
from core.detection.detector import Face
from core.detection.id_cards import without_lines
from core.detection.sightings import face_view
from core.detection.stored_crop import stored_crop
from core.detection.tracking import BEST_FRAMES, Observation, Tracker, Tracklet
from core.engine import Engine, Probe
from core.errors import ImageTooLargeError
from core.images.decode import Photo
from core.images.motion import MOTION_SIDE, MotionGate
from core.images.video import Video
from core.scoring.conditions import is_unusable
from core.scoring.fusion import frame_weights, fused
from core.scoring.template import Templates

EXAMINED_PER_SECOND = 10
MOST_EXAMINED = 300
"""A clip with more frames than this rate would give is examined at a lower one."""
ALL_EXAMINED = 30
"""Of a clip with no more frames than this, every one is examined."""
BURST_INTERVAL = 0.2
"""The seconds that are taken to lie between the photos of a burst."""
MOST_FACES = 4000
MOST_DESCRIBED = 600
"""These two bound the cost of a crowd: faces detected in all frames, and faces described."""
MEMORY_NEEDED = 200_000_000
"""Bytes for a clip's cutouts, beside its frames."""

# Likeness between frames, as `Matcher.resemblance`: -log10 of the share of strangers who reach it.
SAME_PERSON = 5.5
"""One camera takes all frames, which makes strangers alike: those of ORL reach 5.4."""
SAME_PERSON_IN_PLACE = 3.0
"""Enough for a poor or turned face that appears where another has just been lost."""
_JUST_LOST = 3.0
"""In seconds."""
_FRONTAL = 0.8


@dataclass(frozen=True, eq=False)
class ClipFrame:
    time: float
    photo: Photo
    faces: Sequence[Face]


@dataclass(frozen=True, eq=False)
class Cutout:
    """A face and its surroundings, kept when the rest of its frame is let go."""

    pixels: Pixels
    to_frame: Floats
    face: Face
    bystanders: Sequence[Face]

    @classmethod
    def of(cls, frame: ClipFrame, face: Face) -> "Cutout":
        pixels, to_frame = face_view(without_lines(frame.photo, face), face, span=3, widest=112)
        others = [other for other in frame.faces if other is not face]
        return cls(pixels, to_frame, replace(face, lined=False), others)

    def photo(self) -> Photo:
        """In the frame's coordinates."""
        return Photo.from_pixels(self.pixels).with_pixels(self.pixels, self.to_frame)

    def crop(self) -> bytes:
        """A JPEG of this face alone, as a gallery stores it."""
        return stored_crop(self.photo(), self.face, self.bystanders)


@dataclass(frozen=True, eq=False)
class Track:
    start: float
    end: float
    frames: int
    """In how many of the examined frames the face was found."""
    probe: Probe
    """The best frame's face and quality, with the template of all the good frames."""
    best: Cutout
    best_time: float


@dataclass(frozen=True, eq=False)
class _Described:
    """A tracklet with the templates of its best frames, best first."""

    first: Observation
    last: Observation
    frames: int
    templates: Templates
    weights: Floats
    probe: Probe
    best: Cutout
    best_time: float

    @property
    def is_unusable(self) -> bool:
        return bool(is_unusable(self.probe.template.conditions).all())

    @property
    def is_clear(self) -> bool:
        poor = self.probe.template.conditions[0, 0] >= 0.5
        return not (poor or self.probe.quality.problem) and self.probe.quality.pose >= _FRONTAL

    def follows(self, other: "_Described") -> bool:
        gap = self.first.time - other.last.time
        return 0 < gap <= _JUST_LOST and self.first.is_near(other.last)


def examined_frames(
    engine: Engine, video: Video, checkpoint: Callable[[], None] = lambda: None
) -> Generator[ClipFrame, None, None]:
    """Frames at even times, with their faces. An empty scene is skipped until it changes."""
    step = max(1 / EXAMINED_PER_SECOND, video.seconds / MOST_EXAMINED)
    gate, slot, is_empty = MotionGate(), -1, False
    for frame in video.frames():
        checkpoint()
        slot, before = math.floor(frame.time / step + 0.01), slot
        if slot == before and video.frame_count > ALL_EXAMINED:
            continue
        if gate.changed(frame.pixels(MOTION_SIDE)) or not is_empty:
            photo = Photo.from_pixels(frame.pixels())
            is_empty = not (faces := engine.detect(photo))
            yield ClipFrame(frame.time, photo, faces)


def follow(engine: Engine, frames: Iterable[ClipFrame], min_face_size: float = 0) -> list[Track]:
    """By their start. A face counts only in frames where it is `min_face_size` pixels wide."""
    parts: list[_Described] = []
    described = 0
    for tracklet in _tracklets(frames, min_face_size):
        # In a busy clip, the tracklets that come late make do with their best frame.
        best = tracklet.best if described < MOST_DESCRIBED / 2 else tracklet.best[:1]
        if (described := described + len(best)) > MOST_DESCRIBED:
            raise _too_busy()
        parts.append(_describe(engine, tracklet, best))
    tracks = [_fuse(engine, person) for person in _people(engine, parts)]
    return sorted(tracks, key=lambda track: (track.start, track.probe.face.box.x))


def _tracklets(frames: Iterable[ClipFrame], min_face_size: float) -> Iterator[Tracklet[Cutout]]:
    tracker, found = Tracker[Cutout](), 0
    for frame in frames:
        if (found := found + len(frame.faces)) > MOST_FACES:
            raise _too_busy()
        faces = [face for face in frame.faces if face.box.width >= min_face_size]
        current, ended = tracker.update(frame.time, frame.photo, faces)
        for tracklet, face in zip(current, faces, strict=True):
            tracklet.offer(partial(Cutout.of, frame, face))
        yield from ended
    yield from tracker.close()


def _too_busy() -> ImageTooLargeError:
    return ImageTooLargeError("The clip shows too many faces for one call. Cut it into parts.")


def _describe(
    engine: Engine, tracklet: Tracklet[Cutout], best: Sequence[tuple[Observation, Cutout]]
) -> _Described:
    probes = [engine.describe(cutout.photo(), [cutout.face])[0] for _, cutout in best]
    templates = Templates.joined([probe.template for probe in probes])
    weights = frame_weights(templates, np.array([seen.merit for seen, _ in best]))
    order = np.argsort(-weights, kind="stable")
    probe, (seen, cutout) = probes[order[0]], best[order[0]]
    span = tracklet.first, tracklet.last, tracklet.frames
    return _Described(*span, templates[order], weights[order], probe, cutout, seen.time)


def _people(engine: Engine, parts: Sequence[_Described]) -> list[list[_Described]]:
    """The tracklets of each person. The most alike are joined first."""
    if not parts:
        return []
    best = Templates.joined([part.templates[:1] for part in parts])
    likeness = engine.matcher.resemblance(best, best)
    likeness = (likeness + likeness.T) / 2
    starts, ends = np.array([(part.first.time, part.last.time) for part in parts]).T
    clear, unusable = np.array([(part.is_clear, part.is_unusable) for part in parts]).T
    either_unusable, both_clear = unusable[:, None] | unusable, clear[:, None] & clear
    in_place = np.array([[one.follows(other) for other in parts] for one in parts]) & ~both_clear
    linked = np.where(
        either_unusable,
        in_place,
        likeness >= np.where(in_place, SAME_PERSON_IN_PLACE, SAME_PERSON),
    )
    at_once = (starts[:, None] <= ends) & (starts <= ends[:, None])

    person = np.arange(len(parts))
    pairs = np.argwhere(linked)
    for one, other in pairs[np.argsort(-likeness[linked], kind="stable")]:
        if person[one] == person[other]:
            continue
        between = np.ix_(person == person[one], person == person[other])
        # A poor view may resemble two people, so their clear views have the last word.
        of_clear = likeness[between][both_clear[between]]
        if not at_once[between].any() and (not of_clear.size or of_clear.max() >= SAME_PERSON):
            person[person == person[other]] = person[one]
    return [list(compress(parts, person == one)) for one in np.unique(person)]


def _fuse(engine: Engine, parts: Sequence[_Described]) -> Track:
    """Another tracklet adds only the frames that surely show the best frame's person."""
    best, *others = sorted(parts, key=lambda part: -float(part.weights[0]))
    templates = Templates.joined([part.templates for part in (best, *others)])
    weights = np.concatenate([part.weights for part in (best, *others)])
    sure = engine.matcher.resemblance(templates[:1], templates)[0] >= SAME_PERSON
    sure[: len(best.weights)] = True
    chosen = np.flatnonzero(sure)[np.argsort(-weights[sure], kind="stable")[:BEST_FRAMES]]
    template = fused(engine.model.scorer, templates[chosen], weights[chosen])
    return Track(
        min(part.first.time for part in parts),
        max(part.last.time for part in parts),
        sum(part.frames for part in parts),
        replace(best.probe, template=template),
        best.best,
        best.best_time,
    )
