"""Users' own code: importing it when they ask, and noticing when it changes."""

import ast
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from hwgender_torch.errors import InputError

ENTRY_POINT = "hwgender_torch.plugins"
# Installed packages that count as the user's code, since they were named or define a part.
PLUGIN_PACKAGES: set[str] = set()
# By id, lists and dicts that were empty when first hashed. They are taken for the code's own
# caches, so filling them does not change the hash.
_MEMOS: dict[int, Any] = {}


def import_plugins(modules: Iterable[str]) -> None:
    for module in modules:
        try:
            import_module(module)
        except ImportError as error:
            raise InputError(f"the plugin {module} cannot be imported: {error}") from error
        PLUGIN_PACKAGES.add(module.partition(".")[0])


@cache
def import_installed_plugins() -> None:
    import_plugins(point.module for point in metadata.entry_points(group=ENTRY_POINT))


def is_ours(owner: Any) -> bool:
    return str(getattr(owner, "__module__", "")).partition(".")[0] == "hwgender_torch"


def is_users(module: str) -> bool:
    """Whether a module that has been imported is the user's own, as against a library."""
    package = module.partition(".")[0]
    if package in PLUGIN_PACKAGES or package == "__main__":
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or package == "hwgender_torch" or package in sys.stdlib_module_names:
        return False
    return not {"site-packages", "dist-packages"} & set(Path(file).parts)


def path_of(owner: Any) -> str:
    """The dotted path of a class or function, through the outermost package that offers it."""
    module = getattr(owner, "__module__", type(owner).__module__) or "builtins"
    name = getattr(owner, "__qualname__", owner.__name__)
    while getattr(sys.modules.get(module.rpartition(".")[0]), name, None) is owner:
        module = module.rpartition(".")[0]
    return f"{module}.{name}"


def code_digest(root: Any) -> str:
    """A hash of the user's code that `root` reaches, both as it is loaded and as it is on disk."""
    digest, seen, waiting = hashlib.sha256(), {}, [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str | bytes | int | float | None):
            digest.update(repr(item).encode())
        elif id(item) not in seen:
            seen[id(item)] = item
            waiting += _contents(item)
    return digest.hexdigest()[:32]


def _contents(item: Any) -> Iterator[Any]:
    """What to hash in an object's place. A library counts only by its version."""
    if isinstance(item, list | dict):
        if not item:
            _MEMOS[id(item)] = item
        if id(item) not in _MEMOS:
            yield from item.items() if isinstance(item, dict) else item
    elif isinstance(item, tuple):
        yield from item
    elif isinstance(item, set | frozenset):
        yield from sorted(map(repr, item))
    elif type(item).__name__ in ("ndarray", "Tensor"):
        yield repr(item.tolist())
    elif isinstance(item, CodeType):
        yield from (item.co_code, item.co_consts, item.co_names)
    elif isinstance(item, ModuleType):
        file = Path(getattr(item, "__file__", None) or "")
        if is_users(item.__name__) and file.suffix == ".py" and file.is_file():
            yield (source := file.read_bytes())
            yield from _imported_by(source, item.__package__)
        else:
            yield str(vars(item).get("__version__"))
    elif isinstance(item, type | FunctionType) and is_users(str(item.__module__)):
        yield sys.modules.get(item.__module__)
        if isinstance(item, type):
            own = vars(item)
            yield item.__bases__
            yield from (own[key] for key in own if callable(own[key]) or not key.startswith("__"))
        else:
            yield from (item.__code__, item.__defaults__, *_referred_to(item))
    elif not isinstance(item, type) and is_users(type(item).__module__):
        yield type(item)
    for wrapped in ("__wrapped__", "fget", "func"):  # Decorators, properties and partials.
        yield getattr(item, wrapped, None) if not isinstance(item, ModuleType) else None


def _imported_by(source: bytes, package: str | None) -> Iterator[ModuleType]:
    """The user's modules, since a constant does not tell which of them it came from."""
    with suppress(SyntaxError, ImportError):  # It is being edited.
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                name = resolve_name("." * node.level + (node.module or ""), package)
                yield from [sys.modules[name]] if name in sys.modules and is_users(name) else []


def _referred_to(function: FunctionType) -> Iterator[Any]:
    """Its closure, its globals, the modules that it imports, and what it takes from the user's."""
    codes = [function.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    names = [name for code in codes for name in code.co_names]
    found = [*inspect.getclosurevars(function).nonlocals.values()]
    found += [function.__globals__.get(name) for name in names]
    found += [sys.modules[name] for name in names if is_users(name) and name in sys.modules]
    for item in found:
        yield item
        if isinstance(item, ModuleType) and is_users(item.__name__):
            yield from map(vars(item).get, names)
