"""A small gallery, and all that the API shows of it.

A release fills it with as much as its database can hold, and its answers are recorded. The tests
then ask the same questions of today's code.
"""

import hashlib
import json

from tests.support.api import ok

# Collection, ORL person, name. Release 0.1.0 keeps the names of persons 5 and 7 apart from "Ada".
# Later ones drop the space, and tell person 7 from person 1 by the external id.
PEOPLE = [
    ("default", 1, "Ada"),
    ("default", 3, "李/Strauß"),
    ("default", 5, "ada"),
    ("default", 7, "Ada "),
    ("door", 9, "Bob"),
    ("door", 11, "Ada"),
]
STRANGERS = [("default", 9), ("default", 13), ("door", 1), ("door", 15)]
PROBES = [(c, person, photo) for c, person, _ in PEOPLE for photo in (3, 4)]
PROBES += [(c, person, 1) for c, person in STRANGERS]
VISITOR = 17
"""The ORL person who comes twice to the collection `default`, and is not enrolled."""


def record(api, orl, crops, revision):
    """Fills the gallery. `crops` says which collections keep them: all, some or none."""
    seen = {"revision": revision, "people": enrol_people(api, orl, crops, revision)}
    seen["secrets"] = make_keys(api)
    if revision >= 2:
        seen["dismissed"] = misfile_faces(api, orl, crops)
        seen["review"] = review_of(api)
    if revision >= 3:
        come_and_go(api, orl, crops)
        seen["presence"] = presence_of(api)
    seen |= {"gallery": gallery_of(api), "matches": matches_of(api, orl)}
    seen |= {"status": ok(api.get("/v1/status")), "keys": ok(api.get("/v1/keys"))["items"]}
    return seen | {"audit": api.all_of("/v1/audit")}


def enrol_people(api, orl, crops, revision):
    """Gives the subject id of each of PEOPLE."""
    ok(api.patch("/v1/collections/default", keep_crops=crops != "none"))
    rates = {"false_name_rate": 0.005, "max_false_name_rate": 0.05}
    ok(api.post("/v1/collections", name="door", keep_crops=crops == "all", **rates))
    ok(api.post("/v1/collections", name="empty", false_match_rate=0.00001))
    erased = ok(api.enroll(orl(13, 1), "Erased"))["subject_id"]
    ids = []
    for collection, person, name in PEOPLE:
        fields = {"metadata": json.dumps({"badge": f"00{person}", "floors": [1, True, "é"]})}
        if revision >= 2:
            fields |= {"external_id": f"00{person}", "origin": f"staff.csv, row {person}"}
        enrolled = ok(api.enroll(orl(person, 1), name, collection=collection, **fields))
        ids.append(enrolled["subject_id"])
    ok(api.enroll(orl(1, 2), "Ada", external_id="001" if revision >= 2 else None))
    bob = ok(api.enroll(orl(9, 2), "Bob", collection="door"))["subject_id"]
    ok(api.patch(f"/v1/subjects/{bob}", expires_at="2090-01-31T18:00:00Z"))
    ok(api.post("/v1/subjects", name="no face yet"))
    ok(api.delete(f"/v1/subjects/{erased}"))
    return ids


def make_keys(api):
    """Gives their secrets."""
    door = ok(api.post("/v1/keys", role="match", collections=["door"], rate_limit=600))
    ok(api.using(door["key"]).get("/v1/status"))
    revoked = ok(api.post("/v1/keys", role="admin", name="lost"))
    ok(api.delete(f"/v1/keys/{revoked['id']}"))
    return {"door": door["key"], "revoked": revoked["key"]}


def misfile_faces(api, orl, crops):
    """Plants two findings of each kind, and dismisses one of each. Gives those that it did."""
    ok(api.post("/v1/collections", name="untidy", keep_crops=crops != "none"))
    faces = [(19, "Cy"), (19, "Cyrus"), (21, "Di"), (21, "Diana")]
    faces += [(23, "Ed"), (25, "Ed"), (27, "Flo"), (29, "Flo")]
    for person, name in faces:
        ok(api.enroll(orl(person, 1), name, collection="untidy", force=True))
    dismissed = list({finding["kind"]: finding for finding in review_of(api)}.values())
    for finding in dismissed:
        ok(api.post(f"/v1/review/{finding['id']}/dismiss"))
    return dismissed


def come_and_go(api, orl, crops):
    if crops != "none":
        ok(api.patch("/v1/collections/default", visitor_days=365))
    for person, source in [(1, "lobby"), (1, "lobby"), (3, "Tür 2"), (31, "lobby")]:
        ok(api.identify(orl(person, 1), source=source))
    for source in ("lobby", "Tür 2"):
        ok(api.identify(orl(VISITOR, 1), source=source))
    ok(api.verify(orl(9, 1), subject="Bob", collection="door", source="side door"))
    burst = [("image", orl(5, 1))] * 3
    ok(api.request("POST", "/v1/track", files=burst, data={"source": "lobby", "age": 86_000}))


def pass_the_gate(api, orl):
    """Two people and a stranger come to a new source. Gives the matches, newest first."""
    where = {"collection": "door", "source": "gate"}
    faces = [ok(api.identify(orl(person, 1), **where))["faces"][0] for person in (9, 15, 11)]
    return [face["match"] for face in reversed(faces) if face["match"]]


def gallery_of(api):
    """What an export carries, each kind by its id."""
    collections = {c["name"]: c for c in ok(api.get("/v1/collections"))["items"]}
    found = {"collections": collections}
    for kind in ("subjects", "faces"):
        items = (item for c in collections for item in api.all_of(f"/v1/{kind}", collection=c))
        found[kind] = {item["id"]: item for item in items}
    for face_id, face in found["faces"].items():
        crop = api.get(f"/v1/faces/{face_id}/image")
        face["crop"] = hashlib.sha256(crop.content).hexdigest() if crop.is_success else None
    return found


def matches_of(api, orl):
    """For each of PROBES, its face as identify answers it."""
    return [ok(api.identify(orl(*photo), collection=c))["faces"][0] for c, *photo in PROBES]


def review_of(api):
    return api.all_of("/v1/review", collection="untidy")


def presence_of(api):
    """The sightings, the attendance on their days, and the visitors with each visit's crop."""

    def everywhere(path, **params):
        return [
            one for c in ("default", "door") for one in api.all_of(path, collection=c, **params)
        ]

    sightings = everywhere("/v1/sightings")
    days = sorted(one[end][:10] for one in sightings for end in ("time", "last_seen"))
    visitors = [f"/v1/visitors/{visitor['id']}" for visitor in api.all_of("/v1/visitors")]
    return {
        "sightings": sightings,
        "attendance": everywhere("/v1/attendance", **{"from": days[0], "to": days[-1]}),
        "visitors": [ok(api.get(path, images=True)) for path in visitors],
    }
