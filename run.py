"""Runs kedface from a clone, in an environment of its own. It needs only Python 3.11 or newer.

python3 run.py serve     or any other kedface command
python3 run.py test      the tests; further arguments go to pytest
python3 run.py lint      ruff, mypy and the direction of imports
"""

import hashlib
import os
import subprocess
import sys
import venv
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
        try:
            venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        except (subprocess.CalledProcessError, SystemExit):
            sys.exit("This Python cannot make an environment. On Debian, install python3-venv.")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
    if subprocess.call([*pip, *arguments], stdout=sys.stderr):
        sys.exit("The installation failed. pip's message above says why.")
    stamp.write_text(digest)


def become(program: str, *arguments: str) -> None:
    """Hand this process over, so that signals reach the program itself."""
    command = [str(PROGRAMS / program), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is what an older Python runs)
        sys.exit("kedface needs Python 3.11 or newer.")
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
