"""A database that keeps requests waiting."""

import threading
from concurrent.futures import ThreadPoolExecutor

from app.gallery import collections, keys
from tests.support.api import ok, refusal


def test_matching_goes_on_while_writers_wait_for_an_import(api, service, orl):
    ok(api.enroll(orl(1, 1), "Ada"))
    limited, crowd = api.new_key("match", rate_limit=600), 6
    with ThreadPoolExecutor(2 * crowd) as pool:
        with service.database.write() as connection:
            collections.lock_all(connection)
            enrolments = [pool.submit(api.enroll, orl(2, 1), "Bob") for _ in range(crowd)]
            charged = [pool.submit(limited.get, "/v1/status") for _ in range(crowd)]
            assert [api.name_of(orl(1, photo)) for photo in (1, 3, 1)] == ["Ada"] * 3
            assert not any(enrolment.done() for enrolment in enrolments)
        assert all(request.result().is_success for request in enrolments + charged)


def test_a_database_that_hangs_gives_503(lite, monkeypatch):
    released, find = threading.Event(), keys.find_by_secret
    monkeypatch.setattr("app.http.authentication.KEY_SECONDS", 0.05)
    monkeypatch.setattr(keys, "find_by_secret", lambda *what: released.wait(60) and find(*what))
    try:
        assert refusal(lite.get("/v1/status")) == (503, "database_unavailable")
        ok(lite.get("/healthz"))
    finally:
        released.set()
