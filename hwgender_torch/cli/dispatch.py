"""From a parsed command line to the work that it asks for, and from its result to the terminal."""

import logging
import os
import re
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import hydra

from hwgender_torch.cli.composer import hydra_errors, set_up_hydra
from hwgender_torch.cli.expand import Request, expand
from hwgender_torch.cli.launch import Launcher, hydra_main
from hwgender_torch.cli.overrides import quoted
from hwgender_torch.errors import InputError
from hwgender_torch.parts.specs import CONF
from hwgender_torch.storage.output_folder import NOT_STARTED, check_free
from hwgender_torch.workflows.commands import COMMANDS, Command
from hwgender_torch.workflows.job import Job, checked, run_job
from hwgender_torch.workflows.settings import absolute, as_yaml

log = logging.getLogger(__name__)


def dispatch(command: Command, options: Namespace) -> int:
    flags, arguments = vars(options), options.arguments
    given = {
        flag: absolute(flags[flag]) for flag in ("config_path", "config_dir") if flags.get(flag)
    }
    for flag, folder in given.items():
        if not folder.is_dir():
            raise InputError(f"--{flag.replace('_', '-')}: {folder} is not a folder")
    # A folder's name may hold `=`, so what exists is a folder.
    runs = [
        t for t in arguments if command.name == "compare" and ("=" not in t or os.path.lexists(t))
    ]
    primary, name = given.get("config_path", CONF), flags.get("config_name", "config")
    set_up_hydra(command.name, [CONF, *given.values()])
    # As under `python -m`, the user's modules may lie here. Or beside their configs.
    sys.path += [
        str(place) for place in (absolute(""), *given.values()) if str(place) not in sys.path
    ]
    with hydra_errors(), hydra.initialize_config_dir(str(primary), version_base="1.3"):
        overrides = [text for text in arguments if text not in runs]
        request = expand(command, overrides, name, flags.get("multirun", False))

    def in_hydra(task: Callable[..., Any], *more: str) -> None:
        folders = [f"hydra.{mode}.dir={quoted(request.folder)}" for mode in ("run", "sweep")]
        with hydra_errors():
            hydra_main(primary, name, [*more, *request.lines, *folders], task)

    shown = [f"--{flag}={flags[flag]}" for flag in ("cfg", "package", "info") if flags.get(flag)]
    shown += ["--hydra-help"] * flags.get("hydra_help", False)
    request = replace(request, jobs=checked(request.jobs, inputs=not shown))
    if shown and shown != ["--cfg=job"]:
        in_hydra(print, *shown, *["--resolve"] * options.resolve)
        return 0
    if shown:
        texts = dict.fromkeys(as_yaml(command, job.own_config) for job in request.jobs)
        print(*texts, sep="---\n", end="")
        return 0
    if command.name == "clear-cache":
        return _clear_cache(request.jobs[0].config.cache_dir)
    is_incomplete = (
        _compare(runs, request.jobs[0]) if command.name == "compare" else _run(request, in_hydra)
    )
    log.info("Results: %s", request.folder)
    return int(is_incomplete)


def _run(request: Request, in_hydra: Callable[..., None]) -> bool:
    job, *others = request.jobs
    if request.launcher == "slurm" and shutil.which("sbatch") is None:
        raise InputError("hydra/launcher=submitit_slurm needs SLURM, and sbatch is not on the PATH")
    if job.command.writes and not job.name:
        check_free(job.folder, job.command.writes, job.config.overwrite)
    faults = []

    def run_alone(_: Any) -> Any:
        result = run_job(job)
        _show(job, result)
        faults.append(result.is_incomplete)
        return getattr(result, "metrics", None)

    def run_many(*hydras: Any) -> None:
        run = _sweep if job.name and job.command.writes else _launch_without_table
        faults.append(run(request, Launcher(request, *hydras)))

    if job.name or others or request.launcher != "basic":
        in_hydra(run_many, "--multirun", "hydra.mode=MULTIRUN")
    else:
        in_hydra(run_alone, "hydra.mode=RUN")
    return any(faults)


def _show(job: Job, result: Any) -> None:
    if job.command.is_scored:
        from hwgender_torch.report.summary import of_run
        from hwgender_torch.workflows.job_results import JobResult, paper_note

        print(
            of_run(result, paper_note([JobResult(job.title, {}, None, result, job.quoted)])).text()
        )
    else:
        print(result)


def _sweep(request: Request, launch: Launcher) -> bool:
    from hwgender_torch.workflows.sweep import run_sweep

    comparison = run_sweep(request.jobs, request.title, launch)
    if comparison.jobs:
        print(comparison)
    if failed := sum(bool(job.failure) for job in request.jobs):
        total = len(request.jobs)
        again = f"Run again with output_dir={request.folder} to retry only those."
        log.error("%d of %d jobs did not finish. %s", failed, total, again)
    return bool(failed)


def _launch_without_table(request: Request, launch: Launcher) -> bool:
    """A single run on a launcher, or extractions, which keep track of themselves."""
    jobs = [shard for job in request.jobs for shard in _shards(job)]
    for job in jobs:
        job.set_failure(NOT_STARTED)
    launch(jobs)
    failures = {job.title: job.failure for job in jobs if job.failure}
    for title, cause in failures.items():
        log.error("%s: %s", title, cause)
    for job in jobs:
        job.set_failure(None)
    if jobs[0].command.name == "extract":
        from hwgender_torch.workflows.extract import is_complete

        configs = {job.name: job.own_config for job in jobs}
        return not all([*map(is_complete, configs.values())]) or bool(failures)
    if jobs[0].command.is_scored and not failures:
        from hwgender_torch.evaluation.run import load_run

        _show(jobs[0], load_run(jobs[0].folder))
    return bool(failures)


def _shards(job: Job) -> list[Job]:
    if job.config.shards == 1 or job.config.shard is not None:
        return [job]
    return [replace(job, config=replace(job.config, shard=k)) for k in range(job.config.shards)]


def _compare(runs: Sequence[str], job: Job) -> bool:
    from hwgender_torch.workflows.compare import compare_runs

    print(comparison := compare_runs(runs, job.config))
    is_unpaired = not comparison.are_all_paired
    if is_unpaired and len(runs) > 1:
        log.error("runs made on different pages or folds cannot be paired: see the note above")
    return is_unpaired and len(runs) > 1


def _clear_cache(folder: str | None) -> int:
    if folder is None:
        raise InputError("cache_dir is null: there is no cache to clear")
    from hwgender_torch.storage.cache import clear_cache

    log.info("Freed %.1f MB in %s", clear_cache(folder) / 1e6, folder)
    return 0


def complete(arguments: Sequence[str]) -> int:
    """Hydra's tab completion, which knows nothing of a command's name."""
    line = os.environ.get("COMP_LINE", "")
    if typed := re.fullmatch(r"\S*hwgender\s+(\S*)", line):
        print(*(name for name in COMMANDS if name.startswith(typed[1])))
        return 0
    os.environ["COMP_LINE"] = re.sub(r"^\S*hwgender\s+\S+", "hwgender", line)
    set_up_hydra(
        "hwgender", [absolute(own) for own in re.findall(r"(?:-cd|--config-dir)[ =](\S+)", line)]
    )
    hydra_main(CONF, "config", arguments, print)
    return 0
