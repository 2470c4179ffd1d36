"""Databases, model files and exports of the first release open whole, and match as before."""

from contextlib import closing

import pytest

from app.service.runtime.opening import open_service
from app.settings import Settings
from tests.app.upgrade.released import make_gallery, model_file, served
from tests.app.upgrade.scenario import PEOPLE, PROBES, gallery_of, matches_of
from tests.support.api import ok, refusal
from tests.support.archives import imported
from tests.support.server import api_of, run_kedface, service_in, settings_for

pytestmark = pytest.mark.usefixtures("shared_engines")
slow = pytest.mark.slow
ENROLLED = {(collection, person) for collection, person, _ in PEOPLE}


def as_before(now, before):
    """`now` without the members that answers have gained since."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {name: as_before(now[name], value) for name, value in before.items() if name in now}
    return now


def assert_whole(api, seen, *, from_export=False):
    gallery = gallery_of(api)
    for kind, before in seen["gallery"].items():
        if from_export and kind == "collections":
            before = {name: c | {"created_at": None} for name, c in before.items()}
            gallery[kind] = {name: c | {"created_at": None} for name, c in gallery[kind].items()}
        assert gallery[kind].keys() == before.keys()
        assert as_before(gallery[kind], before) == before


def assert_matches(api, seen, orl):
    """Whoever was named is named again, and no stranger is.

    The classic pipeline let strangers in and is now stricter, with its old model files too. So it
    need only rank the same person first, and name those who come as they were enrolled.
    """
    status = ok(api.get("/v1/status"))
    same_model = status["model"] == seen["status"]["model"]
    assert sum(bool(face["match"]) for face in seen["matches"]) >= len(PEOPLE)
    for probe, now, before in zip(PROBES, matches_of(api, orl), seen["matches"], strict=True):
        if probe[:2] not in ENROLLED:
            assert now["match"] is None, probe
        elif before["match"]:
            assert now["candidates"][0]["subject_id"] == before["match"]["subject_id"], probe
            if status["pipeline"] == "classic":
                continue
            assert now["match"], probe
            if same_model:
                assert now["match"]["score"] == pytest.approx(before["match"]["score"], abs=0.02)
    for collection, person, name in PEOPLE:
        assert api.name_of(orl(person, 1), collection=collection) == name


def check_database(folder, orl, model, crops, *, served_with, **settings):
    seen = make_gallery(folder, model, crops, **settings)
    with served(folder, model=served_with, **settings) as api:
        assert_whole(api, seen)
        keys = {key["id"]: key for key in ok(api.get("/v1/keys"))["items"]}
        assert [as_before(keys[key["id"]], key) for key in seen["keys"]] == seen["keys"]
        oldest = api.all_of("/v1/audit")[-len(seen["audit"]) :]
        assert list(map(as_before, oldest, seen["audit"])) == seen["audit"]
        assert_matches(api, seen, orl)

        door, revoked = (api.using(seen["secrets"][name]) for name in ("door", "revoked"))
        assert ok(door.verify(orl(9, 1), subject="Bob", collection="door"))["match"]
        assert refusal(door.identify(orl(1, 1))) == (403, "forbidden")
        assert refusal(revoked.get("/v1/status")) == (401, "unauthorized")

        # The gallery goes on: an old subject gains a face and is erased, and a new one comes.
        bob = ok(api.enroll(orl(9, 5), "Bob", collection="door"))["subject_id"]
        assert bob in seen["gallery"]["subjects"]
        ok(api.delete(f"/v1/subjects/{bob}"))
        assert api.name_of(orl(9, 1), collection="door") is None
        ok(api.enroll(orl(15, 1), "New", collection="door"))
        assert api.name_of(orl(15, 1), collection="door") == "New"


def test_a_gallery_under_default_settings(tmp_path, orl):
    check_database(tmp_path, orl, "neural", "some", served_with="auto")


@slow
@pytest.mark.parametrize("crops", ["all", "none"])
@pytest.mark.parametrize(("model", "served_with"), [("neural", "auto"), ("classic", "classic")])
def test_each_kind_of_database(tmp_path, database_url, orl, model, served_with, crops):
    check_database(tmp_path, orl, model, crops, served_with=served_with, database_url=database_url)


@slow
@pytest.mark.parametrize("crops", ["all", "none"])
def test_a_gallery_that_fell_back_to_classic(tmp_path, orl, crops):
    check_database(tmp_path, orl, "classic", crops, served_with="auto")


@slow
def test_a_gallery_that_is_searched_in_postgres(tmp_path, postgres, orl):
    settings = {"database_url": postgres.new_database(), "index": "pgvector"}
    check_database(tmp_path, orl, "neural", "some", served_with="auto", **settings)


@slow
@pytest.mark.parametrize("model", ["neural", "classic", "trained"])
def test_a_model_file_keeps_its_id_and_its_matches(tmp_path, orl, model):
    seen = make_gallery(tmp_path, model, "none")
    with served(tmp_path, model=str(model_file(model))) as api:
        assert ok(api.get("/v1/status"))["model"] == seen["status"]["model"]
        assert_matches(api, seen, orl)


@slow
def test_a_backup_needs_no_migration_and_is_restored_through_them(tmp_path, database_url, orl):
    seen, backup = make_gallery(tmp_path, "neural", "some"), tmp_path / "backup"
    original = (tmp_path / "data/kedface.db").read_bytes()
    assert run_kedface(settings_for(tmp_path), "backup", backup).returncode == 0
    assert (tmp_path / "data/kedface.db").read_bytes() == original
    settings = settings_for(tmp_path / "target", database_url=database_url)
    assert run_kedface(settings, "restore", backup).returncode == 0
    with served(tmp_path / "target", database_url=database_url) as api:
        assert_whole(api, seen)
        assert_matches(api, seen, orl)


def check_export(folder, orl, model, crops, *, served_first, **settings):
    seen = make_gallery(folder, model, crops)
    target = folder / "target"
    settings["model"] = "classic" if model == "classic" else "auto"
    if served_first:
        with service_in(target, **settings):
            pass
    with closing(open_service(Settings.model_validate(settings_for(target, **settings)))) as empty:
        imported(empty, folder / "gallery.zip")
    with served(target, **settings) as api:
        assert_whole(api, seen, from_export=True)
        assert_matches(api, seen, orl)


def test_an_export_moves_into_a_running_service(tmp_path, orl):
    check_export(tmp_path, orl, "neural", "some", served_first=True)


@slow
@pytest.mark.parametrize("served_first", [False, True])
@pytest.mark.parametrize("crops", ["all", "none"])
@pytest.mark.parametrize("model", ["neural", "classic"])
def test_each_kind_of_export(tmp_path, postgres, orl, model, crops, served_first):
    url = postgres.new_database() if served_first else None
    check_export(tmp_path, orl, model, crops, served_first=served_first, database_url=url)


@slow
def test_an_export_brings_its_trained_model(tmp_path, orl):
    check_export(tmp_path, orl, "trained", "none", served_first=False)


def test_one_subjects_export_which_has_no_crop_and_no_model_file(tmp_path, orl):
    make_gallery(tmp_path, "neural", "some")
    with service_in(tmp_path / "target") as service, api_of(service) as api:
        assert imported(service, tmp_path / "bob.zip").faces == 2
        assert api.name_of(orl(9, 3), collection="door") == "Bob"
