"""`kedface evaluate`. Heavy imports wait for the command, so that `--help` answers at once."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.reports import CacheFolder, Detector, Out, feature_source, job, publish
from app.cli.train import Root, Threads

if TYPE_CHECKING:
    from core.evaluation.paper.kernel_tables import Settings

commands = typer.Typer()
evaluate = typer.Typer(help="Measure methods on labelled photos.", no_args_is_help=True)
commands.add_typer(evaluate, name="evaluate")

REPORT = Path("report")
FEATURES = ["folded-lbp:chi-square", "folded-gabor:rbf"]

Source = Annotated[Path, typer.Argument(help="A folder per person, or a CSV manifest.")]
Lfw = Annotated[Path, typer.Argument(help="LFW's folder, which has a folder per person.")]
Features = Annotated[
    list[str],
    typer.Option(help="NAME:KERNEL (linear, rbf, chi-square). KED uses the first, MKED all."),
]
Shrinkage = Annotated[float, typer.Option(min=1e-6, help="KDA's ridge.")]
Penalty = Annotated[float, typer.Option(min=1e-5, max=1, help="Lambda of the sparse coding.")]
Atoms = Annotated[int, typer.Option(min=0, help="Atoms for each kind of occlusion.")]
Splits = Annotated[int, typer.Option(min=1, help="How many random splits.")]
Probes = Annotated[
    int | None, typer.Option(min=1, help="Test at most this many probe photos in a split.")
]


@evaluate.command()
def photos(
    source: Source,
    out: Out = REPORT,
    feature: Features = FEATURES,
    detector: Detector = "classic",
    train_photos: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Each person's photos to train on and enrol, where no roles are given.",
            show_default="half the usual number, up to 5",
        ),
    ] = None,
    splits: Splits = 10,
    probes: Probes = None,
    cover: Annotated[
        list[str] | None,
        typer.Option(
            help="Also test with this drawn on: mask, sunglasses, scarf, hat or none.",
            show_default="mask and sunglasses, unless the manifest has conditions",
        ),
    ] = None,
    shrinkage: Shrinkage = 0.1,
    penalty: Penalty = 0.001,
    atoms: Atoms = 10,
    root: Root = None,
    cache: CacheFolder = None,
    threads: Threads = None,
) -> None:
    """Identify your own photos by KED, MKED and the methods that the paper compares them with."""
    from core.data.samples import read_samples
    from core.evaluation.paper.splits import Plan, make_splits
    from core.evaluation.protocols.paper_identification import evaluate_identification

    covers = None if cover is None else [kind for kind in map(str.lower, cover) if kind != "none"]
    made = make_splits(read_samples(source, root), Plan(train_photos, splits, probes, covers))
    settings = _settings(feature, shrinkage, penalty, atoms)
    with job(out, cache, threads) as reader:
        features = feature_source(detector, [term.feature for term in settings.terms])
        title = f"Identification: {source.resolve().name}"
        report = evaluate_identification(reader, title, made, features, settings)
    publish(report, out)


@evaluate.command()
def lfw_identification(
    lfw: Lfw,
    out: Out = REPORT,
    feature: Features = FEATURES,
    detector: Detector = "classic",
    splits: Splits = 10,
    probes: Probes = None,
    cache: CacheFolder = None,
    threads: Threads = None,
) -> None:
    """The KED paper's protocol: the people with 6 or more photos, and 5 of each to train."""
    photos(lfw, out, feature, detector, 5, splits, probes, cache=cache, threads=threads)


@evaluate.command()
def lfw_pairs(
    lfw: Lfw,
    pairs: Annotated[Path, typer.Argument(help="LFW's pairs.txt.")],
    out: Out = REPORT,
    feature: Features = FEATURES,
    detector: Detector = "classic",
    people: Annotated[
        int | None,
        typer.Option(min=2, help="Train on only this many, those with most photos. Paper: 300."),
    ] = None,
    shrinkage: Shrinkage = 0.3,
    penalty: Penalty = 0.1,
    atoms: Atoms = 2,
    cache: CacheFolder = None,
    threads: Threads = None,
) -> None:
    """Verify LFW's pairs by MKED and ITML, trained anew for each fold."""
    from core.data.lfw import read_pairs
    from core.data.samples import read_samples
    from core.evaluation.protocols.paper_pairs import evaluate_pairs

    listed, samples = read_pairs(pairs, lfw), read_samples(lfw)
    settings = _settings(feature, shrinkage, penalty, atoms)
    with job(out, cache, threads) as reader:
        features = feature_source(detector, [term.feature for term in settings.terms])
        title = "Verification: LFW pairs"
        report = evaluate_pairs(reader, title, listed, samples, features, settings, people)
    publish(report, out)


@evaluate.command()
def subspaces(
    source: Annotated[
        Path, typer.Argument(help="ORL_32x32.mat or the like, a folder per person, or a manifest.")
    ],
    out: Out = REPORT,
    train_photos: Annotated[
        list[int], typer.Option(min=2, help="Each person's photos to train on. Repeat it.")
    ] = [2, 3, 4, 5, 6],  # noqa: B006 (never changed)
    splits: Splits = 10,
    detector: Detector = "classic",
    root: Root = None,
    cache: CacheFolder = None,
    threads: Threads = None,
) -> None:
    """The DSLFDA paper's protocol, beside PCA, LDA, LPP, LFDA and sparse LDA, at 32x32 pixels."""
    from core.data.matrices import read_matrix
    from core.data.samples import read_samples
    from core.evaluation.protocols.subspaces import evaluate_subspaces, thumbnails

    with job(out, cache, threads) as reader:
        if source.suffix.lower() == ".mat" and source.is_file():
            (faces, people), problems = read_matrix(source), []  # type: ignore[var-annotated]
        else:
            features = feature_source(detector, ["pixels"])
            faces, people, problems = thumbnails(reader, read_samples(source, root), features)
        title = f"Subspaces: {source.resolve().name}"
        report = evaluate_subspaces(
            title, faces, people, train_photos, splits, problems, reader.track
        )
    publish(report, out)


@evaluate.command()
def projections(
    model: Annotated[Path, typer.Argument(help="A model trained with --feature pixels.")],
    out: Out = REPORT,
) -> None:
    """Show a model's projections as images."""
    from core.evaluation.reports.pictures import model_report
    from core.model.file import load_model

    publish(model_report(load_model(model)), out)


def _settings(features: list[str], shrinkage: float, penalty: float, atoms: int) -> "Settings":
    from core.evaluation.paper.kernel_tables import Settings
    from core.training.recipe import Term

    return Settings([Term.parse(feature) for feature in features], shrinkage, penalty, atoms)
