"""A small gallery, and all that the API shows of it.

Run as a script on the released code, it fills the gallery that the KEDFACE_* variables name, and
records the exports and answers. The tests then ask the same questions of today's code.
"""

import hashlib
import json
import sys
from pathlib import Path

from tests.support.api import Api, ok

# Collection, ORL person, name. The release keeps the names of persons 5 and 7 apart from "Ada".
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


def fill(api, orl, crops):
    """`crops` says which collections keep them: all, some or none. Gives two keys' secrets."""
    ok(api.patch("/v1/collections/default", keep_crops=crops != "none"))
    rates = {"false_name_rate": 0.005, "max_false_name_rate": 0.05}
    ok(api.post("/v1/collections", name="door", keep_crops=crops == "all", **rates))
    ok(api.post("/v1/collections", name="empty", false_match_rate=0.00001))
    erased = ok(api.enroll(orl(13, 1), "Erased"))["subject_id"]
    for collection, person, name in PEOPLE:
        metadata = json.dumps({"badge": f"00{person}", "floors": [1, True, "é"]})
        ok(api.enroll(orl(person, 1), name, collection=collection, metadata=metadata))
    ok(api.enroll(orl(1, 2), "Ada"))
    ok(api.enroll(orl(9, 2), "Bob", collection="door", expires_at="2090-01-31T18:00:00Z"))
    ok(api.post("/v1/subjects", name="no face yet"))
    ok(api.delete(f"/v1/subjects/{erased}"))
    door = ok(api.post("/v1/keys", role="match", collections=["door"], rate_limit=600))
    revoked = ok(api.post("/v1/keys", role="admin", name="lost"))
    ok(api.delete(f"/v1/keys/{revoked['id']}"))
    return {"door": door["key"], "revoked": revoked["key"]}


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


def record(folder, photos, crops):
    from fastapi.testclient import TestClient

    from app.api.application import create_app
    from app.service.access import OPERATOR
    from app.service.context import open_service
    from app.service.exporting import export_gallery
    from app.service.keys import ensure_admin_key
    from app.service.startup import settled_model
    from app.settings import load_settings

    def orl(person, photo):
        return (photos / f"s{person}" / f"{photo}.pgm").read_bytes()

    service = open_service(load_settings())
    with settled_model(service), TestClient(create_app(service)) as http:
        ensure_admin_key(service)
        api = Api(http)
        seen = {"secrets": fill(api, orl, crops), "gallery": gallery_of(api)}
        seen |= {"matches": matches_of(api, orl), "status": ok(api.get("/v1/status"))}
        with (folder / "gallery.zip").open("wb") as file:
            export_gallery(service, OPERATOR, file)
        [bob] = api.all_of("/v1/subjects", collection="door", name="Bob")
        (folder / "bob.zip").write_bytes(api.get(f"/v1/subjects/{bob['id']}/export").content)
        seen |= {"keys": ok(api.get("/v1/keys"))["items"], "audit": api.all_of("/v1/audit")}
    (folder / "seen.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    record(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
