"""Reads the results of a run of hopcheck, and prints a benchmark's figures."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from folders import CommandError

JUDGED = ("pass", "fail", "warn")


def results(status: int, report: Path) -> list[dict[str, Any]]:
    """Return the results in the JSON report of a run that came to its end, with findings or without."""
    if status not in (0, 1):
        raise CommandError(f"hopcheck exited with status {status}")
    return list(json.loads(report.read_text())["results"])


def show(label: str, values: Sequence[float], unit: str) -> None:
    print(f"{label:28}{statistics.median(values):8.1f} {unit:4} ({min(values):.1f} to {max(values):.1f})")
