"""Runs the first release, taken from git's history, to make the files that its users have.

They hold templates and crops, so they are made here and not committed.
"""

import hashlib
import io
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tests.support import data
from tests.support.api import ADMIN_KEY, ok
from tests.support.processes import needed, wait_for
from tests.support.server import api_of, environment, service_in

COMMIT = "8fdd39de8bcba119df0566a93b0bf8d17d6cdd00"
SCENARIO = Path(__file__).with_name("scenario.py")
FOLDER = data.CACHE / f"release-{COMMIT[:7]}"
AUDIT_DAYS = 36_500
"""So that the audit trail of a cached gallery never ages out."""


def model_file(name):
    """`neural` or `classic` as packaged in the release, or `trained` by its `kedface train`."""
    if name == "trained":
        return _cached("trained", _train) / "own.kedface"
    [path] = _source().glob(f"core/**/{name}.kedface")
    return path


def make_gallery(folder, model, crops, **settings):
    """Leaves `data`, `gallery.zip` and `bob.zip` in the folder. Gives what the release answered."""
    chosen = {"neural": "auto", "classic": "classic"}.get(model) or model_file(model)

    def make(into):
        given = settings | {"model": chosen, "data_dir": into / "data"}
        _run(SCENARIO, into, data.orl_folder(), crops, **given)
        shutil.rmtree(into / "data" / "cache", ignore_errors=True)

    if settings.get("database_url"):
        make(folder)
    else:
        scenario = hashlib.sha256(SCENARIO.read_bytes()).hexdigest()[:8]
        shutil.copytree(_cached(f"{model}-{crops}-{scenario}", make), folder, dirs_exist_ok=True)
    return json.loads((folder / "seen.json").read_text())


@contextmanager
def served(folder, **settings):
    """The API, once any change of model that the start began has gone as far as it can."""
    with service_in(folder, audit_days=AUDIT_DAYS, **settings) as service, api_of(service) as api:

        def settled():
            change = ok(api.get("/v1/status"))["model_change"]
            return change is None or change["stranded"]

        wait_for(settled)
        yield api


def _source():
    def unpack(into):
        command = ["git", "archive", "--format=zip", "-0", COMMIT]
        done = subprocess.run(command, cwd=data.ROOT, capture_output=True)
        archive = needed(done.stdout, f"Commit {COMMIT[:7]} (`git fetch --unshallow` brings it)")
        zipfile.ZipFile(io.BytesIO(archive)).extractall(into)
        # The release imports a HEIC decoder that is no longer installed. Its successor stands in.
        (into / "pi_heif.py").write_text("from pillow_heif import register_heif_opener\n")

    return _cached("source", unpack)


def _train(into):
    for person in range(21, 41):
        shutil.copytree(data.orl_folder() / f"s{person}", into / "photos" / f"s{person}")
    options = ["--out", into / "own.kedface", "--photos-per-person", 3]
    _run("-m", "app.cli.main", "train", into / "photos", *options)
    shutil.rmtree(into / "photos")


def _run(*arguments, **settings):
    common = {"admin_key": ADMIN_KEY, "weights_dir": data.weights_folder()}
    given = {name: value for name, value in settings.items() if value is not None}
    env = environment(common | {"audit_days": AUDIT_DAYS} | given)
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=env | {"PYTHONPATH": str(_source())},
        cwd=_source(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def _cached(name, make):
    folder = FOLDER / name
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / f"{name}.lock"), tempfile.TemporaryDirectory(dir=FOLDER) as temporary:
        if not folder.exists():
            (scratch := Path(temporary, name)).mkdir()
            make(scratch)
            scratch.rename(folder)
    return folder
