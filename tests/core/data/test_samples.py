import csv
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.data.samples import Role, Sample, read_samples
from core.data.spreadsheets import read_table
from core.errors import DataError

MANIFEST = "path,person,role,condition\na/1.jpg,Zoë,gallery,\na/2.jpg,Zoë,probe,scarf\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "1.jpg").touch()

    def read(content):
        (tmp_path / "list.csv").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return read_samples(tmp_path / "list.csv")

    return read


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST,
        MANIFEST.encode("utf-8-sig"),
        MANIFEST.replace(",", "\t").encode("utf-16"),
        MANIFEST.replace(",", ";").replace("\n", "\r\n"),
        MANIFEST.replace(",", " , ").replace("/", "\\"),
        "Session 2, outdoors\n\n" + MANIFEST.replace("\n", "\n,,,\n\n"),
        unicodedata.normalize("NFD", MANIFEST),
        "Note,Set,Name,File Name,Occlusion\nx,Enrol,Zoë,a/1.jpg,None\n,TEST,Zoë,a/2.jpg,Scarf",
        MANIFEST + MANIFEST,
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, tmp_path, content):
    assert read(content) == [
        Sample(tmp_path / "a" / "1.jpg", "Zoë", Role.GALLERY),
        Sample(tmp_path / "a" / "2.jpg", "Zoë", Role.PROBE, "scarf"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header row"),
        ("path,person\n", "lists no photos"),
        (MANIFEST.encode("cp1252"), "line 2: this is not UTF-8"),
        (MANIFEST.replace("probe", "prob"), "line 3: the role 'prob'"),
        (MANIFEST.replace("probe", ""), "line 3: the role is empty"),
        (MANIFEST + "a/3.jpg,ZOË,probe,", "line 4: is 'ZOË' the same person"),
        (MANIFEST + "a/1.jpg,p2,probe,", "line 4: this photo is listed as both"),
        (MANIFEST + "a/3.jpg,Hopper, Grace,probe,hat", "line 4: there are more cells"),
        (MANIFEST.replace("a/1", '"a/1'), "closing quote"),
        (MANIFEST.replace("a/", "b/"), "--root"),
        ("file,photo\na/1.jpg,a/2.jpg", "could be the path column"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_the_person_defaults_to_the_folder(read, tmp_path):
    assert read("path\na/1.jpg") == [Sample(tmp_path / "a" / "1.jpg", "a")]


@given(
    names=st.lists(st.text("aé李,;|\"' ", min_size=1).map(str.strip).filter(bool), max_size=4),
    separator=st.sampled_from(",;\t|"),
)
def test_cells_come_back_as_a_spreadsheet_wrote_them(tmp_path_factory, names, separator):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["Name", "x"], *([n, n] for n in names)])
    rows = read_table(path, {"name": ()}, [["name"]]).rows
    assert [(row.cells["name"], row.others["x"]) for row in rows] == [(n, n) for n in names]


def test_a_folder_is_read_in_natural_order_without_clutter(tmp_path):
    photos = ["p2/2.jpg", "p2/10.JPG", "p2/trip/no-extension", "p10/1.heic"]
    for name in [*photos, "p2/.DS_Store", "p2/Thumbs.db", "p2/notes.txt", "__MACOSX/p2/1.jpg"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert read_samples(tmp_path) == [Sample(tmp_path / p, p.split("/")[0]) for p in photos]


def test_a_flat_or_missing_folder_is_refused(tmp_path):
    (tmp_path / "1.jpg").touch()
    with pytest.raises(DataError, match="Give each person a folder"):
        read_samples(tmp_path)
    with pytest.raises(DataError, match="does not exist"):
        read_samples(tmp_path / "absent")
