"""A frozen pretrained network, pooled over the tiles of a page that hold ink."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Self

import torch
import xxhash
from torch import Tensor

from hwgender_torch.errors import InputError
from hwgender_torch.features import State
from hwgender_torch.features.base import Descriptor, Pages
from hwgender_torch.ops.backbones import load_backbone
from hwgender_torch.ops.channel_moments import ChannelMoments
from hwgender_torch.ops.ink import as_array, ink_tiles
from hwgender_torch.rules import Spec

# Pixels in one forward pass, which bounds memory. The CPU is fastest within its cache.
_CPU_PIXELS = 4 * 224**2
_GPU_PIXELS = 64 * 224**2
# This many channels already have 130,816 correlations.
_MAX_CORRELATED = 512


class Backbone(Descriptor):
    """Statistics of the chosen layers' channels: `mean`, `mean_std` or their `correlation`.

    `model` is a timm name or torchvision/<name>, and `weights` an optional local file. `layers`
    names submodules; None means the network's own pooled output. The page is rescaled by `scale`
    and cut into tiles of `size` pixels. `state` is a saved `state_dict()`: nothing else is read.
    """

    name = "backbone"

    def __init__(
        self,
        model: str = "resnet18.a1_in1k",
        weights: str | None = None,
        layers: Sequence[str] | None = None,
        pooling: str = "mean_std",
        scale: float = 0.5,
        size: int = 224,
        *,
        state: State | None = None,
    ) -> None:
        super().__init__(
            model=model, weights=weights, layers=layers, pooling=pooling, scale=scale, size=size
        )
        self.layers, self.scale, self.size = layers, scale, size
        self.statistics, self.pairs = pooling.split("_"), pooling == "correlation"
        self.network = load_backbone(model, weights, state is None, size=size, layers=layers)
        if state is not None:
            self._restore(state)
        self.requires_grad_(False).eval()
        try:
            outputs = self._activations(torch.zeros(1, size, size, dtype=torch.uint8))
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"{model} cannot take tiles of size {size}: {error}") from error
        self.channels = {layer: output.shape[-1] for layer, output in outputs.items()}
        if self.pairs and (widest := max(self.channels.values())) > _MAX_CORRELATED:
            raise InputError(
                f"pooling=correlation takes layers of at most {_MAX_CORRELATED} channels, "
                f"not {widest}: choose earlier layers"
            )

    def _restore(self, state: State) -> None:
        try:
            self.load_state_dict({key: torch.as_tensor(value) for key, value in state.items()})
        except RuntimeError as error:
            raise InputError(f"the saved weights do not fit {self.spec['model']}") from error

    def train(self, mode: bool = True) -> Self:
        """Stay in eval mode inside a model that trains: batch norm would mix tiles."""
        return super().train(False)

    @property
    def identity(self) -> Spec:
        digest = xxhash.xxh3_128()
        for _, tensor in sorted(self.state_dict().items()):
            digest.update(tensor.cpu().numpy().tobytes())
        return {**super().identity, "weights": digest.hexdigest()}

    @property
    def feature_names(self) -> list[str]:
        return [
            f"{layer}_{statistic}_{'_'.join(channels)}"
            for layer, count in self.channels.items()
            for statistic in self.statistics
            for channels in combinations(map(str, range(count)), 2 if self.pairs else 1)
        ]

    def describe(self, pages: Pages) -> Tensor:
        device = pages[0].device
        self.to(device).eval()  # A deep copy of a cut network is born in train mode.
        with torch.autocast(device.type, enabled=False):
            return torch.stack([self._describe_page(page) for page in pages])

    def _describe_page(self, page: Tensor) -> Tensor:
        tiles = torch.from_numpy(ink_tiles(as_array(page), self.size, self.scale)).to(page.device)
        if len(tiles) == 0:
            return torch.zeros(len(self.feature_names), device=page.device)
        step = max(1, (_GPU_PIXELS if page.is_cuda else _CPU_PIXELS) // self.size**2)
        moments = {layer: ChannelMoments(self.pairs) for layer in self.channels}
        for chunk in tiles.split(step):
            for layer, output in self._activations(chunk).items():
                moments[layer].add(output.flatten(0, 1))
        return torch.cat(
            [getattr(layer, name)() for layer in moments.values() for name in self.statistics]
        )

    def _activations(self, tiles: Tensor) -> dict[str, Tensor]:
        """Each layer's output as (tiles, positions, channels)."""
        outputs = self.network(tiles[:, None] / 255)
        if self.layers is None:
            return {"output": _by_position(outputs)}
        return {layer: _by_position(outputs[layer]) for layer in self.layers}


def _by_position(output: Tensor) -> Tensor:
    if output.ndim == 2:
        return output[:, None]
    if output.ndim == 3:  # Tokens: a square of patches, after any class and register tokens.
        return output[:, -(math.isqrt(output.shape[1]) ** 2) :]
    # Tiles are square, which tells channels-first maps from channels-last ones, such as Swin's.
    if output.shape[2] == output.shape[3]:
        output = output.permute(0, 2, 3, 1)
    return output.flatten(1, 2)
