"""Expanding labelled jobs and swept values into one list of overrides for each job."""

import hashlib
import itertools
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.types import Override

from hwgender_torch.cli.commands import Command, is_under
from hwgender_torch.cli.composer import Composer
from hwgender_torch.cli.overrides import choices, key_of, parse
from hwgender_torch.cli.preset import PRESET_KEYS
from hwgender_torch.errors import InputError

_HYDRA_KEYS = ("hydra/launcher", "hydra.launcher", "hydra.mode")
_NEVER_SWEPT = (*_HYDRA_KEYS, *PRESET_KEYS, "output_dir", "overwrite", "shards")
_MAX_NAME_LENGTH = 120


@dataclass(frozen=True)
class Variant:
    label: str
    # Empty if only the shard varies: shards are parts of one job, and share its folder.
    name: str
    overrides: dict[str, Override]
    # The values that set it apart, by key.
    values: dict[str, Any]


def checked_overrides(
    command: Command, arguments: Sequence[str], composer: Composer, sweeping: bool = False
) -> list[Override]:
    """Parsed, with every key one that the command reads and every option one that exists."""
    overrides = parse(arguments, composer.loader, sweeping)
    for override in overrides:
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
    return overrides


def variants(
    command: Command, jobs: dict[str, str], overrides: Sequence[Override], composer: Composer
) -> Iterator[Variant]:
    """Each of a preset's labelled `jobs`, if any, with each combination of the swept values."""
    common = {key_of(o): o for o in overrides if not is_under(key_of(o), PRESET_KEYS)}
    axes = [choices(o, composer.loader) for o in common.values() if o.is_sweep_override()]
    labelled = {
        label: _one_job(label, checked_overrides(command, shlex.split(line), composer), common)
        for label, line in (jobs or {"": ""}).items()
    }
    in_every_job = set.intersection(*map(set, labelled.values()))
    for label, own in labelled.items():
        for combination in itertools.product(*axes):
            varied = {key_of(override): override for override in combination}
            telling = {key: own[key] for key in own if key in in_every_job} | varied
            name = _folder_name(label, [o for key, o in varied.items() if key != "shard"])
            values = {key: override.value() for key, override in telling.items()}
            yield Variant(label, name, common | own | varied, values)


def _one_job(label: str, own: list[Override], common: dict[str, Override]) -> dict[str, Override]:
    for override in own:
        key = key_of(override)
        if override.is_sweep_override():
            raise InputError(f"jobs.{label} must be one job, but has {override.input_line}")
        if key in common and key != "experiment":
            raise InputError(
                f"{key} is set by the experiment's jobs. To leave one out, pass '~jobs.{label}'"
            )
    return {key_of(override): override for override in own}


def _folder_name(label: str, varied: Sequence[Override]) -> str:
    """It depends only on the job's own settings, and is safe on every file system."""
    settings = [f"{key_of(override)}-{override.get_value_element_as_str()}" for override in varied]
    exact = "__".join(filter(None, [label, *settings]))
    # A list loses nothing as 1_2_4. Where more is lost, a hash keeps names apart.
    exact = re.sub(r"\[([a-z0-9.,]+)\]", lambda match: match[1].replace(",", "_"), exact)
    safe = re.sub(r"[^A-Za-z0-9_.+-]+", "_", exact).strip(".")[:_MAX_NAME_LENGTH]
    if safe == exact:
        return safe
    return f"{safe.strip('_')}_{hashlib.sha256(ascii(exact).encode()).hexdigest()[:8]}"
