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
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def install(lock: str) -> None:
    """Bring the environment up to the lock file, unless it is there already."""
    wanted = ROOT / "requirements" / lock
    inputs = wanted.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(inputs).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {ENVIRONMENT}. This takes a minute, once.", file=sys.stderr)
    try:
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    except (subprocess.CalledProcessError, SystemExit):
        sys.exit("This Python cannot make an environment. On Debian, install python3-venv.")
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--no-deps"]
    for arguments in (["--require-hashes", "-r", str(wanted)], ["--editable", str(ROOT)]):
        if subprocess.call([*pip, *arguments], stdout=sys.stderr):
            sys.exit("The installation failed. pip's message above says why.")
    stamp.touch()


def become(program: str, *arguments: str) -> None:
    """Hand this process over, so that signals reach the program itself."""
    command = [str(PROGRAMS / program), *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is what an older Python runs)
        sys.exit("kedface needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        install("dev.txt")
        os.chdir(ROOT)
        become("pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:])
    elif arguments == ["lint"]:
        install("dev.txt")
        failures = [subprocess.call([PROGRAMS / name, *rest], cwd=ROOT) for name, *rest in LINTERS]
        sys.exit(any(failures))
    else:
        install("run.txt")
        become("kedface", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
