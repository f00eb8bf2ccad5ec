"""From files to features, and the commands' start-up, on the CPU."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import cv2
import numpy as np
import torch

from benchmarks import peers
from benchmarks.measure import CORES, print_table, seconds
from hwgender_torch.data.decode import read_page
from hwgender_torch.data.files import find_files
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.engine.describe import describe_files
from hwgender_torch.features import MLBP, Descriptor

HWGENDER = Path(sys.executable).with_name("hwgender")


def decoding_rate(paths: list[Path]) -> float:
    def decode(path: Path) -> None:
        cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)

    with ThreadPoolExecutor(CORES) as pool:
        return len(paths) / seconds(lambda: list(pool.map(decode, paths)), 2)


def features_from_files(
    paths: list[Path], preprocess: str, device: str
) -> tuple[np.ndarray, float]:
    """MLBP features, and pages a second."""
    files = [file for path in paths for file in find_files(path)]
    describe = partial(
        describe_files, files, Preprocessor(preprocess), MLBP(), torch.device(device)
    )
    features = np.array([record.features for record in describe()])
    return features, len(paths) / seconds(lambda: list(describe()), 3)


def from_files(paths: list[Path]) -> None:
    theirs, time = peers.on_every_core(peers.mlbp_of_file, paths[:: len(paths) // (8 * CORES)])
    ours, paper = features_from_files(paths, "paper", "cpu")
    np.testing.assert_allclose(ours[:: len(paths) // (8 * CORES)], theirs, atol=2e-2)
    rates = {
        "Pillow + Otsu + scikit-image": len(theirs) / time,
        "ours, `preprocess=paper`": paper,
        "ours, `preprocess=auto`": features_from_files(paths, "auto", "cpu")[1],
        "decoding alone, by OpenCV": decoding_rate(paths),
    }
    rows = (
        [name, f"{rate:.1f}", f"{rate * time / len(theirs):.0f}x"] for name, rate in rates.items()
    )
    print_table("Files to MLBP features, cache off", ["Route", "Pages/s", "Speed-up"], rows)


class _Elsewhere(Descriptor):
    """Stands in for a GPU: the pixels must reach the main process, which spends nothing on them."""

    def describe_exactly(self, given: Any) -> torch.Tensor:
        return torch.zeros(len(given), 1)


def host_time(paths: list[Path]) -> None:
    """All pages wait for one GIL, that of the main process. Its own code's time bounds that."""
    files = [file for path in paths for file in find_files(path)] * 4
    for own in files[:4], files:  # The first loads the kernels.
        cpu, before = torch.device("cpu"), os.times()
        deque(describe_files(own, Preprocessor(), _Elsewhere(), cpu, fingerprints=True), 0)
    user, system, *workers = np.subtract(os.times(), before)[:4] * 1e3 / len(files)
    spent = {"Workers": sum(workers), "Main process": user, "Its system calls": system}
    header = [*spent]
    row = [f"{own:.2f} ({own / sum(spent.values()):.1%})" for own in spent.values()]
    print_table("CPU milliseconds a page, when the main process needs the pixels", header, [row])


def cleaning(paths: list[Path]) -> None:
    pages = [read_page(path) for path in paths]

    def milliseconds(step: Callable[[Any], object], items: Sequence[Any]) -> str:
        step(items[0])
        return f"{1e3 * seconds(lambda: deque(map(step, items), 0), 3) / len(items):.1f}"

    row = [
        milliseconds(read_page, paths),
        *(milliseconds(Preprocessor(n), pages) for n in ("paper", "auto")),
    ]
    print_table("Milliseconds a page, on one core", ["decoding", "`paper`", "`auto`"], [row])


def start_up(page: Path, scratch: Path) -> None:
    def run(*command: str | Path, status: int = 0, **variables: str) -> None:
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
        if done.returncode != status:
            raise SystemExit(f"{command} exited with {done.returncode}: {done.stderr}")

    run(HWGENDER, "train", "cache_dir=null", f"output_dir={scratch}/run")
    model, output = f"model={scratch}/run/model.safetensors", f"output_dir={scratch}/predicted"
    predict = partial(
        run, HWGENDER, "predict", model, f"data.root={page}", output, "overwrite=true"
    )
    commands: dict[str, Callable[[], None]] = {
        "`hwgender --help`": partial(run, HWGENDER, "--help"),
        "a misspelt key": partial(run, HWGENDER, "train", "features.pionts=9", status=2),
        "`import torch`": partial(run, sys.executable, "-c", "import torch"),
        "predicting one page": predict,
        "the same, on the first run": lambda: predict(NUMBA_CACHE_DIR=mkdtemp(dir=scratch)),
    }
    rows = ([name, f"{seconds(command, 6):.2f}"] for name, command in commands.items())
    print_table("Start-up", ["Command", "Seconds"], rows)
