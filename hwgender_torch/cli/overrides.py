"""Turning `key=value` arguments into Hydra's overrides."""

import os
from collections.abc import Iterable

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from hwgender_torch.errors import InputError

_ONE_FOLDER = ("output_dir", "cache_dir")
_PATHS_AND_NAMES = (*_ONE_FOLDER, "model", "data.root", "data.labels", "data.target")


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _keep_text(argument: str, sweeping: bool) -> str:
    """Quote a path or a column's name, which Hydra would refuse or read as a number or a list."""
    left, equals, value = argument.partition("=")
    key = left.lstrip("+")
    if not equals or not (key in _PATHS_AND_NAMES or key.endswith(".weights")):
        return argument
    if not os.path.lexists(value):
        already_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        if value == "null" or already_quoted:
            return argument
        if sweeping and key not in _ONE_FOLDER:
            return f"{left}={','.join(map(quoted, value.split(',')))}"
    return f"{left}={quoted(value)}"


def parse(arguments: Iterable[str], loader: ConfigLoader, sweeping: bool = False) -> list[Override]:
    parser = OverridesParser.create(loader)
    overrides = []
    for argument in arguments:
        if "=" not in argument and not argument.startswith("~"):
            raise InputError(f"{argument!r} is not key=value. Give pages as data.root=FOLDER")
        try:
            overrides += parser.parse_overrides([_keep_text(argument, sweeping)])
        except HydraException as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"cannot read {argument!r}: {cause}") from error
    return overrides


def key_of(override: Override) -> str:
    """The place in the config that an override changes."""
    return override.package or override.key_or_group


def choices(override: Override, loader: ConfigLoader) -> list[Override]:
    """One override for each value of a sweep."""
    if not override.is_sweep_override():
        return [override]
    values = list(override.sweep_string_iterator()) if override.is_discrete_sweep() else []
    if not values:
        raise InputError(f"{override.input_line} lists no values: write a,b,c or range(1,5)")
    arguments = [f"{override.get_key_element()}={value}" for value in values]
    return OverridesParser.create(loader).parse_overrides(arguments)
