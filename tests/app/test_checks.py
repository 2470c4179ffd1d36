"""The check that docs/architecture.md adds as its example holds on every front."""

import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from core.data.reader import Reader
from core.data.samples import Sample
from core.evaluation import decisions
from core.evaluation.face_sets import FaceReader
from core.pipeline import checks
from tests.app.compreface.calls import ROOT, keyed
from tests.support.api import ok
from tests.support.data import ROOT as CHECKOUT
from tests.support.listening import listening
from tests.support.videos import mp4, walk


@pytest.fixture
def add_check():
    """Calling it adds the example, and gives its objection. ORL's faces are too small for it."""
    manual = (CHECKOUT / "docs/architecture.md").read_text()
    example = re.search(r"## Adding a check.*?```python\n(.*?)```", manual, re.S)[1]
    exec(example, names := dict(vars(checks)))
    before = list(checks.CHECKS)

    def add():
        checks.CHECKS[:] = names["CHECKS"]
        return re.search(r'return "(.+)"', example)[1]

    yield add
    checks.CHECKS[:] = before


def test_a_new_check_holds_on_every_front(tmp_path, shared_engines, orl, add_check, monkeypatch):
    photo, reference, clip = orl(1, 3), orl(1, 1), tmp_path / "clip.mp4"
    clip.write_bytes(mp4(walk(photo, 8, 100, 104)))
    with listening(tmp_path) as api:
        face_id = ok(api.enroll(reference, "Ann"))["face_id"]
        ok(api.post("/v1/collections", name="lobby", visitor_days=1))
        monkeypatch.setenv("KEDFACE_URL", api.url)
        monkeypatch.setenv("KEDFACE_API_KEY", api.key)

        def compreface(path, **files):
            return ok(keyed(api, api.key)("POST", path, files=files))["result"][0]

        def ask(source):
            """The decisions of /v1, and whether each other front takes the photo for Ann."""
            video = clip.read_bytes()
            decided = [
                ok(api.identify(photo, source=source))["faces"][0],
                ok(api.verify(photo, subject="Ann", source=source)),
                ok(api.verify(photo, reference=reference)),
                ok(api.verify(None, video=video, subject="Ann", source=source)),
                ok(api.send("track", None, video=video, source=source))["tracks"][0],
            ]
            pair = compreface(
                "/api/v1/verification/verify", source_image=reference, target_image=photo
            )
            watched = CliRunner().invoke(cli, ["watch", str(clip), "--source", source, "--json"])
            visitors = len(api.all_of("/v1/visitors", collection="lobby"))
            ok(api.identify(photo, collection="lobby", source=source))
            return decided, {
                "recognize": bool(compreface(f"{ROOT}/recognize", file=photo)["subjects"]),
                "example": compreface(f"{ROOT}/faces/{face_id}/verify", file=photo)["similarity"]
                >= 0.4,
                "two photos": pair["face_matches"][0]["similarity"] >= 0.4,
                "watch": bool(json.loads(watched.stdout)["match"]),
                "sightings": bool(api.all_of("/v1/sightings", source=source)),
                "same visitor": len(api.all_of("/v1/visitors", collection="lobby")) == visitors,
            }

        ok(api.identify(photo, collection="lobby", source="first visit"))
        decided, fronts = ask("before")
        assert all(one["match"] for one in decided)
        assert fronts == dict.fromkeys(fronts, True)

        objection = add_check()
        decided, fronts = ask("after")
        assert {(bool(one["match"]), one["withheld"]) for one in decided} == {(False, objection)}
        assert fronts == dict.fromkeys(fronts, False)


def test_a_new_check_holds_in_evaluation(engine, orl_dir, add_check):
    samples = [Sample(orl_dir / f"s{p}/{n}.pgm", f"s{p}") for p in (1, 3, 5) for n in (1, 3)]
    gallery, probes = FaceReader(Reader(), engine).one_enrolled_each(samples)

    def attempts():
        return [
            decisions.identify(engine.matcher, probes, gallery),
            decisions.verify(engine.matcher, probes, gallery, np.array([[0, 0], [1, 1], [2, 2]])),
            decisions.verify_claims(engine.matcher, probes, gallery).genuine,
        ]

    assert all(one.accepted.all() for one in attempts())
    add_check()
    assert not any(one.accepted.any() for one in attempts())
    assert attempts()[0].withheld.all()
