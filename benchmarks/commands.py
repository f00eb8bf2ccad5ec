"""Whole commands with an empty cache, beside another installation of hwgender.

python -m benchmarks.commands PAGES LABELS_CSV OTHER_HWGENDER
"""

import argparse
import subprocess
import tempfile
from itertools import product
from pathlib import Path
from time import perf_counter
from uuid import uuid4

import cv2

from benchmarks.measure import print_machine, print_table
from benchmarks.pipeline import HWGENDER
from hwgender_torch.data.decode import read_page

WORD = (128, 256)


def write_samples(pages: list[Path], scratch: Path) -> None:
    """Ten word-sized crops of each of 400 pages, and 20 pages whole."""
    for name in ("words", "few"):
        (scratch / name).mkdir()
    for number, path in enumerate(pages[:400]):
        page = read_page(path)
        for top, left in product((20, 150), range(100, 1300, WORD[1])):
            word = page[top : top + WORD[0], left : left + WORD[1]]
            cv2.imwrite(str(scratch / "words" / f"{number}_{top}_{left}.jpg"), word)
    for path in pages[:20]:
        (scratch / "few" / path.name).write_bytes(path.read_bytes())


def timed(program: Path, arguments: list[str], scratch: Path) -> float:
    folder, start = scratch / uuid4().hex, perf_counter()
    places = [f"output_dir={folder}/out", f"cache_dir={folder}/cache"]
    subprocess.run([program, *arguments, *places], check=True, capture_output=True)
    return perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pages", "labels", "other"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        write_samples(sorted(given.pages.rglob("*.jpg")), scratch)
        train = ["train", f"data.root={given.pages}", f"data.labels={given.labels}"]
        few = ["extract", f"data.root={scratch}/few"]
        commands = {
            "`train`": train,
            "`experiment=radii`": [*train, "experiment=radii"],
            "`experiment=gabor_scales`": [*train, "experiment=gabor_scales"],
            "`extract`, 4,000 word-sized files": ["extract", f"data.root={scratch}/words"],
            "`extract features=resnet18`, 20 pages": [*few, "features=resnet18"],
        }
        for program in (HWGENDER, given.other):  # Compiles the kernels.
            timed(program, [*few, "features=[mlbp,gabor,hinge]"], scratch)
        rows = (
            [name, *(f"{timed(own, arguments, scratch):.1f}" for own in (HWGENDER, given.other))]
            for name, arguments in commands.items()
        )
        print_table("Seconds", ["Command", "This", "The other"], rows)


if __name__ == "__main__":
    main()
