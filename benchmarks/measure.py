"""Timing, and printing the tables that the docs quote."""

import os
import platform
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import packages_distributions, version
from pathlib import Path
from statistics import median
from time import perf_counter

import torch

CORES = torch.get_num_threads()


def seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    """The median time of the calls that fit in `budget`, at least one. Warm up first."""
    times: list[float] = []
    while sum(times) < budget:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def print_machine() -> None:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    hardware = f"{CORES} of {os.cpu_count()} cores of {names[0] if names else platform.processor()}"
    if torch.cuda.is_available():
        hardware += f", {torch.cuda.get_device_name()}"
    installed = packages_distributions()
    modules = ("torch", "numba", "triton", "skimage", "cv2", "PIL")
    packages = [installed[module][0] for module in modules if module in installed]
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(f"{hardware}; Python {platform.python_version()}, {versions}")
