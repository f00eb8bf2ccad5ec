"""Running jobs inside `hydra.main`, so that its launchers, callbacks and flags apply."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from hwgender_torch.cli.expand import Request
from hwgender_torch.cli.messages import WithoutHydrasPreface, show_messages
from hwgender_torch.cli.overrides import quoted
from hwgender_torch.cli.slurm_queue import JobEndedError, SlurmQueue, watched_queue
from hwgender_torch.cli.workers import Environment, cores, share_machine, take_seat, visible_gpus
from hwgender_torch.parts.outside_code import is_ours
from hwgender_torch.storage.output_folder import KILLED, NOT_STARTED
from hwgender_torch.workflows.job import Job, attempt

log = logging.getLogger(__name__)

# SLURM 22.05's srun does not inherit the count, and may then bind the job to one of its cores.
_PASS_ON_CORES = '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK'


def hydra_main(folder: Path, name: str, arguments: Sequence[str], task: Callable[..., Any]) -> None:
    """In a multirun, our sweeper calls `task` once, with Hydra's context and config."""
    argv, sys.argv = sys.argv, [sys.argv[0], *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Errors are ours to report.
    try:
        with redirect_stderr(WithoutHydrasPreface(sys.stderr)):
            hydra.main(str(folder), name, version_base="1.3")(task)()
    finally:
        sys.argv = argv


@dataclass
class _Task:
    """What a launcher runs, maybe in another process. `jobs` are by Hydra's number."""

    jobs: dict[int, Job]
    # None are given to the command's own process.
    workers: list[Environment]
    # Where the processes of a pool agree on which of the workers each one is.
    seats: Path | None
    search_path: list[str] = field(default_factory=lambda: list(sys.path))

    def __call__(self, config: DictConfig) -> Any:
        if self.workers:
            seat = take_seat(self.seats)[0] % len(self.workers) if self.seats else 0
            os.environ.update(self.workers[seat])  # The worker has not imported torch yet.
            sys.path += [folder for folder in self.search_path if folder not in sys.path]
            show_messages()
            if "SUBMITIT_EXECUTOR" in os.environ:
                # submitit ignores it, so a cancelled job would go on, and keep its folder locked.
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
        result = attempt(job := self.jobs[HydraConfig.get().job.num])
        if job.failure:
            raise RuntimeError(job.failure)  # For callbacks.
        return getattr(result, "metrics", None)


@dataclass
class Launcher:
    """Hands jobs to one of Hydra's launchers, so that one job's death leaves the others running."""

    request: Request
    context: HydraContext
    config: DictConfig

    def __call__(self, jobs: Sequence[Job]) -> None:
        settings = self.config.hydra.launcher
        if len(jobs) > 1 and jobs[0].command.is_scored:
            self._describe_ahead(jobs)
        if self.request.launcher == "basic":
            for number, job in enumerate(jobs, start=1):
                log.info("[%d/%d] %s", number, len(jobs), job.title)
                self._launch([job], [])
        elif self.request.launcher == "local":
            at_once = settings.cpus_per_task and max(1, cores() // settings.cpus_per_task)
            for group, workers in share_machine(jobs, at_once):
                self._launch_each(group, workers)
        elif self.request.launcher == "joblib":
            from joblib import effective_n_jobs

            at_once = None if settings.n_jobs == -1 else effective_n_jobs(settings.n_jobs)
            for group, workers in share_machine(jobs, at_once):
                settings.n_jobs = len(workers)
                # A lone worker is this very process.
                self._launch_together(group, workers if len(workers) > 1 else [])
        elif jobs and self.request.launcher == "slurm":
            settings.setup = [_PASS_ON_CORES, *(settings.setup or [])]
            with watched_queue() as queue:
                self._launch_each(jobs, [{}] * min(len(jobs), settings.array_parallelism), queue)
        else:
            self._launch_together(jobs, [{}])

    def _describe_ahead(self, jobs: Sequence[Job]) -> None:
        from hwgender_torch.workflows.ahead import describe_ahead  # It imports torch.

        if self.request.launcher == "basic":
            describe_ahead(jobs)
        elif self.request.launcher in ("local", "joblib") and not visible_gpus():
            # Not a user's descriptor, whose crash must end only its own job.
            ours = [job for job in jobs if all(map(is_ours, job.descriptor_kinds))]
            describe_ahead(ours, in_memory=False)

    def _launch(
        self, jobs: Sequence[Job], workers: list[Environment], seats: Path | None = None
    ) -> None:
        first = [job.name for job in self.request.jobs].index(jobs[0].name)
        task = _Task(dict(enumerate(jobs, first)), workers, seats)
        lines = [
            [
                *self.request.job_lines[job.name],
                f"++output_dir={quoted(job.folder)}",
                f"hydra.sweep.subdir={quoted(job.name or '.')}",
            ]
            for job in jobs
        ]
        Plugins.instance().instantiate_launcher(self.context, task, self.config).launch(
            lines, first
        )

    def _launch_each(
        self, jobs: Sequence[Job], workers: list[Environment], queue: SlurmQueue | None = None
    ) -> None:
        """submitit's launchers start every job at once, and stop waiting at the first that dies."""
        logs = self.request.folder / ".submitit"
        log.info("%d jobs, %d at a time. Logs: %s", len(jobs), len(workers), logs)
        idle: SimpleQueue[Environment] = SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def run(job: Job) -> Job:
            environment = idle.get()
            try:
                self._launch([job], [environment])
            except JobEndedError as error:
                if job.failure in (NOT_STARTED, KILLED):
                    job.set_failure(f"{job.failure} ({error})")
            except Exception as error:
                if job.failure == NOT_STARTED:
                    job.set_failure(f"{NOT_STARTED}: {_first_line(error)}")
            finally:
                idle.put(environment)
            return job

        pool = ThreadPool(len(workers))  # Its threads do not hold up Ctrl-C.
        try:
            for number, job in enumerate(pool.imap_unordered(run, jobs), start=1):
                log.info("[%d/%d] %s ended", number, len(jobs), job.title)
        finally:
            pool.terminate()
            if queue:  # A job that is being submitted just now must be known, to be cancelled.
                queue.is_abandoned = True
                pool.join()

    def _launch_together(self, jobs: Sequence[Job], workers: list[Environment]) -> None:
        """joblib gives up on every job when one worker dies, so the waiting ones are sent again."""
        while jobs:
            try:
                with TemporaryDirectory(ignore_cleanup_errors=True) as seats:
                    return self._launch(jobs, workers, Path(seats) if len(workers) > 1 else None)
            except Exception as error:
                log.error("%s", _first_line(error))
                waiting = [job for job in jobs if job.failure == NOT_STARTED]
                jobs = waiting if len(waiting) < len(jobs) else []


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
