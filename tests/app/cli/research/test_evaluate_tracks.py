"""The track protocol, on a few of ORL's people."""

from dataclasses import replace

from core.data.cache import Cache
from core.data.reader import Reader
from core.data.samples import Role, Sample
from core.evaluation.face_sets import FaceReader
from core.evaluation.protocols.tracks import evaluate_tracks


def test_a_track_is_one_decision_and_misses_no_more_than_one_frame(
    engine, orl_dir, tmp_path, monkeypatch
):
    def photo(person, number, role):
        return Sample(orl_dir / f"s{person}" / f"{number}.pgm", f"s{person}", role=role)

    samples = [photo(person, 1, Role.GALLERY) for person in (1, 3, 7)]
    samples += [photo(person, 1, Role.PROBE) for person in (1, 3, 5)]
    samples.append(
        replace(samples[2], path=orl_dir / "s7" / "1.pgm", person="impostor", role=Role.PROBE)
    )
    read = FaceReader(Reader(cache=Cache(tmp_path)), engine)
    report = evaluate_tracks(read, samples, [15], any_frame_clips=1)
    monkeypatch.delattr("core.evaluation.protocols.tracks.filmed")  # a second run films nothing
    assert evaluate_tracks(read, samples, [15], any_frame_clips=1).tables == report.tables
    [table] = report.tables
    track, middle, every = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    assert (track["clips"], track["of enrolled people"], every["clips"]) == (4, 2, 1)
    assert track["decisions a clip"] < 1.5 < 5 < every["decisions a clip"]
    assert track["missed (%)"].value == 0 <= middle["missed (%)"].value
    assert track["strangers named (%)"].value == 0.25  # s7, under another label
    assert "synthetic" in table.note
