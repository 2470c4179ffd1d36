"""`python -m benchmarks.real_clips FOLDER`: `/v1/track` and `kedface watch` on filmed people.

Each clip has a collection of its own, in which people are enrolled from one frame of another clip.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import typer

from app.client.connection import Connection, Json
from app.settings import load_settings
from benchmarks.bench import kedface
from benchmarks.servers import ROOT, running
from core.detection.detector import Box
from core.images.decode import encode_jpeg
from core.video.decoding import open_video


@dataclass(frozen=True)
class Labels:
    people: Mapping[str, tuple[float, float]]
    """Everyone whose face shows, and between which shares of the frame's width it stays."""
    enrol_at: int | None = None
    """A frame from which they can be enrolled."""

    def person_at(self, share: float) -> str | None:
        return next((n for n, (left, right) in self.people.items() if left <= share < right), None)


_LEFT, _RIGHT, _ALL = (0, 0.5), (0.5, 1), (0, 1)
CLIPS = {
    "head-pose-face-detection-female.gif": Labels({"a": _ALL}, enrol_at=16),
    "head-pose-face-detection-male.gif": Labels({"b": _ALL}, enrol_at=0),
    "head-pose-face-detection-female-and-male.gif": Labels({"a": _LEFT, "b": _RIGHT}, enrol_at=0),
    "face-demographics-walking-and-pause.gif": Labels(
        {"a": (0, 0.35), "c": (0.35, 0.58), "d": (0.58, 1)}
    ),
    "face-demographics-walking.gif": Labels({"e": (0.3, 0.6), "f": (0.6, 1)}),
    "classroom.gif": Labels({"g": (0, 0.22), "h": (0.22, 0.4), "i": (0.4, 0.6), "j": (0.6, 1)}),
    "one-by-one-person-detection.mp4": Labels({}),
}
"""Model-labelled."""


def rows(folder: Path, clips: Mapping[str, Labels], model: str) -> Iterator[dict[str, object]]:
    """For those of the clips that the folder holds."""
    clips = {name: labels for name, labels in clips.items() if (folder / name).exists()}
    with tempfile.TemporaryDirectory() as work:
        settings = {"data_dir": work, "model": model, "weights_dir": load_settings().weights_dir}
        program = kedface({name: str(value) for name, value in settings.items() if value})
        with running(program, Path(work) / "server.log") as server:
            url = f"http://127.0.0.1:{server.port}"
            for number, (name, labels) in enumerate(clips.items()):
                path = folder.absolute() / name
                others = {folder / other: clips[other] for other in clips if other != name}
                with Connection(url, program.key, f"clip-{number}") as service:
                    service.send("POST", "collections", {"name": service.collection})
                    enrolled = _enrol(service, others)
                    tracks = service.upload("track", {"video": path.read_bytes()})["tracks"]
                found = {
                    "tracks": [track | {"box": track["face"]["box"]} for track in tracks],
                    "visits": _watch(path, url, program.key, service.collection),
                }
                width = next(open_video(path.read_bytes()).frames()).width
                row: dict[str, object] = {"clip": name, "people": len(labels.people)}
                row["enrolled"] = len(enrolled & labels.people.keys())
                for kind, decisions in found.items():
                    row |= _counts(kind, decisions, labels, width)
                yield row


def _enrol(service: Connection, clips: Mapping[Path, Labels]) -> set[str]:
    """Each person once, from the first clip that can do it."""
    enrolled = set[str]()
    for path, labels in clips.items():
        if labels.enrol_at is None:
            continue
        frame = next(islice(open_video(path.read_bytes()).frames(), labels.enrol_at, None))
        for person in sorted(labels.people.keys() - enrolled):
            left, right = (round(share * frame.width) for share in labels.people[person])
            photo = encode_jpeg(frame.pixels()[:, left:right])
            service.upload("enroll", {"image": photo, "subject": person})
            enrolled.add(person)
    return enrolled


def _watch(path: Path, url: str, key: str, collection: str) -> list[Json]:
    command = [sys.executable, "-m", "app.cli.main", "watch", str(path), "--json"]
    command += ["--url", url, "--key", key, "--collection", collection]
    done = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE)
    return [json.loads(line) for line in done.stdout.splitlines()]


def _counts(kind: str, decisions: list[Json], labels: Labels, width: int) -> dict[str, object]:
    people = [labels.person_at(Box(**one["box"]).centre[0] / width) for one in decisions]
    names = [one["match"] and one["match"]["subject"] for one in decisions]
    rightly = [name == person for name, person in zip(names, people, strict=True) if name]
    return {
        kind: len(decisions),
        f"people with one of the {kind}": sum(people.count(one) == 1 for one in labels.people),
        f"{kind} named": sum(rightly),
        f"{kind} named wrongly": len(rightly) - sum(rightly),
    }


def main(folder: Path, model: str = "neural") -> None:
    table = list(rows(folder, CLIPS, model))
    if not table:
        raise typer.BadParameter(f"The folder holds none of: {', '.join(CLIPS)}")
    lines = [list(table[0]), ["---"] * len(table[0]), *(map(str, row.values()) for row in table)]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n")


if __name__ == "__main__":
    typer.run(main)
