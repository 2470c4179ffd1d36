"""`python -m benchmarks.attendance [POSTGRES_URL]`: reading a month of 5,000 people."""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta

from sqlalchemy import Connection, insert, literal, select

from app.api.attendance_csv import as_csv
from app.gallery import tables
from app.gallery.queries import collections, subjects
from app.gallery.records import DEFAULT_COLLECTION, new_id, now
from app.service.access.callers import OPERATOR
from app.service.context import Service
from app.service.presence import attendance, sightings
from app.service.runtime.opening import open_service
from app.settings import Settings

PEOPLE, DAYS, HOURS = 5000, 31, (8, 12, 13, 17)
START = now().replace(hour=0, minute=0, second=0) - timedelta(days=DAYS)


def _fill(connection: Connection) -> None:
    collection = collections.find(connection, DEFAULT_COLLECTION)
    assert collection is not None
    alike = {"collection_id": collection.id, "created_at": START, "updated_at": START}
    people = [subjects.name_columns(f"Person {n}", f"E{n}") for n in range(PEOPLE)]
    rows = [alike | {"id": new_id(), "metadata": {}} | person for person in people]
    connection.execute(insert(tables.subjects), rows)
    columns = ("collection_id", "subject_number", "source", "time", "last_seen", "score")
    for day in range(DAYS):
        for hour in HOURS:
            at = literal(START + timedelta(days=day, hours=hour), tables.Moment)
            who = (tables.subjects.c.collection_id, tables.subjects.c.number)
            everyone = select(*who, literal(f"door {hour}"), at, at, literal(0.7))
            connection.execute(insert(tables.sightings).from_select(columns, everyone))


def _questions(service: Service) -> dict[str, Callable[[], object]]:
    month = attendance.open_sheet(service, OPERATOR, first=START.date(), timezone="Europe/Berlin")
    day = attendance.open_sheet(service, OPERATOR, last=START.date(), absent=True)
    someone = attendance.page(service, month, 1).items[0].subject_id
    early = START + timedelta(days=1)
    return {
        "a page of 1,000 attendance rows": lambda: attendance.page(service, month, 1000),
        "who was absent on a day": lambda: attendance.page(service, day, 1000),
        "the month as CSV": lambda: list(as_csv(attendance.day_by_day(service, month), ",")),
        "the latest sightings": lambda: sightings.list_sightings(service, OPERATOR),
        "the oldest day's": lambda: sightings.list_sightings(service, OPERATOR, until=early),
        "one person's": lambda: sightings.list_sightings(service, OPERATOR, subject_id=someone),
        "a rare source's": lambda: sightings.list_sightings(service, OPERATOR, source="roof"),
    }


def main(url: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_validate({"data_dir": folder, "database_url": url})
        with closing(open_service(settings)) as service:
            with service.database.write() as connection:
                _fill(connection)
                if url:
                    connection.exec_driver_sql("ANALYZE")  # as autovacuum would have done by now
            print(f"{PEOPLE * DAYS * len(HOURS):,} sightings\n\n| | ms | CPU ms |\n|---|---|---|")
            for name, ask in _questions(service).items():
                wall, cpu = time.perf_counter(), time.process_time()
                ask()
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                print(f"| {name} | {wall * 1000:.0f} | {cpu * 1000:.0f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
