"""The packaged classic model on strangers who share the enrolled people's camera.

Its floor was set on ORL's people 1 to 30, so the strangers here are the other ten.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from core.engine import Engine
from core.images.decode import Photo, open_photo
from core.model.file import load_model, packaged_model
from core.networks.runtime import Runtime
from core.scoring.thresholds import (
    DEFAULT_FALSE_MATCH_RATE,
    DEFAULT_FALSE_NAME_RATE,
    identify_threshold,
)
from core.training.recipe import DEFAULTS

MEMBERS, STRANGERS = range(1, 31), range(31, 41)


@pytest.fixture(scope="module")
def classic():
    return Engine.open(load_model(packaged_model("classic")), Runtime())


@pytest.fixture(scope="module")
def faces(classic, orl):
    wanted = [*product(MEMBERS, (1, 2, 3)), *product(STRANGERS, range(1, 11))]
    photos = {key: open_photo(orl(*key)) for key in wanted}
    return {key: classic.enrol(photo, classic.detect(photo)[0]) for key, photo in photos.items()}


@pytest.mark.parametrize("size", [1, 3, 10])
def test_small_galleries_name_their_members_and_no_strangers(classic, faces, size):
    threshold = identify_threshold(DEFAULT_FALSE_NAME_RATE, DEFAULT_FALSE_MATCH_RATE, size)

    def name(photo, people):
        templates = [faces[person, 1].template for person in people]
        best = classic.matcher.identify(faces[photo].probe, templates, people, size)[0]
        return best.subject if best.score >= threshold else None

    galleries = np.reshape(MEMBERS, (-1, size)).tolist()
    right = [name((p, n), people) == p for people in galleries for p in people for n in (2, 3)]
    wrong = [name(photo, g) for g in galleries for photo in product(STRANGERS, range(1, 11))]
    named = len(wrong) - wrong.count(None)
    print(f"Galleries of {size}: {sum(right)} of {len(right)}; strangers {named} of {len(wrong)}")
    assert np.mean(right) >= 0.5
    assert named <= 1  # of 3,000 comparisons, for which the default rate allows 0.3


def test_the_edge_of_a_tight_crop_does_not_make_people_alike(classic, faces, orl):
    def likeness(margin):
        keys = []
        for person in STRANGERS:
            pixels = open_photo(orl(person, 1)).pixels()
            padded = np.pad(pixels, [(margin, margin), (margin, margin), (0, 0)], "edge")
            face = faces[person, 1].probe.face
            moved = replace(face, landmarks=face.landmarks + margin)
            keys.append(classic.describe(Photo.from_pixels(padded), [moved])[0].search_vector)
        return np.inner(keys, keys)[np.triu_indices(len(keys), 1)].mean()

    assert likeness(0) < likeness(60) + 0.02


def test_it_is_the_default_recipes_and_holds_nobodys_features(classic):
    model, recipe = classic.model, DEFAULTS["classic"]
    assert (model.features, model.calibration.floor) == (recipe.features, recipe.floor)
    assert all(term.basis is None for term in model.projection.maps)
