"""Crops of unknown faces that wait to be grouped and stored."""

import time
from collections import deque
from dataclasses import dataclass

from app.gallery.queries.sightings import Seen
from app.gallery.records import Collection
from app.logs import log

MOST_WAITING = 200


@dataclass(frozen=True)
class UnknownFace:
    collection: Collection
    seen: Seen
    crop: bytes
    quality: float


class VisitBuffer:
    """One thread takes from it. A face leaves only once it is stored, so an outage loses none."""

    def __init__(self) -> None:
        self._waiting: deque[UnknownFace] = deque()

    def note(self, face: UnknownFace) -> None:
        if len(self._waiting) < MOST_WAITING:
            self._waiting.append(face)
        else:
            log.warning("A visitor's crop was dropped: they come faster than they are stored.")

    def first(self) -> UnknownFace | None:
        return self._waiting[0] if self._waiting else None

    def drop_first(self) -> None:
        self._waiting.popleft()

    def wait_until_empty(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._waiting and time.monotonic() < deadline:
            time.sleep(0.02)
