"""Time commands, and print the results as Markdown tables."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

type Command = Sequence[object]

SHAKEFX = [sys.executable, "-m", "shakefx"]
# A small parent process measures the command, because a child's peak memory starts at that of its parent.
_MEASURE_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
_MAXRSS_UNITS_PER_MEGABYTE = 1e6 if sys.platform == "darwin" else 1e3


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run_command(*command: object) -> Measurement:
    seconds, cpu_seconds, peak = run_with_cold_cache(sys.executable, "-c", _MEASURE_SCRIPT, *command).split()
    return Measurement(float(seconds), float(cpu_seconds), int(peak) / _MAXRSS_UNITS_PER_MEGABYTE)


def run_with_cold_cache(*command: object) -> str:
    """Return the command's standard output. Only Linux honors the variable that moves the cache."""
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"XDG_CACHE_HOME": cache_directory}
        return subprocess.check_output([str(argument) for argument in command], env=environment, text=True)


def time_interleaved(round_count: int, *commands: Command) -> list[float]:
    """Return each command's median seconds. They alternate, so that a drift of the machine's speed affects all."""
    rounds = [[run_command(*command).seconds for command in commands] for _ in range(round_count)]
    return np.median(rounds, axis=0).tolist()


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
