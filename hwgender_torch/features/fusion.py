"""Several descriptors side by side, each normalised by itself."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import torch
from torch import Tensor, nn

from hwgender_torch.errors import InputError
from hwgender_torch.features.base import Descriptor, Pages, build_descriptor
from hwgender_torch.ops.ink import binarised
from hwgender_torch.ops.roots import signed_root
from hwgender_torch.parts.base import Spec
from hwgender_torch.parts.constraints import FLAG, TEXT, Constraint, list_of, one_of
from hwgender_torch.parts.specs import check_spec

_PARTS = Constraint(
    "one or more named descriptors, such as {mlbp: {name: mlbp}, hinge: {name: hinge}}",
    lambda parts: isinstance(parts, Mapping) and bool(parts) and all(map(TEXT.accepts, parts)),
)
_WHICH = Constraint(
    "true, false or a list of the parts' names",
    lambda which: FLAG.accepts(which) or list_of(TEXT).accepts(which),
)
Which = bool | Sequence[str]


class Fusion(Descriptor):
    """The parts' features, joined in the alphabetical order of their names, after four steps.

    >>> Fusion({"fine": {"name": "lbp", "points": 8}, "shape": "hinge"}, sqrt=True).part_sizes
    [59, 1024]
    """

    parts: Annotated[Mapping[str, Any], _PARTS, "each a name, a spec or a descriptor"]
    binarise: Annotated[Which, _WHICH, "give a part the page thresholded at 128"] = False
    drop_blank: Annotated[Which, _WHICH, "remove its bins that count blank paper"] = False
    renormalise: Annotated[Which, _WHICH, "divide it by its L1 norm"] = False
    sqrt: Annotated[Which, _WHICH, "take signed square roots"] = False

    @classmethod
    def check_together(cls, settings: Spec, prefix: str) -> None:
        parts = settings["parts"]
        for name, part in parts.items():
            kind = check_spec(Descriptor, part, f"{prefix}parts.{name}")
            if getattr(kind, "dtype", None) == torch.uint8:
                raise InputError(f"{prefix}parts.{name} cannot be patches: they are pixels")
        for step in ("binarise", "drop_blank", "renormalise", "sqrt"):
            if not isinstance(settings[step], bool):
                list_of(one_of(*parts)).check(f"{prefix}{step}", settings[step])

    def setup(self) -> None:
        # Sorted, so that no reordering of a stored spec's keys can reorder the features.
        self.parts = {
            name: build_descriptor(self.parts[name], seed=torch.initial_seed())
            for name in sorted(self.parts)
        }
        self.descriptors = nn.ModuleList(self.parts.values())
        heights, widths = zip(*(part.min_size for part in self.parts.values()), strict=True)
        self.min_size = (max(heights), max(widths))
        self.check_value_count(sum(part.value_count for part in self.parts.values()))
        self.kept = {name: self._kept(name, part) for name, part in self.parts.items()}

    def _applies(self, step: str, name: str) -> bool:
        which = getattr(self, step)
        return which if isinstance(which, bool) else name in which

    def _kept(self, name: str, part: Descriptor) -> list[int]:
        dropped = set(part.blank_features if self._applies("drop_blank", name) else ())
        return [index for index in range(len(part.feature_names)) if index not in dropped]

    @property
    def spec(self) -> Spec:
        parts = {name: part.spec for name, part in self.parts.items()}
        return {key: parts if key == "parts" else value for key, value in super().spec.items()}

    @property
    def identity(self) -> Spec:
        parts = {name: part.identity for name, part in self.parts.items()}
        return {**super().identity, "parts": parts}

    @property
    def feature_names(self) -> list[str]:
        names = {name: part.feature_names for name, part in self.parts.items()}
        return [f"{name}.{names[name][index]}" for name in names for index in self.kept[name]]

    @property
    def value_count(self) -> int:
        return sum(self.part_sizes)

    @property
    def part_sizes(self) -> list[int]:
        return [len(kept) for kept in self.kept.values()]

    @property
    def blank_features(self) -> list[int]:
        blank = {name: set(part.blank_features) for name, part in self.parts.items()}
        flags = (index in blank[name] for name in blank for index in self.kept[name])
        return [position for position, is_blank in enumerate(flags) if is_blank]

    def describe(self, pages: Pages) -> Tensor:
        binary = pages
        if self.binarise:
            binary = binarised(pages) if isinstance(pages, Tensor) else [*map(binarised, pages)]
        return self.join(
            [
                part(binary if self._applies("binarise", name) else pages)
                for name, part in self.parts.items()
            ]
        )

    def pieces(self) -> list[Descriptor]:
        """For each part, a descriptor of the fusion's own pages whose rows `join` takes."""
        return [
            Fusion({name: part}, binarise=True) if self._applies("binarise", name) else part
            for name, part in self.parts.items()
        ]

    def join(self, rows: Sequence[Tensor]) -> Tensor:
        blocks = []
        for name, whole in zip(self.parts, rows, strict=True):
            block = whole[:, self.kept[name]]
            if self._applies("renormalise", name):
                block = nn.functional.normalize(block, p=1, dim=1)
            if self._applies("sqrt", name):
                block = signed_root(block)
            blocks.append(block)
        return torch.cat(blocks, dim=1)

    def passes_gradients(self, to_pages: bool) -> bool:
        return any(
            part.passes_gradients(to_pages and not self._applies("binarise", name))
            for name, part in self.parts.items()
        )

    def describe_floats(self, pages: Tensor) -> Tensor:
        return self.describe(pages)

    def pictures(self, page: Tensor) -> dict[str, Tensor]:
        pictures = {}
        for name, part in self.parts.items():
            seen = binarised(page) if self._applies("binarise", name) else page
            for title, picture in list(part.pictures(seen).items())[:1]:
                pictures[f"{name}: {title}"] = picture
        return pictures
