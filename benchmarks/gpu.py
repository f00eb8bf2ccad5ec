"""Descriptors on CUDA, beside dense convolution, and from files beside decoding alone."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.descriptors import VARIANTS, Workloads
from benchmarks.measure import print_table, seconds
from benchmarks.pipeline import decoding_rate, features_from_files
from hwgender_torch.features import Gabor, build_descriptor

_RESIDENT_PIXELS = 500e6


def _gigapixels_a_second(describe: Callable[[list[Tensor]], object], pages: list[Tensor]) -> float:
    def finish() -> None:
        describe(pages)
        torch.cuda.synchronize()

    finish()
    return sum(page.numel() for page in pages) / 1e9 / seconds(finish, 0.5)


def _dense_gabor() -> Callable[[list[Tensor]], object]:
    """cuDNN at its defaults, TF32 included; `backend="conv"` would be slower, in float64."""
    filters = Gabor().bank.filters()
    parts = torch.cat([filters.real, filters.imag])[:, None].float().cuda()

    def statistics(page: Tensor) -> object:
        responses = functional.conv2d((255 - page[None]) / 255, parts, padding="same")
        return torch.var_mean(torch.hypot(*responses.chunk(2)), dim=(1, 2))

    return lambda pages: [statistics(page) for page in pages]


def _rows(workloads: Workloads) -> Iterator[list[str]]:
    for name in ("mlbp", "gabor", "lbp", *VARIANTS):
        spec = {"name": name, **({"fourier": False} if name == "gabor" else {})}
        fused, conv = (build_descriptor({**spec, "backend": b}).cuda() for b in ("fused", "conv"))
        for workload in workloads if name in ("mlbp", "gabor") else ("binarised", "grainy"):
            host = [torch.from_numpy(page) for page in workloads[workload][:16]]
            pages = [page.cuda() for page in host]
            tolerance = 1e-4 if name in ("gabor", "lcp", "lbpv") else 0
            floor = 1e-9 if name == "gabor" else tolerance
            torch.testing.assert_close(fused(pages).cpu(), fused(host), rtol=tolerance, atol=floor)
            copies = 1 + int(_RESIDENT_PIXELS // sum(page.numel() for page in pages))
            ours = _gigapixels_a_second(fused, [page.clone() for page in pages * copies])
            dense = _gigapixels_a_second(_dense_gabor() if name == "gabor" else conv, pages[:2])
            yield [name, workload, f"{ours:.1f}", f"{dense:.3f}", f"{ours / dense:.0f}x"]


def benchmark(workloads: Workloads, paths: list[Path]) -> None:
    header = ["Descriptor", "Pages", "Ours, GP/s", "Dense convolution, GP/s", "Speed-up"]
    print_table("Pages on the GPU", header, _rows(workloads))

    decoding, rows = decoding_rate(paths), []
    for preprocess in ("paper", "auto"):
        features, rate = features_from_files(paths, preprocess, "cuda")
        np.testing.assert_array_equal(
            features[:8], features_from_files(paths[:8], preprocess, "cpu")[0]
        )
        rows.append([f"`{preprocess}`", f"{rate:.0f}", f"{rate / decoding:.0%}"])
    print_table("Files to MLBP on the GPU", ["Preprocessing", "Pages/s", "Of decoding alone"], rows)
