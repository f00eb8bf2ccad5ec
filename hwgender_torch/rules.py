"""Checks of settings, shared by the constructors and the command line.

Nothing here imports torch, so a mistake on the command line is reported at once.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from hwgender_torch.errors import InputError

# {"name": "mlbp", "points": 8, ...}: a class's name and its constructor's arguments, as JSON.
Spec = dict[str, Any]


@dataclass(frozen=True)
class Rule:
    """What a setting must be, in words and as a test."""

    expected: str
    accepts: Callable[[Any], bool]

    def check(self, key: str, value: Any) -> None:
        if not self.accepts(value):
            raise InputError(f"{key} must be {self.expected}, not {value!r}")


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole(low: int, high: float = math.inf) -> Rule:
    span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return Rule(
        f"a whole number {span}",
        lambda value: (
            _is_number(value) and isinstance(value, Integral) and low <= int(value) <= high
        ),
    )


def number(low: float, high: float = math.inf) -> Rule:
    span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return Rule(f"a number {span}", lambda value: _is_number(value) and low <= value <= high)


def one_of(*choices: str) -> Rule:
    return Rule(f"one of {', '.join(choices)}", lambda value: value in choices)


def optional(rule: Rule) -> Rule:
    return Rule(f"{rule.expected}, or null", lambda value: value is None or rule.accepts(value))


def list_of(rule: Rule, length: int | None = None) -> Rule:
    return Rule(
        f"a list of {length or 'one or more'} values, each {rule.expected}",
        lambda values: (
            isinstance(values, list | tuple)
            and (len(values) == length if length else len(values) > 0)
            and all(map(rule.accepts, values))
        ),
    )


POSITIVE = Rule("a number above 0", lambda value: _is_number(value) and value > 0)
FLAG = Rule("true or false", lambda value: isinstance(value, bool))
TEXT = Rule("text", lambda value: isinstance(value, str) and value != "")
DEVICE = Rule(
    "auto, cpu, cuda or cuda:N",
    lambda name: bool(re.fullmatch(r"auto|(cpu|cuda)(:(0|[1-9][0-9]?))?", str(name))),
)


def check_settings(group: str, settings: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Refuse an unknown key, or a value that breaks its rule."""
    for key, value in settings.items():
        if key not in rules:
            raise InputError(f"{group}.{key} is not a setting. Known: {', '.join(rules) or 'none'}")
        rules[key].check(f"{group}.{key}", value)


def check_spec(group: str, spec: Spec, kinds: Mapping[str, Mapping[str, Rule]]) -> None:
    """Check a spec against the rules of the kind that it names."""
    settings = dict(spec)
    name = settings.pop("name", None)
    check_settings(group, {"name": name}, {"name": one_of(*kinds)})
    check_settings(group, settings, kinds[name])
