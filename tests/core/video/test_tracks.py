"""Tracks under each packaged model."""

import pytest

from core.model.file import load_model, packaged_model
from core.pipeline.engine import Engine
from core.video.decoding import open_video
from core.video.tracks import examined_frames, follow
from tests.support.videos import mp4, walk


@pytest.mark.slow
@pytest.mark.parametrize("model", ["neural", "embedded", "classic"])
def test_people_who_take_turns_in_one_place_have_a_track_each(model, runtime, orl):
    engine, people = Engine.open(load_model(packaged_model(model)), runtime), range(1, 41, 2)
    frames = [frame for person in (*people, 1) for frame in walk(orl(person, 1), 2, 50, 53)]
    tracks = follow(engine, examined_frames(engine, open_video(mp4(frames))))
    assert [track.frames for track in tracks] == [4] + [2] * (len(people) - 1)
