"""One run of the protocol, as a report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from sklearn.cluster import KMeans

from core.arrays import Bools, Floats
from core.data.lfw import Pair
from core.data.reader import Reader
from core.data.samples import CLEAR, Role, Sample
from core.engine import Engine
from core.errors import DataError
from core.evaluation.alterations import ALTERATIONS
from core.evaluation.baseline import Baseline
from core.evaluation.curves import best_threshold, det
from core.evaluation.decisions import (
    STRANGERS_NAMED,
    Answers,
    false_matches,
    identify,
    shortlist_scores,
    verify,
)
from core.evaluation.face_sets import FaceReader, FaceSet
from core.evaluation.reports.report import Cell, Chart, Estimate, Report, Section, Table
from core.evaluation.stages import BASELINE, COMPLETE, cosine_stages, stage_answers
from core.model.model import Model
from core.scoring.conditions import NONE, is_unusable
from core.scoring.matcher import Matcher
from core.scoring.thresholds import (
    DEFAULT_FALSE_MATCH_RATE,
    DEFAULT_FALSE_NAME_RATE,
    identify_threshold,
    verify_threshold,
)

SMALL_GALLERIES = (10, 100)
TRIALS = 4
"""How many small galleries each stranger is tried against."""
LOOK_ALIKE_GROUP = 100

_MEASURES = ("false matches in 10,000", "genuine accepted (%)")

ByCondition = Mapping[str, FaceSet]


def single_sample(
    reader: Reader,
    engine: Engine,
    samples: Sequence[Sample],
    baseline: Baseline | None = None,
    pairs: Sequence[Pair] = (),
    simpler: Model | None = None,
) -> Report:
    """Enrol the gallery's photos, then run each probe as it is and under each alteration."""
    enrolled, tried = (
        [s for s in samples if s.role == role] for role in (Role.GALLERY, Role.PROBE)
    )
    people = {sample.person for sample in enrolled}
    mated = sum(sample.person in people for sample in tried)
    if not 0 < mated < len(tried):
        raise DataError(
            "This protocol needs gallery photos, probes of people in the gallery, and probes of "
            f"strangers. There are {len(enrolled)}, {mated} and {len(tried) - mated}."
        )
    read = FaceReader(reader, engine, cosine_stages(engine.model, simpler))

    def beside_baseline(
        faces: FaceSet, listed: Sequence[Sample], clear: FaceSet, condition: str = CLEAR
    ) -> FaceSet:
        if baseline is None:
            return faces
        vectors = baseline.embeddings(reader, listed, clear, condition)
        return replace(faces, stages={BASELINE: np.stack([vectors] * 2, axis=1), **faces.stages})

    gallery = read.read(enrolled, "Enrolling", as_references=True)
    gallery = beside_baseline(gallery, enrolled, gallery)
    clear = read.read(tried, "Probes", as_references=False)
    probes = {
        c: beside_baseline(read.altered(tried, clear, c, as_references=True), tried, clear, c)
        for c in (CLEAR, *ALTERATIONS)
    }
    answers = {
        c: dict(stage_answers(engine.model, faces, gallery))
        | {COMPLETE: identify(engine.matcher, faces, gallery)}
        for c, faces in reader.track(probes.items(), "Identifying")
    }
    sections: list[Section] = [
        _misses(answers),
        _det(answers),
        _at_defaults(engine.matcher, probes, gallery),
        _claims(engine.matcher, probes, gallery),
        _verification(engine.matcher, probes, gallery),
        _reported(engine.model, probes),
    ]
    if pairs:
        sections.append(_pairs(FaceReader(reader, engine), baseline, pairs))
    facts: dict[str, str | int] = {
        "model": engine.model.id,
        "people enrolled": len(people),
        "mated probes": mated,
        "stranger probes": len(tried) - mated,
    }
    return Report("Single-sample identification", facts, sections, list(reader.problems.values()))


def _misses(answers: Mapping[str, Mapping[str, Answers]]) -> Table:
    missed = {
        stage: [Estimate.of_share(own[stage].misses()) for own in answers.values()]
        for stage in answers[CLEAR]
    }
    rows: list[list[Cell]] = [[stage, *shares] for stage, shares in missed.items()]
    if BASELINE in missed:
        both = zip(missed[COMPLETE], missed[BASELINE], strict=True)
        rows.append(
            ["kedface / baseline", *(a.value / b.value if b.value else None for a, b in both)]
        )
    note = (
        "A miss is a mated probe that is not named rightly at the threshold that names "
        f"{STRANGERS_NAMED:.0%} of strangers in the same condition. A face not found is a miss."
    )
    return Table("Misses (%)", ["stage", *answers], rows, note)


def _det(answers: Mapping[str, Mapping[str, Answers]]) -> Chart:
    lines = {
        f"{name}, {condition}": det(own[stage].genuine, own[stage].strangers)
        for condition, own in answers.items()
        for name, stage in (("kedface", COMPLETE), ("baseline", BASELINE))
        if stage in own and condition != "poor"
    }
    return Chart("DET", "strangers named", "misses", lines, "log-log")


def _at_defaults(matcher: Matcher, probes: ByCondition, gallery: FaceSet) -> Table:
    everyone = np.ones(len(gallery), bool), np.ones(len(probes[CLEAR]), bool)
    people = len(set(gallery.people))
    plans = {
        f"{n:,}": list(_small_galleries(probes[CLEAR], gallery, n))
        for n in SMALL_GALLERIES
        if n < people
    }
    plans[f"{people:,}"] = [everyone]
    if people >= 4 * LOOK_ALIKE_GROUP:
        plans[f"about {LOOK_ALIKE_GROUP} look-alikes"] = list(_look_alikes(probes[CLEAR], gallery))
    rows: list[list[Cell]] = []
    for name, plan in plans.items():
        for condition, faces in probes.items():
            named, right = [], []
            for enrolled, tried in plan:
                count = max(int(gallery.found[enrolled].sum()), 1)
                threshold = identify_threshold(
                    DEFAULT_FALSE_NAME_RATE, DEFAULT_FALSE_MATCH_RATE, count
                )
                answers = identify(matcher, faces[tried], gallery[enrolled])
                named.append(answers.strangers >= threshold)
                right.append(answers.genuine >= threshold)
            shares = (Estimate.of_share(np.concatenate(hits)) for hits in (named, right))
            rows.append([f"{name}, {condition}", *shares])
    note = "Look-alikes are clusters of the enrolled, each probed by those who fall in it."
    columns = ["people enrolled, probes", "strangers named", "rightly named"]
    return Table("Identification at default settings (%)", columns, rows, note)


def _small_galleries(probes: FaceSet, gallery: FaceSet, size: int) -> Iterator[tuple[Bools, Bools]]:
    """Random galleries, each with the probes of its people and a share of the strangers."""
    rng, people = np.random.default_rng(size), np.unique(gallery.people)
    groups = rng.permutation(people)[: len(people) // size * size].reshape(-1, size)
    stranger = ~np.isin(probes.people, people)
    turn = rng.integers(len(groups), size=len(probes))
    for number, group in enumerate(groups):
        tried = np.isin(probes.people, group) | stranger & ((turn - number) % len(groups) < TRIALS)
        yield np.isin(gallery.people, group), tried


def _look_alikes(probes: FaceSet, gallery: FaceSet) -> Iterator[tuple[Bools, Bools]]:
    def looks(faces: FaceSet) -> Floats:
        return faces.stages.get(BASELINE, faces.probes.vectors)[:, 0]

    clusters = KMeans(len(gallery) // LOOK_ALIKE_GROUP, random_state=0).fit(looks(gallery))
    nearest, stranger = clusters.predict(looks(probes)), ~np.isin(probes.people, gallery.people)
    for cluster in np.unique(clusters.labels_):
        enrolled = clusters.labels_ == cluster
        yield (
            enrolled,
            np.isin(probes.people, gallery.people[enrolled]) | stranger & (nearest == cluster),
        )


def _claims(matcher: Matcher, probes: ByCondition, gallery: FaceSet) -> Table:
    """Each probe claims to be each of the enrolled, with the others as its cohort."""
    threshold = verify_threshold(DEFAULT_FALSE_MATCH_RATE)
    rows: list[list[Cell]] = []
    for condition, faces in probes.items():
        accepted = shortlist_scores(matcher, faces, gallery) >= threshold
        same = faces.people[:, None] == gallery.people
        false = accepted[~same & np.outer(faces.found, gallery.found)]
        rows.append([condition, false.size, 1e4 * false.mean(), Estimate.of_share(accepted[same])])
    return Table("Verification against a subject", ["probes", "impostor pairs", *_MEASURES], rows)


def _verification(matcher: Matcher, probes: ByCondition, gallery: FaceSet) -> Table:
    """Clear references are the gallery. The others are probes, enrolled as they were altered."""
    threshold, cosine, rows = verify_threshold(DEFAULT_FALSE_MATCH_RATE), None, []
    cases = [(condition, CLEAR) for condition in probes]
    cases += [(left, altered) for altered in ALTERATIONS for left in (CLEAR, altered)]
    for left, right in [*cases, ("mask", "sunglasses")]:
        tried, references = probes[left], gallery if right == CLEAR else probes[right]
        same = tried.people[:, None] == references.people
        genuine = same & (tried.paths[:, None] != references.paths)
        if not genuine.any():
            continue
        matches, compared = false_matches(matcher, tried, references, threshold)
        accepted = verify(matcher, tried, references, np.argwhere(genuine)) >= threshold
        row: list[Cell] = [f"{left}, {right}", compared, 1e4 * matches / max(compared, 1)]
        row += [Estimate.of_share(accepted), None, None]
        if BASELINE in tried.stages:
            table = tried.stages[BASELINE][:, 0] @ references.stages[BASELINE][:, 1].T
            cosine = cosine or float(np.quantile(table[~same], 1 - DEFAULT_FALSE_MATCH_RATE))
            row[-2:] = (
                1e4 * float(np.mean(table[~same] > cosine)),
                Estimate.of_share(table[genuine] > cosine),
            )
        rows.append(row)
    columns = [
        "probe, reference",
        "impostor pairs",
        *_MEASURES,
        *(f"baseline: {m}" for m in _MEASURES),
    ]
    note = "The baseline's one threshold is the one that accepts 1 in 10,000 of these clear pairs."
    return Table("Verification against a second photo", columns, rows, note)


def _reported(model: Model, probes: ByCondition) -> Table:
    kinds = NONE, *model.acquisition.conditions.occlusions
    rows: list[list[Cell]] = []
    for condition, faces in probes.items():
        reported = np.array(
            [model.acquisition.conditions.occlusion(p).kind for p in faces.probes.conditions]
        )
        hits = [(reported == kind) & faces.found for kind in kinds]
        hits += [~faces.found, is_unusable(faces.probes.conditions)]
        rows.append([condition, *map(Estimate.of_share, hits)])
    return Table("What is reported (%)", ["probes", *kinds, "no face", "unusable"], rows)


def _pairs(read: FaceReader, baseline: Baseline | None, pairs: Sequence[Pair]) -> Table:
    """Each fold is decided at the threshold that is best on the others."""
    photos = list(dict.fromkeys(photo for pair in pairs for photo in (pair.first, pair.second)))
    faces, row_of = (
        read.read(photos, "Pairs", as_references=True),
        {p: row for row, p in enumerate(photos)},
    )
    rows = np.array([(row_of[pair.second], row_of[pair.first]) for pair in pairs])
    same, folds = np.array([p.same for p in pairs]), np.array([p.fold for p in pairs])
    methods = {"kedface": verify(read.engine.matcher, faces, faces, rows)}
    if baseline:
        methods["baseline"] = np.prod(
            baseline.embeddings(read.reader, photos, faces)[rows], axis=1
        ).sum(axis=1)
    results: list[list[Cell]] = []
    for name, scores in methods.items():
        thresholds = {f: best_threshold(scores[folds != f], same[folds != f]) for f in set(folds)}
        right = (scores >= np.array([thresholds[fold] for fold in folds])) == same
        results.append([name, len(pairs), Estimate.of_share(right)])
    return Table("Pairs", ["method", "pairs", "accuracy (%)"], results)
