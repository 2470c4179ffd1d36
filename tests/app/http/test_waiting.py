"""A database that keeps requests waiting."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from app.gallery.database import Database, database_url
from app.gallery.queries import collections, keys
from tests.app.compreface.calls import ROOT, keyed
from tests.support.api import ok, refusal
from tests.support.server import api_of, service_in


@contextmanager
def importing(service):
    """Holds every lock on a connection of its own, as `kedface import` does."""
    with closing(Database(database_url(service.settings))) as other, other.write() as connection:
        collections.lock_all(connection)
        yield


def test_matching_goes_on_while_writers_wait_for_an_import(api, service, orl, monkeypatch):
    for module in ("app.gallery.database", "app.http.deps"):
        monkeypatch.setattr(f"{module}.LOCK_SECONDS", 60)  # however slow the machine is
    ada = ok(api.enroll(orl(1, 1), "Ada"))["subject_id"]
    limited, compreface = api.new_key("match", rate_limit=3), keyed(api, api.key)
    threads, file = service.settings.threads, {"file": orl(2, 1)}
    with ThreadPoolExecutor(100) as pool:
        with importing(service):
            writers = [
                *(pool.submit(api.patch, f"/v1/subjects/{ada}", metadata={}) for _ in range(60)),
                *(
                    pool.submit(compreface, "POST", f"{ROOT}/faces?subject=Bob", files=file)
                    for _ in range(threads + 2)
                ),
            ]
            assert [limited.name_of(orl(1, photo)) for photo in (1, 3, 1)] == ["Ada"] * 3
            assert refusal(limited.identify(orl(1, 1))) == (429, "rate_limited")
            ok(compreface("POST", f"{ROOT}/recognize", files=file))
            ok(api.get("/v1/subjects"))
            assert not any(writer.done() for writer in writers)
        assert {writer.result().status_code for writer in writers} == {200, 201}
    assert refusal(limited.identify(orl(1, 1))) == (429, "rate_limited")


def test_a_rate_limit_is_shared_between_replicas(api, tmp_path, database_url):
    key = api.new_key("match", rate_limit=4).key
    with service_in(tmp_path, database_url=database_url) as second, api_of(second) as other:
        replicas = [api.using(key), other.using(key)] * 4
        assert [one.get("/v1/status").status_code for one in replicas] == [200] * 4 + [429] * 4


def test_a_database_that_hangs_gives_503(lite, monkeypatch):
    released, find = threading.Event(), keys.find_by_secret
    monkeypatch.setattr("app.http.limits.LOOKUP_SECONDS", 0.05)
    monkeypatch.setattr(keys, "find_by_secret", lambda *what: released.wait(60) and find(*what))
    try:
        assert refusal(lite.get("/v1/status")) == (503, "database_unavailable")
        ok(lite.get("/healthz"))
    finally:
        released.set()
