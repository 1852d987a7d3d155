"""Finds the folders under interop/, installs each from its lock files, and runs commands in them."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

INTEROP = Path(__file__).resolve().parent
TARGET_FILE = "hopcheck.toml"


class CommandError(Exception):
    """A command could not start, or did not succeed."""


def holding(pattern: str) -> list[Path]:
    """Return the folders with a file that matches `pattern`, in name order."""
    return sorted({file.parent for file in INTEROP.glob(f"*/{pattern}")})


def target(folder: Path) -> dict[str, Any]:
    """Return what the folder's target file says."""
    return tomllib.loads((folder / TARGET_FILE).read_text())


def playing(role: str) -> list[str]:
    """Return the names of the folders whose target has that role."""
    return [folder.name for folder in holding(TARGET_FILE) if target(folder)["role"] == role]


def needs_target_file(folder: Path) -> bool:
    """Tell whether the target refuses the tokens of a bare run, which name no tenant."""
    return "tenant-claim" in target(folder)


def execute(folder: Path, *command: str | Path, env: Mapping[str, str] | None = None, status: int = 0) -> None:
    """Run `command` in `folder`, with `env` added to our environment and its output on ours, and demand `status`."""
    program = Path(command[0]).name
    try:
        actual = subprocess.run(command, cwd=folder, env={**os.environ, **(env or {})}, check=False).returncode
    except OSError as error:
        raise CommandError(f"cannot start {program}: {error.strerror}") from error
    if actual != status:
        raise CommandError(f"{program} exited with status {actual}")


def attempt_all(steps: Mapping[str, Callable[[], None]]) -> int:
    """Take every step, even after one fails, then print a line for each and return an exit status."""
    width = max(map(len, steps), default=0)
    summary = []
    status = 0
    for name, step in steps.items():
        print(f"== {name}", flush=True)
        started = time.monotonic()
        try:
            step()
            outcome = "ok"
        except CommandError as error:
            outcome = f"FAILED: {error}"
            status = 1
        summary.append(f"{name:{width}}  {time.monotonic() - started:5.1f} s  {outcome}")
    print("", *summary, sep="\n")
    return status


def hopcheck_binary() -> Path:
    """Return $HOPCHECK if that is set, and otherwise a release build of this repository."""
    if name := os.environ.get("HOPCHECK"):
        if found := shutil.which(name):
            return Path(found).absolute()
        raise CommandError(f"HOPCHECK is {name}, which is not an executable")
    repository = INTEROP.parent
    execute(repository, "cargo", "build", "--release", "--locked", "-p", "hopcheck")
    return repository / os.environ.get("CARGO_TARGET_DIR", "target") / "release/hopcheck"


def python(folder: Path) -> Path:
    """Return the interpreter that has the folder's requirements."""
    return folder / ".venv/bin/python"


def install(folder: Path) -> None:
    """Make the folder's programs ready to run."""
    install_packages(folder)
    if (folder / "Cargo.toml").exists():
        # The target file names the binary's path, which CARGO_TARGET_DIR must not move.
        execute(folder, "cargo", "build", "--locked", "--target-dir", "target")


def install_packages(folder: Path) -> None:
    """Install the folder's npm, Python and conda-forge packages, unless they already match its lock files."""
    _install_once(folder / "package-lock.json", folder / "node_modules", _npm_install)
    _install_once(folder / "requirements.txt", folder / ".venv", _pip_install)
    _install_once(folder / "environment.yml", folder / ".conda", _conda_install)


def _install_once(lock: Path, destination: Path, installer: Callable[[Path], None]) -> None:
    if not lock.exists():
        return
    # A virtual environment holds absolute paths, so a moved one counts as stale.
    digest = hashlib.sha256(bytes(destination) + lock.read_bytes()).hexdigest()
    stamp = destination / ".installed"
    if stamp.exists() and stamp.read_text() == digest:
        return
    stamp.unlink(missing_ok=True)
    installer(lock.parent)
    stamp.write_text(digest)


def _npm_install(folder: Path) -> None:
    execute(folder, "npm", "ci", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund")


def _conda_install(folder: Path) -> None:
    execute(folder, "micromamba", "create", "--yes", "--quiet", "--prefix", folder / ".conda", "-f", "environment.yml")


def _pip_install(folder: Path) -> None:
    # Both installers compile bytecode here, so that a target's first start is as quick as its second.
    requirements = ["--quiet", "--no-deps", "--requirement", "requirements.txt"]
    venv = [sys.executable, "-m", "venv", "--clear", ".venv"]
    if shutil.which("uv"):
        execute(folder, *venv, "--without-pip")
        execute(folder, "uv", "pip", "install", "--python", python(folder), "--compile-bytecode", *requirements)
    else:
        execute(folder, *venv)
        execute(folder, python(folder), "-m", "pip", "install", "--disable-pip-version-check", *requirements)
