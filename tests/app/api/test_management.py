"""Subjects, faces, collections and the audit trail."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

from tests.support.api import ok, refusal
from tests.support.photos import opened, saved
from tests.support.processes import wait_for


def names(items):
    return [item["name"] for item in items]


def test_subjects_are_paged_and_searched(api):
    everyone = ["Zoë Straße", "100% Ada", "ada_b", "Ada", "ADA", "李小龍"]
    for name in everyone:
        ok(api.post("/v1/subjects", name=name))
    assert names(api.all_of("/v1/subjects", limit=2)) == everyone
    assert names(api.all_of("/v1/subjects", limit=4, order="newest")) == everyone[::-1]
    assert names(api.all_of("/v1/subjects", name="Ada")) == ["Ada"]
    assert names(api.all_of("/v1/subjects", name="Ad")) == []
    for search, found in {
        "aDa": everyone[1:5],
        "ZOË STRASSE": ["Zoë Straße"],
        "%": ["100% Ada"],
        "_": ["ada_b"],
        "小": ["李小龍"],
        "\0": [],
    }.items():
        assert names(api.all_of("/v1/subjects", search=search, limit=3)) == found
    assert refusal(api.post("/v1/subjects", name="Ada")) == (409, "subject_exists")


def test_a_subject_is_renamed_and_deleted(api, orl):
    ada = ok(api.enroll(orl(1, 1), "Ada", metadata=json.dumps({"a": 1})))
    path = f"/v1/subjects/{ada['subject_id']}"
    ok(api.enroll(orl(2, 1), "Bob"))
    assert refusal(api.patch(path, name="Bob")) == (409, "subject_exists")
    assert ok(api.patch(path, name="Ada L."))["metadata"] == {"a": 1}
    assert ok(api.patch(path, metadata={"b": "\0é"}))["name"] == "Ada L."
    assert ok(api.get(path))["metadata"] == {"b": "\0é"}
    assert api.name_of(orl(1, 3)) == "Ada L."

    assert api.delete(path).status_code == 204
    assert (api.name_of(orl(1, 3)), api.name_of(orl(2, 3))) == (None, "Bob")
    assert refusal(api.delete(path)) == refusal(api.get(path)) == (404, "subject_not_found")
    default = ok(api.get("/v1/collections/default"))
    assert (default["subject_count"], default["face_count"]) == (1, 1)


def test_faces_are_listed_shown_and_deleted(api, orl, portrait):
    tagged = saved(opened(portrait), "JPEG", comment="taken at home")
    grace = ok(api.enroll(tagged, "Grace"))
    ok(api.enroll(orl(1, 1), "Ada"))
    [face] = api.all_of("/v1/faces", subject_id=grace["subject_id"])
    assert (face["id"], face["face"]) == (grace["face_id"], grace["face"])
    assert [f["subject"] for f in api.all_of("/v1/faces", limit=1)] == ["Grace", "Ada"]

    crop = api.get(f"/v1/faces/{face['id']}/image")
    assert (crop.headers["content-type"], crop.headers["cache-control"]) == (
        "image/jpeg",
        "no-store",
    )
    assert b"taken at home" not in crop.content
    assert opened(crop.content).height < opened(portrait).height
    assert api.name_of(crop.content) == "Grace"

    ok(api.delete(f"/v1/faces/{face['id']}"))
    assert refusal(api.get(f"/v1/faces/{face['id']}")) == (404, "face_not_found")
    assert api.name_of(portrait) is None
    assert ok(api.get(f"/v1/subjects/{grace['subject_id']}"))["face_count"] == 0
    assert refusal(api.verify(portrait, subject="Grace")) == (409, "subject_has_no_faces")


def test_collections_are_separate_galleries(api, orl):
    assert refusal(api.identify(orl(1, 1), collection="door")) == (404, "collection_not_found")
    assert ok(api.post("/v1/collections", name="door"))["false_name_rate"] == 0.01
    assert refusal(api.post("/v1/collections", name="door")) == (409, "collection_exists")
    ok(api.enroll(orl(1, 1), "Ada", collection="door"))
    ok(api.enroll(orl(2, 1), "Ada"))
    assert (api.name_of(orl(1, 3), collection="door"), api.name_of(orl(1, 3))) == ("Ada", None)
    in_query = api.request("POST", "/v1/identify?collection=door", files={"image": orl(1, 3)})
    assert ok(in_query)["faces"][0]["match"]["subject"] == "Ada"

    doorman = api.new_key("match", collections=["door"])
    ok(api.delete("/v1/collections/door"))
    ok(api.post("/v1/collections", name="door"))
    assert api.name_of(orl(1, 3), collection="door") is None
    assert refusal(doorman.identify(orl(1, 3), collection="door")) == (403, "forbidden")
    assert refusal(api.delete("/v1/collections/default")) == (409, "default_collection")
    lax = api.patch("/v1/collections/door", max_false_name_rate=0.001)
    assert refusal(lax) == (422, "invalid_request")


def test_a_collection_can_keep_no_crops(api, orl):
    before = ok(api.enroll(orl(1, 1), "Ada"))
    ok(api.patch("/v1/collections/default", keep_crops=False))
    for face in (before, ok(api.enroll(orl(2, 1), "Bob"))):
        assert refusal(api.get(f"/v1/faces/{face['face_id']}/image")) == (404, "crop_not_found")
    assert (api.name_of(orl(1, 3)), api.name_of(orl(2, 3))) == ("Ada", "Bob")


def test_an_expired_subject_is_unknown_at_once_and_then_erased(api, orl, monkeypatch):
    in_an_hour = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    visitor = ok(api.enroll(orl(1, 1), "visitor", expires_at=in_an_hour))
    stayer = ok(api.enroll(orl(2, 1), "stayer", expires_at=in_an_hour))
    assert (
        ok(api.patch(f"/v1/subjects/{stayer['subject_id']}", expires_at=None))["expires_at"] is None
    )
    assert api.name_of(orl(1, 3)) == "visitor"
    assert api.enroll(orl(3, 1), "late", expires_at="2001-01-01T00:00:00Z").status_code == 422

    class Tomorrow(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=1)

    monkeypatch.setattr("app.gallery.records.datetime", Tomorrow)
    assert (api.name_of(orl(1, 3)), api.name_of(orl(2, 3))) == (None, "stayer")
    assert names(api.all_of("/v1/subjects")) == ["stayer"]
    wait_for(lambda: ok(api.get("/v1/collections/default"))["face_count"] == 1)
    latest = ok(api.get("/v1/audit", subject_id=visitor["subject_id"]))["items"][0]
    assert (latest["action"], latest["key_id"]) == ("subject.expire", None)


def test_the_audit_trail_says_which_key_did_what_to_whom(api, orl):
    clerk = api.new_key("enroll")
    key_id = ok(clerk.get("/v1/status"))["key"]["id"]
    ada = ok(clerk.enroll(orl(1, 1), "Ada", headers={"X-Request-Id": "trace-1"}))
    ok(clerk.identify(orl(1, 3)))
    ok(clerk.verify(orl(2, 1), subject="Ada"))

    export = api.get(f"/v1/subjects/{ada['subject_id']}/export")
    with zipfile.ZipFile(io.BytesIO(export.content)) as archive:
        assert json.loads(archive.read(f"subjects/{ada['subject_id']}.json"))["name"] == "Ada"
        assert len(json.loads(archive.read("audit.json"))) == 3
        assert archive.read(f"crops/{ada['face_id']}.jpg").startswith(b"\xff\xd8")

    ok(clerk.delete(f"/v1/subjects/{ada['subject_id']}"))
    events = api.all_of("/v1/audit", key_id=key_id, limit=3)[::-1]
    assert [(event["action"], event["outcome"]) for event in events] == [
        ("enroll", None),
        ("identify", "match"),
        ("verify", "no_match"),
        ("subject.delete", None),
    ]
    assert {event["subject_id"] for event in events} == {ada["subject_id"]}
    assert (events[0]["request_id"], events[0]["target"]) == ("trace-1", ada["face_id"])
    assert "Ada" not in api.get("/v1/audit").text


def test_a_recreated_collection_has_none_of_its_predecessors_audit_entries(api):
    ok(api.post("/v1/collections", name="door"))
    ok(api.post("/v1/subjects", name="Before", collection="door"))
    ok(api.delete("/v1/collections/door"))
    assert len(api.all_of("/v1/audit", collection="door")) == 3
    ok(api.post("/v1/collections", name="door"))
    after = ok(api.post("/v1/subjects", name="After", collection="door"))["id"]
    tenant = api.new_key("admin", collections=["door"])
    for events in (api.all_of("/v1/audit", collection="door"), tenant.all_of("/v1/audit")):
        assert [(event["action"], event["subject_id"]) for event in events] == [
            ("subject.create", after),
            ("collection.create", None),
        ]
    assert sum(event["collection"] == "door" for event in api.all_of("/v1/audit")) == 5
