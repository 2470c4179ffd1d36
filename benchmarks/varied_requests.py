"""A seeded sequence of requests to every route that answers the same each time, for `same_answers`.

Answers give it ids, but never decide which request comes next. So two services always get
sequences that can be compared one by one.
"""

import base64
import hashlib
import io
import json
import time
import zipfile
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from PIL import Image, ImageFilter

from core.training.augment.clips import encode_video
from core.training.augment.occlusions import draw_occlusion

NOBODY = "00000000-0000-4000-8000-000000000000"
COMPREFACE = "/api/v1/recognition"
PAUSE_SECONDS = 2.5
"""Enough for the sightings, visits and audit entries that a service writes in the background."""


@dataclass(frozen=True)
class Exchange:
    number: int
    route: str
    fields: dict[str, Any]
    """What was sent, without the photos."""
    answer: dict[str, Any]


@dataclass(frozen=True)
class Client:
    """Records each answer, and gives its body."""

    http: httpx.Client
    key: str
    headers: dict[str, str] = field(default_factory=dict)
    exchanges: list[Exchange] = field(default_factory=list)

    def send(self, method: str, path: str, **options: Any) -> Any:
        number = len(self.exchanges) + 1
        headers = {"X-API-Key": self.key, "X-Request-Id": f"request-{number:05}"} | self.headers
        response = self.http.request(method, path, headers=headers, **options)
        shown = ("Content-Type", "Idempotent-Replayed")
        answer = {
            "status": response.status_code,
            "headers": {name: response.headers.get(name) for name in shown},
            "body": _parsed(response.content),
        }
        fields = options.get("params") or options.get("data") or {}
        self.exchanges.append(Exchange(number, f"{method} {path}", fields, answer))
        return answer["body"]

    def get(self, path: str, **params: Any) -> Any:
        return self.send("GET", path, params=params)

    def post(self, path: str, **body: Any) -> Any:
        return self.send("POST", path, json=body)

    def patch(self, path: str, **body: Any) -> Any:
        return self.send("PATCH", path, json=body)

    def delete(self, path: str, **params: Any) -> Any:
        return self.send("DELETE", path, params=params)

    def form(self, path: str, **fields: Any) -> Any:
        """Bytes, and lists of them, go as files."""
        data = {name: v for name, v in fields.items() if not isinstance(v, bytes | list)}
        lists = {name: v if isinstance(v, list) else [v] for name, v in fields.items()}
        files = [(name, one) for name in fields if name not in data for one in lists[name]]
        return self.send("POST", path, data=data, files=files)


def midday_zone() -> str:
    """A zone in which it is about noon, so that all sightings of a run fall on one day."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


class Script:
    def __init__(self, api: Client, photos: Path, clips: Path | None, seed: int, zone: str) -> None:
        self.api, self.zone, self.rng = api, zone, np.random.default_rng(seed)
        people = (sorted(one.iterdir()) for one in sorted(photos.iterdir()) if one.is_dir())
        self.people = [paths for paths in people if len(paths) >= 3]
        self.rng.shuffle(self.people)
        self.clips = sorted(clips.iterdir()) if clips else []
        self.age = 0

    def run(self, rounds: int) -> None:
        api = self.api
        api.patch("/v1/collections/default", visitor_days=7, max_false_name_rate=0.2)
        api.post("/v1/collections", name="bare", keep_crops=False, false_match_rate=0.001)
        for turn in range(rounds):
            ann, bob, cy, stranger = (self.person() for _ in range(4))
            self.enrol(turn, ann, bob, cy)
            # A source lasts for one round, so the service's speed cannot decide which repeats join.
            self.identify(f"door {turn}", ann, bob, stranger)
            self.verify(turn, ann, bob, stranger)
            self.track(turn, ann, bob, stranger)
            self.compreface(turn, self.person(), ann, stranger)
            self.manage(turn, cy)
        for clip in self.clips:
            self.real_clip(clip)
        self.refusals(self.person())
        time.sleep(PAUSE_SECONDS)
        self.presence()
        self.review()
        time.sleep(PAUSE_SECONDS)
        self.records()

    def person(self) -> list[bytes]:
        """Three photos of somebody new. Once all have been used, they come again."""
        paths = self.people.pop(0)
        self.people.append(paths)
        return [paths[index].read_bytes() for index in self.rng.permutation(len(paths))[:3]]

    def any_of(self, *values: Any) -> Any:
        return values[self.rng.integers(len(values))]

    def late(self) -> int:
        """An age that keeps a clip's sightings minutes away from all others, and so in order."""
        self.age += 300
        return self.age

    def enrol(self, turn: int, ann: list[bytes], bob: list[bytes], cy: list[bytes]) -> None:
        def enroll(image: bytes, name: str, api: Client = self.api, /, **fields: Any) -> None:
            api.form("/v1/enroll", image=image, subject=f"{name} {turn}", **fields)

        enroll(ann[0], "Ann", dry_run=True)
        enroll(ann[0], "Ann", face_index=0)
        enroll(ann[0], "Ann", face_index=0, skip_duplicate=turn % 3 != 2)
        details = {"metadata": json.dumps({"floor": turn}), "expires_at": "2090-01-31T18:00:00Z"}
        enroll(bob[0], "Bøb 李", external_id=f"00{turn}", origin="list", face_index=0, **details)
        enroll(cy[0], "Ann", face_index=0)
        enroll(cy[0], "Ann", face_index=0, force=True, dry_run=turn % 2 == 1)
        enroll(_group(cy[1], ann[1]), "Cy")
        enroll(_group(cy[1], ann[1]), "Ann", metadata='{"seen": true}')
        enroll(bob[1], "Bob again", face_index=0, collection=self.any_of("default", "bare"))
        enroll(_scaled(cy[2], 0.15), "Cy")
        once = replace(self.api, headers={"Idempotency-Key": f"once {turn}"})
        for photo in (ann[0], ann[0], ann[1]):
            enroll(photo, "Ann", once, collection="bare", face_index=0)
        self.api.form("/v1/enroll", video=_clip(cy[2]), subject=f"Cy {turn}", face_index=0)

    def identify(self, source: str, ann: list[bytes], bob: list[bytes], new: list[bytes]) -> None:
        api, path = self.api, "/v1/identify"
        for photo in (ann[2], ann[1], bob[2], *new):
            api.form(path, image=photo, source=source, top_k=self.any_of(1, 3, 100))
        api.form(path, image=bob[2], false_name_rate=self.any_of(0.0001, 0.1, 0.5))
        api.form(path, image=ann[2], false_match_rate=self.any_of(1e-6, 0.01), collection="bare")
        landmarks = _at(api.form("/v1/detect", image=ann[2]), "faces", 0, "landmarks")
        for kind in ("mask", "sunglasses"):
            api.form(path, image=_covered(ann[2], landmarks, kind, len(api.exchanges)), top_k=2)
        blurred = _opened(bob[2]).filter(ImageFilter.GaussianBlur(self.any_of(2, 4, 7)))
        api.form(path, image=_saved(blurred), source=source)
        api.form(path, image=_scaled(bob[2], self.any_of(0.1, 0.2, 0.3)), source=source)
        turned = _opened(ann[2]).rotate(self.any_of(25, 90, 180))
        api.form(path, image=_saved(turned, self.any_of("PNG", "WEBP", "TIFF", "BMP", "GIF")))
        group = _group(ann[2], new[0], bob[2])
        limit = self.any_of({"max_faces": 2}, {"min_face_size": 90}, {"min_confidence": 0.9})
        api.form(path, image=group, source=f"{source}, group")
        api.form(self.any_of(path, "/v1/detect"), image=group, **limit)
        api.form(path, image=_saved(Image.linear_gradient("L")), source=source)
        api.post(path, image=self.any_of("", "data:image/jpeg;base64,") + _text(bob[2]), top_k=2)
        camera = replace(api, headers={"Content-Type": "image/jpeg"})
        camera.send("POST", path, content=_scaled(ann[2], self.any_of(1, 6)), params={"top_k": 2})

    def verify(self, turn: int, ann: list[bytes], bob: list[bytes], new: list[bytes]) -> None:
        api, path, name = self.api, "/v1/verify", f"Ann {turn}"
        api.form(path, image=ann[2], subject=name, source=f"gate {turn}")
        api.form(path, image=new[0], subject=name, source=f"gate {turn}")
        api.form(path, image=bob[2], external_id=f"00{turn}", false_match_rate=1e-6)
        api.form(path, image=ann[1], reference=self.any_of(ann[2], new[1]))
        api.post(path, image=_text(bob[1]), reference=_text(bob[2]), reference_face_index=0)
        api.form(path, image=_group(ann[2], new[0]), subject=name, face_index=turn % 3)
        api.form(path, video=_clip(self.any_of(ann[2], new[2])), subject=name)

    def track(self, turn: int, ann: list[bytes], bob: list[bytes], new: list[bytes]) -> None:
        api, path, source = self.api, "/v1/track", f"hall {turn}"
        api.form(path, video=_clip(_group(ann[2], new[1])), source=source, age=self.late())
        api.form(path, image=_burst(bob[2]), attempt=1 + turn % 3, top_k=2, central_only=True)
        provisional = {"provisional": turn % 2 == 0, "source": source, "age": self.late()}
        api.form(path, image=_burst(new[2]), **provisional)
        api.post(path, image=[_text(frame) for frame in _burst(ann[1])], false_name_rate=0.1)

    def real_clip(self, clip: Path) -> None:
        video = clip.read_bytes()
        self.api.form("/v1/enroll", video=video, subject=clip.stem, face_index=0)
        self.api.form("/v1/track", video=video, source=clip.stem, age=self.late(), top_k=2)
        self.api.form("/v1/verify", video=video, subject=clip.stem)

    def compreface(self, turn: int, di: list[bytes], ann: list[bytes], new: list[bytes]) -> None:
        api, faces, names = self.api, f"{COMPREFACE}/faces", f"{COMPREFACE}/subjects"
        plugins = {"face_plugins": self.any_of("", "landmarks,mask", "pose,age"), "status": True}
        name = f"Di {turn}"
        api.post(names, subject=self.any_of(name, f"ANN {turn}"))
        face = _at(api.form(faces, file=di[0], subject=name), "image_id")
        other = _at(api.post(faces, file=_text(di[1]), subject=name), "image_id")
        api.form(f"{COMPREFACE}/recognize", file=di[2], prediction_count=2, **plugins)
        api.form(f"{COMPREFACE}/recognize/", file=_group(ann[2], new[0]), limit=turn % 2)
        api.form("/api/v1/detection/detect", file=new[0], det_prob_threshold=0.5, **plugins)
        pair = {"source_image": di[0], "target_image": _group(di[2], new[0])}
        api.form("/api/v1/verification/verify", **pair, **plugins)
        api.form(f"{faces}/{face}/verify", file=self.any_of(di[2], new[0]))
        api.get(f"{faces}/{face}/img")
        api.get(faces, **self.any_of({"subject": name}, {"page": 1, "size": 3}))
        api.delete(f"{faces}/{other}")
        api.send("PUT", f"{names}/{name}", json={"subject": f"Diana {turn}"})
        if turn % 3 == 0:
            api.send("POST", f"{faces}/delete", json=[face, NOBODY])
            api.delete(f"{names}/Diana {turn}")
        if turn % 3 == 1:
            api.delete(faces, subject=f"Diana {turn}")
        api.get(names)

    def manage(self, turn: int, cy: list[bytes]) -> None:
        api = self.api
        made = api.post("/v1/subjects", name=f"Eve {turn}", metadata={"floor": 1}, origin="form")
        eve = f"/v1/subjects/{_at(made, 'id')}"
        api.patch(eve, external_id=f"E{turn}", metadata_changes={"desk": [turn, None]})
        enrolled = api.form("/v1/enroll", image=cy[1], subject=f"Twin {turn}", face_index=0)
        face, twin = f"/v1/faces/{_at(enrolled, 'face_id')}", _at(enrolled, "subject_id")
        api.patch(f"/v1/subjects/{twin}", metadata={"floor": 2})
        api.patch(face, origin="scan", **self.any_of({}, {"subject_id": _at(made, "id")}))
        api.post(f"{eve}/merge", **{"from": twin}, **self.any_of({}, {"keep": "source"}))
        for path in (eve, face, f"{face}/image"):
            api.get(path)
        api.delete(self.any_of(eve, face, f"/v1/subjects/{twin}"))
        api.get("/v1/subjects", **self.any_of({"search": "bøb"}, {"external_id": f"00{turn}"}))

    def refusals(self, fay: list[bytes]) -> None:
        api, photo = self.api, fay[0]
        callers = [replace(api, key=key) for key in ("", "kf_wrong")]
        roles: list[dict[str, Any]] = [{"role": one} for one in ("match", "enroll", "report")]
        for options in [*roles, {"role": "monitor"}, {"role": "admin", "collections": ["bare"]}]:
            callers.append(replace(api, key=_at(api.post("/v1/keys", **options), "key")))
        for caller in callers:
            caller.form("/v1/identify", image=photo)
            caller.form("/v1/enroll", image=photo, subject="Fay", dry_run=True)
            caller.form(f"{COMPREFACE}/recognize", file=photo)
            caller.get("/v1/sightings", source="nowhere")
            caller.post("/v1/collections", name="refused")
            caller.get("/v1/status")
        limited = api.post("/v1/keys", role="match", name="slow", rate_limit=1)
        for _ in range(2):
            replace(api, key=_at(limited, "key")).get("/v1/status")
        api.delete(f"/v1/keys/{_at(limited, 'id')}")
        api.get(f"/v1/keys/{_at(limited, 'id')}")
        replace(api, key=_at(limited, "key")).get("/v1/status")

        blank = _saved(Image.new("RGB", (200, 200)))
        for bad in (b"", b"no photo", _saved(_opened(photo), "PNG")[:300], blank):
            api.form("/v1/identify", image=bad)
            api.form("/v1/enroll", image=bad, subject="Fay")
            api.form("/v1/verify", image=photo, reference=bad)
            api.form("/v1/track", video=bad)
            api.form(f"{COMPREFACE}/recognize", file=bad)
        wrong: dict[str, Any] = {"top_k": 0, "colour": 1, "collection": "none", "source": "\a"}
        wrong |= {"false_match_rate": 2, "metadata": "[1]", "expires_at": "soon", "face_index": 9}
        wrong |= {"subject_id": NOBODY, "subject": " ", "collection_id": 99}
        for name, value in wrong.items():
            api.form("/v1/identify", image=photo, **{name: value})
            api.form("/v1/enroll", image=photo, **{"subject": "Fay", name: value})
        api.form("/v1/enroll", image=photo, subject="Ann 0", new_subject=True)
        api.form("/v1/track", image=[photo] * 31)
        api.post("/v1/identify", image="not base64!")
        api.post("/v1/verify", image=_text(photo))
        api.post("/v1/subjects", name="Ann 0")
        api.post("/v1/subjects", name="Ann 0", external_id="namesake")
        api.form("/v1/verify", image=photo, subject="Ann 0")
        api.form("/v1/verify", image=photo, external_id="namesake")
        api.post("/v1/collections", name="bare")
        api.delete("/v1/collections/default")
        api.send("PUT", "/v1/identify")
        api.get("/v1/subjects", limit=0)
        api.get("/v1/attendance", timezone="Mars/Olympus")
        for kind in ("subjects", "faces", "visitors", "keys", "collections", "nothing"):
            api.get(f"/v1/{kind}/{NOBODY}")
        api.delete(f"{COMPREFACE}/subjects")
        api.post(f"{COMPREFACE}/embeddings/recognize")

    def presence(self) -> None:
        api, zone = self.api, self.zone
        first = api.get("/v1/sightings", limit=2)
        api.get("/v1/sightings", limit=1000, cursor=_at(first, "next_cursor"))
        api.get("/v1/sightings", subject_id=_at(first, "items", 0, "subject_id"))
        api.get("/v1/sightings", source="door 0", until="2090-01-01T00:00:00Z")
        api.get("/v1/attendance", timezone=zone)
        api.get("/v1/attendance", timezone=zone, source="gate 0", absent=True)
        replace(api, headers={"Accept": "text/csv"}).get("/v1/attendance", timezone=zone)
        visitors = api.get("/v1/visitors")
        paths = [f"/v1/visitors/{_at(visitors, 'items', index, 'id')}" for index in range(5)]
        for path in paths:
            api.get(path, images=True)
        api.post(f"{paths[0]}/name", subject="A visitor")
        api.delete(paths[1])
        # One only, since the views of several crops are audited in no fixed order.
        api.get("/v1/visitors", images=True, limit=1)

    def review(self) -> None:
        """After the last enrolment, since the first review sets off checks in the background."""
        findings = self.api.get("/v1/review", images=True)
        self.api.post(f"/v1/review/{_at(findings, 'items', 0, 'id')}/dismiss")
        for kind in ("duplicate", "mismatch"):
            self.api.get("/v1/review", kind=kind)

    def records(self) -> None:
        api = self.api
        first = api.get("/v1/subjects", limit=2, images=True)
        api.get("/v1/subjects", cursor=_at(first, "next_cursor"))
        api.get("/v1/faces", limit=1000)
        api.get("/v1/faces", origin="list", images=True)
        api.get("/v1/faces", collection="bare")
        # Where a page of the audit log ends depends on timing, so each of these fits in one.
        api.get("/v1/audit", subject_id=_at(first, "items", 0, "id"))
        for collection in ("default", "bare"):
            api.get("/v1/audit", collection=collection, limit=1000)
        api.get(f"/v1/subjects/{_at(first, 'items', 0, 'id')}/export")
        api.get("/v1/collections/bare")
        api.delete("/v1/collections/bare")
        for path in ("/v1/collections", "/v1/keys", "/v1/status", "/healthz", "/readyz"):
            api.get(path)
        api.get("/api/v1/consistence/status")


def _at(body: Any, *path: str | int) -> Any:
    """A member of an answer. Where there is none, the next request goes out with an unknown id."""
    try:
        for step in path:
            body = body[step]
    except (LookupError, TypeError):
        return NOBODY
    return body


def _parsed(content: bytes) -> Any:
    """JSON or text as it is, a ZIP as its entries, and anything else as its hash."""
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return [[name, _parsed(archive.read(name))] for name in archive.namelist()]
    try:
        return json.loads(content.decode(), object_hook=_with_audit_in_order)
    except UnicodeDecodeError:
        return hashlib.sha256(content).hexdigest()
    except json.JSONDecodeError:
        return content.decode().splitlines()


def _with_audit_in_order(members: dict[str, Any]) -> dict[str, Any]:
    """Some audit entries are written at once and some later, so they are put in requests' order."""
    for value in members.values():
        if isinstance(value, list) and _at(value, 0, "action") != NOBODY:
            value.sort(key=lambda entry: entry["request_id"] or "")
    return members


def _opened(photo: bytes) -> Image.Image:
    return Image.open(io.BytesIO(photo)).convert("RGB")


def _saved(image: Image.Image, format: str = "JPEG") -> bytes:
    image.save(file := io.BytesIO(), format)
    return file.getvalue()


def _text(photo: bytes) -> str:
    return base64.b64encode(photo).decode()


def _scaled(photo: bytes, factor: float) -> bytes:
    image = _opened(photo)
    return _saved(image.resize((round(image.width * factor), round(image.height * factor))))


def _group(*photos: bytes) -> bytes:
    canvas = Image.new("RGB", (250 * len(photos), 250), "gray")
    for place, image in enumerate(map(_opened, photos)):
        image.thumbnail((250, 250))
        canvas.paste(image, (250 * place, 0))
    return _saved(canvas)


def _covered(photo: bytes, landmarks: Any, kind: str, seed: int) -> bytes:
    if landmarks == NOBODY:
        return photo
    points = np.array([(point["x"], point["y"]) for point in landmarks.values()], np.float32)
    pixels = draw_occlusion(np.array(_opened(photo)), points, kind, np.random.default_rng(seed))
    return _saved(Image.fromarray(pixels))


def _frames(photo: bytes, count: int) -> list[Image.Image]:
    """The photo as it slides by."""
    image = _opened(photo)
    width, height = image.width // 2 * 2, image.height // 2 * 2  # H.264 needs even sides
    return [image.crop((step, 0, step + width, height)) for step in range(count)]


def _burst(photo: bytes) -> list[bytes]:
    return [_saved(frame) for frame in _frames(photo, 3)]


def _clip(photo: bytes) -> bytes:
    return encode_video(map(np.asarray, _frames(photo, 6)), preset="ultrafast")
