"""`kill -9` in the middle of concurrent calls."""

import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx

from app.gallery import tables
from app.gallery.database import Database, database_url
from app.gallery.queries.collections import lock_all
from app.settings import Settings
from tests.support.api import ok
from tests.support.gallery import connected, contents, half_enrolments
from tests.support.processes import wait_for

WRITERS = 6


def kill_during_enrolment(server, orl, rounds=20):
    chance, answered, stored_unanswered = random.Random(0), {}, 0

    def enrol(name, person):
        response = server.api.enroll(orl(person, 1), name, headers={"Idempotency-Key": name})
        answered[name] = ok(response)["face_id"]
        return response

    def enrol_until_cut_off(prefix, person):
        for number in range(100_000):
            try:
                enrol(f"{prefix}-{number}", person)
            except httpx.TransportError:
                return f"{prefix}-{number}", person
        raise AssertionError("the server was never killed")

    for round in range(rounds):
        with ThreadPoolExecutor(WRITERS) as pool:
            enough = len(answered) + WRITERS
            writers = [
                pool.submit(enrol_until_cut_off, f"{round}-{person}", person)
                for person in range(1, WRITERS + 1)
            ]
            try:
                wait_for(lambda enough=enough: len(answered) >= enough)
                time.sleep(chance.uniform(0, 0.3))
            finally:
                server.kill()
        server.start()

        stored = {face["subject"]: face["id"] for face in server.api.all_of("/v1/faces")}
        assert answered.items() <= stored.items(), "an answered enrolment was lost"
        with connected(server.settings) as connection:
            assert half_enrolments(connection) == []
        for writer in writers:
            stored_unanswered += "Idempotent-Replayed" in enrol(*writer.result()).headers

    faces = server.api.all_of("/v1/faces")
    assert sorted(face["id"] for face in faces) == sorted(answered.values()), "a retry doubled"
    assert server.api.name_of(orl(1, 3)).split("-")[1] == "1"
    return (
        f"{rounds} kills, {len(answered)} enrolments answered, none lost and none half stored; "
        f"{rounds * WRITERS} were cut off and retried with no duplicate, "
        f"{stored_unanswered} of them stored before the kill"
    )


def kill_during_matching(server, orl, rounds=200):
    """Each call has a source of its own, so it must leave exactly one sighting and audit entry.

    One client shows a stranger, whose calls must leave a visit too. In every fifth round the
    database takes no writes, so the records are spooled, and the next kill may hit their replay.
    """
    api, chance, answered, numbers = server.api, random.Random(0), {}, itertools.count()
    ok(api.patch("/v1/collections/default", visitor_days=1))
    ok(api.enroll(orl(1, 1), "Ann"))

    def identify_until_cut_off(person):
        while True:
            name = f"call-{next(numbers)}"
            try:
                response = api.identify(orl(person, 3), source=name, headers={"X-Request-Id": name})
            except httpx.TransportError:
                return
            answered[name] = (person != 1, ok(response)["recorded"])

    for round in range(rounds):
        with ExitStack() as stack:
            if round % 5 == 1:
                url = database_url(Settings.model_validate(server.settings))
                lock_all(stack.enter_context(stack.enter_context(closing(Database(url))).write()))
            pool, enough = stack.enter_context(ThreadPoolExecutor(WRITERS)), len(answered) + WRITERS
            people = [3] + [1] * (WRITERS - 1)
            clients = [pool.submit(identify_until_cut_off, person) for person in people]
            try:
                wait_for(lambda enough=enough: len(answered) >= enough)
                time.sleep(chance.uniform(0, 0.2))
            finally:
                server.kill()
        for client in clients:
            client.result()
        server.start()

    wait_for(lambda: not list(server.settings["data_dir"].glob("spool/*.json")))
    with connected(server.settings) as connection:
        rows = contents(connection, [tables.sightings, tables.visits, tables.audit])
    sightings, visits = (Counter(row.source for row in rows[t]) for t in ("sightings", "visits"))
    audited = Counter(row.request_id for row in rows["audit"])
    for name, (is_stranger, _) in answered.items():
        assert (sightings[name], audited[name], visits[name]) == (1, 1, is_stranger), name
    strangers, recorded = map(sum, zip(*answered.values(), strict=True))
    return (
        f"{rounds} kills, {len(answered)} calls answered, {strangers} of them with a visit and "
        f"{len(answered) - recorded} spooled; no record was lost or stored twice"
    )
