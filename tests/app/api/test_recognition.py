"""Enroll, identify, verify and detect."""

import base64
import json
import unicodedata

import numpy as np
import pytest
from PIL import ImageFilter

from app.gallery.queries import faces, subjects, templates
from app.service.models.switching import active_model
from tests.support.api import ok, refusal
from tests.support.photos import opened, saved, tagged
from tests.support.pictures import faceless, side_by_side

FACE = {"box", "landmarks", "confidence", "occlusion", "quality"}


def test_one_photo_enrols_another_is_named_and_a_stranger_is_not(api, orl):
    response = api.enroll(orl(1, 1), "Ada", metadata=json.dumps({"floor": 3}))
    enrolled = ok(response)
    assert response.status_code == 201
    assert (enrolled["subject"], set(enrolled["face"])) == ("Ada", FACE)
    assert enrolled["face"]["occlusion"]["kind"] == "none"
    assert ok(api.get(f"/v1/subjects/{enrolled['subject_id']}"))["metadata"] == {"floor": 3}

    answer = ok(api.identify(orl(1, 3)))
    [face] = answer["faces"]
    assert answer["model"] == ok(api.get("/v1/status"))["model"]
    assert face["match"] == face["candidates"][0]
    assert face["match"]["subject_id"] == enrolled["subject_id"]
    assert face["threshold"] <= face["match"]["score"] < 1

    [stranger] = ok(api.identify(orl(2, 1)))["faces"]
    assert stranger["match"] is None
    assert stranger["candidates"][0]["subject"] == "Ada"
    assert 0 <= stranger["candidates"][0]["score"] < stranger["threshold"]


def test_verify_against_a_subject_or_a_reference(api, orl):
    ok(api.enroll(orl(1, 1), "Ada"))
    for claim in ({"subject": "Ada"}, {"reference": orl(1, 1)}):
        same, other = ok(api.verify(orl(1, 3), **claim)), ok(api.verify(orl(2, 1), **claim))
        assert (same["match"], other["match"]) == (True, False)
        assert same["score"] >= same["threshold"] == 0.5 > other["score"]
        assert set(same["face"]) == FACE
    assert refusal(api.verify(orl(1, 3), subject="Bob")) == (404, "subject_not_found")
    assert ok(api.get("/v1/collections/default"))["face_count"] == 1


def test_verify_has_the_collection_as_its_cohort(lite, orl, monkeypatch):
    for person, name in ((1, "Ada"), (1, "A. Lovelace"), (2, "Bob"), (3, "Cy"), (4, "Di")):
        ok(lite.enroll(orl(person, 1), name))
    [face] = ok(lite.identify(orl(1, 3), top_k=5))["faces"]
    for candidate in face["candidates"]:
        verified = ok(lite.verify(orl(1, 3), subject=candidate["subject"]))
        assert verified["match"] == (candidate["subject"] in ("Ada", "A. Lovelace"))
        assert verified["score"] == pytest.approx(candidate["score"], abs=1e-3)

    monkeypatch.setattr("app.service.search.SHORTLIST", 2)
    outside = ok(lite.verify(orl(1, 3), subject="Bob"))
    assert 0 <= outside["score"] < outside["threshold"]


def test_nothing_to_find_is_no_error(lite, orl):
    [face] = ok(lite.identify(orl(1, 1)))["faces"]
    assert (face["match"], face["candidates"]) == (None, [])
    assert ok(lite.identify(faceless()))["faces"] == []
    assert ok(lite.send("detect", faceless()))["faces"] == []


def test_a_group_is_named_largest_first(lite, orl):
    for person in (1, 2):
        ok(lite.enroll(orl(person, 1), f"s{person}"))
    group = side_by_side(orl(1, 3), orl(5, 1), orl(2, 3), scales=(1.2, 2, 3))
    found = ok(lite.identify(group))["faces"]
    assert [face["match"] and face["match"]["subject"] for face in found] == ["s2", None, "s1"]
    assert len(ok(lite.identify(group, max_faces=1))["faces"]) == 1
    detected = ok(lite.send("detect", group))["faces"]
    assert detected == [{name: face[name] for name in FACE} for face in found]


def test_a_face_is_picked_after_multiple_faces(lite, orl):
    pair = side_by_side(orl(1, 1), orl(2, 1))
    response = lite.enroll(pair, "left")
    assert refusal(response) == (422, "multiple_faces")
    left = min(response.json()["faces"], key=lambda face: face["box"]["x"])["index"]
    assert ok(lite.get("/v1/subjects"))["items"] == []

    ok(lite.enroll(pair, "left", face_index=left))
    assert (lite.name_of(orl(1, 3)), lite.name_of(orl(2, 3))) == ("left", None)
    assert refusal(lite.verify(pair, subject="left")) == (422, "multiple_faces")
    assert ok(lite.verify(pair, subject="left", face_index=left))["match"]
    assert not ok(lite.verify(pair, subject="left", face_index=1 - left))["match"]
    assert lite.verify(orl(1, 3), reference=pair).json()["field"] == "reference"
    assert ok(lite.verify(orl(1, 3), reference=pair, reference_face_index=left))["match"]
    assert refusal(lite.enroll(pair, "left", face_index=2)) == (422, "invalid_request")


def test_a_bystander_is_not_enrolled(lite, orl):
    ok(lite.enroll(side_by_side(orl(2, 1), orl(1, 1), scales=(1, 3)), "in front"))
    assert (lite.name_of(orl(1, 3)), lite.name_of(orl(2, 3))) == ("in front", None)


def test_one_person_under_two_names_is_reported(lite, orl):
    assert ok(lite.enroll(orl(1, 1), "Ada"))["also_matches"] == []
    assert ok(lite.enroll(orl(2, 1), "Bob"))["also_matches"] == []
    [other] = ok(lite.enroll(orl(1, 1), "A. Lovelace"))["also_matches"]
    assert other["subject"] == "Ada"
    [face] = ok(lite.identify(orl(1, 3)))["faces"]
    tied = {match["subject"] for match in (face["match"], *face["near_ties"])}
    assert tied == {"Ada", "A. Lovelace"}


def test_an_unusable_photo_is_refused_with_the_reason(lite, portrait):
    tiny = saved(opened(portrait).resize((40, 47)), "PNG")
    [face] = ok(lite.send("detect", tiny))["faces"]
    response = lite.enroll(tiny, "Grace")
    assert refusal(response) == (422, "low_quality")
    assert face["quality"]["problem"] in response.json()["detail"]
    assert ok(lite.get("/v1/subjects"))["items"] == []


def test_a_match_that_is_withheld_says_why(lite, portrait):
    blurred = saved(opened(portrait).filter(ImageFilter.GaussianBlur(16)), "JPEG")
    ok(lite.enroll(portrait, "Grace"))
    assert ok(lite.identify(portrait))["faces"][0]["withheld"] is None
    assert ok(lite.verify(portrait, subject="Grace"))["withheld"] is None
    same = ok(lite.verify(blurred, reference=blurred))
    assert (same["match"], "shows too little" in same["withheld"]) == (False, True)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_damaged_templates_change_nobody_elses_match(api, service, orl):
    def matches():
        answers = (ok(api.identify(orl(person, 3)))["faces"][0] for person in (1, 7, 9))
        return [(face["match"] or {}).get("subject") for face in answers]

    def score():
        return ok(api.verify(orl(1, 3), subject="s1"))["score"]

    for person in (1, 3, 5, 7):
        ok(api.enroll(orl(person, 1), f"s{person}"))
    model_id, before = active_model(service).id, score()
    with service.database.write() as connection:
        vector, template = templates.of_face(connection, model_id, 1)
        for value in [np.nan, np.inf, 6e4] * 15:
            subject = subjects.add(connection, 1, "damaged", {})
            number, _ = faces.add(connection, subject, photo_digest="", details={}, crop=None)
            damaged = (
                np.full(len(vector) // 4, value, "<f4").tobytes(),
                np.full(len(template) // 2, value, "<f2").tobytes(),
            )
            templates.add(connection, 1, number, model_id, *damaged)
    assert matches() == ["s1", "s7", None]
    assert score() == pytest.approx(before, abs=0.01)
    assert api.all_of("/v1/review") == []


def test_a_subject_with_many_photos_hides_no_candidate(lite, orl, monkeypatch):
    monkeypatch.setattr("app.service.search.SHORTLIST", 4)
    for person, photo in [*((1, photo) for photo in range(1, 6)), (2, 1), (3, 1), (4, 1)]:
        ok(lite.enroll(orl(person, photo), f"s{person}"))
    [few], [many] = (ok(lite.identify(orl(1, 7), top_k=k))["faces"] for k in (1, 10))
    assert few["match"] == many["match"] == many["candidates"][0]
    assert sorted(c["subject"] for c in many["candidates"]) == ["s1", "s2", "s3", "s4"]
    scores = [candidate["score"] for candidate in many["candidates"]]
    assert scores == sorted(scores, reverse=True)


def test_rates_set_thresholds_within_what_the_collection_allows(lite, orl):
    def threshold(**rates):
        return ok(lite.verify(orl(1, 3), subject="Ada", **rates))["threshold"]

    def naming(**rates):
        return ok(lite.identify(orl(1, 3), **rates))["faces"][0]["threshold"]

    ok(lite.enroll(orl(1, 1), "Ada"))
    assert (threshold(), threshold(false_match_rate=1e-6)) == (0.5, pytest.approx(0.6))
    assert (naming(), naming(false_name_rate=1e-6)) == (0.5, pytest.approx(0.6))
    for lax in ({"false_match_rate": 1e-3}, {"false_name_rate": 0.05}):
        assert refusal(lite.identify(orl(1, 3), **lax)) == (422, "invalid_request")

    ok(lite.patch("/v1/collections/default", max_false_match_rate=1e-3))
    assert (threshold(), threshold(false_match_rate=1e-3)) == (0.5, pytest.approx(3 / 7))
    assert lite.verify(orl(1, 3), subject="Ada", false_match_rate=2e-3).status_code == 422

    ok(lite.patch("/v1/collections/default", false_match_rate=1e-6, false_name_rate=1e-6))
    before = threshold(), naming()
    ok(lite.enroll(orl(1, 2), "Ada"))
    assert before == pytest.approx((0.6, 0.6))
    assert threshold() > before[0]
    assert naming() > before[1]


def test_json_with_base64_gives_the_same_answers(lite, orl):
    first, second = (base64.encodebytes(orl(1, photo)).decode() for photo in (1, 3))
    ok(lite.post("/v1/enroll", image=first, subject="Ada", metadata={"a": [1]}, face_index=None))
    as_url = f"data:image/x-portable-graymap;base64,{second}"
    assert ok(lite.post("/v1/identify", image=as_url)) == ok(lite.identify(orl(1, 3)))
    as_json = ok(lite.post("/v1/verify", image=second, reference=first))
    assert as_json == ok(lite.verify(orl(1, 3), reference=orl(1, 1)))


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "HEIF"])
def test_content_decides_and_not_the_name_or_type(lite, portrait, format):
    ok(lite.enroll(portrait, "Grace"))
    turned = tagged(opened(portrait), 6, format)
    files = {"image": ("Фото 李 é;\"'.txt", turned, "text/plain")}
    [face] = ok(lite.request("POST", "/v1/identify", files=files))["faces"]
    [upright] = ok(lite.identify(portrait))["faces"]
    assert face["match"]["subject"] == "Grace"
    assert face["box"] == pytest.approx(upright["box"], abs=8)


def test_a_name_is_the_callers_own_text(api, orl):
    for name in ("<img src=x> O'Neil/李? #%[]_", "é" * 255, ".."):
        enrolled = ok(api.enroll(orl(1, 1), unicodedata.normalize("NFD", name)))
        assert enrolled["subject"] == name == api.name_of(orl(1, 3))
        [found] = ok(api.get("/v1/subjects", name=unicodedata.normalize("NFD", name)))["items"]
        assert ok(api.verify(orl(1, 3), subject=name))["subject_id"] == found["id"]
        assert api.delete(f"/v1/subjects/{found['id']}").status_code == 204


def test_a_retry_with_an_idempotency_key_adds_no_face(api, orl):
    once = {"Idempotency-Key": "one"}
    first, again = (api.enroll(orl(1, 1), "Ada", headers=once) for _ in range(2))
    assert (again.status_code, again.json()) == (201, first.json())
    assert again.headers["Idempotent-Replayed"] == "true"
    assert refusal(api.enroll(orl(1, 2), "Ada", headers=once)) == (422, "idempotency_key_reused")
    assert ok(api.get("/v1/collections/default"))["face_count"] == 1
    ok(api.new_key("enroll").enroll(orl(1, 2), "Ada", headers=once))
    assert ok(api.get("/v1/collections/default"))["face_count"] == 2
