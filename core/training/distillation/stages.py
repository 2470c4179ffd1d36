"""Trains both networks from labelled photos. Each stage's result is saved in the work folder."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from core.data.cache import Arrays
from core.data.lfw import is_train_person
from core.data.reader import Reader, first_of_each
from core.data.samples import Sample
from core.detection.search import NetworkSearch
from core.detection.yunet import YuNet
from core.embedding.sface import SFace
from core.networks.runtime import Runtime
from core.progress import Progress
from core.training.distillation.composites import Compositor
from core.training.distillation.detector_student import DetectorStudent, detector_loss
from core.training.distillation.embedder_student import EmbedderStudent, embedder_loss
from core.training.distillation.export import export_detector, export_embedder
from core.training.distillation.optimisation import LEARNING_RATE, optimise
from core.training.distillation.overlays import Overlays, render_non_faces, render_overlays
from core.training.distillation.portraits import Portraits, label_portraits
from core.training.distillation.scenes import SceneMaker
from core.training.distillation.training_crops import CropMaker
from core.training.distillation.validation import Figures, validate
from core.training.distillation.work_folder import cached

_PHOTOS_PER_PERSON = 40
_COMPOSITES_PER_FILE = 5000
_MOST_OVERLAYS = 600


@dataclass(frozen=True)
class Effort:
    composites: int
    detector_steps: int
    embedder_steps: int


def distil(
    samples: Sequence[Sample],
    effort: Effort,
    out: Path,
    work: Path,
    runtime: Runtime,
    progress: Progress,
) -> list[Figures]:
    """Write `detector.onnx` and `embedder.onnx` to `out`, learning from train people alone."""
    samples = first_of_each([s for s in samples if is_train_person(s.person)], _PHOTOS_PER_PERSON)
    work /= _fingerprint(samples)
    yunet, sface = YuNet.open(runtime), SFace.open(runtime)
    label = partial(
        label_portraits, samples, NetworkSearch(yunet), yunet, sface, Reader(progress=progress)
    )
    portraits, held_out = Portraits(**cached(work / "portraits.npz", label)).split()
    count = min(len(portraits), _MOST_OVERLAYS)
    render = partial(render_overlays, portraits, count, np.random.default_rng(2))
    overlays = Overlays(**cached(work / "overlays.npz", render))
    render = partial(render_non_faces, portraits, count, np.random.default_rng(3))
    non_faces = cached(work / "non-faces.npz", render)["pixels"]

    detector, scenes = _seeded(DetectorStudent), SceneMaker(portraits, overlays, non_faces)
    steps = effort.detector_steps
    loss = partial(detector_loss, detector, scenes.first_batch)
    optimise(detector, loss, steps, work / f"detector-{steps}.pt", progress)
    loss = partial(detector_loss, detector, scenes.second_batch)
    checkpoint = work / f"detector-{steps}-second-round.pt"
    optimise(detector, loss, math.ceil(0.6 * steps), checkpoint, progress, LEARNING_RATE / 2)
    export_detector(detector, out / "detector.onnx")

    composites = _composites(portraits, effort.composites, sface, work, progress)
    checkpoint = work / f"embedder-{effort.composites}-{effort.embedder_steps}.pt"
    embedder, crops = (
        _seeded(EmbedderStudent),
        CropMaker(portraits, composites, overlays, non_faces),
    )
    loss = partial(embedder_loss, embedder, crops)
    optimise(embedder, loss, effort.embedder_steps, checkpoint, progress)
    export_embedder(embedder, out / "embedder.onnx")

    if not held_out:
        return []
    search = NetworkSearch(YuNet.student(runtime, out / "detector.onnx"))
    return validate(held_out, search, runtime.session(out / "embedder.onnx"), progress)


def _fingerprint(samples: Sequence[Sample]) -> str:
    """Returns a hash of the list of photos, so that a run never resumes work on other photos."""
    listing = [(s.person, s.path.name, s.path.stat().st_size) for s in samples]
    return hashlib.sha256(repr(listing).encode()).hexdigest()[:12]


def _seeded(network: type[nn.Module]) -> nn.Module:
    torch.manual_seed(0)
    return network()


def _composites(
    portraits: Portraits, count: int, sface: SFace, work: Path, progress: Progress
) -> list[Arrays]:
    compositor, files = Compositor(portraits), []
    for number in progress(
        range(math.ceil(count / _COMPOSITES_PER_FILE)), "Labelling composite faces"
    ):
        size = min(count - number * _COMPOSITES_PER_FILE, _COMPOSITES_PER_FILE)
        label = partial(compositor.labelled, size, sface, np.random.default_rng([1, number]))
        files.append(cached(work / f"composites-{number}-{size}.npz", label))
    return files
