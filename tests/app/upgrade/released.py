"""Runs earlier releases, taken from git's history, to make the files that their users have.

They hold templates and crops, so they are made here and not committed.
"""

import hashlib
import io
import json
import shutil
import sqlite3
import subprocess
import tempfile
import zipfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from tests.app.upgrade import scenario
from tests.support import data
from tests.support.api import ok
from tests.support.processes import needed, wait_for
from tests.support.server import KEDFACE, Server, api_of, environment, service_in


@dataclass(frozen=True)
class Release:
    name: str
    commit: str
    revision: int
    """Of its database. 2 brought external ids and the review, and 3 sightings and visitors."""


COMMIT = "8fdd39de8bcba119df0566a93b0bf8d17d6cdd00"
V0_1 = Release("0.1.0", COMMIT, revision=1)
V0_4 = Release("0.4.0", "28d0cdffbf2213817692586bc74c703f0a722344", revision=3)
REVISION_2 = Release("revision-0002", "afc22077ba40792eb83c865eefb0e7cfb59018b6", revision=2)
"""No release stopped at this revision. This is the last commit that did."""

AUDIT_DAYS = 36_500
"""So that the audit trail of a cached gallery never ages out."""


def model_file(release, name):
    """A model that is packaged in the release, or `trained` by its `kedface train`."""
    if name == "trained":
        return _cached(release, "trained", _train) / "own.kedface"
    [path] = _source(release).glob(f"core/**/{name}.kedface")
    return path


def make_gallery(folder, model, crops, release=V0_1, **settings):
    """Fills a gallery in the folder's `data`, and gives what the release answered about it.

    Beside it lies `bob.zip`. A gallery on SQLite also leaves `gallery.zip`. From revision 3 on, one
    with `some` crops adds a `backup` and the file of sightings that the database did not take.
    """
    if model == "trained":
        settings["model"] = model_file(release, model)
    else:
        settings["model"] = "auto" if model == "neural" else model

    def make(release, into):
        _record(release, into, crops, settings)

    if settings.get("database_url"):
        make(release, folder)
    else:
        shutil.copytree(
            _cached(release, f"{model}-{crops}-{_edition()}", make), folder, dirs_exist_ok=True
        )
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


def _record(release, folder, crops, settings):
    def orl(person, photo):
        return (photos / f"s{person}" / f"{photo}.pgm").read_bytes()

    photos, on_sqlite = data.orl_folder(), not settings.get("database_url")
    with _serving(release, folder, settings) as server:
        api = server.api
        seen = scenario.record(api, orl, crops, release.revision)
        [bob] = api.all_of("/v1/subjects", collection="door", name="Bob")
        (folder / "bob.zip").write_bytes(api.get(f"/v1/subjects/{bob['id']}/export").content)
        if on_sqlite:
            assert _revision_in(folder) == release.revision
            _run(release, server.settings, "export", folder / "gallery.zip")
        if on_sqlite and release.revision >= 3 and crops == "some":
            _run(release, server.settings, "backup", folder / "backup")
            seen["unstored"] = _stop_with_sightings_unstored(server, folder, orl)
        else:
            server.stop()
    seen["stopped_at"] = datetime.now(UTC).isoformat()
    (folder / "seen.json").write_text(json.dumps(seen))


def _revision_in(folder):
    with closing(sqlite3.connect(folder / "data/kedface.db")) as reader:
        return int(reader.execute("SELECT version_num FROM alembic_version").fetchone()[0])


def _stop_with_sightings_unstored(server, folder, orl):
    """Moves the saved file out of `data`, so that only the test that wants it finds it there."""
    with closing(sqlite3.connect(folder / "data/kedface.db", timeout=30)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        unstored = scenario.pass_the_gate(server.api, orl)
        server.process.terminate()
        [saved] = wait_for(lambda: list(folder.glob("data/sightings-*.json")))
    server.process.wait(60)
    saved.rename(folder / saved.name)
    return unstored


@contextmanager
def _serving(release, folder, settings):
    """The release's `kedface serve`. It rewrites the networks in its own way, once for all runs."""
    (cache := folder / "data" / "cache").parent.mkdir(parents=True)
    cache.symlink_to(_cached(release, "graphs", lambda *_: None))
    program = {"command": [*KEDFACE, "serve"], "env": _code_of(release)}
    with Server(folder, **program, audit_days=AUDIT_DAYS, **settings) as server:
        yield server
    cache.unlink()


def _train(release, into):
    for person in range(21, 41):
        shutil.copytree(data.orl_folder() / f"s{person}", into / "photos" / f"s{person}")
    settings = {"data_dir": into / "data", "weights_dir": data.weights_folder()}
    options = ["--out", into / "own.kedface", "--photos-per-person", 3]
    _run(release, settings, "train", into / "photos", *options)
    shutil.rmtree(into / "photos")


def _run(release, settings, *arguments):
    command, env = [*KEDFACE, *map(str, arguments)], environment(settings) | _code_of(release)
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _code_of(release):
    """The variables with which Python imports the release, and not the folder that it runs in."""
    return {"PYTHONPATH": str(_source(release)), "PYTHONSAFEPATH": "1"}


def _source(release):
    return _cached(release, "source", _unpack)


def _unpack(release, into):
    command = ["git", "archive", "--format=zip", "-0", release.commit]
    done = subprocess.run(command, cwd=data.ROOT, capture_output=True)
    what = f"Commit {release.commit[:7]} (`git fetch --unshallow` brings it)"
    zipfile.ZipFile(io.BytesIO(needed(done.stdout, what))).extractall(into)
    # Release 0.1.0 imports a HEIC decoder that is no longer installed. Its successor stands in.
    (into / "pi_heif.py").write_text("from pillow_heif import register_heif_opener\n")


def _edition():
    """Changes with the code that makes the galleries, and each month, since visitors expire."""
    code = Path(__file__).read_bytes() + Path(scenario.__file__).read_bytes()
    return f"{hashlib.sha256(code).hexdigest()[:8]}-{datetime.now(UTC):%Y-%m}"


def _cached(release, name, make):
    (parent := data.CACHE / f"release-{release.commit[:7]}").mkdir(parents=True, exist_ok=True)
    folder = parent / name
    with FileLock(parent / f"{name}.lock"), tempfile.TemporaryDirectory(dir=parent) as temporary:
        if not folder.exists():
            (scratch := Path(temporary, name)).mkdir()
            make(release, scratch)
            scratch.rename(folder)
    return folder
