"""One decision for each person in a video or burst. `recording` says what outlives a call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.gallery.records import DEFAULT_COLLECTION, Role
from app.service.access.callers import Caller
from app.service.context import Service
from app.service.photos.clips import Clip
from app.service.photos.face_description import FaceDescription, describe_face
from app.service.presence.recording import Recorder
from app.service.search import Match, open_gallery, rank
from app.service.values import clean_source
from core.scoring.matcher import Withheld
from core.scoring.thresholds import rate_of_score, score_of_rate
from core.video.tracks import Track


@dataclass(frozen=True)
class DecidedTrack:
    start: float
    end: float
    frames: int
    face: FaceDescription
    face_time: float
    match: Match | None
    candidates: Sequence[Match]
    near_ties: Sequence[Match]
    threshold: float
    withheld: Withheld | None


@dataclass(frozen=True)
class Tracking:
    model: str
    tracks: list[DecidedTrack]


def track(
    service: Service,
    caller: Caller,
    clip: Clip,
    *,
    collection: str = DEFAULT_COLLECTION,
    source: str | None = None,
    age: float = 0,
    top_k: int = 1,
    min_face_size: float = 0,
    central_only: bool = False,
    false_name_rate: float | None = None,
    false_match_rate: float | None = None,
    attempt: int | None = None,
    provisional: bool = False,
) -> Tracking:
    """With `provisional`, the caller may ask again, so an unknown track is not recorded yet."""
    gallery = open_gallery(service, caller, Role.MATCH, collection)
    recorder = Recorder(service, caller, "track", gallery.collection, clean_source(source))
    threshold = gallery.naming_threshold(false_name_rate, false_match_rate)
    if attempt:
        threshold = _attempt_threshold(threshold, attempt)
    clip = replace(clip, central_only=central_only)
    tracks = service.photos.follow(gallery.engine, clip, min_face_size)
    rankings = rank(service, gallery, [one.probe for one in tracks], top_k)
    decisions = []
    for one, ranked in zip(tracks, rankings, strict=True):
        decisions.append(decided := _decide(one, ranked, threshold, top_k))
        if decided.match or not provisional:
            kept = recorder.keeps_crops and not decided.match and not one.probe.quality.problem
            ages = (age - one.start, age - one.end)
            recorder.identified(one.probe, decided.match, one.best.crop() if kept else None, ages)
    return Tracking(gallery.model_id, decisions)


def _attempt_threshold(threshold: float, attempt: int) -> float:
    """Attempts get 1/2, 1/6, 1/12 ... of the error rate. However many there are, that sums to 1."""
    return score_of_rate(rate_of_score(threshold) / (attempt * (attempt + 1)))


def _decide(track: Track, ranked: list[Match], threshold: float, top_k: int) -> DecidedTrack:
    passing = [candidate for candidate in ranked if candidate.score >= threshold]
    return DecidedTrack(
        start=round(track.start, 3),
        end=round(track.end, 3),
        frames=track.frames,
        face=describe_face(track.probe),
        face_time=round(track.best_time, 3),
        match=passing[0] if passing else None,
        candidates=ranked[:top_k],
        near_ties=passing[1:],
        threshold=threshold,
        withheld=ranked[0].candidate.withheld(threshold) if ranked else None,
    )
