"""CompreFace's clients: its Python SDK, and the requests of Double Take and of its tutorial."""

from pathlib import Path

import pytest

from tests.app.compreface.calls import ROOT, keyed
from tests.support.api import ok
from tests.support.listening import listening
from tests.support.photos import opened
from tests.support.pictures import faceless, side_by_side
from tests.support.tools import run_with

DELETE_ALL = """
import sys, compreface
server = compreface.CompreFace("http://127.0.0.1", sys.argv[1])
print(server.init_face_recognition(sys.argv[2]).get_subjects().delete_all())
"""


def test_every_call_of_the_sdk(live, orl, tmp_path):
    photos = {
        "1": orl(1, 1),
        "1-again": orl(1, 3),
        "2": orl(2, 1),
        "1-and-9": side_by_side(orl(1, 3), orl(9, 1), scales=[2, 1.6]),
        "wall": faceless(),
    }
    for name, data in photos.items():
        (tmp_path / name).write_bytes(data)
    script = Path(__file__).with_name("with_sdk.py")
    assert (
        run_with("compreface-sdk", script, live.http.base_url.port, live.key, tmp_path) == "done\n"
    )


def test_the_sdk_deletes_all_subjects_once_the_operator_allows_it(tmp_path, shared_engines):
    with listening(tmp_path, compreface_delete_all=True) as api:
        ok(api.post("/v1/collections", name="door"))
        for name, collection in (("a", "door"), ("b", "door"), ("c", "default")):
            ok(api.post("/v1/subjects", name=name, collection=collection))
        key = api.new_key("enroll", collections=["door"]).key
        assert not keyed(api, key)("DELETE", f"{ROOT}/subjects/").is_success
        printed = run_with("compreface-sdk", "-c", DELETE_ALL, api.http.base_url.port, key)
        assert printed == "{'deleted': 2}\n"
        assert [c["subject_count"] for c in ok(api.get("/v1/collections"))["items"]] == [1, 0]


def test_double_take(lite, orl):
    call = keyed(lite, lite.key)

    def recognize(photo):
        query = "face_plugins=undefined&det_prob_threshold=0.8"
        return call(
            "POST", f"{ROOT}/recognize?{query}", files={"file": ("a.jpg", photo, "image/jpeg")}
        )

    def seen(photo):
        """Each face as Double Take reads it at its default cut-offs."""
        answer = recognize(photo).json()
        if "result" not in answer:
            assert answer["code"] == 28, answer["message"]
            return []
        best = [(face["subjects"] or [{"similarity": 0}])[0] for face in answer["result"]]
        assert all(type(face["box"]["x_min"]) is int for face in answer["result"])
        return [
            (
                one["subject"].lower() if one["similarity"] >= 0.4 else "unknown",
                one["similarity"] >= 0.6,
            )
            for one in best
        ]

    assert recognize(orl(1, 1)).status_code == 200  # its status check, on an empty collection
    for person in range(1, 5):
        file = {"file": ("a.jpg", orl(person, 1), "image/jpeg")}
        trained = call("POST", f"{ROOT}/faces", params={"subject": f"Person {person}"}, files=file)
        assert trained.status_code == 201
    assert [seen(orl(n, 3)) for n in range(1, 5)] == [[(f"person {n}", True)] for n in range(1, 5)]
    assert [seen(orl(n, 1)) for n in range(5, 13)] == [[("unknown", False)]] * 8
    assert seen(faceless()) == []

    assert ok(call("DELETE", f"{ROOT}/faces", params={"subject": "Person 1"})) == {"deleted": 1}
    assert seen(orl(1, 3)) == [("unknown", False)]


def test_boxes_are_padded_as_comprefaces_are_and_end_at_the_photos_edge(lite, orl):
    def boxes(photo):
        theirs = keyed(lite, lite.key)("POST", f"{ROOT}/recognize", files={"file": photo})
        return ok(lite.identify(photo))["faces"][0]["box"], ok(theirs)["result"][0]["box"]

    ours, box = boxes(side_by_side(orl(1, 1), scales=[1.1]))
    area = (box["x_max"] - box["x_min"]) * (box["y_max"] - box["y_min"])
    assert ours["width"] * ours["height"] < 10_000 < area  # Double Take's least area for a match
    assert (ours["x"] - box["x_min"]) / ours["width"] == pytest.approx(0.213, abs=0.01)
    assert (ours["y"] - box["y_min"]) / ours["height"] == pytest.approx(0.105, abs=0.01)
    _, box = boxes(orl(1, 1))
    assert (box["x_min"], box["x_max"]) == (0, opened(orl(1, 1)).width)


def test_the_tutorials_page_on_another_origin(lite, orl):
    origin, call = {"Origin": "http://localhost:5500"}, lite.http.request
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "x-api-key",
    }
    for path, status in [("faces/?subject=Ada", 201), ("recognize/", 200)]:
        assert call("OPTIONS", f"{ROOT}/{path}", headers=origin | asking).status_code == 200
        headers, files = origin | {"x-api-key": lite.key}, {"file": orl(1, 1)}
        answer = call("POST", f"{ROOT}/{path}", headers=headers, files=files)
        assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (status, "*")
    assert ok(call("GET", "/api/v1/consistence/status"))["status"] == "OK"
