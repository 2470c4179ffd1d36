"""A service keeps shortlisted faces in memory, and still honours every change by another one."""

from datetime import timedelta

import pytest
from sqlalchemy import select, update

from app.gallery import tables
from app.gallery.index import recent
from app.gallery.records import now
from tests.app.gallery.index.held import held_by
from tests.support.api import ok
from tests.support.processes import wait_for
from tests.support.server import api_of, service_in


@pytest.fixture
def other(api, tmp_path, database_url):
    """The API of a second service on the database of `api`."""
    with service_in(tmp_path, database_url=database_url) as second, api_of(second) as calls:
        yield calls


@pytest.fixture
def candidates(api, orl):
    """Gives the names that `api` lists for a photo of Augusta, best first."""

    def listed():
        (face,) = ok(api.identify(orl(1, 3), top_k=2))["faces"]
        return [candidate["subject"] for candidate in face["candidates"]]

    return listed


@pytest.fixture
def ids(other, candidates, orl):
    """The ids of two subjects whom `other` has enrolled and `api` has already shortlisted."""
    people = {"Augusta": orl(1, 1), "Grace": orl(2, 1)}
    enrolled = {name: ok(other.enroll(photo, name))["subject_id"] for name, photo in people.items()}
    assert candidates() == ["Augusta", "Grace"]
    return enrolled


def test_the_faces_of_an_unchanged_collection_are_not_read_again(service, ids, candidates):
    with service.database.write() as connection:  # unlike the API, this leaves the revision alone
        connection.execute(update(tables.subjects).values(name=tables.subjects.c.id))
    assert candidates() == ["Augusta", "Grace"]


def test_each_change_by_another_service_shows_in_the_next_answer(other, ids, candidates):
    ok(other.patch(f"/v1/subjects/{ids['Augusta']}", name="Countess"))
    assert candidates() == ["Countess", "Grace"]
    ok(other.post(f"/v1/subjects/{ids['Grace']}/merge", **{"from": ids["Augusta"]}))
    assert candidates() == ["Grace"]
    ok(other.delete(f"/v1/subjects/{ids['Grace']}"))
    assert candidates() == []


def test_a_subject_who_expires_is_dropped_with_no_write(other, ids, candidates, monkeypatch):
    in_an_hour = now() + timedelta(hours=1)
    ok(other.patch(f"/v1/subjects/{ids['Grace']}", expires_at=in_an_hour.isoformat()))
    assert candidates() == ["Augusta", "Grace"]
    monkeypatch.setattr(recent, "now", lambda: in_an_hour + timedelta(seconds=1))
    assert candidates() == ["Augusta"]


def test_an_erased_name_template_and_vector_leave_memory_with_no_request(service, other, ids):
    templates = tables.templates.c
    with service.database.read() as connection:
        oldest_first = select(templates.template, templates.key).order_by(templates.face_number)
        traces = [b"Augusta", *connection.execute(oldest_first).first()]

    def still_held():
        held = held_by(service.recent, service.index)
        return [trace for trace in traces if any(trace in content for content in held)]

    assert still_held() == traces
    ok(other.delete(f"/v1/subjects/{ids['Augusta']}"))
    wait_for(lambda: not still_held(), seconds=20)
