"""What every benchmark shares: a row of the table, and ways to time a call or a whole process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAMPLE_DATA = Path(os.environ.get("LIT_SAMPLE_DATA", ROOT.parent / "shared" / "data"))
LIT = [sys.executable, str(ROOT / "manage.py")]


@dataclass(frozen=True)
class Row:
    """One measurement. `limit` is the most that it may be, in the same unit; `note` gives sizes and accuracy."""

    work: str
    value: float
    unit: str = "s"
    limit: float | None = None
    note: str = ""


@dataclass(frozen=True, kw_only=True)
class ProcessCost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def timings(call: Callable[[], object], *, repeat: int) -> list[float]:
    """The wall-clock seconds of each of several calls."""
    seconds = []
    for _ in range(repeat):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return seconds


def median_seconds(call: Callable[[], object], *, repeat: int = 3) -> float:
    return statistics.median(timings(call, repeat=repeat))


def percentile_95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def run_process(command: Sequence[str | Path], *, env: Mapping[str, str] | None = None) -> ProcessCost:
    """Runs a command to its end, with `env` added to the environment. Raises if it fails."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, cwd=ROOT, env={**os.environ, **(env or {})})
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return ProcessCost(
            seconds=seconds,
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            peak_mb=usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024),
            output=output.read(),
        )


def start_django() -> None:
    """Sets Django up on the benchmark's own empty data folder."""
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)
