"""Composing conf/, a user's own configs and overrides into plain settings."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobRuntime, setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hwgender_torch.errors import InputError
from hwgender_torch.extras import missing_extra

_PACKAGE = Path(__file__).parents[1]
# A wheel carries conf/ inside the package; a checkout has it beside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
_OPTIONAL_LAUNCHERS = ("joblib", "submitit_local", "submitit_slurm")


def user_cache() -> str:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return os.environ.get("HWGENDER_CACHE") or str(caches / "hwgender")


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        # Hydra's first paragraph is the cause. The rest is its search path.
        causes = (str(cause).split("\n\n")[0] for cause in (error, error.__cause__) if cause)
        raise InputError(" ".join(" ".join(causes).split())) from error


class Composer:
    """Hydra picks the files; values are set afterwards, so a sweep composes each mix only once."""

    def __init__(self, folders: Sequence[Path] = (CONF,), name: str = "config") -> None:
        version.setbase("1.3")
        setup_globals()
        JobRuntime().set("name", "hwgender")
        OmegaConf.register_new_resolver("user_cache", user_cache, replace=True)
        search_path = create_config_search_path(f"file://{folders[0]}")
        for folder in folders[1:]:
            search_path.prepend("user", f"file://{folder}", anchor=SearchPathQuery("schema"))
        self.loader = ConfigLoaderImpl(search_path)
        self.name = name
        self._composed: dict[tuple[str, ...], DictConfig] = {}

    def options(self, group: str) -> list[str]:
        return self.loader.get_group_options(group)

    def is_group(self, override: Override) -> bool:
        return self.loader.repository.group_exists(override.key_or_group)

    def check_option(self, override: Override) -> None:
        if override.is_delete() or not self.is_group(override):
            return
        group = override.key_or_group
        value: Any = override.value()
        if group == "experiment" and value is None:
            return
        options = self.options(group)
        for option in value if _is_concatenation(override) else [value]:
            if option in options:
                continue
            if group == "hydra/launcher" and option in _OPTIONAL_LAUNCHERS:
                raise missing_extra("launchers", f"{group}={option}")
            raise InputError(f"{group} must be one of {', '.join(options)}, not {option!r}")

    def compose(self, arguments: Sequence[str]) -> DictConfig:
        """The config as Hydra makes it, with its `hydra` node."""
        key = tuple(arguments)
        if key not in self._composed:
            with _as_input_error():
                self._composed[key] = self.loader.load_configuration(
                    self.name, list(arguments), RunMode.RUN
                )
        return self._composed[key]

    def for_hydra(self, overrides: Sequence[Override]) -> list[str]:
        """The overrides that pick files or set up Hydra itself."""
        return [
            str(override.input_line)
            for override in overrides
            if (self.is_group(override) or override.is_hydra_override())
            and not _is_concatenation(override)
        ]

    def settings(self, overrides: Sequence[Override]) -> dict[str, Any]:
        """Plain, resolved and not yet checked."""
        composed = self.compose(self.for_hydra(overrides))
        with _as_input_error():
            config = OmegaConf.masked_copy(composed, [str(k) for k in composed if k != "hydra"])
            OmegaConf.set_struct(config, False)
            for override in filter(_is_concatenation, overrides):
                config.features = self._concatenation(override.value())
            for override in overrides:
                if not self.is_group(override) and not override.is_hydra_override():
                    _apply(override, config)
            settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        return settings

    def _concatenation(self, names: Any) -> dict[str, Any]:
        if len(set(names)) < len(names):
            raise InputError(f"features lists a descriptor twice: {', '.join(names)}")
        parts = {name: self.compose([f"features={name}"]).features for name in names}
        return {"name": "fusion", "parts": parts}


def _is_concatenation(override: Override) -> bool:
    return override.get_key_element() == "features" and isinstance(override.value(), list)


def _apply(override: Override, config: DictConfig) -> None:
    key = override.key_or_group
    if not override.is_delete():
        # Any key may be set, with or without `+`: the rules know which ones exist.
        OmegaConf.update(config, key, override.value())
        return
    parent_key, _, name = key.rpartition(".")
    parent = OmegaConf.select(config, parent_key)
    if not isinstance(parent, DictConfig) or name not in parent:
        raise InputError(f"{key} cannot be removed: it is not there")
    del parent[name]
