"""The model file: a ZIP of `model.json` and NumPy arrays. Opening one runs no code from it."""

import io
import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_args

import numpy as np

from core.arrays import Floats
from core.detection.realign import Realigner
from core.errors import ModelFileError
from core.methods.chi_square import ChiSquareKernel
from core.methods.kda import Projection
from core.methods.kernel_space import KernelMap
from core.methods.kernels import Kernel, Linear, Rbf
from core.model.model import Model
from core.pipelines import Pipeline
from core.scoring.calibration import Calibration
from core.scoring.conditions import Conditions
from core.scoring.scorer import Scorer, Weights

__all__ = ["Model", "load_model", "model_bytes", "packaged_model", "parse_model", "save_model"]

FORMAT = "kedface-model"
VERSION = 1
LARGEST = 2**31
"""The most bytes that a model file may unpack to."""

KERNELS: dict[str, type[Any]] = {"linear": Linear, "rbf": Rbf, "chi-square": ChiSquareKernel}


def packaged_model(pipeline: Pipeline) -> Path:
    return Path(__file__).with_name(f"{pipeline}.kedface")


def load_model(path: Path) -> Model:
    try:
        return parse_model(path.read_bytes(), str(path))
    except OSError as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from error


def save_model(model: Model, path: Path) -> Model:
    """Returns the model as it will be read back, rounding included. No half file is left."""
    data, partial = model_bytes(model), path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    except OSError as error:
        raise ModelFileError(f"Cannot write {path}: {error.strerror}.") from error
    return parse_model(data)


def model_bytes(model: Model) -> bytes:
    """The same model always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        manifest = _manifest(model, _Arrays(archive))
        _add(archive, "model.json", json.dumps(manifest, indent=1).encode())
    return buffer.getvalue()


def parse_model(data: bytes, name: str = "The model file") -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST:
                raise ModelFileError(f"{name} unpacks to more than 2 GB, which is the limit.")
            manifest = json.loads(archive.read("model.json"))
            if manifest["format"] != FORMAT or manifest["pipeline"] not in get_args(Pipeline):
                raise ValueError
            if manifest["version"] > VERSION:
                raise ModelFileError(f"{name} is from a newer release. Upgrade kedface to use it.")
            return _model(manifest, _Arrays(archive))
    except ModelFileError:
        raise
    except Exception as error:  # zipfile, zlib, json and numpy share no base class
        raise ModelFileError(
            f"{name} is damaged, or is no kedface model. Make one with `kedface train`."
        ) from error


class _Arrays:
    """Arrays by name, as members of the archive."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def put(self, name: str, array: Floats, explicit: bool = False) -> str:
        """Three digits are enough for an `explicit` linear map, which is the bulk of a file.

        They are not for a kernel's coefficients, whose terms nearly cancel.
        """
        halved = explicit and 1e-3 < np.abs(array).max() < 6e4
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array, "<f2" if halved else "<f4"))
        _add(self._archive, f"{name}.npy", buffer.getvalue())
        return f"{name}.npy"

    def get(self, member: str) -> Floats:
        array = np.load(io.BytesIO(self._archive.read(member)), allow_pickle=False)
        return np.asarray_chkfinite(array, np.float32)


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _manifest(model: Model, arrays: _Arrays) -> dict[str, Any]:
    classifier, calibration, logits = model.classifier, model.calibration, model.conditions.logits
    terms = zip(
        model.features, model.projection.maps, model.projection.weights, logits.maps, strict=True
    )
    return {
        "format": FORMAT,
        "version": VERSION,
        "pipeline": model.pipeline,
        "notes": model.notes,
        "kernels": [
            {
                "feature": feature,
                "kernel": _kernel_entry(term.kernel),
                "weight": weight,
                "basis": None if term.basis is None else arrays.put(f"basis-{i}", term.basis),
                "projection": arrays.put(f"projection-{i}", term.coefficients, term.basis is None),
                "conditions": arrays.put(f"conditions-{i}", logit.coefficients),
            }
            for i, (feature, term, weight, logit) in enumerate(terms)
        ],
        "projection_offset": arrays.put("projection-offset", model.projection.offset),
        "conditions_offset": arrays.put("conditions-offset", logits.offset),
        "covers": model.conditions.covers,
        "realigners": {
            kind: {"rows": [one.top, one.bottom], "steps": arrays.put(f"steps-{i}", one.steps)}
            for i, (kind, one) in enumerate(model.realigners.items())
        },
        "atoms": {
            kind: arrays.put(f"atoms-{i}", atoms)
            for i, (kind, atoms) in enumerate(classifier.atoms.items())
        },
        "background": arrays.put("background", classifier.background),
        "twins": classifier.twins,
        "kinship": classifier.kinship,
        "weights": asdict(classifier.weights),
        "calibration": {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in asdict(calibration).items()
        },
    }


def _kernel_entry(kernel: Kernel) -> dict[str, Any]:
    name = next(name for name, kind in KERNELS.items() if isinstance(kernel, kind))
    return {"name": name, "parameters": vars(kernel)}


def _model(manifest: dict[str, Any], arrays: _Arrays) -> Model:
    terms = manifest["kernels"]
    kernels = [KERNELS[term["kernel"]["name"]](**term["kernel"]["parameters"]) for term in terms]
    bases = [term["basis"] and arrays.get(term["basis"]) for term in terms]

    calibration: dict[str, Any] = {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in manifest["calibration"].items()
    }

    def projection(name: str) -> Projection:
        maps = map(KernelMap, kernels, bases, (arrays.get(term[name]) for term in terms))
        weights = tuple(term["weight"] for term in terms)
        return Projection(tuple(maps), arrays.get(manifest[f"{name}_offset"]), weights)

    return Model(
        manifest["pipeline"],
        tuple(term["feature"] for term in terms),
        {
            kind: Realigner(entry["rows"][0], entry["rows"][1], arrays.get(entry["steps"]))
            for kind, entry in manifest["realigners"].items()
        },
        projection("projection"),
        Conditions(tuple(manifest["covers"]), projection("conditions")),
        Scorer(
            {kind: arrays.get(member) for kind, member in manifest["atoms"].items()},
            arrays.get(manifest["background"]),
            manifest["twins"],
            manifest["kinship"],
            Weights(**manifest["weights"]),
        ),
        Calibration(**calibration),
        manifest["notes"],
    )
