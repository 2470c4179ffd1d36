"""Enrolment puts nobody under the wrong name, and changes nothing that was not meant."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from tests.support.api import ok, refusal
from tests.support.gallery import contents
from tests.support.pictures import side_by_side


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).strftime("%Y-%m-%dT00:00:00Z")


def test_a_strangers_face_is_refused_unless_forced(lite, orl):
    ada = ok(lite.enroll(orl(1, 1), "Ada"))
    refused = lite.enroll(orl(7, 1), "Ada", metadata='{"floor": 2}')
    assert refusal(refused) == (409, "face_mismatch")
    assert refused.json()["subjects"] == [
        {"id": ada["subject_id"], "name": "Ada", "external_id": None}
    ]
    assert lite.name_of(orl(7, 2)) is None
    assert not ok(lite.enroll(orl(1, 3), "Ada"))["mismatch"]

    forced = ok(lite.enroll(orl(7, 1), "Ada", force=True))
    [finding] = lite.all_of("/v1/review")
    assert (forced["mismatch"], finding["face_ids"][0]) == (True, forced["face_id"])
    assert finding["subjects"][0]["metadata"] == {}


def test_a_lookalike_who_is_enrolled_is_refused_and_reviewed(lite, orl):
    for person in (7, 8):
        ok(lite.enroll(orl(person, 2), f"s{person}"))
    assert refusal(lite.enroll(orl(8, 1), "s7")) == (409, "face_mismatch")
    ok(lite.enroll(orl(8, 1), "s7", force=True))
    [finding] = lite.all_of("/v1/review")
    assert (finding["kind"], [s["name"] for s in finding["subjects"]]) == ("mismatch", ["s7", "s8"])


def test_the_checks_hold_between_parallel_requests(api, orl):
    with ThreadPoolExecutor(4) as pool:
        rivals = pool.map(lambda person: api.enroll(orl(person, 1), "One"), (1, 7, 15))
        assert sorted(response.status_code for response in rivals) == [201, 409, 409]
        copies = pool.map(lambda _: ok(api.enroll(orl(9, 1), "Copied")), range(3))
        assert sorted(answer["duplicate"] for answer in copies) == [False, True, True]
        aliases = list(pool.map(lambda name: ok(api.enroll(orl(11, 1), name)), "abc"))
    told = {frozenset((a["subject"], m["subject"])) for a in aliases for m in a["also_matches"]}
    assert told == {frozenset(pair) for pair in ("ab", "ac", "bc")}


def test_a_known_subject_is_taken_out_of_a_group(lite, orl):
    ok(lite.enroll(orl(1, 1), "Ada"))
    behind = side_by_side(orl(7, 1), orl(1, 3), scales=(3, 1.2))
    beside = side_by_side(orl(15, 1), orl(1, 5), orl(7, 1))
    assert ok(lite.enroll(behind, "Ada"))["face_index"] == 1
    assert len(ok(lite.enroll(beside, "Ada"))["other_faces"]) == 2
    assert (lite.name_of(orl(7, 2)), lite.name_of(orl(15, 2))) == (None, None)

    absent = side_by_side(orl(15, 1), orl(7, 1))
    assert refusal(lite.enroll(absent, "Ada")) == (422, "multiple_faces")
    new = ok(lite.enroll(behind, "Newcomer"))
    [other] = new["other_faces"]
    assert (new["face_index"], other["index"]) == (0, 1)
    assert other["box"]["x"] > new["face"]["box"]["x"]


def test_the_same_face_of_the_same_file_adds_nothing(lite, orl):
    twice = side_by_side(orl(1, 1), orl(1, 3))
    first = ok(lite.enroll(twice, "Ada", face_index=0, metadata='{"a": 1}'))
    for fields in ({}, {"face_index": 0}, {"metadata": '{"a": 1}'}):
        again = ok(lite.enroll(twice, "Ada", **fields))
        assert (again["duplicate"], again["created"], again["changes"]) == (True, False, [])
        assert (again["face_id"], again["face"]) == (first["face_id"], first["face"])
    assert not ok(lite.enroll(twice, "Ada", face_index=1))["duplicate"]
    assert not ok(lite.enroll(twice, "Ada", face_index=1, skip_duplicate=False))["duplicate"]

    changed = ok(lite.enroll(twice, "Ada", face_index=0, metadata='{"a": true, "b": null}'))
    assert [change["field"] for change in changed["changes"]] == ["metadata.a", "metadata.b"]
    [ada] = lite.all_of("/v1/subjects")
    assert (ada["face_count"], json.dumps(ada["metadata"])) == (3, '{"a": true, "b": null}')


def test_an_enrolment_never_brings_an_erasure_forward(lite, orl):
    ok(lite.enroll(orl(1, 1), "Employee"))
    ok(lite.enroll(orl(7, 1), "Visitor", expires_at=in_days(5)))
    for photo, name in ((orl(1, 1), "Employee"), (orl(7, 2), "Employee"), (orl(7, 2), "Visitor")):
        refused = lite.enroll(photo, name, expires_at=in_days(2), force=True)
        assert refusal(refused) == (409, "subject_conflict")
    assert refused.json()["conflicts"] == [
        {"field": "expires_at", "current": in_days(5), "other": in_days(2)}
    ]
    assert ok(lite.enroll(orl(7, 2), "Visitor"))["changes"] == []
    assert ok(lite.enroll(orl(7, 2), "Visitor", expires_at=in_days(9)))["changes"] == [
        {"field": "expires_at", "before": in_days(5), "after": in_days(9)}
    ]
    assert [s["expires_at"] for s in lite.all_of("/v1/subjects")] == [None, in_days(9)]


def test_a_dry_run_gives_the_same_answer_and_stores_nothing(api, service, orl):
    ok(api.enroll(orl(1, 1), "Ada"))
    for photo, name in ((orl(7, 1), "Ada"), (orl(1, 3), "Ada"), (orl(1, 5), "A. Lovelace")):
        with service.database.read() as connection:
            before = contents(connection)
            dry = api.enroll(photo, name, metadata='{"a": 1}', dry_run=True)
            assert contents(connection) == before
        real = api.enroll(photo, name, metadata='{"a": 1}')
        assert dry.status_code == real.status_code
        differing = {key for key, value in real.json().items() if dry.json()[key] != value}
        assert differing <= {"request_id", "subject_id", "face_id", "image", "also_matches"}
    assert [match["subject"] for match in dry.json()["also_matches"]] == ["Ada"]
    stored = api.get(f"/v1/faces/{real.json()['face_id']}/image").content
    assert dry.json()["image"] == f"data:image/jpeg;base64,{base64.b64encode(stored).decode()}"


def test_undo_erases_a_new_subject_only_while_it_has_no_other_face(lite, orl):
    first, second = (ok(lite.enroll(orl(1, photo), "Ada")) for photo in (1, 3))
    assert (first["created"], second["created"]) == (True, False)
    for enrolled, left in ((first, 1), (second, 0)):
        ok(lite.delete(f"/v1/faces/{enrolled['face_id']}?with_empty_subject=true"))
        assert len(lite.all_of("/v1/subjects")) == left


def test_an_id_never_reaches_a_successor_of_the_same_name(lite, orl):
    old = ok(lite.post("/v1/collections", name="door"))["id"]
    gone = ok(lite.post("/v1/subjects", name="Ada", collection="door"))["id"]
    ok(lite.delete("/v1/collections/door"))
    new = ok(lite.post("/v1/collections", name="door"))["id"]
    for response in (
        lite.enroll(orl(1, 1), "Ada", collection="door", collection_id=old),
        lite.patch(f"/v1/collections/door?collection_id={old}", keep_crops=False),
        lite.delete(f"/v1/collections/door?collection_id={old}"),
    ):
        assert refusal(response) == (404, "collection_not_found")
    ada = ok(lite.enroll(orl(1, 1), "Ada", collection="door", collection_id=new))
    for subject_id, collection in ((gone, "door"), (ada["subject_id"], "default")):
        response = lite.enroll(orl(1, 3), "Ada", subject_id=subject_id, collection=collection)
        assert refusal(response) == (404, "subject_not_found")
    taken = lite.enroll(orl(1, 3), "Ada", collection="door", new_subject=True)
    assert refusal(taken) == (409, "subject_exists")
