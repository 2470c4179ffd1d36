"""What a decision leaves behind: a metric, an audit entry, and at a source, a sighting."""

from dataclasses import dataclass
from datetime import timedelta

from app.gallery.queries.sightings import LONGEST, Seen
from app.gallery.records import Collection, now
from app.service.access.callers import Caller
from app.service.context import Service
from app.service.presence.sighting_buffer import Decision
from app.service.presence.visit_buffer import UnknownFace
from app.service.search import Match
from core.pipeline.engine import Probe

FULL_SIZE = 112
"""A face that is wider, in pixels, makes no better crop."""


@dataclass(frozen=True)
class Recorder:
    """For the decisions of one request. It never waits for the database."""

    service: Service
    caller: Caller
    call: str
    collection: Collection
    source: str | None
    """As `clean_source` gives it."""

    @property
    def keeps_crops(self) -> bool:
        """Of usable faces that turn out to be unknown."""
        return self._makes_sightings and self.collection.keeps_visitors

    def identified(
        self,
        probe: Probe,
        match: Match | None,
        crop: bytes | None,
        track_ages: tuple[float, float] | None = None,
    ) -> None:
        """`track_ages` says how many seconds ago a track began and ended."""
        subject_id, score = (match.subject_id, match.score) if match else (None, None)
        self._count(subject_id, "match" if match else "unknown")
        if not self._makes_sightings:
            return
        seen = self._seen(*track_ages or ())
        # An unknown track is one person's visit. Unknown photos may be any number of frames of one.
        self._note(seen, subject_id, score, may_repeat=bool(match) or track_ages is None)
        if crop and not match:
            quality = probe.quality
            merit = min(quality.size, FULL_SIZE) * quality.pose * (1 + quality.sharpness)
            self.service.visit_buffer.note(UnknownFace(self.collection, seen, crop, merit))

    def verified(self, subject_id: str | None, score: float, match: bool) -> None:
        self._count(subject_id, "match" if match else "no_match")
        if match and subject_id and self._makes_sightings:
            self._note(self._seen(), subject_id, score, may_repeat=True)

    @property
    def _makes_sightings(self) -> bool:
        return self.source is not None and self.service.settings.audit_matches

    def _count(self, subject_id: str | None, outcome: str) -> None:
        self.service.metrics.decisions.labels(self.call, outcome).inc()
        if self.service.settings.audit_matches:
            event = self.caller.did(self.call, self.collection.name, subject_id, outcome=outcome)
            self.service.audit_buffer.note(event)

    def _seen(self, began: float = 0, ended: float = 0) -> Seen:
        moment = now()
        first, last = (moment - timedelta(seconds=max(age, 0)) for age in (began, ended))
        return Seen(self.source or "", max(first, last - LONGEST), last)

    def _note(self, seen: Seen, who: str | None, score: float | None, may_repeat: bool) -> None:
        within = self.collection
        decision = Decision(within.name, within.id, seen, who, score, may_repeat)
        self.service.sighting_buffer.note(decision)
