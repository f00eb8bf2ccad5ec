"""Extraction at scale, through the real command, on small synthetic pages.

    python benchmarks/corpus.py [--sizes 10000 100000]

Kills and shards are tried at the smaller size; recognising and training at the larger.
"""

import argparse
import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from hwgender_torch.data.demo import MARKER, write_demo

HWGENDER = [str(Path(sys.executable).with_name("hwgender"))]
TILE = (64, 128)  # A page is 2 x 2 tiles, cut from one writer's demo page.
WRITERS = 100
KILLS = 3
# Prints the peak memory of a command's largest process. Started from here, it would inherit ours.
WITH_PEAK = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass
class Result:
    seconds: float
    megabytes: float
    log: str


def write_pages(folder: Path, small: int, large: int) -> None:
    """`large` different pages under pages/, the first `small` of them under pages/first/."""
    demo = write_demo(folder / "demo", writers=WRITERS)
    with (demo / "labels.csv").open() as file:
        sources = list(csv.DictReader(file))
    pictures = [np.asarray(Image.open(demo / source["path"]))[30:-30, 30:-30] for source in sources]
    root = folder / "pages"

    def write(index: int) -> list[str]:
        source, picture = sources[index % len(sources)], pictures[index % len(sources)]
        corners = np.random.default_rng(index).integers(0, np.subtract(picture.shape, TILE), (4, 2))
        tiles = [picture[y : y + TILE[0], x : x + TILE[1]] for y, x in corners]
        name = f"{'first' if index < small else 'rest'}/{index // 1000}/{index}.jpg"
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.block([tiles[:2], tiles[2:]])).save(root / name)
        split = "test" if int(source["writer"]) % 10 == 0 else "train"
        return [name, source["style"], source["writer"], split]

    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(write, range(large)))
    with (root / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "style", "writer", "split"], *rows])
    shutil.copy(demo / MARKER, root)


def run(*arguments: str) -> Result:
    start = time.perf_counter()
    command = [sys.executable, "-c", WITH_PEAK, *HWGENDER, *arguments]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"hwgender {' '.join(arguments)} failed:\n{done.stdout}")
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return Result(time.perf_counter() - start, int(done.stdout.split()[-1]) / unit, done.stdout)


def extract(root: Path, out: Path, *more: str) -> list[str]:
    return ["extract", f"data.root={root}", "features=mlbp", f"output_dir={out}", *more]


def kill_midway(root: Path, out: Path) -> bool:
    """Kill a run soon after it has added a part. False if it had finished by then."""
    before = set(out.glob("features/*"))
    with subprocess.Popen([*HWGENDER, *extract(root, out)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and set(out.glob("features/*")) == before:
            time.sleep(0.01)
        time.sleep(0.1)
        process.kill()
    return not (out / "complete.json").exists()


def same_table(a: Path, b: Path) -> bool:
    first, second = (pq.read_table(out / "features").sort_by("path") for out in (a, b))
    return first.equals(second)


def measure_scaling(folder: Path, roots: dict[int, Path]) -> None:
    print(
        "| Pages | Whole command | Streaming, a page | Peak memory | Limit |\n" + "|---" * 5 + "|"
    )
    figures = []
    for size, root in roots.items():
        result = run(*extract(root, folder / str(size)))
        rate, limit = re.findall(r"([\d,.]+) a second\. The slowest step was (\w+)", result.log)[0]
        each = 1000 / float(rate.replace(",", ""))
        figures.append((each, result.megabytes))
        cells = f"{result.seconds:.1f} s | {each:.3f} ms | {result.megabytes:.0f} MB | {limit}"
        print(f"| {size:,} | {cells} |", flush=True)
    slower, larger = np.divide(figures[1], figures[0]) - 1
    print(f"\nTime a page: {slower:+.0%} (target: within 15%)")
    print(f"Peak memory: {larger:+.0%} (target: within 25%)")


def measure(folder: Path, small: int, large: int) -> bool:
    write_pages(folder, small, large)
    roots = {small: folder / "pages/first", large: folder / "pages"}
    run(*extract(roots[small] / "0/0.jpg", folder / "warm"))  # Compiles the kernels.
    print(f"Synthetic {2 * TILE[0]} x {2 * TILE[1]} JPEG pages, MLBP, {os.cpu_count()} cores\n")
    measure_scaling(folder, roots)

    kills = sum(kill_midway(roots[small], folder / "killed") for _ in range(KILLS))
    run(*extract(roots[small], folder / "killed"))
    resumed = same_table(folder / "killed", folder / str(small))
    print(f"Killed {kills} times and resumed, {small:,} pages, equals one run: {resumed}")
    sharded = run(*extract(roots[small], folder / "sharded", "shards=2", "hydra/launcher=joblib"))
    merged = same_table(folder / "sharded", folder / str(small))
    print(f"Two shards, {small:,} pages, equal one run: {merged} ({sharded.seconds:.1f} s)")

    again = run(*extract(roots[large], folder / str(large)))
    print(f"Recognising a finished run of {large:,}: {again.seconds:.1f} s (target: 15 s)")
    trained = run("train", f"data.root={folder / str(large)}", f"output_dir={folder / 'model'}")
    print(
        f"Training on {large:,} rows, a tenth held out: {trained.seconds:.0f} s, "
        f"{trained.megabytes / 1000:.2f} GB (target: minutes, 8 GB)"
    )
    return resumed and merged


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=(10_000, 100_000), metavar="PAGES")
    small, large = sorted(parser.parse_args().sizes)
    if not 0 < small < large:
        parser.error("--sizes needs two different, positive numbers")
    with tempfile.TemporaryDirectory(prefix="hwgender-corpus-") as folder:
        return 0 if measure(Path(folder), small, large) else 1


if __name__ == "__main__":
    sys.exit(main())
