"""Who came on each day of the caller's calendar, and who did not."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from app.errors import invalid
from app.gallery.queries import sightings
from app.gallery.records import DEFAULT_COLLECTION, Collection, Page, Role, now
from app.service.access.callers import Caller, enter
from app.service.context import Service
from app.service.values import clean_source

MOST_DAYS = 366
_DAY = timedelta(days=1)
_SUBJECT_NUMBERS = 10**11


@dataclass(frozen=True)
class Sheet:
    """The validated parameters of an attendance sheet."""

    collection: Collection
    first: date
    last: date
    zone: ZoneInfo
    source: str | None
    absent: bool

    def days(self) -> list[date]:
        return [self.first + n * _DAY for n in range((self.last - self.first).days + 1)]

    def start_of(self, day: date) -> datetime:
        """Returns the day's start in UTC. If the clocks skip midnight, it is when they change."""
        return datetime.combine(day, time.min, self.zone).astimezone(UTC)


@dataclass(frozen=True)
class Attendance(sightings.Presence):
    """One subject's row for one day. The times are in the sheet's time zone."""

    date: date


def open_sheet(
    service: Service,
    caller: Caller,
    *,
    collection: str = DEFAULT_COLLECTION,
    first: date | None = None,
    last: date | None = None,
    timezone: str = "UTC",
    source: str | None = None,
    absent: bool = False,
) -> Sheet:
    """Validates a request for a sheet. `last` defaults to today, and `first` to `last`."""
    with service.database.read() as connection:
        within = enter(connection, caller, Role.REPORT, collection)
    zone = _zone(timezone)
    today = now().astimezone(zone).date()
    last = last or max(first or today, today)
    first = first or last
    if not 0 <= (last - first).days < MOST_DAYS:
        raise invalid("to", f"give a day from `from` on, and ask for at most {MOST_DAYS} days.")
    if absent and not service.settings.audit_matches:
        raise invalid("absent", "no sightings are recorded, since KEDFACE_AUDIT_MATCHES is false.")
    return Sheet(within, first, last, zone, clean_source(source), absent)


def page(service: Service, sheet: Sheet, limit: int, cursor: int | None = None) -> Page[Attendance]:
    """Returns a page of rows by day, then by enrolment. The cursor encodes a day and a subject."""
    resumed_day, after_subject = divmod(cursor or 0, _SUBJECT_NUMBERS)
    rows: list[Attendance] = []
    for day in sheet.days():
        if day.toordinal() >= resumed_day:
            after = after_subject if day.toordinal() == resumed_day else 0
            rows += _of_day(service, sheet, day, after, limit + 1 - len(rows))
        if len(rows) > limit:
            last = rows[limit - 1]
            return Page(rows[:limit], last.date.toordinal() * _SUBJECT_NUMBERS + last.number)
    return Page(rows, None)


def day_by_day(service: Service, sheet: Sheet) -> Iterator[list[Attendance]]:
    return (_of_day(service, sheet, day) for day in sheet.days())


def _of_day(
    service: Service, sheet: Sheet, day: date, after_subject: int = 0, limit: int | None = None
) -> list[Attendance]:
    start, end = sheet.start_of(day), sheet.start_of(day + _DAY)
    moment = now()
    is_whole = start >= moment - timedelta(days=service.settings.audit_days)
    if not is_whole and end <= moment:
        return []  # its first sightings may be past retention, so arrival times would be wrong
    if sheet.absent and not (is_whole and start <= moment):
        return []  # on a future or partly erased day, a lack of sightings proves no absence
    with service.database.read() as connection:
        found = sightings.presence(
            connection,
            sheet.collection.id,
            start,
            end,
            source=sheet.source,
            absent=sheet.absent,
            after_subject=after_subject,
            limit=limit,
        )
    # A sighting that spans midnight counts up to it on one day, and from it on the next.
    last_moment = end - timedelta.resolution
    return [
        Attendance(
            one.number,
            one.subject,
            one.subject_id,
            one.external_id,
            one.first_seen and max(one.first_seen, start).astimezone(sheet.zone),
            one.last_seen and min(one.last_seen, last_moment).astimezone(sheet.zone),
            day,
        )
        for one in found
    ]


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


def _zone(name: str) -> ZoneInfo:
    if name.lower() not in _zone_names():
        raise invalid("timezone", "give the IANA name of a time zone, such as Europe/Berlin.")
    return ZoneInfo(_zone_names()[name.lower()])
