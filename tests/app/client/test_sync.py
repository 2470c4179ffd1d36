"""`kedface enroll --sync` against a running service, and its plans for larger lists."""

import io
import json
import sys
from datetime import datetime
from pathlib import Path

import pytest

from app.client.connection import Connection
from app.client.entries import Entry
from app.client.staff_list import StaffList
from app.client.sync_matching import EnrolledFace, EnrolledPerson, ListedPerson
from app.client.sync_plan import make_plan
from tests.app.client.files import write
from tests.support.api import ok

HEADER = "Employee number,Employee name,Photo file,Team,Expiry date"


@pytest.fixture
def sync(served, kedface, orl):
    """Saves the rows as a list and syncs it. A photo "3-1" is ORL's first of person 3."""
    write({f"{n}-{k}": orl(n, k) for n in range(1, 8) for k in (1, 3)})

    def run(rows, *options, file="staff.csv", header=HEADER):
        write({file: "\n".join([header, *rows])})
        return kedface("enroll", file, "--sync", *options)

    return run


def state(api):
    return {
        (one["external_id"], one["name"]): (one["face_count"], one["metadata"])
        for one in api.all_of("/v1/subjects")
    }


def test_the_collection_follows_the_list_and_nobody_else_is_touched(
    served, sync, kedface, orl, monkeypatch
):
    may = ["01,a,1-1,x,", "02,b,2-1,x,2090-01-01", "03,b,3-1,x,", "04,d,4-1,x,", "05,e,5-1,,"]
    write({"may.csv": "\n".join([HEADER, *may])})
    ok(served.enroll(orl(6, 1), "d"))  # a visitor
    assert kedface("enroll", "may.csv").code == 0
    ok(served.enroll(orl(3, 2), None, external_id="03", metadata='{"locker": 9}'))
    before = state(served)

    june = ["01,A,1-1,,2091-02-03", "02,b,2-1,y,", "03,b,3-3,x,", "05,e,5-1,,", "07,g,7-1,,"]
    planned = sync(june, "--dry-run", "--json", file="june.csv")
    actions = {
        one["external_id"]: one["action"] for one in map(json.loads, planned.out.splitlines())
    }
    assert actions == {"01": "update", "02": "update", "03": "update", "04": "erase", "07": "add"}
    for answer in ("", "n\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(answer))
        asked = sync(june, file="june.csv")
        assert asked.code == 2
        assert 'name: "a" -> "A"' in asked.out
    assert state(served) == before

    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    assert sync(june, file="june.csv").out.endswith("1 added, 3 updated, 1 erased, 0 failed.\n")
    assert state(served) == {
        ("01", "A"): (1, {}),
        ("02", "b"): (1, {"Team": "y"}),
        ("03", "b"): (2, {"Team": "x", "locker": 9}),
        ("05", "e"): (1, {}),
        ("07", "g"): (1, {}),
        (None, "d"): (1, {}),
    }
    [expiry] = filter(None, (one["expires_at"] for one in served.all_of("/v1/subjects")))
    assert datetime.fromisoformat(expiry) == datetime(2091, 2, 3, 23, 59, 59).astimezone()
    assert sync(june, file="june.csv").out == "Nothing to change.\n"

    for rows in ([], june[:1]):
        refused = sync(rows, "--yes", file="july.csv")
        assert (refused.code, len(state(served))) == (2, 6)
        assert "--allow-shrink" in refused.err
    assert sync(june[:1], "--yes", "--allow-shrink", file="july.csv").code == 0
    assert set(state(served)) == {("01", "A"), (None, "d")}


def test_a_faulty_row_costs_nobody_their_entry_name_or_face(served, sync):
    assert sync([f"0{n},p{n},{n}-1,," for n in range(1, 7)], "--yes").code == 0
    before = state(served)
    write({"words": "no photo"})
    faulty = [
        "01,someone new,7-1,y,",
        "3,p3,gone,,",
        "02,renamed,words,,",
        "#N/A,p4,4-1,,",
        "05,p5,5-1,,",
        "05,p6,6-1,,",
    ]
    ran = sync(faulty, "--yes")
    assert ran.code == 1
    assert "--force" in ran.err
    assert state(served) == before

    mended = [faulty[0], *(f"0{n},p{n},{n}-1,," for n in range(2, 6)), "06,p6,6-1,,2001-01-01"]
    assert sync(mended, "--yes", "--force").code == 0
    assert state(served)["01", "someone new"] == (1, {"Team": "y"})
    assert ("06", "p6") not in state(served)


def test_people_from_no_list_are_taken_over_only_by_their_photo_or_on_request(served, sync, orl):
    ok(served.enroll(orl(1, 1), "a"))
    ok(served.enroll(orl(2, 1), "b"))
    header = "name,path,Team"
    ran = sync(["a,1-1,x", "b,2-3,x"], "--yes", header=header)
    assert (ran.code, "--adopt" in ran.err) == (1, True)
    assert state(served) == {(None, "a"): (1, {"Team": "x"}), (None, "b"): (1, {})}
    assert sync(["a,1-3,x", "b,2-3,x"], "--yes", "--adopt", header=header).code == 0
    ids = [one["id"] for one in served.all_of("/v1/subjects")]
    assert sync(["renamed,1-3,x", "b,2-3,"], "--yes", header=header).code == 0
    assert state(served) == {(None, "renamed"): (1, {"Team": "x"}), (None, "b"): (2, {})}
    assert [one["id"] for one in served.all_of("/v1/subjects")] == ids


def test_a_run_that_is_interrupted_after_every_write_ends_as_a_whole_one(served, sync, monkeypatch):
    sync(["01,a,1-1,x,", "02,b,2-1,,", "03,c,3-1,,"], "--yes")
    request = Connection._request

    def interrupted(connection, method, *arguments, **options):
        answer = request(connection, method, *arguments, **options)
        if method != "GET":
            raise KeyboardInterrupt
        return answer

    monkeypatch.setattr(Connection, "_request", interrupted)
    rows = ["01,A,1-3,,", "02,b,2-1,,", "04,d,4-1,,", "04,d,4-3,,"]
    codes = [sync(rows, "--yes", "--jobs", "1", file="new.csv").code for _ in range(7)]
    assert codes == [130] * 6 + [0]
    assert state(served) == {("01", "A"): (1, {}), ("02", "b"): (1, {}), ("04", "d"): (2, {})}


def plan_for(file, numbers, lists, named=False):
    """The plan for a list of these people, where `lists` says who is enrolled from which."""
    listed = [
        ListedPerson([row := Entry(Path(f"{n}"), f"p{n}", f"{n}")], {f"{n}": row}) for n in numbers
    ]
    enrolled = [
        EnrolledPerson(
            f"{n}", f"p{n}", f"{n}", origin, {}, None, [EnrolledFace("", f"{n}", origin)]
        )
        for origin, members in ((f"list:{name}", members) for name, members in lists.items())
        for n in members
    ]
    staff = StaffList(f"list:{file}", [], frozenset(), [])
    return make_plan(staff, listed, enrolled, named=named, adopt=False)


@pytest.mark.parametrize(
    ("file", "numbers", "erased", "drastic"),
    [
        ("staff", range(1, 100), 1, False),
        ("staff-june", range(25, 100), 25, False),
        ("staff-june", range(26, 100), 26, True),
        ("staff-june", range(3), 97, True),
        ("staff", range(500, 600), 100, True),
        ("staff", range(101), 0, False),  # a contractor has joined the staff
        ("contractors", range(101, 110), 1, False),
        ("visitors", range(500, 510), 0, False),
        ("visitors", [], 0, True),
    ],
)
def test_a_list_erases_only_its_own_leavers(file, numbers, erased, drastic):
    plan = plan_for(file, numbers, {"staff": range(100), "contractors": range(100, 110)})
    assert (plan.count("erase"), plan.is_drastic) == (erased, drastic)


def test_a_named_list_continues_no_other():
    assert plan_for("managers", range(80), {"staff": range(100)}, named=True).count("erase") == 0
