"""From the frames of a clip to one track for each person, each with one template.

Faces are followed into tracklets, and only each tracklet's best frames are described. Tracklets
that show one person are then joined by their templates, however the people moved in between.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, count, pairwise

import numpy as np

from core.arrays import Bools, Floats, Pixels
from core.detection.detector import Face
from core.detection.id_cards import without_lines
from core.detection.proposals import face_view
from core.detection.stored_crop import stored_crop
from core.errors import ImageTooLargeError
from core.images.decode import Photo
from core.pipeline.engine import Engine, Probe
from core.scoring.conditions import is_unusable
from core.scoring.matcher import Matcher
from core.scoring.template import Templates
from core.video.decoding import Video
from core.video.fusion import LEAST_WEIGHT, frame_weights, fused
from core.video.motion import MOTION_SIDE, MotionGate
from core.video.tracklets import BEST_FRAMES, Observation, Tracker, Tracklet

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

# Likeness between frames, as `Matcher.resemblance`, before the allowance of `_needed_likeness`.
_SAME_PERSON = 3.7
_SAME_PERSON_IN_PLACE = 2.2
"""Enough for a poor or turned face that appears where another has just been lost."""
_LEAST_ALLOWANCE = 0.137
"""In levels. It is that of `neural`, and serves a model that has no camera margin."""
_JUST_LOST = 3.0
"""In seconds."""
_FRONTAL = 0.8


@dataclass(frozen=True, eq=False)
class ClipFrame:
    time: float
    photo: Photo
    faces: Sequence[Face]
    bystanders: Sequence[Face] = ()
    """Further faces, which are not followed."""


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
        others = [other for other in (*frame.faces, *frame.bystanders) if other is not face]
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
    def good_templates(self) -> Templates:
        return self.templates[self.weights >= LEAST_WEIGHT * self.weights[0]]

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
    described, examined = 0, count()
    counted = (frame for frame, _ in zip(frames, examined, strict=False))
    for tracklet in _tracklets(counted, min_face_size):
        # In a busy clip, the tracklets that come late make do with their best frame.
        best = tracklet.best if described < MOST_DESCRIBED / 2 else tracklet.best[:1]
        if (described := described + len(best)) > MOST_DESCRIBED:
            raise _too_busy()
        parts += _describe(engine, tracklet, best)
    people = _people(engine, parts)
    if next(examined) > BEST_FRAMES:  # one unusable frame of many is an ear, a shirt or a shadow
        people = [one for one in people if one[1:] or one[0].frames > 1 or not one[0].is_unusable]
    tracks = [_fuse(engine, person) for person in people]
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


def _is_clear(probe: Probe) -> bool:
    poor = probe.template.conditions[0, 0] >= 0.5
    return not (poor or probe.quality.problem) and probe.quality.pose >= _FRONTAL


def _needed_likeness(matcher: Matcher) -> tuple[float, float]:
    """For two views to be one person's: anywhere in a clip, and where a face was just lost.

    One camera takes all frames, which makes strangers alike, and under some models far more than
    under others. So each bar is raised by half of the model's margin for one camera and light.
    """
    calibration = matcher.calibration
    allowance = max(calibration.margin.weights[:3].sum() / 2, _LEAST_ALLOWANCE)
    levels = calibration.level(np.array([_SAME_PERSON, _SAME_PERSON_IN_PLACE]))
    anywhere, in_place = calibration.neg_log_fmr(levels + allowance)
    return float(anywhere), float(in_place)


def _describe(
    engine: Engine, tracklet: Tracklet[Cutout], best: Sequence[tuple[Observation, Cutout]]
) -> list[_Described]:
    """One part, or more where the templates show a change of person that the thumbnails hid."""
    seen, cutouts = zip(*sorted(best, key=lambda one: one[0].time), strict=True)
    probes = [engine.describe(cutout.photo(), [cutout.face])[0] for cutout in cutouts]
    templates = Templates.joined([probe.template for probe in probes])
    weights = frame_weights(templates, np.array([one.merit for one in seen]))
    cuts = _cuts(engine.matcher, templates, np.array([_is_clear(probe) for probe in probes]))
    parts = []
    for start, stop in pairwise([0, *cuts, len(seen)]):
        first = seen[start] if start else tracklet.first
        last = seen[stop - 1] if stop < len(seen) else tracklet.last
        frames = stop - start if cuts else tracklet.frames
        top, *_ = order = start + np.argsort(-weights[start:stop], kind="stable")
        of_best = probes[top], cutouts[top], seen[top].time
        parts.append(_Described(first, last, frames, templates[order], weights[order], *of_best))
    return parts


def _cuts(matcher: Matcher, frames: Templates, clear: Bools) -> list[int]:
    """The frames that show someone else than the one before. Poor ones must be very unlike."""
    same_person, same_in_place = _needed_likeness(matcher)
    usable = ~is_unusable(frames.conditions)
    bars = np.where(clear, same_person, usable * same_in_place / 2)
    to_next = np.diagonal(_likeness(matcher, frames), 1)
    return [int(index) + 1 for index in np.flatnonzero(to_next < np.minimum(bars[:-1], bars[1:]))]


def _likeness(matcher: Matcher, templates: Templates) -> Floats:
    table = matcher.resemblance(templates, templates)
    return (table + table.T) / 2


def _people(engine: Engine, parts: Sequence[_Described]) -> list[list[_Described]]:
    """The tracklets of each person. The most alike are joined first."""
    if not parts:
        return []
    # Two tracklets are as alike as their likest good frames, which show the head turned alike.
    good = [part.good_templates for part in parts]
    firsts = np.cumsum([0, *map(len, good[:-1])])
    likeness = _likeness(engine.matcher, Templates.joined(good))
    likeness = np.maximum.reduceat(np.maximum.reduceat(likeness, firsts), firsts, axis=1)
    starts, ends = np.array([(part.first.time, part.last.time) for part in parts]).T
    at_once = (starts[:, None] <= ends) & (starts <= ends[:, None])
    conditions = np.vstack([part.probe.template.conditions for part in parts])
    clear, usable = np.array([_is_clear(part.probe) for part in parts]), ~is_unusable(conditions)
    both_clear, both_usable = clear[:, None] & clear, usable[:, None] & usable

    same_person, same_in_place = _needed_likeness(engine.matcher)
    # A view that is all but unusable hardly resembles even its own person.
    bars = same_in_place * (1 - np.maximum.outer(conditions[:, 1], conditions[:, 1]))
    follows = np.array([[one.follows(other) for other in parts] for one in parts])
    # Each face that was lost there since is another chance for a stranger, and raises the bar.
    lost_since = follows.astype(np.float32) @ (ends[:, None] > ends)
    in_place = follows & ~both_clear & (likeness >= bars + 2 * np.log10(1 + lost_since))
    surely, possibly = likeness >= same_person, likeness >= bars
    linked = np.where(both_usable, surely | in_place, follows)

    person = np.arange(len(parts))
    pairs = np.argwhere(linked)
    for one, other in pairs[np.argsort(-likeness[linked], kind="stable")]:
        if person[one] == person[other]:
            continue
        between = np.ix_(person == person[one], person == person[other])
        # A poor view may resemble two people, so their better views have the last word.
        are_unlike = any(
            views[between].any() and not alike[between][views[between]].any()
            for views, alike in ((both_clear, surely), (both_usable, possibly))
        )
        if not (are_unlike or at_once[between].any()):
            person[person == person[other]] = person[one]
    return [list(compress(parts, person == one)) for one in np.unique(person)]


def _fuse(engine: Engine, parts: Sequence[_Described]) -> Track:
    """Another tracklet adds only the frames that surely show the best frame's person."""
    best, *others = sorted(parts, key=lambda part: -float(part.weights[0]))
    templates = Templates.joined([part.templates for part in (best, *others)])
    weights = np.concatenate([part.weights for part in (best, *others)])
    same_person, _ = _needed_likeness(engine.matcher)
    sure = engine.matcher.resemblance(templates[:1], templates)[0] >= same_person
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
