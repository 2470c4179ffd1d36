"""`kedface people`, `faces`, `review` and `collections` against a running service."""

import io
import json
import sys
from importlib.metadata import version

from tests.support.api import ok


def lines(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


def test_people_are_listed_changed_and_erased(served, kedface, orl, monkeypatch):
    for n, name in enumerate(["García", "García", "c"], 1):
        ok(served.enroll(orl(n, 1), name, external_id=f"00{n}"))
    assert len(kedface("people", "list").out.splitlines()) == 4
    found = lines(kedface("people", "list", "--search", "garcia", "--json"))
    assert [one["external_id"] for one in found] == ["001", "002"]

    ambiguous = kedface("people", "delete", "c", "García", "--yes")
    assert ambiguous.code == 2
    assert all(f"{one['id']}  García ({one['external_id']})" in ambiguous.err for one in found)
    assert "c (003)" in kedface("people", "show", "C").err
    assert kedface("people", "delete", "c ", "--yes").code == 2

    assert kedface("people", "rename", "002", "b").out == "García (002) is now b (002).\n"
    assert kedface("people", "set-id", found[1]["id"], "9").code == 0
    assert kedface("people", "expire", "b", "01/02/2090").code == 2
    assert "people delete" in kedface("people", "expire", "b", "2001-01-01").err
    assert kedface("people", "expire", "b", "01/02/2090", "--date-order", "dmy").code == 0
    assert "2090-02-01 23:59" in kedface("people", "show", "9").out
    assert kedface("people", "expire", "b", "never").code == 0
    [shown] = lines(kedface("people", "show", "b", "--json"))
    assert (shown["external_id"], shown["expires_at"], len(shown["faces"])) == ("9", None, 1)

    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    assert "--yes" in kedface("people", "delete", "b").err
    assert kedface("people", "delete", "001", "c", "--yes").code == 0
    assert [one["name"] for one in served.all_of("/v1/subjects")] == ["b"]


def test_what_review_finds_is_repaired(served, kedface, orl):
    for person, photo, name, number in [(1, 1, "a", 1), (1, 3, "a again", 2), (2, 1, "b", 3)]:
        ok(served.enroll(orl(person, photo), name, external_id=number))
    ok(served.enroll(orl(2, 3), "b"))
    ok(served.enroll(orl(3, 1), "c"))
    wrong = ok(served.enroll(orl(3, 3), "b", force="true"))["face_id"]
    listed = kedface("review")
    assert listed.code == 1
    assert "a (1) and a again (2)" in listed.out
    assert wrong in listed.out

    assert kedface("faces", "move", wrong, "c").code == 0
    [finding] = lines(kedface("review", "--json"))
    assert kedface("review", "--dismiss", finding["id"]).code == 0
    assert kedface("review").out == "Nothing to review.\n"
    assert "external_id. Say" in kedface("people", "merge", "2", "1", "--yes").err
    merged = kedface("people", "merge", "2", "1", "--yes", "--keep", "target")
    assert merged.out == "a (1) now has 2 faces.\n"
    assert kedface("faces", "delete", wrong, "--yes").out == "Erased a face of c.\n"
    assert served.get(f"/v1/faces/{wrong}").status_code == 404


def test_collections_are_made_changed_and_erased(served, kedface, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    assert kedface("collections", "create", "door", "--false-name-rate", "0.001").code == 0
    assert kedface("collections", "set", "door", "--false-match-rate", "1e-5").code == 0
    for refused in (("set", "door", "--no-keep-crops"), ("delete", "door")):
        assert "--yes" in kedface("collections", *refused).err
    for name in ("x/../door", "door?x", "..", ""):
        assert kedface("collections", "delete", name, "--yes").code == 2
    door = {one["name"]: one for one in lines(kedface("collections", "list", "--json"))}["door"]
    assert [door[k] for k in ("false_name_rate", "false_match_rate", "keep_crops")] == [
        0.001,
        1e-5,
        True,
    ]
    assert kedface("collections", "delete", "door", "--yes").code == 0
    assert "door" not in kedface("collections", "list").out


def test_the_version_needs_no_service(kedface):
    assert kedface("--version").out == f"kedface {version('kedface')}\n"
