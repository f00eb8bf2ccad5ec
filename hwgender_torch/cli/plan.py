"""From a command line to checked jobs. Every job is checked before any starts."""

import hashlib
import itertools
import re
import secrets
import shlex
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override
from hydra.types import RunMode

from hwgender_torch.cli.commands import Command, is_under
from hwgender_torch.cli.composer import Composer
from hwgender_torch.cli.overrides import choices, key_of, parse
from hwgender_torch.cli.preset import PRESET_KEYS, Preset, take_preset
from hwgender_torch.cli.settings import make_config, with_extracted_settings
from hwgender_torch.config import Config
from hwgender_torch.errors import InputError

_HYDRA_KEYS = ("hydra/launcher", "hydra.launcher", "hydra.mode")
_NEVER_SWEPT = (*_HYDRA_KEYS, *PRESET_KEYS, "output_dir", "overwrite", "shards")
_PAGE_FILTERS = ("protocol.train_script", "protocol.test_script", "protocol.text")
_MAX_NAME_LENGTH = 120


@dataclass(frozen=True)
class Job:
    command: Command
    config: Config
    # The job's folder in its sweep. A single run has none.
    name: str = ""
    # The values that set the job apart, by key.
    values: dict[str, Any] = field(default_factory=dict)
    paper_accuracy: float | None = None
    # A hash of the settings and the input files, by which a sweep knows its finished jobs.
    stamp: str | None = None

    @property
    def folder(self) -> Path:
        return Path(self.config.output_dir)

    @property
    def title(self) -> str:
        shard = f"shard {self.config.shard}" if self.config.shards > 1 else ""
        return ", ".join(filter(None, [self.name, shard])) or self.command.name


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    folder: Path
    title: str
    composer: Composer
    # What picks and sets up the launcher.
    hydra_arguments: list[str]

    @property
    def command(self) -> Command:
        return self.jobs[0].command

    @property
    def is_sweep(self) -> bool:
        return bool(self.jobs[0].name)


def new_output_dir() -> Path:
    return Path("outputs", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}")


def job_name(label: str, varied: Sequence[Override]) -> str:
    """A folder name that depends only on the job's own settings, and is safe everywhere."""
    settings = [(key_of(override), override.get_value_element_as_str()) for override in varied]
    exact = "__".join(filter(None, [label, *(f"{key}-{value}" for key, value in settings)]))
    # A list loses nothing as 1_2_4. Where more is lost, a hash keeps names apart.
    exact = re.sub(r"\[([a-z0-9.,]+)\]", lambda match: match[1].replace(",", "_"), exact)
    safe = re.sub(r"[^A-Za-z0-9_.+-]+", "_", exact).strip(".")[:_MAX_NAME_LENGTH]
    if safe == exact:
        return safe or "default"
    return f"{safe.strip('_')}_{hashlib.sha256(ascii(exact).encode()).hexdigest()[:8]}"


def _check_override(command: Command, override: Override, composer: Composer) -> None:
    key = key_of(override)
    if override.is_sweep_override() and is_under(key, _NEVER_SWEPT):
        raise InputError(f"{key} cannot be swept")
    if override.is_hydra_override():
        if not is_under(key, _HYDRA_KEYS):
            raise InputError(f"{key} has no effect: use output_dir, hydra/launcher or -m")
    elif not (is_under(key, PRESET_KEYS) and command.reads("experiment")):
        command.check_reads(key)
    for choice in choices(override, composer.loader):
        composer.check_option(choice)


def _labelled_jobs(
    command: Command, preset: Preset, given: list[Override], composer: Composer
) -> dict[str, list[Override]]:
    jobs = {label: parse(shlex.split(line), composer.loader) for label, line in preset.jobs.items()}
    given_keys = {key_of(override) for override in given} - {"experiment"}
    for label, overrides in jobs.items():
        for override in overrides:
            _check_override(command, override, composer)
            if override.is_sweep_override():
                raise InputError(f"jobs.{label} must be one job, but has {override.input_line}")
            if key_of(override) in given_keys:
                raise InputError(
                    f"{key_of(override)} is set by the experiment's jobs. "
                    f"To leave a job out, pass '~jobs.{label}'"
                )
    return jobs or {"": []}


def _combinations(
    labelled: dict[str, list[Override]], swept: list[Override], composer: Composer
) -> Iterator[tuple[str, list[Override], Sequence[Override]]]:
    axes = [choices(override, composer.loader) for override in swept]
    for (label, own), *varied in itertools.product(labelled.items(), *axes):
        yield label, own, varied  # type: ignore[misc]


def make_plan(
    command: Command, arguments: Sequence[str], composer: Composer, multirun: bool = False
) -> Plan:
    given = parse(arguments, composer.loader, multirun)
    for override in given:
        _check_override(command, override, composer)
    fixed = [override for override in given if not override.is_sweep_override()]
    hydra_arguments = composer.for_hydra(fixed)
    hydra = composer.compose(hydra_arguments).hydra
    preset = take_preset(composer.settings(fixed))
    params = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
    multirun = multirun or bool(params or preset.jobs) or hydra.mode == RunMode.MULTIRUN

    from_params = parse(params, composer.loader, sweeping=True)
    for override in from_params:
        _check_override(command, override, composer)
    # The last value given for a key wins, and the user's come last.
    latest = {key_of(override): override for override in [*from_params, *given]}
    overrides = [override for key, override in latest.items() if not is_under(key, PRESET_KEYS)]
    swept = [override for override in overrides if override.is_sweep_override()]
    if swept and not multirun:
        raise InputError(f"{swept[0].input_line} is a sweep: add -m. A list is written [a,b]")
    labelled = _labelled_jobs(command, preset, overrides, composer)
    shared_keys = set.intersection(*({key_of(o) for o in own} for own in labelled.values()))

    if any(key_of(override) in _PAGE_FILTERS for override in given):
        preset = replace(preset, paper_accuracy=None)  # The paper's figures are of other pages.

    default_output = new_output_dir()
    # Shards are parts of one job, so they share its folder.
    has_folders = multirun and (command.is_scored or bool(preset.jobs) or _varies(swept))
    jobs: dict[tuple[str, int], Job] = {}
    for label, own, varied in _combinations(labelled, swept, composer):
        chosen = latest | {key_of(override): override for override in [*own, *varied]}
        job_overrides = [o for key, o in chosen.items() if not is_under(key, PRESET_KEYS)]
        settings = composer.settings(job_overrides)
        own_preset = take_preset(settings)
        if chosen.get("experiment") is not latest.get("experiment") and (
            own_preset.jobs
            or composer.compose(composer.for_hydra(job_overrides)).hydra.sweeper.params
        ):
            raise InputError(f"{chosen['experiment'].input_line} is a sweep: run it by itself")
        config = make_config(command, settings, default_output)
        if command.name == "train":
            config = with_extracted_settings(config, chosen)
        folder = Path(config.output_dir)
        name = job_name(label, [o for o in varied if key_of(o) != "shard"]) if has_folders else ""
        values = {key_of(o): o.value() for o in own if key_of(o) in shared_keys}
        values |= {key_of(o): o.value() for o in varied}
        for shard in range(config.shards) if settings.get("shard") is None else [config.shard]:
            placed = replace(config, output_dir=str(folder / name), shard=shard)
            jobs[name, shard] = Job(command, placed, name, values, preset.figure(label))
    return Plan(list(jobs.values()), folder, preset.title, composer, hydra_arguments)


def _varies(swept: list[Override]) -> bool:
    return any(key_of(override) != "shard" for override in swept)
