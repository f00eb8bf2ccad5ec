"""Work that is wanted several times and done once."""

import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from time import perf_counter
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

import xxhash

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


@dataclass
class Held:
    # Each with the seconds that it took.
    values: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)
    # What each reuse would have cost, so that a descriptor can be timed as if it ran alone.
    spared_seconds: list[float] = field(default_factory=list)


class Sharing:
    """It remembers values only within `scope`. Nobody may change a value that it gives."""

    def __init__(self) -> None:
        self._held: ContextVar[Held | None] = ContextVar("held", default=None)

    @contextmanager
    def scope(self, is_wanted: bool = True) -> Iterator[Held]:
        held = Held()
        token = self._held.set(held if is_wanted else None)
        try:
            yield held
        finally:
            self._held.reset(token)

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, unless it has run under this key."""
        return self.each_once([key], lambda _: [compute()])[0]

    def each_once(
        self,
        keys: Sequence[Hashable],
        compute: Callable[[list[int]], Iterable[Value]],
        cores: float = 1.0,
    ) -> list[Value]:
        """A value for each key. `compute` gives the missing ones together, from their indices.

        `cores` is the share of the cores that it runs on.
        """
        held, start = self._held.get() or Held(), perf_counter()
        missing = [index for index, key in enumerate(keys) if key not in held.values]
        held.spared_seconds += [held.values[key][1] for key in keys if key in held.values]
        if missing:
            values = list(compute(missing))
            seconds = (perf_counter() - start) * cores / len(missing)
            for index, value in zip(missing, values, strict=True):
                held.values[keys[index]] = value, seconds
        return [held.values[key][0] for key in keys]

    def by_content(self, function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
        """A decorator for a function that depends only on the values of its arguments."""

        @wraps(function)
        def sharing(*arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
            digest = xxhash.xxh3_128()
            if self._held.get() is not None:
                pickle.dump((arguments, named), SimpleNamespace(write=digest.update))
            return self.once((function, digest.digest()), lambda: function(*arguments, **named))

        return sharing

    def get(self, key: Hashable) -> Any:
        """The value under this key, or None."""
        held = self._held.get()
        return held.values[key][0] if held and key in held.values else None


# Between the descriptors that see one batch of pages, and between the jobs of a sweep.
IN_BATCH, IN_SWEEP = Sharing(), Sharing()
