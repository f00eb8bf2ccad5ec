"""What every descriptor shares: its input, its names and how it is built."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import KW_ONLY
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, ClassVar, TypeVar, cast

import numpy as np
import torch
import xxhash
from torch import Tensor, nn

from hwgender_torch.errors import InputError
from hwgender_torch.features.operator import call_operator, recipe_and_size
from hwgender_torch.features.pages import (
    Images,
    Pages,
    as_tensors,
    check_range,
    check_sizes,
    grey_pages,
    tensors_in,
)
from hwgender_torch.ops.levels import are_whole_levels, as_bytes, as_floats
from hwgender_torch.ops.probe_page import probe_page, summary
from hwgender_torch.ops.runtime.backends import NoKernelError
from hwgender_torch.ops.runtime.capture import is_captured, refuse_capture
from hwgender_torch.ops.runtime.precision import true_float32
from hwgender_torch.parts.base import FixedPart, Spec
from hwgender_torch.parts.constraints import UNSTORED, one_of
from hwgender_torch.parts.differences import are_close
from hwgender_torch.parts.outside_code import is_ours
from hwgender_torch.parts.specs import build

Result = TypeVar("Result", Tensor, list[Tensor])

# True while a descriptor is built whose saved weights are about to be loaded.
IS_RESTORING = ContextVar("is_restoring", default=False)
# As many as 256 tiles of 128 x 128 pixels. Their names alone take about half a gigabyte.
MAX_VALUES = 2**22


def check_limit(amount: int, limit: int, what: str, remedy: str) -> None:
    """Refuse settings that need too much memory. A stored model opens as it was made."""
    if amount > limit and not IS_RESTORING.get():
        raise InputError(f"{what} would be {amount:,}, and the limit is {limit:,}: {remedy}")


class Descriptor(FixedPart, nn.Module):
    """Turns pages into feature vectors. A subclass needs only `describe`.

    A page is a 2-D uint8 tensor, ink dark, and its features never depend on its batch. The
    arguments of `__init__` are the settings that sweeps vary and model files store.

    >>> class Ink(Descriptor):
    ...     def describe(self, pages):
    ...         return torch.stack([(page < 128).float().mean()[None] for page in pages])
    >>> Ink()([torch.zeros(4, 4, dtype=torch.uint8)])
    tensor([[1.]])
    """

    group, package = "features", "hwgender_torch.features"
    dtype: ClassVar[torch.dtype] = torch.float32
    # Apple's GPUs, for one, have no float64: such a descriptor works on the CPU for them.
    needs_float64: ClassVar[bool] = False
    # Launchers keep GPUs for the jobs that can use them.
    runs_on_gpu: ClassVar[bool] = True
    # The smallest height and width that can be described.
    min_size = (1, 1)
    # Whether a GPU has lacked one of its kernels, so that the CPU's ran instead.
    fell_back = False
    _revision = 0

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # What a built-in parent says of its own features does not hold for another `describe`.
        claims = "feature_names", "value_count", "part_sizes", "blank_features", "passes_gradients"
        for name in claims * ("describe" in vars(cls)):
            owner = next(parent for parent in cls.__mro__ if name in vars(parent))
            if is_ours(owner) and not is_ours(cls):
                setattr(cls, name, vars(Descriptor)[name])

    def __init__(self) -> None:
        super().__init__()

    def _start(self) -> None:
        super()._start()
        nn.Module.__init__(self)

    def __getattr__(self, name: str) -> Any:
        if hasattr(type(self), name):  # nn.Module would hide why a property failed.
            return object.__getattribute__(self, name)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self.settings:
            self._revision += 1

    def __post_init__(self) -> None:
        vars(self).update({k: v.tolist() for k, v in vars(self).items() if hasattr(v, "tolist")})
        self.setup()
        if is_ours(type(self)):  # A user's own must first be tried on a page.
            self.check_value_count(self.value_count)

    def setup(self) -> None:
        """In a class whose settings are fields, this takes the place of `__init__`."""

    def describe(self, pages: list[Tensor]) -> Tensor:
        """(B, D) for one or more pages that `forward` has checked, on the pages' device."""
        raise InputError(f"{type(self).__name__} must define describe(self, pages)")

    def passes_gradients(self, to_pages: bool) -> bool:
        """Whether `describe_floats` can stand in for `describe`. `to_pages`: they are floats."""
        return False

    def describe_floats(self, pages: Tensor) -> Tensor:
        """`describe` in differentiable torch, for (B, H, W) floats from 0 to 1."""
        raise NotImplementedError

    @cached_property
    def feature_names(self) -> list[str]:
        count = self._describe_probes(1).shape[1]
        self.check_value_count(count)
        return [f"{self.name}_{index}" for index in range(count)]

    @property
    def value_count(self) -> int:
        """Where settings multiply, a subclass works this out without listing the names."""
        return len(self.feature_names)

    def check_value_count(self, count: int) -> None:
        what = f"the number of values that {self.name} gives a page"
        check_limit(count, MAX_VALUES, what, "choose fewer cells, bins, tiles or parts")

    @property
    def part_sizes(self) -> list[int]:
        """Sizes of the consecutive parts that a classifier should weigh equally."""
        return [len(self.feature_names)]

    @property
    def blank_features(self) -> list[int]:
        """Indices of the features that count blank paper."""
        return []

    def pictures(self, page: Tensor) -> dict[str, Tensor]:
        """What the descriptor sees, as titled 2-D images, for reports."""
        return {}

    def forward(self, pages: Images) -> Tensor:
        """A batch, or a list of pages of any sizes -> (B, D).

        Pages are tensors or arrays, grey or RGB, of uint8 or of floats from 0 to 1.
        """
        given = as_tensors(pages)
        tensors = tensors_in(given)
        if not tensors:
            return self.describe_exactly(given)
        is_recorded = is_captured(tensors[0])
        are_floats = any(tensor.is_floating_point() for tensor in tensors)
        if self.passes_gradients(are_floats) and (is_recorded or self._needs_floats(given)):
            if not is_recorded:
                check_range(given)
            if not torch.jit.is_tracing():  # It would warn of every comparison.
                check_sizes(given, self.min_size, self.name)
            return self.describe_grey_floats(grey_pages(given, as_floats))
        if is_recorded:
            return call_operator(self, given, *self._recipe_and_size(id(self), self._revision))
        return self.describe_exactly(given)

    def _needs_floats(self, pages: Pages) -> bool:
        """False where the kernels can give the same."""
        inputs = chain(tensors_in(pages), self.parameters())
        return len(pages) > 0 and (
            (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs))
            or any(t.dtype == torch.float64 or not are_whole_levels(t) for t in tensors_in(pages))
        )

    def _recipe_and_size(self, *guards: int) -> tuple[str, int]:
        """`torch.compile` runs this while it compiles, and compiles again for other `guards`."""
        return recipe_and_size(self)

    # What `torch.compiler.assume_constant_result` does, less its slow import of the compiler.
    _recipe_and_size._dynamo_marked_constant = True  # type: ignore[attr-defined]

    def describe_grey_floats(self, pages: Pages) -> Tensor:
        """`describe_floats` for a batch or a list, in full precision."""
        device = tensors_in(pages)[0].device
        if self.needs_float64 and device.type not in ("cpu", "cuda", "meta"):
            return self.describe_grey_floats([page.cpu() for page in pages]).to(device)
        with nullcontext() if device.type == "meta" else torch.autocast(device.type, enabled=False):
            if isinstance(pages, Tensor):
                return self.describe_floats(pages)
            return torch.cat([self.describe_floats(page[None]) for page in pages])

    @torch.no_grad()
    def describe_exactly(self, given: Pages) -> Tensor:
        """`describe`, for pages rounded to uint8 grey. This is what the operator runs."""
        pages = self.checked_bytes(given)
        if len(pages) == 0:
            like = pages if isinstance(pages, Tensor) else torch.empty(0)
            return like.new_empty(0, len(self.feature_names), dtype=self.dtype)
        with true_float32() if tensors_in(pages)[0].is_cuda else nullcontext():
            return self.on_a_capable_device(self._rows, pages)

    def _rows(self, pages: Pages) -> Tensor:
        if is_ours(type(self)):
            return self.describe(cast(list[Tensor], pages)).to(self.dtype)  # Ours take batches too.
        return self._describe_checked(pages, len(self.feature_names)).to(pages[0].device)

    def on_a_capable_device(self, compute: Callable[[Pages], Result], pages: Pages) -> Result:
        """Compute on the pages' device or else on the CPU. The result is on the pages' device."""
        device = tensors_in(pages)[0].device
        if device.type in ("cpu", "cuda") or not self.needs_float64:
            try:
                return compute(pages)
            except NoKernelError:
                self.fell_back = True
        result = compute(pages.cpu() if isinstance(pages, Tensor) else [p.cpu() for p in pages])
        return result.to(device) if isinstance(result, Tensor) else [r.to(device) for r in result]

    def checked_bytes(self, pages: Pages) -> Pages:
        check_range(pages)
        check_sizes(pages, self.min_size, self.name)
        return grey_pages(pages, as_bytes)

    def check_pages(self, pages: Pages) -> None:
        """For a method that reads 2-D uint8 pages as they are."""
        for index, page in enumerate(as_tensors(pages)):
            refuse_capture(page)
            if page.dtype != torch.uint8 or page.ndim != 2:
                raise InputError(
                    f"page {index} must be 2-D uint8, not {page.dtype} {tuple(page.shape)}"
                )
        check_sizes(pages, self.min_size, self.name)

    def _describe_checked(self, pages: Pages, size: int | None) -> Tensor:
        """A user's `describe` gets copies, since other parts and later jobs read the same pages."""
        rows: Any = self.describe([page.clone() for page in pages])
        if isinstance(rows, list | tuple) and len({np.shape(row) for row in rows}) == 1:
            rows = torch.stack([*map(torch.as_tensor, rows)])
        shape = tuple(getattr(rows, "shape", ()))
        if len(shape) != 2 or shape != (len(pages), size or shape[1] or None):
            raise InputError(
                f"{self.name}.describe must return a row of the same length for every page, "
                f"here ({len(pages)}, {size or 'D'}), not {shape or type(rows).__name__}"
            )
        return torch.as_tensor(rows).to(self.dtype)

    @torch.no_grad()
    def _describe_probes(self, count: int) -> np.ndarray:
        device = next(chain(self.parameters(), self.buffers()), torch.empty(0)).device
        pages = [torch.from_numpy(probe_page(seed, self.min_size)) for seed in range(count)]
        was_training = self.training
        try:
            features = self.eval()._describe_checked([page.to(device) for page in pages], None)
        except Exception as error:
            error.add_note(
                f"while trying {type(self).target} on a generated page of {pages[0].shape}"
            )
            raise
        finally:
            self.train(was_training)
        return features.cpu().numpy()

    def probe(self) -> list[float]:
        alone, in_batch = (summary(self._describe_probes(count)[0]) for count in (1, 2))
        if not are_close(alone, in_batch):
            raise InputError(
                f"{self.name} gave one page two different rows. Features must depend on their "
                "page alone: not on the batch, and not on unseeded random numbers"
            )
        return alone

    @property
    def identity(self) -> Spec:
        has_weights = not is_ours(type(self)) and self.state_dict()
        return super().identity | ({"_weights_": self.weights_digest()} if has_weights else {})

    def weights_digest(self) -> str:
        digest = xxhash.xxh3_128()
        for _, tensor in sorted(self.state_dict().items()):
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.hexdigest()

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in [*self.spec.items()][1:])


class FusedDescriptor(Descriptor):
    """A descriptor that is defined in torch, and has kernels that compute the same."""

    # The methods that hold the definition.
    definition: ClassVar[tuple[str, ...]]

    _: KW_ONLY
    backend: Annotated[
        str, one_of("auto", "conv", "fused"), UNSTORED, "conv runs the definition, which is slow"
    ] = "auto"

    @cached_property
    def has_our_definition(self) -> bool:
        return all(is_ours(getattr(type(self), method)) for method in self.definition)

    @property
    def chosen_backend(self) -> str:
        """The kernels know only our definitions, so a subclass's own is run as it is written."""
        if self.has_our_definition:
            return self.backend
        if self.backend == "fused":
            raise InputError(
                f"backend=fused has no kernel for the definition of {type(self).target}"
            )
        return "conv"


def build_descriptor(
    spec: Any, state: Mapping[str, Any] | None = None, seed: int = 0
) -> Descriptor:
    """The descriptor for a name, a list, or a spec such as {"name": "lbp", "radius": 2}.

    Given the `state_dict()` saved with the spec, it downloads nothing and reads no file. Weights
    that start at random follow `seed`.

    >>> build_descriptor({"name": "lbp", "radius": 2}).radius
    2
    """
    token = IS_RESTORING.set(state is not None or IS_RESTORING.get())
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            descriptor = build(Descriptor, spec, "features")
    finally:
        IS_RESTORING.reset(token)
    if not isinstance(descriptor, Descriptor):
        raise InputError(f"features must be a name, a spec or a Descriptor, not {descriptor!r}")
    try:
        if state is not None:
            descriptor.load_state_dict({key: torch.as_tensor(state[key]) for key in state})
    except RuntimeError as error:
        raise InputError(f"the saved weights do not fit {descriptor.name}") from error
    return descriptor
