import numpy as np
import pytest
from scipy.io import savemat

from core.data.lfw import read_pairs, single_sample_split
from core.data.matrices import read_matrix
from core.data.samples import by_person
from core.errors import DataError

PAIRS = "2\t1\na\t1\t2\na\t1\tb\t3\nc\t1\t12\nc\t1\td\t1\n"


@pytest.mark.parametrize(
    "text", [PAIRS, "\ufeff" + PAIRS.replace("\t", " ").replace("\n", "\r\n\r\n")]
)
def test_pairs_are_read_by_fold(tmp_path, text):
    (tmp_path / "pairs.txt").write_bytes(text.encode())
    pairs = read_pairs(tmp_path / "pairs.txt", tmp_path)
    assert [(pair.fold, pair.same, pair.second.path.name) for pair in pairs] == [
        (0, True, "a_0002.jpg"),
        (0, False, "b_0003.jpg"),
        (1, True, "c_0012.jpg"),
        (1, False, "d_0001.jpg"),
    ]


@pytest.mark.parametrize(
    "text", ["", PAIRS[:-8], PAIRS[4:], PAIRS.replace("12", "x"), "1 1\na 1 2\na 1 b 1"]
)
def test_other_lists_than_whole_folds_of_pairs_are_refused(tmp_path, text):
    (tmp_path / "pairs.txt").write_text(text)
    with pytest.raises(DataError, match="not a whole"):
        read_pairs(tmp_path / "pairs.txt", tmp_path)


def test_each_person_has_one_part_in_the_single_sample_split(tmp_path):
    for person in range(30):
        (tmp_path / f"p{person}").mkdir()
        for photo in range(5):
            (tmp_path / f"p{person}" / f"{photo}.jpg").touch()
    people = by_person(single_sample_split(tmp_path)).values()
    assert {tuple(photo.role for photo in photos) for photos in people} == {
        ("train",) * 5,
        ("gallery", "probe", "probe", "probe"),
        ("probe",) * 4,
    }


def test_matlab_faces_are_stored_by_columns(tmp_path):
    face = np.arange(1024).reshape(32, 32)
    savemat(tmp_path / "set.mat", {"fea": face.ravel("F")[None], "gnd": [[7]]})
    faces, people = read_matrix(tmp_path / "set.mat")
    np.testing.assert_array_equal(faces, face.reshape(1, -1))
    assert people.tolist() == [7]


def test_a_matrix_of_another_size_is_refused(tmp_path):
    savemat(tmp_path / "set.mat", {"fea": np.zeros((2, 4096)), "gnd": [[1], [2]]})
    with pytest.raises(DataError, match="32x32"):
        read_matrix(tmp_path / "set.mat")
