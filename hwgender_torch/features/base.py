"""What every descriptor shares: its input, its settings and its names."""

import json
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from hwgender_torch.errors import InputError
from hwgender_torch.features.rules import check_features
from hwgender_torch.rules import Spec

Pages = Tensor | Sequence[Tensor]


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else list(value)


class Descriptor(nn.Module):
    """Turns pages into feature vectors. A page's features never depend on its batch.

    A page is a 2-D uint8 tensor, ink dark. The work is done on the device that the pages are on.
    """

    name: ClassVar[str]
    # Raise it whenever the values change: it retires cached features.
    version: ClassVar[int] = 1
    dtype: ClassVar[torch.dtype] = torch.float32
    # Apple's GPUs, for one, have no float64: such a descriptor works on the CPU for them.
    needs_float64: ClassVar[bool] = False
    # The smallest height and width that can be described.
    min_size: tuple[int, int] = (1, 1)

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.spec: Spec = {"name": self.name, **json.loads(json.dumps(settings, default=_as_json))}
        check_features(self.spec)
        # Back ends agree, so the choice is no part of what a feature or a model is.
        self.backend: str = self.spec.pop("backend", "auto")

    @property
    def identity(self) -> Spec:
        """Everything that the values depend on, for cache keys and stored features."""
        return {**self.spec, "version": self.version}

    @property
    def feature_names(self) -> list[str]:
        raise NotImplementedError

    @property
    def blocks(self) -> list[int]:
        """Sizes of the consecutive parts that a classifier should weigh equally."""
        return [len(self.feature_names)]

    @property
    def blank_features(self) -> list[int]:
        """Indices of the features that count blank paper."""
        return []

    def describe(self, pages: Pages) -> Tensor:
        """(B, D) for one or more pages that `forward` has checked."""
        raise NotImplementedError

    def pictures(self, page: Tensor) -> dict[str, Tensor]:
        """What the descriptor sees, as titled 2-D images, for reports."""
        return {}

    @torch.no_grad()
    def forward(self, pages: Pages) -> Tensor:
        """uint8 (B, H, W), or a list of 2-D uint8 tensors of any sizes -> (B, D)."""
        self.check_pages(pages)
        if len(pages) == 0:
            like = pages if isinstance(pages, Tensor) else torch.empty(0)
            return like.new_empty(0, len(self.feature_names), dtype=self.dtype)
        device = pages[0].device
        if self.needs_float64 and device.type not in ("cpu", "cuda"):
            return self([page.cpu() for page in pages]).to(device)
        return self.describe(pages).to(self.dtype)

    def check_pages(self, pages: Pages) -> None:
        if isinstance(pages, Tensor):
            if pages.ndim != 3:
                raise InputError(
                    f"a batch must have shape (B, H, W), not {tuple(pages.shape)}; "
                    "for one page, pass [page]"
                )
            pages = list(pages[:1])
        min_height, min_width = self.min_size
        device = getattr(pages[0], "device", None) if len(pages) else None
        for index, page in enumerate(pages):
            if not isinstance(page, Tensor):
                raise InputError(f"page {index} must be a tensor, not {type(page).__name__}")
            if page.dtype != torch.uint8 or page.ndim != 2:
                raise InputError(
                    f"page {index} must be 2-D uint8, not {page.dtype} {tuple(page.shape)}"
                )
            if page.device != device:
                raise InputError(f"page {index} is on {page.device}, but page 0 is on {device}")
            height, width = page.shape
            if height < min_height or width < min_width:
                raise InputError(
                    f"page {index} is {height} x {width}, too small for {self.name}, "
                    f"which needs {min_height} x {min_width}"
                )

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={value!r}" for key, value in self.spec.items() if key != "name")
