"""Descriptors on pages in memory, on the CPU."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import peers
from benchmarks.measure import CORES, print_table, seconds
from hwgender_torch.features import build_descriptor
from tests.reference import cold, hinge, obif

Workloads = dict[str, list[np.ndarray]]
VARIANTS = ("clbp", "ltp", "rlbp", "lbpv", "lcp")
_COMPARED = ("binarised", "grey", "grainy", "word crops")


def run(pages: list[np.ndarray], name: str, **settings: Any) -> tuple[np.ndarray, float]:
    descriptor = build_descriptor({"name": name, **settings})
    tensors = [torch.from_numpy(page) for page in pages]
    return descriptor(tensors).numpy(), seconds(lambda: descriptor(tensors), 0.5)


def _beside_peer(
    workloads: Workloads, name: str, peer: Callable[[np.ndarray], np.ndarray]
) -> Iterator[list[str]]:
    for workload, pages in workloads.items():
        ours, time = run(pages, name, **({"fourier": False} if name == "gabor" else {}))
        theirs, peer_time = peers.on_every_core(peer, pages)
        difference = abs(ours - theirs) / (theirs if name == "gabor" else 1)
        # scikit-image breaks exact ties at random, which moves a few of a grey page's pixels.
        if difference.max() > (1e-3 if name == "gabor" else 2e-2):
            raise SystemExit(f"{name} is {difference.max():.1e} from its peer on {workload} pages")
        megapixels = sum(page.size for page in pages) / 1e6
        rates = f"{megapixels / time:,.0f}", f"{megapixels / peer_time:.1f}"
        yield [workload, *rates, f"{peer_time / time:.0f}x", f"{difference.max():.0e}"]


def against_peers(workloads: Workloads) -> None:
    for title, name, peer, peer_name in (
        ("MLBP", "mlbp", peers.mlbp, "scikit-image"),
        ("LBP(16,4)", "lbp", peers.lbp, "scikit-image"),
        ("Gabor 4x6", "gabor", peers.gabor, "OpenCV"),
    ):
        header = [title, "Ours, MP/s", f"{peer_name}, MP/s", "Speed-up", "Largest difference"]
        print_table(f"{title} beside {peer_name}", header, _beside_peer(workloads, name, peer))


def _relative(
    workloads: Workloads, name: str, settings: dict[str, Any], base: dict[str, Any]
) -> list[str]:
    return [
        f"{run(workloads[workload], name, **settings)[1] / run(workloads[workload], **base)[1]:.2f}"
        for workload in _COMPARED
    ]


def variants(workloads: Workloads) -> None:
    circles = [{"points": 8, "radius": 2}, {"points": 16, "radius": 4}]
    rows = (
        [
            "{}({points},{radius})".format(name.upper(), **circle),
            *_relative(workloads, name, circle, {"name": "lbp", **circle}),
        ]
        for name in VARIANTS
        for circle in circles
        if name != "ltp" or circle["points"] == 8
    )
    print_table("Time, relative to LBP at the same P and R", ["Variant", *_COMPARED], rows)


def grids(workloads: Workloads) -> None:
    rows = (
        [
            f"{name.upper()} {grid[0]}x{grid[1]}",
            *_relative(workloads, name, {"grid": grid, "whole": True}, {"name": name}),
        ]
        for name in ("mlbp", "lbp", "clbp", "lcp")
        for grid in ([2, 3], [5, 5])
    )
    print_table("Time with a grid and the whole page, relative to none", ["Grid", *_COMPARED], rows)


def rivals(workloads: Workloads) -> None:
    pages = workloads["binarised"][:CORES]

    def row(name: str, reference: Callable[[np.ndarray], np.ndarray]) -> list[str]:
        theirs, reference_time = peers.on_every_core(reference, pages)
        ours, time = run(pages, name)
        rate = len(workloads["binarised"]) / run(workloads["binarised"], name)[1]
        return [
            name,
            f"{rate:.0f}",
            f"{reference_time / time:.0f}x",
            f"{abs(ours - theirs).max():.0e}",
        ]

    references: dict[str, Any] = {"obif": obif.obif, "hinge": hinge.hinge, "cold": cold.cold}
    header = ["Descriptor", "Pages/s", "Speed-up", "Largest difference"]
    print_table(
        "The rivals beside their references", header, map(row, references, references.values())
    )


def _megabytes(field: str) -> float:
    found = re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return int(found[0]) / 1e3


def memory(workloads: Workloads) -> None:
    """Linux only. The page itself is not counted."""

    def peak(name: str) -> str:
        descriptor = build_descriptor({"name": name})
        descriptor([torch.from_numpy(workloads["word crops"][0])])
        Path("/proc/self/clear_refs").write_text("5")
        before = _megabytes("VmRSS")
        descriptor([torch.from_numpy(workloads["35 MP"][0])])
        return f"{_megabytes('VmHWM') - before:.0f}"

    names = ["lbp", *VARIANTS, "mlbp", "gabor", "obif", "hinge", "cold"]
    print_table("Peak memory for a 35 MP page, MB", names, [[peak(name) for name in names]])
