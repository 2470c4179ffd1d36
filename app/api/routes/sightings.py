"""Who was where, and who came on each day."""

import re
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator, AwareDatetime

from app.api.attendance_csv import as_csv
from app.api.schemas import sightings as shapes
from app.api.schemas.common import CollectionOrDefault, ListQuery, file_of
from app.errors import Code
from app.gallery.records import DEFAULT_COLLECTION, ID
from app.http.deps import Cursor, Limit, ReportKey, TheService, position
from app.http.problems import keyed
from app.service.presence import attendance, sightings

router = APIRouter(prefix="/v1", tags=["sightings"])

NO_COLLECTION = keyed(Code.COLLECTION_NOT_FOUND)


def _of_our_time(moment: date) -> date:
    """Refuses a year so extreme that adding a day or a UTC offset could overflow."""
    if not 1900 <= moment.year <= 9998:
        raise ValueError("give a year from 1900 to 9998")
    return moment


Moment = Annotated[AwareDatetime, AfterValidator(_of_our_time)]
Day = Annotated[date, AfterValidator(_of_our_time)]
TimeCursor = Annotated[
    str, Query(pattern=r"^[0-9]{0,29}$", description="The `next_cursor` of the page before.")
]


class SightingQuery(ListQuery):
    collection: CollectionOrDefault = DEFAULT_COLLECTION
    since: Annotated[Moment | None, Query(description="With its offset from UTC.")] = None
    until: Annotated[Moment | None, Query(description="Not included.")] = None
    source: str | None = None
    subject_id: Annotated[str | None, Query(pattern=ID)] = None
    limit: Limit = 100
    cursor: TimeCursor = ""


@router.get("/sightings", response_model=shapes.SightingPage, responses=NO_COLLECTION)
def list_sightings(
    service: TheService, caller: ReportKey, asked: Annotated[SightingQuery, Query()]
) -> Any:
    """List who was recognised at which source, newest first."""
    return sightings.list_sightings(service, caller, **asked.options())


@router.get(
    "/attendance",
    response_model=shapes.AttendancePage,
    responses=NO_COLLECTION | file_of("text/csv"),
)
def list_attendance(
    service: TheService,
    caller: ReportKey,
    request: Request,
    collection: CollectionOrDefault = DEFAULT_COLLECTION,
    first: Annotated[Day | None, Query(alias="from", description="By default `to`.")] = None,
    last: Annotated[
        Day | None, Query(alias="to", description="Included. By default today.")
    ] = None,
    timezone: Annotated[str, Query(description="An IANA name, such as Europe/Berlin.")] = "UTC",
    source: str | None = None,
    absent: Annotated[bool, Query(description="List who was not seen instead.")] = False,
    separator: Annotated[Literal["comma", "semicolon"], Query(description="Of the CSV.")] = "comma",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Any:
    """List each person's first and last sighting per day. `Accept: text/csv` gives one file."""
    sheet = attendance.open_sheet(
        service,
        caller,
        collection=collection,
        first=first,
        last=last,
        timezone=timezone,
        source=source,
        absent=absent,
    )
    if not re.search(r"\btext/csv\b", request.headers.get("accept", ""), re.IGNORECASE):
        return attendance.page(service, sheet, limit, position(cursor))
    name = f"{'absent' if absent else 'attendance'}-{sheet.first}-{sheet.last}.csv"
    return StreamingResponse(
        as_csv(attendance.day_by_day(service, sheet), "," if separator == "comma" else ";"),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
