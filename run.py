"""Runs kedface from a clone, in an environment of its own. It needs only Python 3.11 to 3.14.

python3 run.py serve     or any other kedface command
python3 run.py test      the tests; further arguments go to pytest
python3 run.py lint      ruff, mypy and the direction of imports
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LINTERS = (
    ["ruff", "check"],
    ["ruff", "format", "--check"],
    ["mypy"],
    ["lint-imports", "--no-logo"],
)


def suitable_python() -> str:
    """This Python or else one on the PATH, of a version that ONNX Runtime has wheels for."""
    newest = 13 if (sys.platform, platform.machine()) == ("darwin", "x86_64") else 14
    if (3, 11) <= sys.version_info[:2] <= (3, newest):
        return sys.executable
    for minor in range(newest, 10, -1):
        found = shutil.which(f"python3.{minor}")
        if found and subprocess.run([found, "--version"], capture_output=True).returncode == 0:
            return found
    sys.exit(
        f"kedface needs Python 3.11 to 3.{newest} here, and this is {platform.python_version()}. "
        "Install one of them beside it, or use the Docker image."
    )


def install(*locks: str) -> None:
    """Bring the environment up to these lock files. What is there already costs no time."""
    project = (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    for lock in (ROOT / "requirements" / name for name in locks):
        pip_install(lock.read_bytes(), "--require-hashes", "--requirement", str(lock))
    pip_install(project, "--editable", str(ROOT))


def pip_install(inputs: bytes, *arguments: str) -> None:
    """Unless the last installation of that kind had the same inputs."""
    stamp = ENVIRONMENT / f"installed-{Path(arguments[-1]).stem}"
    digest = hashlib.sha256(inputs).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing {arguments[-1]} into {ENVIRONMENT} ...", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        make = [suitable_python(), "-m", "venv", str(ENVIRONMENT)]
        if subprocess.call(make, stdout=sys.stderr):
            sys.exit("This Python cannot make an environment. On Debian, install python3-venv.")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
    if subprocess.call([*pip, "--only-binary=:all:", *arguments], stdout=sys.stderr):
        sys.exit(
            "The installation failed, and pip's message above says why. docs/deployment.md lists "
            f"the platforms that have wheels. After a change of Python, delete {ENVIRONMENT}."
        )
    stamp.write_text(digest)


def become(program: str, *arguments: str) -> None:
    """Hand this process over, so that signals reach the program itself."""
    command = [str(PROGRAMS / program), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main(arguments: list[str]) -> None:
    # Compiling modules as they are first used is quicker than pip's compiling them all.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if arguments[:1] == ["test"]:
        install("run.txt", "dev.txt")
        os.chdir(ROOT)
        become("pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:])
    elif arguments == ["lint"]:
        install("run.txt", "dev.txt")
        failures = [subprocess.call([PROGRAMS / name, *rest], cwd=ROOT) for name, *rest in LINTERS]
        sys.exit(any(failures))
    else:
        install("run.txt")
        become("kedface", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
