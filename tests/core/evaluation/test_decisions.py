"""The evaluation's decisions are the service's, and its short cuts change none of them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from core.data.cache import Cache
from core.data.reader import Reader
from core.data.samples import Role, Sample
from core.errors import DataError
from core.evaluation import decisions
from core.evaluation.attempts import Attempts, Verifications
from core.evaluation.comparison import Measured, compare_models, verdict
from core.evaluation.face_sets import FaceReader, FaceSet
from core.evaluation.galleries import with_all_enrolled, with_some_enrolled
from core.evaluation.people import is_lfw, selected, with_single_sample_roles
from core.evaluation.protocols.groups import read_groups
from core.evaluation.screening import may_reach
from core.images.decode import open_photo
from core.scoring.camera_margin import CameraMargin


@pytest.fixture(scope="module")
def samples(orl_dir):
    return [Sample(orl_dir / f"s{p}/{n}.pgm", f"s{p}") for p in range(1, 17, 2) for n in (1, 2, 3)]


@pytest.fixture(scope="module")
def read(engine, tmp_path_factory):
    return FaceReader(Reader(cache=Cache(tmp_path_factory.getbasetemp() / "features")), engine)


@pytest.fixture(scope="module")
def sets(read, samples):
    """A gallery, and the other photos both clear and masked."""
    gallery, clear = read.one_enrolled_each(samples)
    return gallery, FaceSet.joined([clear, read.altered(clear, "mask")])


def lax(matcher, shift):
    calibration = matcher.calibration
    lowered = replace(calibration, levels=calibration.levels - shift, margin=CameraMargin.flat())
    return replace(matcher, calibration=lowered)


def test_scores_are_those_of_the_engines_own_calls(engine, sets):
    gallery, probes = sets[0][np.arange(3)], sets[1][np.arange(4)]

    def found(path):
        photo = open_photo(Path(path).read_bytes())
        return photo, engine.detect(photo)[0]

    templates = [engine.enrol(*found(path)).template for path in gallery.paths]
    attempts = decisions.identify(engine.matcher, probes, gallery)
    for row, path in enumerate(probes.paths):
        photo, face = found(path)
        (probe,) = engine.describe(photo, [face])
        best = engine.matcher.identify(probe.template, templates, list(gallery.people), 3)[0]
        assert best.subject == attempts.candidates[row]
        assert best.score == pytest.approx(attempts.scores[row], abs=0.002)


@pytest.mark.parametrize("shift", [0, 0.15, 0.3])
def test_short_cuts_change_no_decision(engine, sets, shift, monkeypatch):
    (gallery, probes), matcher = sets, lax(engine.matcher, shift)
    whole, screened = (
        decisions.identify(matcher, probes, gallery, as_strangers=True, screened=screen)
        for screen in (False, True)
    )
    assert (whole.candidates != whole.people).all()
    assert whole.accepted.tolist() == screened.accepted.tolist()

    monkeypatch.setattr(decisions, "_RUN", 20)
    monkeypatch.setattr(decisions, "_PAIRS_AT_ONCE", 160)
    impostors = probes.people[:, None] != gallery.people
    every = decisions.verify(matcher, probes, gallery, np.argwhere(impostors))
    verified = decisions.verify_all(matcher, probes, gallery)
    assert len(verified.false_matches) == every.accepted.sum() >= 100 * (shift - 0.2)
    assert (verified.impostor_pairs.sum(), len(verified.genuine)) == (32 * 7, 32)
    for threshold in np.quantile(every.scores, [0.5, 0.9, 0.99]):
        possible = may_reach(matcher, probes.probes, gallery.references, threshold)[impostors]
        assert possible[every.scores >= threshold].all()


def test_many_unusable_faces_do_not_hide_the_false_matches_of_others(engine, sets):
    (gallery, probes), matcher = sets, lax(engine.matcher, 0.3)
    copies = gallery[np.arange(800) % 8]  # under another name, they rank above every real pair
    copies.probes.conditions[:, 1] = 1
    copies = replace(copies, people=np.full(800, "dark"))
    alone, beside = (
        decisions.verify_all(matcher, faces, gallery).false_matches
        for faces in (probes, FaceSet.joined([copies, probes]))
    )
    assert len(beside) == len(alone) > 0


def test_everyone_is_enrolled_in_turn_and_no_enrolled_photo_is_a_probe(engine, sets):
    gallery, probes = sets
    photos = FaceSet.joined([gallery, probes[np.arange(16)]])
    alone = with_some_enrolled(engine.matcher, photos, gallery, 1, 8)
    assert (len(alone.mated), len(alone.strangers)) == (8 * 2, 8 * 21)
    assert set(alone.mated.people) == set(gallery.people)
    together = with_all_enrolled(engine.matcher, photos, gallery, 1)
    assert (len(together.mated), len(together.strangers)) == (16, 24)


def test_a_model_that_only_equals_the_packaged_one_is_not_advised(read, engine, samples):
    lines = compare_models(read.reader, engine, engine, samples).splitlines()
    assert "8 people left out" in lines[0]
    assert lines[1].startswith("  Ranked first, clear: new 100.0 (80.6 to 100.0), packaged 100.0")
    assert lines[-1].startswith("Use the packaged model")


def attempts(right, named, stranger_scores=()):
    """One probe of each of ten people, then strangers."""
    strangers, scores = len(stranger_scores), np.array(stranger_scores, float)
    people = np.arange(10 + strangers).astype(str)
    candidates = np.where(np.arange(len(people)) < right, people, "other")
    own = np.where(np.arange(len(people)) < 10, people, "")
    scores = np.append(np.where(np.arange(10) < named, 0.975, 0.1), scores)
    return Attempts(people, people, own, candidates, candidates, scores, scores > 0.5, scores < 0)


@pytest.mark.parametrize(
    ("new", "advice"),
    [
        (attempts(10, 10, [0.1]), "Use the new model"),
        (attempts(10, 6, [0.1]), "not better beyond chance"),
        (attempts(8, 8, [0.1]), "not better beyond chance"),  # it names more, and ranks worse
        (attempts(10, 10, [0.9]), "accepts more impostors"),
    ],
)
def test_the_new_model_must_be_better_beyond_chance_and_as_safe(new, advice):
    def measured(one):
        return Measured({"clear": one}, Verifications(one, one[one.withheld], one.people, []))

    assert advice in verdict(measured(new), measured(attempts(9, 2, [0.1])))


def test_a_miss_is_a_wrong_name_or_a_weak_score():
    strangers = np.linspace(0, 0.99, 100)  # the best two are named: 0.98 and 0.99
    assert attempts(2, 4, strangers).misses().tolist() == [False] * 2 + [True] * 8
    assert attempts(4, 3, strangers).misses().tolist() == [False] * 3 + [True] * 7


def photos_of(*people, name="{}_000{}.jpg"):
    return [Sample(Path(p, name.format(p, n)), p) for p in people for n in (1, 2)]


def test_only_lfw_itself_is_halved():
    lfw = photos_of("Aaron_Eckhart", "George_W_Bush", *"abcdefgh")
    assert selected(lfw, None)[1] == "lfw-test"
    assert sum(len(selected(lfw, half)[0]) for half in ("lfw-test", "lfw-train")) == len(lfw)
    assert not is_lfw(photos_of("George_W_Bush", name="{1}.jpg"))
    own = photos_of(*"abcdef")
    assert selected(own, None) == (own, "all")
    roles = with_single_sample_roles(own)
    assert len(roles) == 12
    assert [s.person for s in roles if s.role == Role.GALLERY] == list("acdf")


def test_people_are_kept_by_their_number_and_frames_with_no_light_are_dropped():
    listed = [*photos_of("yaleB01", "s10", "003"), Sample(Path("P00_Ambient.pgm"), "yaleB01")]
    assert [s.person for s in selected(listed, "odd")[0]] == ["yaleB01"] * 2 + ["003"] * 2
    with pytest.raises(DataError, match="'x' has none"):
        selected(photos_of("x"), "even")


def test_groups_are_read_as_a_spreadsheet_saves_them(tmp_path):
    table, people = tmp_path / "groups.csv", [f"{n:03}" for n in range(1, 15)]
    rows = [f"{n};{20 + n};{['North', 'north ', 'South'][n % 3]}" for n in range(1, 16)]
    table.write_text("\n".join(["Staff", "Face_ID;Age;Site", *rows]))
    assert {name: len(group) for name, group in read_groups(table, people).items()} == {
        "Site: north": 9,
        "Site: south": 5,
    }
    assert len(read_groups(table, people, ["age"])) == 14
    with pytest.raises(DataError, match="no column 'team', only: Age, Site"):
        read_groups(table, people, ["team"])
    with pytest.raises(DataError, match="no group for any of the people"):
        read_groups(table, ["x"])
