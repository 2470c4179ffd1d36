"""What identify and verify decided about a face, in the words that people read."""

from dataclasses import dataclass
from pathlib import Path

from app.client.connection import Json
from app.client.terminal import printable

HEADS = ("photo", "box", "cover", "score", "threshold", "result")


@dataclass(frozen=True)
class Verdict:
    box: dict[str, float]
    cover: str
    passed: bool
    result: str
    score: float | None
    """None where nobody is enrolled."""
    threshold: float

    @property
    def label(self) -> str:
        facts = [] if self.cover == "none" else [self.cover]
        if self.score is not None:
            facts.insert(0, f"{self.score:.3f} {'≥' if self.passed else '<'} {self.threshold:.3f}")
        return f"{self.result}\n{', '.join(facts)}".strip()

    @property
    def cells(self) -> tuple[str, ...]:
        box = "{width:.0f}x{height:.0f}+{x:.0f}+{y:.0f}".format(**self.box)
        score = "-" if self.score is None else f"{self.score:.3f}"
        return (box, self.cover, score, f"{self.threshold:.3f}", self.result)


def rows_of(photo: Path, verdicts: list[Verdict]) -> list[tuple[str, ...]]:
    """A photo's rows under `HEADS`."""
    faces = [verdict.cells for verdict in verdicts] or [("-", "-", "-", "-", "no face")]
    return [tuple(map(printable, (photo, *cells))) for cells in faces]


def identified(answer: Json) -> list[Verdict]:
    verdicts = []
    for face in answer["faces"]:
        match, best = face["match"], face["candidates"][:1]
        names = [one["subject"] for one in (match, *face["near_ties"])] if match else ["unknown"]
        score = best[0]["score"] if best else None
        verdicts.append(_verdict(face, bool(match), " or ".join(names), score, face["threshold"]))
    return verdicts


def verified(answer: Json) -> list[Verdict]:
    result = "match" if answer["match"] else "no match"
    return [_verdict(answer["face"], answer["match"], result, answer["score"], answer["threshold"])]


def _verdict(
    face: Json, passed: bool, result: str, score: float | None, threshold: float
) -> Verdict:
    return Verdict(face["box"], face["occlusion"]["kind"], passed, result, score, threshold)
