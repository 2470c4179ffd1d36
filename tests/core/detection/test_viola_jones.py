from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from core.data.samples import Sample
from core.detection.landmarks import LandmarkRegressor
from core.detection.search import NetworkSearch
from core.detection.viola_jones import ViolaJones
from core.detection.yunet import YuNet
from core.errors import DataError
from core.images.decode import Photo, open_photo
from core.networks.runtime import Runtime
from core.training.landmark_regression import fit_regressor, gather_examples
from tests.support.photos import opened, placed, saved


@pytest.fixture(scope="module")
def detector():
    return ViolaJones.open()


@pytest.fixture(scope="module")
def yunet(weights_dir):
    return NetworkSearch(YuNet.open(Runtime(weights_dir)))


def faces_in(detector, image):
    return detector.detect(open_photo(saved(image, "JPEG", quality=92)))


def error(landmarks, truth):
    return np.linalg.norm(landmarks - truth, axis=1).mean() / np.linalg.norm(truth[0] - truth[1])


def test_tight_crops_get_landmarks_close_to_yunets(detector, yunet, orl):
    photos = [open_photo(orl(person, 3)) for person in range(1, 41, 4)]
    found = [(detector.detect(photo), yunet.detect(photo)) for photo in photos]
    assert max(error(ours.landmarks, its.landmarks) for (ours,), (its,) in found) < 0.15


@pytest.mark.parametrize("quarters", [1, 2, 3])
def test_a_turned_photo_gives_the_same_landmarks(detector, portrait, quarters):
    pixels = np.asarray(opened(portrait).reduce(2))
    (upright,) = detector.detect(Photo.from_pixels(pixels))
    (turned,) = detector.detect(Photo.from_pixels(np.rot90(pixels, quarters).copy()))
    expected = upright.landmarks
    for turn in range(quarters):
        expected = np.column_stack(
            [expected[:, 1], pixels.shape[1 - turn % 2] - 1 - expected[:, 0]]
        )
    assert error(turned.landmarks, expected) < 0.06


def test_a_face_that_fills_a_large_photo_is_found(detector, orl):
    small = opened(orl(1, 1))
    (face,) = faces_in(detector, small.resize((92 * 30, 112 * 30), Image.Resampling.BILINEAR))
    assert error(face.landmarks / 30, faces_in(detector, small)[0].landmarks) < 0.08


def test_small_faces_in_a_group_are_found_largest_first(detector, orl):
    tiles = [(opened(orl(n + 1, 1)), 100 + 450 * (n % 5), 150 + 350 * (n // 5)) for n in range(20)]
    areas = [face.box.area for face in faces_in(detector, placed((2400, 1600), tiles))]
    assert len(areas) == 20
    assert areas == sorted(areas, reverse=True)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (200, 200)])
def test_noise_holds_no_face(detector, shape):
    noise = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert detector.detect(Photo.from_pixels(noise)) == []


def test_threads_find_what_one_thread_finds(detector, orl):
    def landmarks(person):
        return detector.detect(open_photo(orl(person, 1)))[0].landmarks

    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(landmarks, range(1, 10)))
    np.testing.assert_array_equal(together, [landmarks(person) for person in range(1, 10)])


@pytest.mark.slow
def test_a_regressor_is_learned_from_another_detector(yunet, orl_dir, tmp_path):
    samples = [Sample(orl_dir / f"s{person}" / "1.pgm", str(person)) for person in range(1, 25)]
    examples = gather_examples(samples, yunet)
    regressor, accuracy = fit_regressor(examples)
    assert accuracy.faces == 3
    assert accuracy.mean_error < 0.12

    regressor.save(tmp_path / "landmarks.npz")
    stored = LandmarkRegressor.load(tmp_path / "landmarks.npz")
    np.testing.assert_array_equal(stored.steps, regressor.steps)
    with pytest.raises(DataError, match="at least 10 people"):
        fit_regressor(examples[:3])
