"""From a command line to checked jobs. Every job is checked before any starts."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig

from hwgender_torch.cli.commands import Command, is_under
from hwgender_torch.cli.composer import Composer
from hwgender_torch.cli.overrides import key_of
from hwgender_torch.cli.preset import take_preset
from hwgender_torch.cli.settings import make_config, with_extracted_settings
from hwgender_torch.cli.variants import Variant, checked_overrides, variants
from hwgender_torch.config import Config
from hwgender_torch.errors import InputError

_PAGE_FILTERS = ("protocol.train_script", "protocol.test_script", "protocol.text")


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
class Refused:
    """A combination in a sweep whose settings are not valid. The others can still run."""

    variant: Variant
    cause: str


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    folder: Path
    title: str
    composer: Composer
    # What picks and sets up the launcher.
    hydra_arguments: list[str]
    refused: list[Refused]

    @property
    def command(self) -> Command:
        return self.jobs[0].command

    @property
    def is_sweep(self) -> bool:
        return bool(self.jobs[0].name)


def make_plan(
    command: Command, arguments: Sequence[str], composer: Composer, multirun: bool = False
) -> Plan:
    given = checked_overrides(command, arguments, composer, multirun)
    fixed = [override for override in given if not override.is_sweep_override()]
    hydra_arguments = composer.for_hydra(fixed)
    hydra = composer.compose(hydra_arguments).hydra
    preset = take_preset(composer.settings(fixed))
    if any(map(_departs_from_paper, given)):
        preset = replace(preset, paper_accuracy=None)
    params = checked_overrides(command, _sweeper_params(hydra), composer, sweeping=True)
    multirun = multirun or bool(params or preset.jobs) or hydra.mode == RunMode.MULTIRUN
    for override in given:
        if override.is_sweep_override() and not multirun:
            raise InputError(f"{override.input_line} is a sweep: add -m. A list is written [a,b]")

    folder = Path("outputs", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(3)}")
    jobs: dict[tuple[str, int], Job] = {}
    refused = []
    # The last value given for a key wins, so the user's come last.
    for variant in variants(command, preset.jobs, [*params, *given], composer):
        settings = _settings_of(variant, given, composer)
        try:
            config = make_config(command, settings, default_output=folder)
            if command.name == "train":
                config = with_extracted_settings(config, variant.overrides)
        except InputError as error:
            refused.append(Refused(variant, str(error)))
            continue
        folder = Path(config.output_dir)
        name = variant.name or ("default" if multirun and command.is_scored else "")
        for shard in range(config.shards) if settings.get("shard") is None else [config.shard]:
            placed = replace(config, output_dir=str(folder / name), shard=shard)
            figure = preset.figure(variant.label)
            jobs[name, shard] = Job(command, placed, name, variant.values, figure)
    if refused and not (jobs and command.is_scored):
        raise InputError(refused[0].cause)
    return Plan(list(jobs.values()), folder, preset.title, composer, hydra_arguments, refused)


def _sweeper_params(hydra: DictConfig) -> list[str]:
    return [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]


def _departs_from_paper(override: Override) -> bool:
    """Whether it changes the method or the pages that a quoted figure is of."""
    key = key_of(override)
    changes_features = is_under(key, ("features",)) and key != "features.backend"
    return changes_features or key in ("classifier", *_PAGE_FILTERS)


def _settings_of(variant: Variant, given: list[Override], composer: Composer) -> dict[str, Any]:
    overrides = list(variant.overrides.values())
    settings = composer.settings(overrides)
    preset = take_preset(settings)
    experiment = variant.overrides.get("experiment")
    if experiment is not None and experiment not in given:
        hydra = composer.compose(composer.for_hydra(overrides)).hydra
        if preset.jobs or _sweeper_params(hydra):
            raise InputError(f"{experiment.input_line} is a sweep: run it by itself")
    return settings
