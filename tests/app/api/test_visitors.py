"""Unknown visitors."""

import base64
from datetime import timedelta

import pytest

from app.gallery import tables
from app.gallery.queries import visits
from app.gallery.records import now
from app.service.models import switching
from app.service.presence import visit_grouping
from app.service.runtime import upkeep
from tests.app.service.people.test_erasure import pieces, stored_bytes
from tests.support.api import ok, refusal
from tests.support.gallery import contents


@pytest.fixture
def come(api, service, orl):
    """Shows photos at a source, and gives the visitors afterwards."""

    def visitors_after(*photos, source="door", call="identify"):
        for photo in photos:
            ok(api.send(call, orl(*photo), source=source))
        return api.all_of("/v1/visitors", images=True, limit=1)

    return visitors_after


def stored(service):
    with service.database.read() as connection:
        return contents(connection, [tables.visits])["visits"]


def test_visits_are_grouped_and_a_group_is_named_or_erased(api, service, come, orl):
    assert come((1, 1)) == stored(service) == []
    ok(api.patch("/v1/collections/default", visitor_days=7))
    assert come((1, 1), source=None) == []
    come((1, 1), (3, 1), (1, 3))
    first, second = come((1, 7), source="gate", call="track")
    assert [(one["visit_count"], one["sources"]) for one in (first, second)] == [
        (2, ["door", "gate"]),
        (1, ["door"]),
    ]
    listed = ok(api.get(f"/v1/visitors/{first['id']}", images=True))["visits"]
    assert {visit["id"]: visit["image"] for visit in listed}[first["visit_id"]] == first["image"]

    path = f"/v1/visitors/{first['id']}/name"
    stale = api.post(path, subject="Ann", visit_id=second["visit_id"])
    assert refusal(stale) == (422, "invalid_request")
    assert ok(api.post(path, subject="Ann", visit_id=first["visit_id"]))["created"]
    assert api.name_of(orl(1, 3), source="door") == "Ann"
    wrong = api.post(f"/v1/visitors/{second['id']}/name", subject="Ann")
    assert refusal(wrong) == (409, "face_mismatch")
    assert come() == [second]

    [row] = stored(service)
    assert row.crop == base64.b64decode(second["image"].partition(",")[2])
    traces = [
        piece for blob in (row.crop, row.template, row.search_vector) for piece in pieces(blob)
    ]
    ok(api.delete(f"/v1/visitors/{second['id']}"))
    left = stored_bytes(service)
    # A flat background is the same few bytes over and over, in anyone's crop.
    assert not [trace for trace in traces if trace in left and len(set(trace)) > 8]
    assert refusal(api.get(f"/v1/visitors/{second['id']}")) == (404, "visitor_not_found")


def test_they_go_when_their_days_are_up_or_the_setting_goes(api, service, come, monkeypatch):
    for off in ({"visitor_days": None}, {"keep_crops": False}):
        ok(api.patch("/v1/collections/default", visitor_days=2))
        assert come((1, 1))
        assert ok(api.patch("/v1/collections/default", **off))["visitor_days"] is None
        assert stored(service) == []
    assert refusal(api.patch("/v1/collections/default", visitor_days=2)) == (422, "invalid_request")

    ok(api.patch("/v1/collections/default", visitor_days=2, keep_crops=True))
    come((1, 1))
    for days, left in [(1.9, 1), (2.1, 0)]:
        monkeypatch.setattr(visits, "now", lambda days=days: now() + timedelta(days=days))
        upkeep.forget(service)
        assert len(stored(service)) == left


def test_groups_outlive_a_change_of_model(api, service, come, other_model):
    ok(api.patch("/v1/collections/default", visitor_days=7))
    [before] = come((1, 1))
    switching.switch_model(service, other_model)
    visit_grouping.follow_model(service)
    [after] = come((1, 3), source="gate")
    assert (after["id"], after["visit_count"]) == (before["id"], 2)
