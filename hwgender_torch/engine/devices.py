"""Choosing where the computing is done."""

import logging
from functools import cache

import torch

from hwgender_torch.config import DEVICE
from hwgender_torch.errors import InputError
from hwgender_torch.features.base import Descriptor
from hwgender_torch.ops.probe_page import probe_page
from hwgender_torch.parts.outside_code import is_ours

logger = logging.getLogger(__name__)


def resolve_device(name: str | torch.device, shard: int | None = None) -> torch.device:
    """The device for "auto", "cpu", "cuda" or "cuda:N". Shards take the visible GPUs in turn."""
    DEVICE.check("device", name)
    is_auto = name == "auto"
    if is_auto:
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cpu":
        return device
    visible = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if (device.index or 0) >= visible:
        raise InputError(f"device={name}, but PyTorch sees {visible} GPUs here; try device=cpu")
    if device.index is None and shard is not None:
        device = torch.device("cuda", shard % visible)
    fault = _fault(device)
    if fault and not is_auto:
        raise InputError(f"device={name}, but PyTorch cannot use it ({fault}); try device=cpu")
    if fault:
        _warn_once(f"Using the CPU, since PyTorch cannot use {device} ({fault})")
    return torch.device("cpu") if fault else device


@cache
def _warn_once(message: str) -> None:
    logger.warning(message)


def _fault(device: torch.device) -> str | None:
    """torch also lists cards that it has no code for, and those that are full or reserved."""
    try:
        torch.ones(1, device=device).add(1).cpu()
    except Exception as error:  # Its type depends on where CUDA's start gave up.
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def has_network(descriptor: Descriptor) -> bool:
    return any(weights.ndim > 1 for weights in descriptor.parameters())


def device_for(descriptor: Descriptor, device: torch.device) -> torch.device:
    """The CPU if the descriptor has no kernel for the GPU: pages would only go there and back.

    A descriptor with a network in it gains more from the GPU than that costs.
    """
    if is_ours(type(descriptor)) and not descriptor.runs_on_gpu:
        return torch.device("cpu")
    if device.type == "cpu" or has_network(descriptor):
        return device
    page = torch.from_numpy(probe_page(min_size=descriptor.min_size))
    descriptor.to(device).eval().describe_exactly([page.to(device)])
    fell_back = any(getattr(part, "fell_back", False) for part in descriptor.modules())
    return torch.device("cpu") if fell_back else device
