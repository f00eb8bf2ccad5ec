"""Sweeps: a folder for each job, only the missing jobs run, and one table at the end."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hwgender_torch.errors import InputError
from hwgender_torch.sharing import IN_SWEEP
from hwgender_torch.storage import output_folder as output
from hwgender_torch.storage.output_folder import NOT_STARTED, failure_file
from hwgender_torch.wording import counted
from hwgender_torch.workflows.ahead import describe_ahead
from hwgender_torch.workflows.commands import COMMANDS
from hwgender_torch.workflows.compare import Comparison, check_table_settings
from hwgender_torch.workflows.job import Job, attempt, report_failure, run_job
from hwgender_torch.workflows.job_results import JobResult, load_job
from hwgender_torch.workflows.stamps import stamped

log = logging.getLogger(__name__)


def run_here(jobs: Sequence[Job]) -> None:
    describe_ahead(jobs)
    for job in jobs:
        attempt(job)


@IN_SWEEP.scope()
def run_sweep(
    jobs: Sequence[Job], title: str, launch: Callable[[Sequence[Job]], Any] = run_here
) -> Comparison:
    """`launch` returns once every job that it is given has ended. Ctrl-C still leaves a table."""
    valid = [job for job in jobs if not job.refusal]
    for job in jobs:
        if job.refusal:
            log.error("%s: %s", job.name, job.refusal)
    command, config = valid[0].command, valid[0].config
    check_table_settings(config, [job.name for job in valid])
    if config.output_dir is None:
        describe_ahead(valid)
        return Comparison([*map(_run_in_memory, jobs)], title, config)
    folder, interruption = Path(config.output_dir), None
    writes = COMMANDS["compare"].writes if command.is_scored else ()
    with output.claim(folder, writes, config.overwrite, sweep=True):
        valid = stamped(valid)
        leftovers = _leftovers(folder, valid)
        if not config.overwrite:
            _check_nothing_is_lost(folder, valid, leftovers)
        missing = [job for job in valid if config.overwrite or not _is_done(job)]
        if len(missing) < len(valid):
            log.info("Already done: %s.", counted(len(valid) - len(missing), "job"))
        for job in missing:
            job.set_failure(NOT_STARTED)
        try:
            launch([*map(_free_to_overwrite, missing)])
        except KeyboardInterrupt as error:
            if not any(map(_is_done, valid)):
                raise
            interruption = error
            log.info("Stopping. Writing the table of the finished jobs.")
        if not interruption and not all(job.failure for job in valid):
            for leftover in leftovers:
                failure_file(leftover).unlink(missing_ok=True)
                output.clear(leftover)
        rows = [load_job(j.name, j.folder, j.failure, j.values, j.quoted) for j in jobs if writes]
        comparison = Comparison(rows, title, config)
        if writes:
            comparison.write(folder)
    if interruption:
        raise interruption
    return comparison


def _run_in_memory(job: Job) -> JobResult:
    try:
        run = None if job.refusal else run_job(job)
    except Exception as error:
        return JobResult(job.name, job.values, report_failure(job, error))
    return JobResult(job.name, job.values, job.refusal, run, job.quoted)


def _free_to_overwrite(job: Job) -> Job:
    return replace(job, config=replace(job.config, overwrite=True))


def _is_done(job: Job) -> bool:
    record = output.read_record(job.folder)
    has_results = all((job.folder / name).exists() for name in record.get("files", []))
    return record.get("stamp") == job.stamp and has_results and job.failure is None


def _leftovers(folder: Path, jobs: list[Job]) -> list[Path]:
    """The folders of an earlier sweep's jobs that are not in this one."""
    others = sorted(set(folder.iterdir()) - {job.folder for job in jobs})
    return [path for path in others if output.read_record(path).get("stamp") or _has_failed(path)]


def _has_failed(folder: Path) -> bool:
    return failure_file(folder).exists() and not output.read_record(folder)


def _check_nothing_is_lost(folder: Path, jobs: list[Job], leftovers: list[Path]) -> None:
    reasons = {path.name: "not in this sweep" for path in leftovers if not _has_failed(path)}
    for job in jobs:
        stamp = output.read_record(job.folder).get("stamp")
        if stamp is None and job.failure is None:
            output.check_free(job.folder, job.command.writes, overwrite=False)
        if stamp not in (None, job.stamp):
            reasons[job.name] = "made with other settings, pages or labels"
    if reasons:
        lines = "".join(f"\n  {name}: {reason}" for name, reason in reasons.items())
        raise InputError(
            f"{folder} holds results that this sweep would lose:{lines}\nMove or delete "
            "those folders, pass overwrite=true to redo every job, or choose another output_dir"
        )
