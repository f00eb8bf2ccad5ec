"""The CPU kernels load without bounds checks. Here a stray load would hit a forbidden page."""

import ctypes
import mmap
import sys

import pytest
import torch

from hwgender_torch.features import build_descriptor
from tests.pages import awkward_pages


def fenced(page, at_end):
    """A copy of the page that touches unreadable memory at its start or its end."""
    inner = -(-page.numel() // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = torch.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), dtype=torch.uint8)
    for offset in (0, mmap.PAGESIZE + inner):
        fence = ctypes.c_void_p(memory.data_ptr() + offset)
        assert ctypes.CDLL(None).mprotect(fence, mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE + at_end * (inner - page.numel())
    return memory[start : start + page.numel()].view(page.shape).copy_(page)


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize(
    "spec",
    [
        {"name": "lbp", "radius": 0.5},
        {"name": "lbp", "radius": 17.5, "grid": [2, 3], "whole": True},
        {"name": "lbp", "points": 7, "radius": 17.5, "grid": [2, 3], "whole": True},
        {"name": "mlbp", "radii": [1, 2]},
        {"name": "gabor", "scales": 1},
    ],
    ids=str,
)
def test_kernels_stay_inside_the_page(spec, at_end):
    descriptor = build_descriptor(spec)
    pages = awkward_pages(7, descriptor.min_size, count=25)
    assert torch.equal(descriptor([fenced(page, at_end) for page in pages]), descriptor(pages))
