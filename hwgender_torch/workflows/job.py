"""One job: checking it, and running it in this process or in a launcher's worker."""

import hashlib
import logging
import re
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from hwgender_torch.config import TABLE_KEYS, Config
from hwgender_torch.errors import InputError, cause_of
from hwgender_torch.parts.base import Spec
from hwgender_torch.parts.outside_code import import_plugins, is_ours
from hwgender_torch.parts.specs import as_spec, check_spec
from hwgender_torch.storage.manifest import read_manifest
from hwgender_torch.storage.output_folder import KILLED, claim, failure_in, set_failure
from hwgender_torch.workflows.commands import Command, is_under
from hwgender_torch.workflows.settings import check_inputs, check_parts, make_config

log = logging.getLogger(__name__)

_PAGE_FILTERS = ("protocol.train_script", "protocol.test_script", "protocol.text", "adapt")
_MAX_NAME_LENGTH = 120


@dataclass(frozen=True)
class Job:
    command: Command
    # Its `output_dir` is the sweep's.
    config: Config
    # The job's folder in its sweep. A single run has none.
    name: str = ""
    # The values that set the job apart, by key.
    values: Spec = field(default_factory=dict)
    # The accuracy that a paper prints for this job.
    quoted: float | None = None
    # Why its settings are not valid. The other jobs of a sweep can still run.
    refusal: str | None = None
    # A hash of the settings and the input files, by which a sweep knows its finished jobs.
    stamp: str | None = None

    @property
    def folder(self) -> Path:
        return Path(self.config.output_dir or "", self.name)

    @property
    def own_config(self) -> Config:
        return replace(self.config, output_dir=self.config.output_dir and str(self.folder))

    @property
    def title(self) -> str:
        shard = "" if self.config.shard is None else f"shard {self.config.shard}"
        return ", ".join(filter(None, [self.name, shard])) or self.command.name

    @property
    def may_use_gpu(self) -> bool:
        """False where all its work is known to be on the CPU. A model file's parts are unknown."""
        config = self.config
        if config.device != "auto" or not self.command.reads("features"):
            return not config.device.startswith("cpu")
        if self.command.reads("classifier"):
            from hwgender_torch.classifiers.base import Classifier

            classifier = check_spec(Classifier, config.classifier, "classifier")
            if not is_ours(classifier) or classifier.reads_patches:
                return True
        return not read_manifest(config.data.root) and any(
            not is_ours(kind) or kind.runs_on_gpu for kind in self.descriptor_kinds
        )

    @property
    def descriptor_kinds(self) -> list[Any]:
        """Its descriptor's class or, for a fusion, those of the parts."""
        return _kinds(self.config.features)

    @property
    def failure(self) -> str | None:
        """Why a launched job has not succeeded, if it has not."""
        return self.refusal or failure_in(self.folder, self.config.shard)

    def set_failure(self, cause: str | None) -> None:
        set_failure(self.folder, self.config.shard, cause)


def _kinds(features: Any) -> list[Any]:
    from hwgender_torch.features.base import Descriptor
    from hwgender_torch.features.fusion import Fusion

    kind = check_spec(Descriptor, features, "features")
    if kind is not Fusion:
        return [kind]
    fusion = as_spec("features", features)
    parts = fusion.parts if isinstance(fusion, Fusion) else fusion["parts"]
    return [own for part in parts.values() for own in _kinds(part)]


def make_job(
    command: Command, settings: Spec, asked: Collection[str], name: str, values: Spec, quoted: Any
) -> Job:
    """`asked` are the keys that the user set. A paper's figure goes if they change its method."""
    features = [key for key in asked if is_under(key, ("features",)) and key != "features.backend"]
    if features or {"classifier", "classifier._target_", *_PAGE_FILTERS} & {*asked}:
        quoted = None
    try:
        return Job(command, make_config(command, settings, [*asked, *values]), name, values, quoted)
    except InputError as error:
        return Job(command, Config(), name, values, refusal=str(error))


def job_name(*labels: str, **varied: Any) -> str:
    """It depends only on the job's own settings, and is safe on every file system."""
    exact = "__".join(filter(None, [*labels, *(f"{key}-{text}" for key, text in varied.items())]))
    # A list is safely written 1_2_4. If other characters are dropped, a hash is added.
    exact = re.sub(r"\[([a-z0-9.,]+)\]", lambda match: match[1].replace(",", "_"), exact)
    safe = re.sub(r"[^A-Za-z0-9_.+-]+", "_", exact).strip(".")[:_MAX_NAME_LENGTH]
    if safe == exact:
        return safe
    return f"{safe.strip('_')}_{hashlib.sha256(ascii(exact).encode()).hexdigest()[:8]}"


def checked(jobs: Sequence[Job], inputs: bool = True) -> list[Job]:
    """Every job is checked before any starts. Only a table of results has room for a refusal."""

    def with_parts_checked(job: Job) -> Job:
        try:
            return job if job.refusal else replace(job, config=check_parts(job.command, job.config))
        except InputError as error:
            return replace(job, refusal=str(error))

    if len({(job.name, job.config.shard) for job in jobs}) < len(jobs):
        raise InputError("two jobs would have the same name: label them, or name their folders")
    for job in jobs:
        for key in (key for key in TABLE_KEYS if getattr(job.config, key)):
            if job.command.is_scored and not job.name:
                raise InputError(f"{key} has no effect on one run: it is for sweeps and compare")
        if inputs and not job.refusal:
            check_inputs(job.command, job.own_config)
    jobs = [*map(with_parts_checked, jobs)]
    refusals = [job.refusal for job in jobs if job.refusal]
    if refusals and not (inputs and len(refusals) < len(jobs) and jobs[0].command.is_scored):
        raise InputError(refusals[0])
    return jobs


def run_job(job: Job) -> Any:
    """The command's result, also written into the job's folder if it has one."""
    command, config = job.command, job.own_config
    import_plugins(config.plugins)
    workflow = getattr(import_module(f"hwgender_torch.workflows.{command.name}"), command.name)
    # extract guards its own folder, which shards share.
    is_guarded = config.output_dir and command.writes
    record = {"stamp": job.stamp, "paper_accuracy": job.quoted}
    with (
        claim(job.folder, command.writes, config.overwrite, **record)
        if is_guarded
        else nullcontext()
    ):
        return workflow(config)


def attempt(job: Job) -> Any:
    """Run one of many jobs. Its failure is kept in a file, which outlives a killed process."""
    job.set_failure(KILLED)
    try:
        result = run_job(job)
    except Exception as error:
        job.set_failure(report_failure(job, error))
        return None
    job.set_failure("some files could not be read" if result.is_incomplete else None)
    return result


def report_failure(job: Job, error: Exception) -> str:
    cause = cause_of(error)
    log.error("%s", cause or f"{job.title} failed", exc_info=cause is None)
    return cause or f"{type(error).__name__}: {error}"
