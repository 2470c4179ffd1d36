"""The parts of CompreFace's protocol that its SDK does not reach: keys, errors, pages, scales."""

import base64
import re

from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFilter

from app.compreface import examples, matching, subjects
from app.compreface.scales import similarity
from core.pipeline.decision import Decision
from core.scoring.matcher import Candidate
from tests.app.compreface.calls import ROOT, fault, keyed
from tests.support.api import ok
from tests.support.photos import opened, placed, saved
from tests.support.server import api_of, service_in

ROUTES = [
    (method, re.sub(r"\{.*?\}", "x", route.path))
    for part in (matching, examples, subjects)
    for route in part.router.routes
    for method in route.methods
]


def test_every_route_needs_a_key_with_its_role(lite):
    monitor, match = (keyed(lite, lite.new_key(role).key) for role in ("monitor", "match"))
    assert len(ROUTES) >= 14
    for method, path in ROUTES + [(method, f"{path}/") for method, path in ROUTES]:
        assert fault(keyed(lite, None)(method, path)) == (400, 20)
        assert fault(keyed(lite, "wrong")(method, path)) == (404, 10)
        assert fault(monitor(method, path)) == (405, 32)
        only_looks = path.rstrip("/").endswith(("recognize", "detect", "verify"))
        assert (fault(match(method, path)) == (405, 32)) != only_looks


def test_the_key_selects_the_collection_and_reaches_no_other(lite, orl):
    ok(lite.post("/v1/collections", name="door"))
    door = keyed(lite, lite.new_key("enroll", collections=["door"]).key)
    file = {"file": orl(1, 1)}
    example = ok(door("POST", f"{ROOT}/faces?subject=a", files=file))
    assert lite.name_of(orl(1, 1), collection="door") == "a"

    at = f"{ROOT}/faces/{example['image_id']}"
    for key in (lite.key, lite.new_key("admin", collections=["default"]).key):
        other = keyed(lite, key)
        assert ok(other("GET", f"{ROOT}/subjects/")) == {"subjects": []}
        assert ok(other("POST", f"{ROOT}/recognize", files=file))["result"][0]["subjects"] == []
        assert fault(other("DELETE", at)) == (404, 44)
        assert fault(other("POST", f"{at}/verify", files=file)) == (404, 44)
        assert other("GET", f"{at}/img").content == b""
        assert ok(other("POST", f"{ROOT}/faces/delete", json=[example["image_id"]])) == []
    assert opened(door("GET", f"{at}/img").content).format == "JPEG"
    both = keyed(lite, lite.new_key("admin", collections=["door", "default"]).key)
    assert fault(both("GET", f"{ROOT}/subjects")) == (404, 10)


def test_examples_come_by_json_or_form_and_go_in_pages_and_batches(api, orl):
    call = keyed(api, api.key)
    encoded = {"file": base64.b64encode(orl(1, 1)).decode()}
    added = [
        ok(call("POST", f"{ROOT}/faces?subject=a%26b", json=encoded)),
        ok(call("POST", f"{ROOT}/faces", data={"subject": "李"}, files={"file": orl(2, 1)})),
        ok(call("POST", f"{ROOT}/faces?subject=A%26B", files={"file": orl(1, 3)})),
    ]
    assert [example["subject"] for example in added] == ["a&b", "李", "a&b"]
    [face] = ok(call("POST", f"{ROOT}/recognize?limit=&face_plugins=pose", json=encoded))["result"]
    assert (face["subjects"][0]["subject"], set(face["pose"])) == ("a&b", {"roll", "yaw"})

    def page(query):
        listed = ok(call("GET", f"{ROOT}/faces?{query}"))
        return listed["faces"], listed["total_pages"], listed["total_elements"]

    assert page("size=2&page=1") == (added[2:], 2, 3)
    assert page("subject=a%26b") == (added[::2], 1, 2)
    assert page("subject=nobody") == ([], 0, 0)
    ids = [added[0]["image_id"], "unknown", added[1]["image_id"]]
    assert ok(call("POST", f"{ROOT}/faces/delete", json=ids)) == added[:2]
    assert page("") == (added[2:], 1, 1)


def test_an_empty_name_erases_nothing(lite):
    ok(lite.post("/v1/subjects", name="a"))
    paths = ["faces", "faces/", "faces?subject=", "faces?subject=%20", "subjects", "subjects/"]
    for path in (*paths, "subjects/%20", "subjects//"):
        assert fault(keyed(lite, lite.key)("DELETE", f"{ROOT}/{path}"))[0] in (400, 404, 405)
    assert len(lite.all_of("/v1/subjects")) == 1


def test_errors_have_comprefaces_shape_and_codes(tmp_path, shared_engines, orl):
    photo = {"files": {"file": orl(1, 1)}}
    cases = [
        ("POST", "recognize", {"files": {"image": orl(1, 1)}}, (400, 34)),
        ("POST", "recognize", {"files": {"file": b"words"}}, (400, 21)),
        ("POST", "recognize", {"files": {"file": orl(1, 1)[:500]}}, (400, 21)),
        ("POST", "recognize", {"json": {"file": "not base64!"}}, (400, 21)),
        ("POST", "recognize", {"files": {"file": bytes(300_000)}}, (413, 0)),
        ("POST", "recognize?limit=-1", photo, (400, 26)),
        ("POST", "recognize?det_prob_threshold=nan", photo, (400, 26)),
        ("POST", "faces", photo, (400, 33)),
        ("POST", "faces?subject=", photo, (400, 26)),
        ("POST", "faces?subject=%00", photo, (400, 26)),
        ("GET", "faces?page=-1", {}, (400, 26)),
        ("POST", "faces/delete", {"json": {}}, (400, 26)),
        ("POST", "subjects", {"json": {"subject": " "}}, (400, 26)),
        ("POST", "subjects", {"content": b"{"}, (400, 26)),
        ("GET", "recognize", {}, (404, 0)),
        ("POST", "embeddings/recognize", {"json": {}}, (404, 0)),
    ]
    with service_in(tmp_path, max_upload_mb=0.1) as service, api_of(service) as api:
        call = keyed(api, api.key)
        for method, path, body, expected in cases:
            assert fault(call(method, f"{ROOT}/{path}", **body)) == expected, path
        limited = keyed(api, api.new_key("enroll", rate_limit=1).key)
        *_, refused = (limited("GET", f"{ROOT}/subjects") for _ in range(2))
        assert fault(refused) == (429, 0)
        assert refused.headers["retry-after"]
        assert api.all_of("/v1/subjects") == []


@given(st.floats(0, 1), st.floats(0, 1), st.floats(0.15, 0.85))
def test_similarity_keeps_the_order_and_the_decision(one, other, threshold):
    def shown(score):
        match = Candidate("Ann", score, score, None, False) if score >= threshold else None
        return similarity(score, Decision(match, [], [], threshold, None))

    low, high = sorted((one, other))
    assert 0 <= shown(low) <= shown(high) <= 1
    assert shown(threshold) == 0.9
    assert shown(low) >= 0.9 if low >= threshold else shown(low) < 0.4


def test_what_is_unusable_is_not_reported_as_a_sure_face(lite, portrait):
    call = keyed(lite, lite.key)

    def probabilities(photo, query=""):
        answer = call("POST", f"/api/v1/detection/detect{query}", files={"file": photo}).json()
        return [face["box"]["probability"] for face in answer.get("result", ())]

    assert min(probabilities(portrait)) > 0.99
    blurred = saved(opened(portrait).filter(ImageFilter.GaussianBlur(14)), "PNG")
    [face] = ok(lite.send("detect", blurred))["faces"]
    assert face["quality"]["problem"]
    assert probabilities(blurred) == []
    assert max(probabilities(blurred, "?det_prob_threshold=0")) < 0.5


def test_a_limit_counts_only_the_faces_that_are_reported(lite, portrait):
    sharp = opened(portrait)
    blurred, half = sharp.filter(ImageFilter.GaussianBlur(12)), sharp.reduce(2)
    tiles = [(blurred, 0, 0), (half, sharp.width, 0), (half, sharp.width, half.height)]
    photo = saved(placed((sharp.width + half.width, sharp.height), tiles), "PNG")
    problems = [face["quality"]["problem"] for face in ok(lite.send("detect", photo))["faces"]]
    assert list(map(bool, problems)) == [True, False, False]
    for route in ("detection/detect", "recognition/recognize"):
        for limit, count in ((1, 1), (2, 2), (3, 2), (0, 2)):
            path = f"/api/v1/{route}?limit={limit}"
            faces = ok(keyed(lite, lite.key)("POST", path, files={"file": photo}))["result"]
            assert [face["box"]["x_max"] > sharp.width for face in faces] == [True] * count
