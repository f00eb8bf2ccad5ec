"""Several descriptors side by side, each normalised by itself."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from hwgender_torch.features import State, build_descriptor
from hwgender_torch.features.base import Descriptor, Pages
from hwgender_torch.ops.ink import INK_BELOW
from hwgender_torch.rules import Spec

# True for every part, or the names of some.
Which = bool | Sequence[str]


class Fusion(Descriptor):
    """The parts' features, concatenated in the alphabetical order of the parts' names.

    The steps, in order: `binarise` gives a part the page thresholded at 128, `drop_blank` removes
    its bins for blank paper, `renormalise` divides it by its L1 norm, `sqrt` takes signed roots.
    """

    name = "fusion"

    def __init__(
        self,
        parts: Mapping[str, Spec],
        binarise: Which = False,
        drop_blank: Which = False,
        renormalise: Which = False,
        sqrt: Which = False,
        *,
        state: State | None = None,
    ) -> None:
        super().__init__(
            parts=parts,
            binarise=binarise,
            drop_blank=drop_blank,
            renormalise=renormalise,
            sqrt=sqrt,
        )
        # Sorted, so that no reordering of a stored spec's keys can reorder the features.
        self.parts = {
            name: build_descriptor(parts[name], _under(state, f"descriptors.{index}."))
            for index, name in enumerate(sorted(parts))
        }
        self.descriptors = nn.ModuleList(self.parts.values())
        self.spec["parts"] = {name: part.spec for name, part in self.parts.items()}
        heights, widths = zip(*(part.min_size for part in self.parts.values()), strict=True)
        self.min_size = (max(heights), max(widths))
        self.kept = {name: self._kept(name, part) for name, part in self.parts.items()}

    def _applies(self, step: str, name: str) -> bool:
        which = self.spec[step]
        return which if isinstance(which, bool) else name in which

    def _kept(self, name: str, part: Descriptor) -> list[int]:
        dropped = set(part.blank_features if self._applies("drop_blank", name) else ())
        return [index for index in range(len(part.feature_names)) if index not in dropped]

    @property
    def identity(self) -> Spec:
        parts = {name: part.identity for name, part in self.parts.items()}
        return {**super().identity, "parts": parts}

    @property
    def feature_names(self) -> list[str]:
        names = {name: part.feature_names for name, part in self.parts.items()}
        return [f"{name}.{names[name][index]}" for name in names for index in self.kept[name]]

    @property
    def blocks(self) -> list[int]:
        return [len(kept) for kept in self.kept.values()]

    @property
    def blank_features(self) -> list[int]:
        blank = {name: set(part.blank_features) for name, part in self.parts.items()}
        flags = (index in blank[name] for name in blank for index in self.kept[name])
        return [position for position, is_blank in enumerate(flags) if is_blank]

    def describe(self, pages: Pages) -> Tensor:
        binary = [_threshold(page) for page in pages] if self.spec["binarise"] else pages
        blocks = []
        for name, part in self.parts.items():
            block = part(binary if self._applies("binarise", name) else pages)[:, self.kept[name]]
            if self._applies("renormalise", name):
                block = nn.functional.normalize(block, p=1, dim=1)
            if self._applies("sqrt", name):
                block = block.sign() * block.abs().sqrt()
            blocks.append(block)
        return torch.cat(blocks, dim=1)

    def pictures(self, page: Tensor) -> dict[str, Tensor]:
        pictures = {}
        for name, part in self.parts.items():
            seen = _threshold(page) if self._applies("binarise", name) else page
            for title, picture in list(part.pictures(seen).items())[:1]:
                pictures[f"{name}: {title}"] = picture
        return pictures


def _threshold(page: Tensor) -> Tensor:
    return (page >= INK_BELOW).view(torch.uint8).mul_(255)


def _under(state: State | None, prefix: str) -> State | None:
    if state is None:
        return None
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
