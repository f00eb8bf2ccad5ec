"""Following and cancelling the SLURM jobs that one command submits."""

import logging
import math
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from hwgender_torch.wording import counted

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LOOKS = 10
_GONE = "no longer in the queue"
_FAILED = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "TIMEOUT")
_ENDED = {*_FAILED, "PREEMPTED", "COMPLETED", _GONE}


class JobEndedError(Exception):
    """A job will give no result."""


class SlurmQueue:
    """Takes the place of submitit's watcher, which is told of every job that is submitted.

    That one asks sacct, so on a cluster without accounting it waits for a killed job for ever.
    """

    def __init__(self) -> None:
        self.is_abandoned = False
        # By job id. None until the job has been seen in the queue.
        self._states: dict[str, str | None] = {}
        self._last_look = -math.inf
        self._lock = Lock()

    def register_job(self, job_id: str) -> None:
        with self._lock:
            self._states.setdefault(job_id, None)

    def get_state(self, job_id: str, mode: str = "standard") -> str:
        with self._lock:
            if time.monotonic() - self._last_look >= _SECONDS_BETWEEN_LOOKS:
                self._look()
            return self._states[job_id] or "UNKNOWN"

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        if self.is_abandoned:
            raise JobEndedError(f"SLURM job {job_id}: interrupted")
        state = self.get_state(job_id)
        if state in _ENDED - {"COMPLETED", _GONE}:
            raise JobEndedError(f"SLURM job {job_id}: {state}")
        return state in _ENDED

    def cancel(self) -> None:
        with self._lock:
            self._look()
            ids = [job_id for job_id, state in self._states.items() if state not in _ENDED]
        if ids and _ask("scancel", f"--user={os.getuid()}", *ids) is not None:
            log.info("Cancelled %s.", counted(len(ids), "SLURM job"))

    def _look(self) -> None:
        options = "--all", "--states=all", "--noheader", "--format=%i %T"
        listing = _ask("squeue", f"--user={os.getuid()}", *options)
        self._last_look = time.monotonic()
        if listing is not None:  # A busy controller does not mean that the jobs have ended.
            listed = dict(line.partition(" ")[::2] for line in listing.splitlines())
            for job_id, state in self._states.items():
                # Only a job that has been seen in the queue can have left it.
                self._states[job_id] = listed.get(job_id, state and _GONE)


def _ask(*command: str) -> str | None:
    # The user's defaults, such as SQUEUE_PARTITION, would hide jobs.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        log.warning("`%s` failed: %s", " ".join(command), done.stderr.strip())
    return None if done.returncode else done.stdout


@contextmanager
def watched_queue() -> Iterator[SlurmQueue]:
    """Jobs that are submitted inside it are cancelled if it ends early, as on Ctrl-C."""
    from submitit import SlurmJob

    queue, usual = SlurmQueue(), SlurmJob.watcher
    SlurmJob.watcher = queue  # type: ignore[assignment]
    try:
        yield queue
    except BaseException:
        queue.cancel()
        raise
    finally:
        SlurmJob.watcher = usual
