"""Every call of CompreFace's own Python SDK, unmodified. It runs in a process of its own."""

import sys
from pathlib import Path

from compreface import CompreFace

port, key, folder = sys.argv[1:]
server = CompreFace("http://127.0.0.1", port, {"limit": 0, "det_prob_threshold": 0.8})
recognition = server.init_face_recognition(key)
faces, subjects = recognition.get_face_collection(), recognition.get_subjects()
PLUGINS = {"face_plugins": "age, gender,landmarks,mask,calculator", "status": True}


def photo(name):
    return str(Path(folder, name))


def names(answer):
    return [[match["subject"] for match in face["subjects"]] for face in answer["result"]]


assert names(recognition.recognize(photo("1-again"))) == [[]]
assert subjects.add("Person One") == {"subject": "Person One"}
assert subjects.add("person one")["code"] == 43
first = faces.add(photo("1"), "PERSON ONE", {"det_prob_threshold": 0.8})
second = faces.add(Path(photo("2")).read_bytes(), "李 two")
assert (first["subject"], second["subject"]) == ("Person One", "李 two")
assert faces.add(photo("1-and-9"), "both")["code"] == 31
assert faces.add(photo("wall"), "wall")["code"] == 28
assert subjects.list() == {"subjects": ["Person One", "李 two"]}
assert faces.list() == {
    "faces": [first, second],
    "page_number": 0,
    "page_size": 20,
    "total_pages": 1,
    "total_elements": 2,
}

answer = recognition.recognize(photo("1-and-9"), {"prediction_count": 5, **PLUGINS})
assert names(answer) == [["Person One"], []]
face = answer["result"][0]
assert 0.9 <= face["subjects"][0]["similarity"] <= 1
assert set(face) == {"box", "subjects", "landmarks", "mask", "execution_time"}
assert face["mask"]["value"] == "without_mask"
box = face["box"]
assert len(face["landmarks"]) == 5
assert all(
    box["x_min"] < x < box["x_max"] and box["y_min"] < y < box["y_max"]
    for x, y in face["landmarks"]
)
assert set(answer["plugins_versions"]) == {"detector", "calculator"}
assert names(recognition.recognize(photo("1-and-9"), {"limit": 1})) == [["Person One"]]
assert recognition.recognize(photo("wall"))["code"] == 28
assert recognition.recognize(photo("1"), {"prediction_count": 0})["code"] == 26

detection = server.init_face_detection(key)
assert detection.detect(photo("1-and-9"), {"limit": 1}) == {"result": [{"box": box}]}
assert len(detection.detect(photo("1-and-9"))["result"]) == 2
assert detection.detect(photo("1"), {"det_prob_threshold": 1.0})["code"] == 28

same, other = faces.verify(photo("1-and-9"), first["image_id"])["result"]
assert same["subject"] == other["subject"] == "Person One"
assert other["similarity"] < 0.4 < 0.9 <= same["similarity"]
verification = server.init_face_verification(key)
[result] = verification.verify(photo("1"), photo("1-and-9"), PLUGINS)["result"]
same, other = result["face_matches"]
assert other["similarity"] < 0.4 < 0.9 <= same["similarity"]
assert same["box"] == box != result["source_image_face"]["box"]
assert "plugins_versions" in result
assert verification.verify(photo("1-and-9"), photo("1"))["code"] == 31

assert subjects.update("Person One", "Person One") == {"updated": False}
assert subjects.update("Person One", "a/b") == {"updated": True}
assert subjects.update("nobody", "anybody")["code"] == 42
third = faces.add(photo("1-again"), "twin")
assert subjects.update("twin", "a/b") == {"updated": True}
assert [face["subject"] for face in faces.list()["faces"]] == ["a/b", "李 two", "a/b"]

for empty in (faces.delete_all(""), faces.delete(""), subjects.delete(""), subjects.delete_all()):
    assert set(empty) == {"message", "code"}
assert faces.list()["total_elements"] == 3

assert faces.delete(third["image_id"]) == third | {"subject": "a/b"}
assert faces.delete(third["image_id"])["code"] == 44
assert faces.delete_all("李 TWO")["code"] == 42
assert faces.delete_all("李 two") == {"deleted": 1}
assert faces.delete_all("李 two") == {"deleted": 0}
assert subjects.delete("a/b") == {"subject": "a/b"}
assert subjects.delete("a/b")["code"] == 42
assert subjects.list() == {"subjects": []}
assert server.init_face_recognition("wrong").get_subjects().list()["code"] == 10
print("done")
