"""`kill -9` in the middle of concurrent enrolment."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.api import ok
from tests.support.gallery import connected, half_enrolments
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
