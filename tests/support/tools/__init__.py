"""Other people's clients, installed apart: their pins would hold back kedface's own libraries."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from tests.support.data import CACHE


def run_with(tool, *arguments, cwd=None):
    """Runs Python with only the packages of `tool`.txt, and gives what it prints."""
    ran = subprocess.run(
        [sys.executable, "-S", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(_installed(tool)), "no_proxy": "127.0.0.1"},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def _installed(tool):
    requirements = Path(__file__).with_name(f"{tool}.txt")
    digest = hashlib.sha256(requirements.read_bytes() + sys.version.encode()).hexdigest()
    folder = CACHE / f"{tool}-{digest[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{tool}.lock"), tempfile.TemporaryDirectory(dir=CACHE) as temporary:
        if not folder.exists():
            scratch = Path(temporary, "packages")
            install = ["install", "--quiet", "--no-deps", "--no-compile", "--require-hashes"]
            places = ["--target", scratch, "--requirement", requirements]
            subprocess.run([sys.executable, "-m", "pip", *install, *places], check=True)
            scratch.rename(folder)
    return folder
