import os
import subprocess
import sys
import unicodedata

import pytest

from core.data.listed_paths import AmbiguousPathError, ListedPaths
from tests.support.data import ROOT


@pytest.fixture
def find(tmp_path):
    """Makes the files. Gives the one that the first of the listed cells means, or None."""

    def found(files, *cells, root=tmp_path):
        for name in files:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        path = ListedPaths(tmp_path / "list.csv", root, cells).find(cells[0])
        return path.relative_to(tmp_path).as_posix() if path.exists() else None

    return found


@pytest.mark.parametrize(
    ("cell", "files"),
    [
        (r"C:\HR\Photos\X.JPG", ["x.jpg", "old/x.jpg"]),
        (r"C:\HR\Photos\X.JPG", ["photos/x.jpg", "x.jpg"]),
        (r"C:\HR\Photos\X.JPG", ["copy/photos/x.jpg", "copy/old/x.jpg"]),
        (r"C:\HR\Photos\X.JPG", ["sales/x.jpg"]),
        (r'"\\files\hr\Photos\x.jpg"', ["Photos/X.jpg"]),
        ("file:///C:/HR/A%20B.jpg", ["a b.jpg"]),
        ("/Users/hr/Photos/x.jpg", ["x.jpg"]),
        (r".\PHOTOS\ZOË.JPG", [unicodedata.normalize("NFD", "photos/Zoë.jpg")]),
    ],
)
def test_a_path_from_another_machine_is_found_under_the_root(find, cell, files):
    assert find(files, cell) == files[0]


@pytest.mark.parametrize(
    ("cell", "files"),
    [(r"C:\HR\X.JPG", ["a/x.jpg", "b/x.jpg"]), ("a/X.JPG", ["a/x.jpg", "A/x.jpg"])],
)
def test_two_files_that_fit_alike_are_reported(find, cell, files):
    with pytest.raises(AmbiguousPathError, match=r"could be .*x\.jpg or .*x\.jpg"):
        find(files, cell)


def test_a_missing_photo_is_not_replaced_by_another_persons(find):
    assert find(["bob/1.jpg"], r"C:\HR\ann\1.jpg", r"C:\HR\bob\1.jpg") is None
    assert find(["1.jpg"], "ann/1.jpg") is None
    assert find(["downloads/x.jpg"], r"C:\HR\x.jpg", root=None) is None


def test_a_manifest_with_accents_is_read_in_an_ascii_locale(tmp_path):
    (tmp_path / "Zoë").mkdir()
    (tmp_path / "Zoë" / "é.jpg").touch()
    (tmp_path / "list.csv").write_text("path\nZoë/é.jpg\nZoë/É.JPG\nZoë/ü.jpg", encoding="utf-8")
    script = (
        "import sys, pathlib; from core.data.samples import read_samples\n"
        "assert sys.getfilesystemencoding() == 'ascii' or sys.platform == 'darwin'\n"
        "for source in map(pathlib.Path, sys.argv[1:]):\n"
        "    print(ascii([(s.person, s.path.is_file()) for s in read_samples(source)]))"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "list.csv", tmp_path],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"},
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    found, missing = ("Zoë", True), ("Zoë", False)
    assert ran.stdout.splitlines() == [ascii([found, missing]), ascii([found])]
