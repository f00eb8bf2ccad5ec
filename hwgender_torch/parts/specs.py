"""From a name or a spec to the part that it stands for."""

import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from hwgender_torch.errors import InputError
from hwgender_torch.parts.base import REGISTRY, TARGET, Part, Spec, plain
from hwgender_torch.parts.constraints import check_keys, check_values, declared, defaults, one_of
from hwgender_torch.parts.outside_code import import_installed_plugins, is_ours

_PACKAGE = Path(__file__).parents[1]
# A wheel carries conf/ inside the package; a checkout has it beside.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
# Hydra's keys, which are no arguments.
_RESERVED = (TARGET, "_args_", "_partial_", "_convert_", "_recursive_")


@cache
def _read(path: Path) -> Spec:
    return yaml.safe_load(path.read_bytes())


@cache
def _packaged(group: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(CONF.glob(f"{group}/*.yaml"))}


def as_spec(group: str, value: Any) -> Any:
    """A name as its file in conf/, and a list of descriptors as their fusion. An object stays."""
    if isinstance(value, str):
        path = _packaged(group).get(value)
        spec = deepcopy(_read(path)) if path else {"name": value}
        return {key: spec[key] for key in spec if key != "defaults"}
    if isinstance(value, list | tuple) and group == "features":
        names = [item if isinstance(item, str) else short_name(item) for item in value]
        if len(set(names)) < len(names) and not all(isinstance(item, str) for item in value):
            names = [f"{name}{number}" for number, name in enumerate(names, 1)]
        if len(set(names)) < len(names):
            raise InputError(f"features lists a descriptor twice: {', '.join(names)}")
        return {"name": "fusion", "parts": dict(zip(names, value, strict=True))}
    return value


def completed(group: str, value: Any, key: str) -> Any:
    """`as_spec`, with a built-in part's other settings filled in and its unknown keys refused."""
    spec = as_spec(group, value)
    if not isinstance(spec, dict) or TARGET in spec:
        return spec
    if str(spec.get("name")) not in _packaged(group):
        return spec
    named = as_spec(group, spec["name"])  # It may be a variant, as resnet18 is of backbone.
    usual = as_spec(group, named["name"]) | named
    check_keys(f"{key}.", spec, usual)
    spec = usual | spec | {"name": named["name"]}
    if isinstance(parts := spec.get("parts"), dict):
        spec["parts"] = {n: completed(group, part, f"{key}.parts.{n}") for n, part in parts.items()}
    return spec


def with_setting(settings: Any, path: list[str], value: Any, group: str = "") -> Any:
    """A copy of some settings, a name, a spec or an object, with one nested value changed."""
    if not path:
        return value
    if group == "classifier" and hasattr(settings, "set_params"):
        return deepcopy(settings).set_params(**{"__".join(path): value})
    spec = as_spec(group, settings or {})
    spec = spec if isinstance(spec, dict) else getattr(spec, "spec", None) or plain(spec)
    if any(targets_in(spec)) and getattr(settings, "state_dict", dict)():
        raise InputError(
            f"{group}.{path[0]} would discard an object's weights: set it in the object"
        )
    key, *rest = path
    return {**spec, key: with_setting(spec.get(key), rest, value, group or key)}


def kind_of(spec: Any) -> str | None:
    """A spec's target or name."""
    kind = spec.get(TARGET, spec.get("name")) if isinstance(spec, Mapping) else None
    return kind if isinstance(kind, str) else None


def short_name(part: Any) -> str:
    kind = kind_of(part) or getattr(part, "name", type(part).__name__)
    return kind.rpartition(".")[2].lower()


def targets_in(value: Any) -> Iterator[str]:
    """Every class or function that some JSON names."""
    if isinstance(value, dict) and TARGET in value:
        yield str(value[TARGET])
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from targets_in(inner)


def registered(target: str) -> type[Part] | None:
    """The part of that name, if it has been imported. A script may since have become a module."""
    found = [
        kind
        for known, kind in REGISTRY.items()
        if f"__main__.{kind.__qualname__}" in (target, known)
        and target.endswith(f".{kind.__qualname__}")
    ]
    return REGISTRY.get(target, found[-1] if found else None)


def require_imported(stored: Any) -> None:
    """Call this before building a spec from a file: what a file names is never imported for it."""
    for target in targets_in(stored):
        if not registered(target):
            import_installed_plugins()
        if not registered(target) and not _is_built_in(target):
            raise not_imported(target)


def not_imported(target: str) -> InputError:
    module = target.rpartition(".")[0].replace("__main__", "YOUR_SCRIPT")
    return InputError(
        f"it needs {target}, and a stored file cannot have code imported. If you trust that code, "
        f"`import {module}` first, or give the command 'plugins=[{module}]'"
    )


def _is_built_in(target: str) -> bool:
    package, _, name = target.rpartition(".")
    _import_built_in(package, name.lower())
    return target in REGISTRY


@cache
def _import_built_in(package: str, name: str) -> None:
    """A built-in part's name is also its module's."""
    if package.startswith("hwgender_torch.") and all(map(str.isidentifier, package.split("."))):
        for path in _PACKAGE.parent.joinpath(*package.split(".")).rglob("*.py"):
            words = path.relative_to(_PACKAGE.parent).with_suffix("").parts
            module = ".".join(words).removesuffix(".__init__")
            if module.endswith(f".{name}"):
                import_module(module)


def resolve(target: str, key: str = TARGET) -> Any:
    try:
        return registered(target) or pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{key}: {target} cannot be imported ({error})") from error


def class_of(base: type[Part], spec: Mapping[str, Any], key: str) -> Any:
    if TARGET in spec:
        return resolve(str(spec[TARGET]), key)
    name = spec.get("name")
    for load in (partial(_import_built_in, base.package, str(name)), import_installed_plugins):
        load()
        # A base class has no module of its name, and the user's class never hides one of ours.
        kinds = {
            kind.name: kind
            for kind in sorted(REGISTRY.values(), key=is_ours)
            if issubclass(kind, base)
            and (not is_ours(kind) or kind.__module__.endswith(f".{kind.name}"))
        }
        if isinstance(name, str) and name in kinds:
            return kinds[name]
    one_of(*sorted({*_packaged(base.group), *kinds} - {str(name)})).check(f"{key}.name", name)


def check_spec(base: type[Part], value: Any, key: str) -> Any:
    """The class of a name, spec or object, whose settings are checked without making one."""
    spec = completed(base.group, value, key)
    if not isinstance(spec, Mapping):
        return type(spec)
    kind = class_of(base, spec, key)
    settings, known = _arguments(kind, spec), declared(kind)
    if not any(p.kind is p.VAR_KEYWORD for p in inspect.signature(kind).parameters.values()):
        check_keys(f"{key}.", settings, known)
    check_values(f"{key}.", plain(settings), kind)
    return kind


def build(base: type[Part], value: Any, key: str) -> Any:
    """The object that a name or spec stands for. An object is returned as it is."""
    spec = completed(base.group, value, key)
    return _call(check_spec(base, spec, key), spec) if isinstance(spec, Mapping) else spec


def instantiate(value: Any) -> Any:
    """Turn every `_target_` into its object, as Hydra would. The library runs without Hydra."""
    if isinstance(value, list):
        return [*map(instantiate, value)]
    if not isinstance(value, Mapping):
        return value
    if TARGET in value:
        return _call(resolve(str(value[TARGET])), value)
    return {key: instantiate(inner) for key, inner in value.items()}


def _arguments(kind: Any, spec: Mapping[str, Any]) -> Spec:
    is_argument = TARGET in spec and "name" in declared(kind)
    return {k: spec[k] for k in spec if k not in _RESERVED and (k != "name" or is_argument)}


def _call(kind: Any, spec: Mapping[str, Any]) -> Any:
    inner = instantiate if spec.get("_recursive_", True) else lambda value: value
    arguments = inner(_arguments(kind, spec))
    for key, value in arguments.items():
        # JSON and YAML have no tuples, so the default tells where one is meant.
        if isinstance(value, list) and isinstance(defaults(kind).get(key), tuple):
            arguments[key] = tuple(value)
    made = partial(kind, *inner(spec.get("_args_", [])), **arguments)
    if spec.get("_partial_"):
        return made if made.args or made.keywords else kind
    try:
        inspect.signature(kind).bind(*made.args, **made.keywords)
    except TypeError as error:
        raise InputError(f"{kind_of(spec)} cannot be made: {error}") from error
    return made()
