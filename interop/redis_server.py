"""Installs Debian's Redis, and runs a private one for as long as it is needed."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from folders import INTEROP, CommandError, execute

PROGRAM = "redis-server"
START_SECONDS = 10
POLL_SECONDS = 0.02


def install() -> None:
    if shutil.which(PROGRAM):
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise CommandError(f"{PROGRAM} is not on PATH; on Debian, run: sudo apt-get install {PROGRAM}")
    execute(INTEROP, "apt-get", "update", "--quiet")
    options = ["--quiet", "--yes", "--no-install-recommends"]
    execute(INTEROP, "apt-get", "install", *options, PROGRAM, env={"DEBIAN_FRONTEND": "noninteractive"})


@contextmanager
def running() -> Iterator[str]:
    """Yield the URL of an empty Redis on loopback, which saves nothing."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "redis.log")
        log.touch()
        address = ["--bind", "127.0.0.1", "--port", str(port)]
        files = ["--save", "", "--appendonly", "no", "--dir", scratch, "--logfile", str(log)]
        with subprocess.Popen([PROGRAM, *address, *files]) as server:
            try:
                _wait_until_ready(server, log)
                yield f"redis://127.0.0.1:{port}"
            finally:
                server.terminate()


def _wait_until_ready(server: subprocess.Popen[bytes], log: Path) -> None:
    # An open port would not do: something else may have taken it since it was free.
    deadline = time.monotonic() + START_SECONDS
    while "Ready to accept connections" not in log.read_text():
        if server.poll() is not None or time.monotonic() > deadline:
            raise CommandError(f"{PROGRAM} did not start:\n{log.read_text()}")
        time.sleep(POLL_SECONDS)
