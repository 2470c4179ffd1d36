"""Enrols many photos in parallel. The service knows each by its bytes, so a rerun adds no face."""

import json
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from app.client.connection import Connection, PhotoError
from app.client.entries import Entry
from app.client.picking import Pick, call_on_one_face


@dataclass(frozen=True)
class Outcome:
    entry: Entry
    result: Literal["enrolled", "already_enrolled", "failed"]
    reason: str | None = None
    face_id: str | None = None
    also_matches: tuple[str, ...] = ()


def enrol_all(
    connection: Connection, entries: Iterable[Entry], collection: str, pick: Pick | None, jobs: int
) -> Generator[Outcome, None, None]:
    """Each entry's outcome as it comes. A failure that every photo would share ends the run."""
    waiting = iter(entries)
    running: set[Future[Outcome]] = set()
    with ThreadPoolExecutor(jobs) as threads:
        try:
            while running := running | {
                threads.submit(_enrol, connection, entry, collection, pick)
                for entry in islice(waiting, jobs - len(running))
            }:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in done)
        finally:
            connection.stop_retrying()


def _enrol(connection: Connection, entry: Entry, collection: str, pick: Pick | None) -> Outcome:
    if entry.problem:
        return Outcome(entry, "failed", entry.problem)
    try:
        fields = {
            "image": connection.read(entry.path),
            "subject": entry.subject,
            "collection": collection,
            "metadata": json.dumps(entry.metadata) if entry.metadata else None,
            "skip_duplicate": "true",
        }
        answer = call_on_one_face(connection, "enroll", fields, pick)
    except PhotoError as error:
        return Outcome(entry, "failed", str(error))
    return Outcome(
        entry,
        "already_enrolled" if answer["duplicate"] else "enrolled",
        face_id=answer["face_id"],
        also_matches=tuple(match["subject"] for match in answer["also_matches"]),
    )
