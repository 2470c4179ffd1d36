"""CompreFace knows subjects by name, in any letter case. No likeness of names may cost a person."""

from urllib.parse import quote

from app.gallery.queries import collections, subjects
from tests.app.compreface.calls import ROOT, fault, keyed
from tests.support.api import ok

LOOK_ALIKES = [("Ab3X", "aB3x"), ("Strauß", "Strauss"), ("İPEK", "ipek"), ("Ǆana", "ǆana")]


def face_counts(api):
    return {subject["name"]: subject["face_count"] for subject in api.all_of("/v1/subjects")}


def test_a_name_that_is_only_alike_deletes_renames_and_merges_nothing(api):
    call = keyed(api, api.key)
    for kept, other in LOOK_ALIKES:
        for name in (kept, other, "third"):
            ok(api.post("/v1/subjects", name=name))
        assert ok(call("DELETE", f"{ROOT}/subjects/{other}")) == {"subject": other}
        assert fault(call("DELETE", f"{ROOT}/subjects/{other}")) == (404, 42)
        erased = call("DELETE", f"{ROOT}/faces", params={"subject": other})
        assert erased.json().get("deleted", 0) == 0
        assert fault(call("PUT", f"{ROOT}/subjects/{other}", json="renamed")) == (404, 42)
        assert ok(call("PUT", f"{ROOT}/subjects/third", json=other)) == {"updated": True}
    assert set(face_counts(api)) == {name for pair in LOOK_ALIKES for name in pair}


def test_a_change_sent_twice_never_reaches_a_name_that_differs_in_a_space_or_slash(service, api):
    call = keyed(api, api.key)

    def stored_by_release_0_1(*names):
        with service.database.write() as connection:
            for name in names:
                subjects.add(connection, collections.find(connection, "default").id, name, {})

    stored_by_release_0_1("Zed", "third")
    for name in ("Zed ", " Zed", "Zed\u200b", "Zed/"):
        for path in (f"{ROOT}/subjects/{quote(name)}", f"{ROOT}/subjects/{quote(name, safe='')}"):
            stored_by_release_0_1(name)
            assert ok(call("DELETE", path)) == {"subject": name}
            assert fault(call("DELETE", path)) == (404, 42)
            assert fault(call("PUT", path, json="third")) == (404, 42)
        stored_by_release_0_1(name)
        for _ in range(2):
            call("DELETE", f"{ROOT}/faces", params={"subject": name})
        assert set(face_counts(api)) == {"Zed", "third"}
    assert fault(call("PUT", f"{ROOT}/subjects/third", json="Zed ")) == (400, 43)


def test_deleting_the_faces_of_a_misspelt_name_does_not_pass_for_done(lite, orl):
    call = keyed(lite, lite.key)
    for photo in (1, 3):
        added = call("POST", f"{ROOT}/faces?subject=Zed%20", files={"file": orl(1, photo)})
        assert ok(added)["subject"] == "Zed"
    for name in ("Zed%20", "zed"):
        assert fault(call("DELETE", f"{ROOT}/faces?subject={name}")) == (404, 42)
    assert ok(call("DELETE", f"{ROOT}/faces?subject=Zed")) == {"deleted": 2}
    assert ok(call("DELETE", f"{ROOT}/faces?subject=Zed")) == {"deleted": 0}


def test_a_face_joins_a_name_in_another_case_only_if_it_is_that_person(lite, orl):
    call = keyed(lite, lite.key)

    def add(name, photo):
        added = call("POST", f"{ROOT}/faces", params={"subject": name}, files={"file": photo})
        return ok(added)["subject"]

    for person, name in enumerate(["Ab3X", "aB3x", "Strauß", "Strauss"], 1):
        assert add(name, orl(person, 1)) == name
    assert add("AB3X", orl(2, 3)) == "aB3x"
    assert ok(call("GET", f"{ROOT}/faces?subject=AB3X"))["faces"] == []  # ids lead to deletes
    ok(lite.post("/v1/subjects", name="Zq7"))
    assert add("zQ7", orl(5, 1)) == "zQ7"
    assert face_counts(lite) == {
        "Ab3X": 1,
        "aB3x": 2,
        "Strauß": 1,
        "Strauss": 1,
        "Zq7": 0,
        "zQ7": 1,
    }


def test_a_strangers_face_is_stored_under_the_exact_name(lite, orl):
    call = keyed(lite, lite.key)
    for person in (1, 2):
        ok(call("POST", f"{ROOT}/faces?subject=Ada", files={"file": orl(person, 1)}))
    assert face_counts(lite) == {"Ada": 2}


def test_a_rename_loses_no_expiry_or_metadata_and_picks_no_namesake(lite):
    call = keyed(lite, lite.key)
    ok(lite.post("/v1/subjects", name="staff", metadata={"desk": 1}))
    ok(lite.post("/v1/subjects", name="visitor", expires_at="2999-01-01T00:00:00Z"))
    ok(lite.post("/v1/subjects", name="moved", metadata={"desk": 2}))
    for number in ("1", "2"):
        ok(lite.post("/v1/subjects", name="Kim", external_id=number))
    before = lite.all_of("/v1/subjects")
    for old, new in [("visitor", "staff"), ("staff", "visitor"), ("moved", "staff")]:
        assert fault(call("PUT", f"{ROOT}/subjects/{old}", json=new)) == (400, 43)
    assert fault(call("PUT", f"{ROOT}/subjects/staff", json="Kim")) == (400, 26)
    assert fault(call("DELETE", f"{ROOT}/subjects/Kim")) == (400, 26)
    assert lite.all_of("/v1/subjects") == before

    ok(lite.post("/v1/subjects", name="spare", metadata={"floor": 3}))
    ok(call("PUT", f"{ROOT}/subjects/spare", json="staff"))
    assert lite.all_of("/v1/subjects", name="staff")[0]["metadata"] == {"desk": 1, "floor": 3}
