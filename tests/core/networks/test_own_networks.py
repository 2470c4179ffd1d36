"""The packaged networks that `kedface distil` made, on people whom they have never seen."""

import numpy as np
import pytest

from core.arrays import unit
from core.detection.search import NetworkSearch
from core.detection.yunet import YuNet
from core.embedding.own_network import OwnNetwork
from core.images.decode import Photo, open_photo
from core.images.geometry import resize, shift
from core.images.view import View
from core.networks.runtime import Runtime
from core.networks.weights import OWN_DETECTOR, OWN_EMBEDDER
from core.training.augment.occlusions import draw_occlusion

PEOPLE = range(2, 26, 2)
UNUSABLE, MASK, SUNGLASSES = 1, 2, 3


@pytest.fixture(scope="module")
def detector():
    return NetworkSearch(YuNet.student(Runtime()))


@pytest.fixture(scope="module")
def embedder():
    return OwnNetwork.open(Runtime())


def only_face(detector, photo):
    (face,) = detector.detect(photo)
    return View(photo, face.landmarks)


@pytest.fixture(scope="module")
def views(detector, orl):
    """Two photos of each person, one after the other."""
    return [only_face(detector, open_photo(orl(p, n))) for p in PEOPLE for n in (1, 2)]


def test_both_fit_in_five_megabytes():
    assert OWN_DETECTOR.path.stat().st_size + OWN_EMBEDDER.path.stat().st_size <= 5_000_000


@pytest.mark.parametrize("scale", [0.16, 0.3, 0.6, 1])
def test_landmarks_agree_with_the_teacher_in_the_middle_of_a_frame(
    detector, portrait, weights_dir, scale
):
    view = shift(320, 240) @ resize(scale) @ shift(-256, -220)
    frame = Photo.from_pixels(open_photo(portrait).warp(view, 640, 480))
    taught = only_face(NetworkSearch(YuNet.open(Runtime(weights_dir))), frame).landmarks
    errors = np.linalg.norm(only_face(detector, frame).landmarks - taught, axis=1)
    assert errors.mean() < 0.15 * np.linalg.norm(taught[0] - taught[1])


def test_each_photo_is_nearest_to_the_other_of_its_person(embedder, views):
    embeddings = unit(embedder(views)["embedding"])
    nearest = (embeddings[::2] @ embeddings[1::2].T).argmax(axis=1)
    assert nearest.tolist() == list(range(len(PEOPLE)))


def test_bare_faces_are_usable_and_not_occluded(embedder, views):
    assert (embedder(views)["conditions"][:, [UNUSABLE, MASK, SUNGLASSES]] < 0).all()


@pytest.mark.parametrize(("kind", "column"), [("mask", MASK), ("sunglasses", SUNGLASSES)])
def test_occluded_faces_are_found_and_labelled(detector, embedder, views, kind, column):
    rng = np.random.default_rng(0)
    drawn = (draw_occlusion(v.photo.pixels(), v.landmarks, kind, rng) for v in views[::2])
    found = [only_face(detector, Photo.from_pixels(pixels)) for pixels in drawn]
    assert (embedder(found)["conditions"][:, column] > 0).mean() >= 0.9
