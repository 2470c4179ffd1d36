"""From bursts to visits, each reported once.

A face that turns away or is hidden comes back as a new tracklet. Its burst is sent together with
a crop of each visit just lost from view, and the service's tracks tell whether it is one of them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from app.client.bursts import Burst, Lost
from app.client.connection import Connection, Json, RefusalError
from app.client.terminal import note
from core.tracks import BURST_INTERVAL

AWAY_SECONDS = 10
"""Someone who is out of view for longer makes a new visit."""
WAIT_SECONDS = 2
"""An unknown face that shows badly is reported once it has not shown better for this long."""

_MOST_RECALLED = 3


@dataclass(eq=False)
class Visit:
    burst: Burst
    """The latest."""
    time: float
    attempts: int = 0
    track: Json | None = None
    """The service's latest decision."""
    is_reported: bool = False
    lost_at: float = math.inf

    @property
    def subject_id(self) -> str | None:
        return self.track["match"]["subject_id"] if self.track and self.track["match"] else None


class Visits:
    """Goes by the events' times alone, so it decides alike however late it gets them."""

    def __init__(
        self, connection: Connection, options: Json, report: Callable[[Visit, Json], None]
    ) -> None:
        self._connection, self._options, self._report = connection, options, report
        self._visits: list[Visit] = []

    def take(self, event: Burst | Lost) -> None:
        self.advance(event.time)
        visit = next((v for v in self._visits if v.burst.tracklet == event.tracklet), None)
        if isinstance(event, Lost):
            if visit:
                visit.lost_at = event.time
        elif visit is None:
            self._arrive(event)
        elif not visit.subject_id:
            visit.burst = event
            self._decide(visit)

    def advance(self, time: float) -> None:
        """Reports the unknown who have had their time, and forgets those who have left."""
        for visit in self._visits:
            if visit.track and not visit.is_reported and time >= visit.burst.time + WAIT_SECONDS:
                self._settle(visit)
        self._visits = [v for v in self._visits if time <= v.lost_at + AWAY_SECONDS]

    def _arrive(self, burst: Burst) -> None:
        away = [v for v in self._visits if v.track and v.burst.tracklet not in burst.in_view]
        away = sorted(away, key=lambda visit: -visit.lost_at)[:_MOST_RECALLED]
        if not away:
            self._visits.append(visit := Visit(burst, burst.time))
            self._decide(visit)
            return
        crops = [visit.burst.crops[0] for visit in away] + burst.crops
        attempt = 1 + max((visit.attempts for visit in away if not visit.subject_id), default=0)
        track = self._ask(crops, attempt, provisional=True)
        if track is None or round(track["end"] / BURST_INTERVAL) < len(away):
            return  # the service sees no face in the burst
        if (earliest := round(track["start"] / BURST_INTERVAL)) < len(away):
            visit = away[earliest]
            visit.burst, visit.lost_at = burst, math.inf
            if visit.subject_id:
                return
            visit.attempts = attempt
        else:
            self._visits.append(visit := Visit(burst, burst.time))
        if track["match"]:
            self._decided(visit, track)
        elif not visit.is_reported:
            self._decide(visit)

    def _decide(self, visit: Visit) -> None:
        visit.attempts += 1
        is_final = visit.burst.is_good and not visit.is_reported
        if track := self._ask(visit.burst.crops, visit.attempts, provisional=not is_final):
            self._decided(visit, track, is_final)

    def _settle(self, visit: Visit) -> None:
        """The latest attempt again, for the service to record it."""
        track = self._ask(visit.burst.crops, visit.attempts, provisional=False)
        self._decided(visit, track or visit.track or {}, is_final=True)

    def _decided(self, visit: Visit, track: Json, is_final: bool = False) -> None:
        visit.track = track
        name = visit.subject_id
        is_repeat = name and any(v is not visit and v.subject_id == name for v in self._visits)
        if name or is_final:
            visit.is_reported = True
            if not is_repeat:
                self._report(visit, track)

    def _ask(self, crops: Sequence[bytes], attempt: int, provisional: bool) -> Json | None:
        """The track of the last crops."""
        fields = {"image": list(crops), "attempt": attempt, "provisional": provisional}
        try:
            tracks: list[Json] = self._connection.upload("track", self._options | fields)["tracks"]
        except RefusalError as error:
            note(f"The service refused a face: {error}")
            return None
        return max(tracks, key=lambda track: track["end"], default=None)
