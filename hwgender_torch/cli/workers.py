"""Sharing one machine's GPUs and cores between a launcher's workers."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from hwgender_torch.workflows.job import Job

Environment = dict[str, str]


def cores() -> int:
    from joblib import cpu_count  # It knows affinity masks and container limits.

    return cpu_count()


def visible_gpus() -> list[str]:
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(index) for index in range(count)]


def share_machine(
    jobs: Sequence[Job], at_once: int | None
) -> list[tuple[list[Job], list[Environment]]]:
    """The jobs for GPUs, then the others, each with an environment for every worker.

    Unless `at_once` says how many, there is a worker to a GPU, or else to a core.
    """
    gpus = visible_gpus()
    on_gpus = [job for job in jobs if gpus and job.may_use_gpu]
    on_cores = [job for job in jobs if not (gpus and job.may_use_gpu)]
    if any(job.config.device.startswith("cuda:") for job in on_gpus):
        gpus = [",".join(gpus)]  # The job has picked its card by number.
    return [
        (group, _workers(min(len(group), at_once or len(cards)), cards))
        for group, cards in ((on_gpus, gpus), (on_cores, [""] * cores()))
        if group
    ]


def _workers(number: int, cards: list[str]) -> list[Environment]:
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, cores() // number))
    share = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
    return [{"CUDA_VISIBLE_DEVICES": cards[n % len(cards)], **share} for n in range(number)]


@cache
def take_seat(folder: Path) -> tuple[int, BaseFileLock]:
    """The lowest number that no living process holds. It is this one's while the lock lives."""
    for number in count():
        with suppress(Timeout):
            (lock := FileLock(folder / str(number))).acquire(blocking=False)
            break
    return number, lock
