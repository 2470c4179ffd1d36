"""`export` and `import`."""

import io
import json
import zipfile

import pytest

from app.gallery.archive import ArchiveError
from app.service import collections, enrolment, recognition, subjects
from app.service.access import OPERATOR
from app.service.exporting import export_gallery, export_subject
from app.service.importing import import_gallery
from core.errors import KedfaceError
from tests.support.gallery import contents
from tests.support.server import service_in


@pytest.fixture
def source(tmp_path, shared_engines, orl):
    with service_in(tmp_path / "source") as service:
        collections.create_collection(
            service, OPERATOR, "door", false_name_rate=0.002, keep_crops=False
        )
        enrolment.enroll(service, OPERATOR, orl(1, 1), "李/Ada", metadata={"floor": [3, "é"]})
        enrolment.enroll(service, OPERATOR, orl(1, 2), "李/Ada")
        enrolment.enroll(service, OPERATOR, orl(2, 1), "Bob", collection="door")
        subjects.create_subject(service, OPERATOR, "no face yet")
        yield service


@pytest.fixture
def archive(source, tmp_path):
    with (path := tmp_path / "gallery.zip").open("wb") as file:
        assert export_gallery(source, OPERATOR, file) == 3
    return path


def entries(service):
    """What an export holds, but for its time."""
    export_gallery(service, OPERATOR, file := io.BytesIO())
    with zipfile.ZipFile(file) as opened:
        found = {name: opened.read(name) for name in opened.namelist()}
    for name in [name for name in found if name.endswith(".json")]:
        found[name] = json.loads(found[name]) | {"exported_at": None}
    return found


def everything(service):
    with service.database.read() as connection:
        return contents(connection)


def edited(archive, edit):
    """A copy with `edit` applied to each JSON entry."""
    copy = archive.with_name("edited.zip")
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(copy, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, json.dumps(edit(json.loads(content))) if ".json" in name else content
            )
    return copy


def test_a_gallery_moves_whole_and_an_import_can_be_repeated(source, archive, service, orl):
    done = import_gallery(service, OPERATOR, archive)
    assert (done.subjects, done.faces) == (3, 3)
    assert entries(service) == entries(source)
    for person, collection in ((1, "default"), (2, "door")):
        there, here = (
            recognition.identify(one, OPERATOR, orl(person, 3), collection=collection)
            for one in (source, service)
        )
        assert here == there
        assert here.faces[0].match

    again = import_gallery(service, OPERATOR, archive)
    assert (again.subjects, again.faces, again.known_faces) == (0, 0, 3)


def test_a_damaged_archive_changes_nothing(archive, service):
    sound, before = archive.read_bytes(), everything(service)
    with zipfile.ZipFile(archive) as opened:
        within = [info.header_offset + 30 + len(info.filename) + 40 for info in opened.infolist()]
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in within]
    for damaged in (b"", sound[:-30], sound[: len(sound) // 2], *flipped):
        archive.with_name("damaged.zip").write_bytes(damaged)
        with pytest.raises(ArchiveError, match="damaged"):
            import_gallery(service, OPERATOR, archive.with_name("damaged.zip"))

    def with_faces(**values):
        return lambda entry: entry | {"faces": [face | values for face in entry.get("faces", ())]}

    for edit, message in [
        (with_faces(key="AAAA"), "damaged"),
        (lambda entry: entry | {"name": "a\nb"}, "control characters"),
        (lambda entry: entry | {"version": 2}, "newer release"),
    ]:
        with pytest.raises(KedfaceError, match=message):
            import_gallery(service, OPERATOR, edited(archive, edit))
    assert everything(service) == before


def test_another_models_faces_are_re_projected_or_listed(archive, tmp_path, other_model, orl):
    with service_in(tmp_path / "target", model=other_model) as target:
        with pytest.raises(ArchiveError, match="of Bob in door: its collection keeps no crops"):
            import_gallery(target, OPERATOR, archive)
        assert subjects.list_subjects(target, OPERATOR).items == []
        assert import_gallery(target, OPERATOR, archive, drop_stranded=True).faces == 2
        assert recognition.identify(target, OPERATOR, orl(1, 3)).faces[0].match.subject == "李/Ada"


def test_namesakes_are_merged_only_when_asked(archive, service, orl):
    ada = enrolment.enroll(service, OPERATOR, orl(1, 3), "李/Ada")
    before = everything(service)
    with pytest.raises(ArchiveError, match="--merge"):
        import_gallery(service, OPERATOR, archive)
    assert everything(service) == before
    import_gallery(service, OPERATOR, archive, merge=True)
    assert subjects.get_subject(service, OPERATOR, ada.subject_id).face_count == 3


def test_one_subject_is_exported_alone(source, service, tmp_path):
    ada = subjects.find_subject(source, OPERATOR, "李/Ada")
    with (path := tmp_path / "ada.zip").open("wb") as file:
        export_subject(source, OPERATOR, ada.id, file)
    import_gallery(service, OPERATOR, path)
    assert [
        (c.name, c.subject_count, c.face_count)
        for c in collections.list_collections(service, OPERATOR)
    ] == [("default", 1, 2)]


def test_an_export_shows_one_moment_and_holds_up_no_writer(service, orl, monkeypatch):
    def meddling(items, description, total=None):
        for item in items:
            if description:
                subjects.delete_subject(service, OPERATOR, bob.subject_id)
                enrolment.enroll(service, OPERATOR, orl(1, 2), "Ada")
                description = None
            yield item

    monkeypatch.setattr("app.gallery.database.SCRUB_SECONDS", 0)
    enrolment.enroll(service, OPERATOR, orl(1, 1), "Ada")
    bob = enrolment.enroll(service, OPERATOR, orl(2, 1), "Bob")
    export_gallery(service, OPERATOR, file := io.BytesIO(), track=meddling)
    with zipfile.ZipFile(file) as opened:
        found = [json.loads(opened.read(n)) for n in opened.namelist() if n.startswith("subjects")]
    assert [(entry["name"], len(entry["faces"])) for entry in found] == [("Ada", 1), ("Bob", 1)]
