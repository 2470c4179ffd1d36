"""Closed-set identification by every method of the KED paper's comparisons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from core.arrays import Floats, Ints
from core.data.reader import Reader
from core.evaluation.paper.compared_methods import Fitted, Rows, fit_methods
from core.evaluation.paper.feature_rows import FeatureRows, FeatureSource, Variant, read_features
from core.evaluation.paper.kernel_tables import Settings
from core.evaluation.paper.outcomes import Outcome, accuracy, curves, dimension_chart, dimensions
from core.evaluation.paper.splits import Split, usable_pairs
from core.evaluation.people import too_few
from core.evaluation.reports.pictures import occlusion_pictures
from core.evaluation.reports.report import Cell, Report, Section, Table
from core.methods.baselines import nearest_neighbour


@dataclass(frozen=True)
class _Results:
    """The results gathered so far. Each list has an entry for each split."""

    outcomes: dict[str, dict[str, list[Outcome]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list))
    )
    """The outcomes by condition, and then by method."""
    seconds: dict[str, list[tuple[float, float]]] = field(default_factory=lambda: defaultdict(list))
    by_dimension: dict[str, list[dict[int, float]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    kernel_weights: list[tuple[float, ...]] = field(default_factory=list)


def evaluate_identification(
    reader: Reader,
    title: str,
    splits: Sequence[Split],
    source: FeatureSource,
    settings: Settings,
) -> Report:
    described = read_features(reader, source, [one for split in splits for one in split.variants])
    results = _Results()
    for split in reader.progress(splits, "Training and testing"):
        _run(split, described, settings, results)

    first = splits[0]
    enrolled = {variant.sample.person for variant in first.gallery}
    probes = [variant.sample for variant in first.probes if variant.occlusion is None]
    facts = settings.facts(source, results.kernel_weights)
    facts |= {
        "Splits": len(splits),
        "Training photos": len(first.train),
        "Gallery": f"{len(first.gallery):,} photos of {len(enrolled):,} people",
        "Probe photos in a split": len(probes),
        "Strangers among them": sum(probe.person not in enrolled for probe in probes),
    }
    sections: list[Section] = [_accuracy_table(results), _time_table(results)]
    for condition, methods in results.outcomes.items():
        sections += curves(methods, condition)
    note = "The nearest neighbour by cosine in the leading directions, over all usable probes."
    sections.append(dimension_chart(results.by_dimension, note))
    sections += occlusion_pictures(described, usable_pairs(first.occlusions, described))
    return Report(title, facts, sections, described.problems)


def _run(split: Split, described: FeatureRows, settings: Settings, results: _Results) -> None:
    train, gallery, probes = map(described.usable, (split.train, split.gallery, split.probes))
    trained, labels = np.unique(_people(train), return_inverse=True)
    people, classes = np.unique(_people(gallery), return_inverse=True)
    if min(len(trained), len(people)) < 2 or not probes:
        raise too_few("two people to train on, two to enrol and one probe", described.problems)
    rows = Rows(
        described.at(train),
        labels,
        described.at(gallery),
        classes,
        described.at(probes),
        [described.pairs_at(pairs) for pairs in usable_pairs(split.occlusions, described).values()],
    )
    fitted = fit_methods(described.features, rows, settings)
    results.kernel_weights.append(fitted.kernel_weights)

    numbers = {person: number for number, person in enumerate(people.tolist())}
    truth = np.array([numbers.get(person, -1) for person in _people(probes)])
    conditions = np.array([probe.condition for probe in probes])
    enrolled = set(_people(split.gallery))
    due = [probe.condition for probe in split.probes if probe.sample.person in enrolled]
    for name, method in fitted.methods.items():
        scores, *seconds = method.timed(rows.probes)
        results.seconds[name].append((seconds[0], seconds[1]))
        for condition in dict.fromkeys(probe.condition for probe in split.probes):
            chosen = conditions == condition
            failures = due.count(condition) - int((truth[chosen] >= 0).sum())
            outcome = Outcome.of(scores[chosen], truth[chosen], failures)
            results.outcomes[condition][name].append(outcome)
    _by_dimension(fitted, rows, truth, results)


def _by_dimension(fitted: Fitted, rows: Rows, truth: Ints, results: _Results) -> None:
    def share(probes: Floats, gallery: Floats) -> float:
        named = nearest_neighbour(probes, gallery, rows.classes).argmax(axis=1)
        return float((named == truth).sum() / max((truth >= 0).sum(), 1))

    for name, space in fitted.spaces.items():
        probes, gallery = space.project(rows.probes), space.project(rows.gallery)
        sizes = dimensions(probes.shape[1])
        results.by_dimension[name].append({k: share(probes[:, :k], gallery[:, :k]) for k in sizes})


def _accuracy_table(results: _Results) -> Table:
    rows = [
        [name, *(accuracy(methods[name]) for methods in results.outcomes.values())]
        for name in results.seconds
    ]
    note = (
        "Percent of probes ranked first, with a 95% interval. A probe whose photo cannot be "
        "used is a miss. Occlusions are drawn after the face has been found."
    )
    return Table("Accuracy", ["Method", *(f"Probes: {c}" for c in results.outcomes)], rows, note)


def _time_table(results: _Results) -> Table:
    rows: list[list[Cell]] = []
    for name, seconds in results.seconds.items():
        projecting, classifying = (1000 * np.median(seconds, axis=0)).tolist()
        rows.append([name, projecting, classifying, projecting + classifying])
    note = "Milliseconds of processor time from the features on, with probes taken in batches."
    return Table("Time per probe", ["Method", "Projecting", "Classifying", "Both"], rows, note)


def _people(variants: Sequence[Variant]) -> list[str]:
    return [variant.sample.person for variant in variants]
