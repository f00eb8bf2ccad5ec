"""The base of every part. A subclass registers itself, and its arguments are its settings."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from os import PathLike, fspath
from typing import Any, ClassVar, dataclass_transform

from hwgender_torch.errors import InputError
from hwgender_torch.parts.constraints import check_values, declared, fields_of
from hwgender_torch.parts.outside_code import PLUGIN_PACKAGES, code_digest, is_ours, path_of

# A part as JSON: {"name": "lbp", "radius": 2}, or {"_target_": "mymethod.Slant", "bins": 8}.
Spec = dict[str, Any]
TARGET = "_target_"

# Every part that has been imported, by its target.
REGISTRY: dict[str, type["Part"]] = {}


@dataclass_transform(eq_default=False)
class Part:
    """Settings are the arguments of `__init__`, or else annotated fields, as in a dataclass."""

    # The key that chooses this kind of part, and the package that holds the built-in ones.
    group: ClassVar[str]
    package: ClassVar[str]
    # The class's name in lower case, unless it sets another.
    name: ClassVar[str]
    target: ClassVar[str]
    # Raise it when the results change: that retires cached features, and refuses stored models.
    version: ClassVar[int] = 1

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _declare_fields(cls)
        if "name" not in vars(cls):
            cls.name = cls.__name__.lower()
        if not hasattr(cls, "package"):
            return
        cls.target = f"{cls.package}.{cls.__name__}" if is_ours(cls) else path_of(cls)
        REGISTRY[cls.target] = cls
        if not is_ours(cls):
            PLUGIN_PACKAGES.add(cls.__module__.partition(".")[0])
        cls.__doc__ = documented(cls)

    @classmethod
    def check_together(cls, settings: Spec, prefix: str) -> None:
        """Refuse settings that do not go together. Each has passed its own constraint."""

    @property
    def settings(self) -> Spec:
        return {key: plain(getattr(self, key)) for key in declared(type(self))}

    @property
    def spec(self) -> Spec:
        """What builds this part again."""
        unstored = [key for key, setting in declared(type(self)).items() if not setting.is_stored]
        head = {"name": self.name} if is_ours(type(self)) else {TARGET: type(self).target}
        return head | {key: value for key, value in self.settings.items() if key not in unstored}


def _declare_fields(cls: Any) -> None:
    """Make a dataclass of a class that has fields, or new defaults, and no `__init__`."""
    parent = cls.__mro__[1]
    inherited = {key: own.type for key, own in getattr(parent, "__dataclass_fields__", {}).items()}
    hints = inspect.get_annotations(cls)
    hints |= {
        key: inherited[key]
        for key in fields_of(parent)
        if key in vars(cls) and "Annotated[" not in str(hints.get(key))
    }
    has_fields = any("ClassVar" not in str(hint) for hint in hints.values())
    if has_fields and "__init__" not in vars(cls) and declared(parent).keys() <= inherited.keys():
        # Set here, these survive the user's own @dataclass, which would leave it unhashable.
        cls.__annotations__, cls.__eq__, cls.__hash__ = hints, object.__eq__, object.__hash__
        dataclass(cls, eq=False, repr=False)


class FixedPart(Part):
    """A part whose settings are checked when it is made, and whose results are cached."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "__init__" in vars(cls):
            cls.__init__ = _recording(cls, cls.__init__)  # type: ignore[method-assign]

    def _start(self) -> None:
        """Called before `__init__`."""
        code_digest(type(self))  # To see which of the user's lists and dicts start out empty.

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.settings:
            if name in fields_of(self):
                raise InputError(f"{name} cannot be changed: make a new {type(self).__name__}")
            self.settings[name] = plain(value)
        super().__setattr__(name, value)

    @property
    def settings(self) -> Spec:
        return vars(self).get("_settings", {})

    @property
    def identity(self) -> Spec:
        """Everything that the results depend on, for cache keys and stored files."""
        if is_ours(type(self)):
            return {**self.spec, "version": self.version}
        known = {"_version_": self.version, "_probe_": self.probe()}
        # After the probe, so that what the code imports as it runs is there to be hashed.
        return {**self.spec, **known, "_code_": code_digest(type(self))}

    def probe(self) -> list[float]:
        """What it makes of a fixed page. That tells whether edited code still computes the same."""
        raise NotImplementedError


def _recording(owner: type[FixedPart], init: Callable[..., None]) -> Callable[..., None]:
    """`init`, made to check its arguments and keep them as the part's settings."""
    signature = inspect.signature(init)

    @wraps(init)
    def __init__(self: FixedPart, *args: Any, **kwargs: Any) -> None:
        given = signature.bind(self, *args, **kwargs)
        given.apply_defaults()
        positional = given.args[1:]
        names = [key for key in declared(owner) if key not in given.kwargs]
        is_named = len(positional) == len(names)
        named = dict(zip(names, positional, strict=True)) if is_named else {"_args_": positional}
        settings = plain(named | given.kwargs)
        check_values(f"{owner.group}.", settings, owner)
        is_outermost = type(self).__init__ is __init__  # Not a parent's, called by `super`.
        if is_outermost:
            self._start()
        init(self, *args, **kwargs)
        if is_outermost:
            vars(self)["_settings"] = settings

    return __init__


def plain(value: Any) -> Any:
    """As JSON. An object becomes its class and its arguments, where those can be told."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, Mapping):
        return {key: plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [*map(plain, value)]
    if isinstance(value, Part):
        return {TARGET: type(value).target, **value.settings}
    if callable(value) and hasattr(value, "__name__"):
        return {TARGET: path_of(value), "_partial_": True}
    if hasattr(value, "get_params"):
        return {TARGET: path_of(type(value)), **plain(value.get_params(deep=False))}
    # A splitter keeps some of its arguments in `cvargs`.
    known = {**getattr(value, "cvargs", {}), **getattr(value, "__dict__", {})}
    arguments = {key: known[key] for key in declared(type(value).__init__) if key in known}
    return {TARGET: path_of(type(value)), **plain(arguments)}


def documented(owner: Any) -> str | None:
    """A docstring, followed by the parameters that declare a description."""
    lines = [
        f"{key} : {getattr(setting.constraint, 'expected', 'any')}, default {setting.default!r}\n"
        f"    {setting.description}"
        for key, setting in declared(owner).items()
        if setting.description
    ]
    if not (lines and owner.__doc__):
        return owner.__doc__
    return "\n".join([inspect.cleandoc(owner.__doc__), "", "Parameters", "----------", *lines])
