"""Measures a served model on a user's photos. Everyone is tried as a member and a stranger."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.arrays import Words
from core.data.samples import CLEAR, Role, Sample
from core.errors import DataError
from core.evaluation.attempts import Attempts
from core.evaluation.curves import det
from core.evaluation.decisions import identify, verify_all
from core.evaluation.face_sets import FaceReader, FaceSet
from core.evaluation.reports.mistakes import mistakes
from core.evaluation.reports.rate_tables import (
    identification_table,
    labels_table,
    verification_table,
)
from core.evaluation.reports.report import Report, Section, Table, det_chart
from core.scoring.matcher import Matcher


def evaluate_own_photos(
    read: FaceReader, title: str, samples: Sequence[Sample], alterations: Sequence[str]
) -> Report:
    """Measures the model on the probes, and on the clear ones under each of `alterations`."""
    gallery, others = _gallery_and_probes(read, samples)
    read.require_people(gallery, 2)
    model, matcher = read.engine.model, read.engine.matcher
    condition_of = {str(sample.path): sample.condition for sample in samples}
    # Enrolled photos are tried as strangers too, so even a person with one photo contributes.
    photos = FaceSet.joined([others, gallery])
    conditions = np.array([condition_of[path] for path in photos.paths])
    real = {name: photos[conditions == name] for name in dict.fromkeys(conditions.tolist())}
    drawn = {f"drawn {a}": read.altered(real[CLEAR], a) for a in alterations if CLEAR in real}
    probes = real | drawn

    expected = np.array([s.person for s in samples if s.role != Role.PROBE])
    cases = read.reader.progress(probes.items(), "Identifying")
    identified = {name: _identified(matcher, faces, gallery, expected) for name, faces in cases}
    verified = {name: verify_all(matcher, faces, gallery) for name, faces in probes.items()}
    sections: list[Section] = [
        Table(
            "Accuracy",
            ["Method", *(f"Probes: {name}" for name in probes)],
            [[model.id, *(attempts.rank_one() for attempts in identified.values())]],
            "Percent of probes whose own person is ranked first. A face not found is a miss.",
        ),
        identification_table(
            "probes", identified, "Each face is a stranger's once, with its person left out."
        ),
        verification_table("probes", verified),
        labels_table(model, probes),
    ]
    lines = {
        name: det(attempts.genuine_scores, attempts.strangers.scores)
        for name, attempts in identified.items()
        if len(attempts.mated) and len(attempts.strangers)
    }
    if lines:
        sections.append(det_chart("DET", lines, "strangers named", "misses"))
    sections += mistakes(
        [photos],
        Attempts.joined(identified[name] for name in real),
        Attempts.joined(verified[name].false_matches for name in real),
    )
    facts: dict[str, str | int] = {
        "model": model.id,
        "people": len(set(photos.people)),
        "Gallery": f"{len(gallery):,} photos of {len(set(gallery.people)):,} people",
        "other photos": len(others),
    }
    return Report(title, facts, sections, read.problems)


def _gallery_and_probes(read: FaceReader, samples: Sequence[Sample]) -> tuple[FaceSet, FaceSet]:
    """Splits photos by the manifest's roles if it has probes, or else enrols one per person."""
    tried = [sample for sample in samples if sample.role == Role.PROBE]
    if not tried:
        return read.one_enrolled_each(samples)
    enrolled = [sample for sample in samples if sample.role == Role.GALLERY]
    enrolled = enrolled or [sample for sample in samples if sample.role == Role.TRAIN]
    if leaked := {sample.path for sample in enrolled} & {sample.path for sample in tried}:
        raise DataError(
            f"{min(leaked)} is a probe and is also enrolled, which would flatter the result. "
            "Remove one of its rows."
        )
    gallery, probes = (
        read.read(enrolled, "Enrolling", as_references=True),
        read.read(tried, "Probes"),
    )
    return gallery[gallery.usable], probes[probes.readable]


def _identified(matcher: Matcher, probes: FaceSet, gallery: FaceSet, expected: Words) -> Attempts:
    """Identifies the probes. Those of an `expected` person who could not enrol are misses."""
    members = probes[np.isin(probes.people, expected) & ~np.isin(probes.paths, gallery.paths)]
    mated = identify(matcher, members, gallery)
    mated = replace(mated, own_paths=np.where(mated.own_paths == "", mated.paths, mated.own_paths))
    strangers = identify(matcher, probes[probes.found], gallery, as_strangers=True)
    return Attempts.joined([mated, strangers])
