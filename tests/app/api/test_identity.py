"""External ids, names that repeat, and finding people."""

import hashlib

from tests.support.api import ok, refusal


def found(api, **filters):
    return [s["external_id"] or s["name"] for s in api.all_of("/v1/subjects", limit=2, **filters)]


def test_external_ids_tell_namesakes_apart(api, orl):
    first = ok(api.enroll(orl(1, 1), "Sam Lee", external_id="007"))
    assert ok(api.enroll(orl(1, 3), "Sam Lee"))["external_id"] == "007"
    second = ok(api.enroll(orl(7, 1), "Sam Lee", external_id="7"))
    assert (second["created"], second["external_id"]) == (True, "7")
    [face] = ok(api.identify(orl(7, 2), top_k=2))["faces"]
    assert [match["external_id"] for match in (face["match"], *face["candidates"])] == [
        "7",
        "7",
        "007",
    ]

    for response in (api.enroll(orl(1, 5), "Sam Lee"), api.verify(orl(1, 5), subject="Sam Lee")):
        assert refusal(response) == (409, "ambiguous_subject")
        assert "external_id 007; external_id 7" in response.json()["detail"]
        assert [s["id"] for s in response.json()["subjects"]] == [
            first["subject_id"],
            second["subject_id"],
        ]
    for claim in ({"external_id": "007"}, {"subject_id": first["subject_id"]}):
        verified = ok(api.verify(orl(1, 5), **claim))
        assert [verified[k] for k in ("match", "subject", "external_id")] == [
            True,
            "Sam Lee",
            "007",
        ]
    assert ok(api.enroll(orl(7, 2), "S. Lee", external_id=" 7\u200b"))["subject"] == "Sam Lee"
    assert refusal(api.enroll(orl(7, 3), external_id="007")) == (409, "face_mismatch")
    assert refusal(api.enroll(orl(9, 1), external_id="8")) == (422, "invalid_request")


def test_a_namesake_takes_a_new_external_id_only_if_the_face_matches(lite, orl):
    ada = ok(lite.enroll(orl(1, 1), "Ada"))["subject_id"]
    assert ok(lite.enroll(orl(7, 1), "Ada", external_id="E2"))["created"]
    same = ok(lite.enroll(orl(1, 3), "Ada", external_id="E1", origin="list"))
    assert same["subject_id"] == ada
    assert same["changes"] == [{"field": "external_id", "before": None, "after": "E1"}]
    assert (found(lite), found(lite, origin="list")) == (["E1", "E2"], [])


def test_a_subject_is_unique_by_its_external_id_or_else_its_name(api):
    ada = ok(api.post("/v1/subjects", name="\ufeff Ada\u00a0", external_id="1"))
    other = ok(api.post("/v1/subjects", name="Ada", external_id="2"))
    path = f"/v1/subjects/{other['id']}"
    assert ada["name"] == "Ada"
    for response in (
        api.post("/v1/subjects", name="A\u200dda "),
        api.post("/v1/subjects", name="Bob", external_id="1"),
        api.patch(path, external_id="1"),
        api.patch(path, external_id=None),
    ):
        assert refusal(response) == (409, "subject_exists")
    assert refusal(api.post("/v1/subjects", name="\u200b\u3164")) == (422, "invalid_request")
    assert found(api, name=" Ada") == ["1", "2"]
    ok(api.patch(path, name="Bob"))
    assert (found(api, external_id="2"), found(api, name="Ada", external_id="2")) == (["2"], [])
    ok(api.patch(path, external_id=None))
    assert (found(api), found(api, external_id="2"), found(api, search="2")) == (
        ["1", "Bob"],
        [],
        [],
    )


def test_search_forgives_and_the_other_filters_do_not(api):
    people = {"YILMAZ": "Y\u0131lmaz", "o'brien": "O\u2019Brien", "ΟΔΥΣΣΕΑΣ": "Οδυσσέας"}
    for name in people.values():
        ok(api.post("/v1/subjects", name=name))
    ok(api.post("/v1/subjects", name="İbrahim García", external_id="É-0042"))
    for typed, name in people.items():
        assert (found(api, search=typed), found(api, name=typed)) == ([name], [])
    for typed in ("ibrahim", "garcia ibra", "e-004"):
        assert (found(api, search=typed), found(api, external_id=typed)) == (["É-0042"], [])
    for empty in ("name", "external_id", "origin"):
        assert refusal(api.get("/v1/subjects", **{empty: ""})) == (422, "invalid_request")


def test_a_list_can_tell_which_people_and_photos_are_its_own(api, orl):
    listed = ok(api.enroll(orl(1, 1), "Ada", origin="list", metadata='{"a": 1, "b": 2, "c": null}'))
    by_hand = ok(api.enroll(orl(1, 3), "Ada"))
    ok(api.post("/v1/subjects", name="Visitor"))
    [face] = api.all_of("/v1/faces", origin="list", images=True)
    assert face["photo_sha256"] == hashlib.sha256(orl(1, 1)).hexdigest()
    assert face["image"].startswith("data:image/jpeg;base64,/9j/")
    assert [s["image"] for s in api.all_of("/v1/subjects", images=True)] == [face["image"], None]
    assert found(api, origin="list") == ["Ada"]

    assert ok(api.patch(f"/v1/faces/{by_hand['face_id']}", origin="list"))["origin"] == "list"
    changed = api.patch(
        f"/v1/subjects/{listed['subject_id']}", metadata_changes={"a": None, "d": 4}
    )
    assert ok(changed)["metadata"] == {"b": 2, "c": None, "d": 4}
    assert "face.view" in [event["action"] for event in api.all_of("/v1/audit")]
