"""Check that the outputs agree with the peers', then print the tables of docs/benchmarks.md."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import descriptors, gpu, interfaces, pipeline
from benchmarks.measure import CORES, print_machine
from benchmarks.workloads import source_files, workloads

CPU_SECTIONS = ["peers", "variants", "grids", "files", "cleaning", "host", "start"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--pages", type=Path, help="a folder of real pages; default: synthetic")
    every_section = [*CPU_SECTIONS, "interfaces", "gpu"]
    parser.add_argument("--only", nargs="+", choices=every_section, default=CPU_SECTIONS)
    untuned = list(interfaces.UNTUNED)
    parser.add_argument(
        "--features", nargs="+", choices=untuned, default=untuned, help="for `--only interfaces`"
    )
    arguments = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        paths = source_files(arguments.pages, Path(folder), 128 * max(2, CORES))
        sample = paths[:: max(1, len(paths) // max(16, 2 * CORES))]
        pages = workloads(sample)
        megapixels = sum(page.size for page in pages["grey"]) / len(sample) / 1e6
        print(
            f"{'Real' if arguments.pages else 'SYNTHETIC'} pages of {megapixels:.1f} MP on average"
        )
        sections = {
            "peers": lambda: descriptors.against_peers(pages),
            "variants": lambda: descriptors.variants(pages),
            "grids": lambda: descriptors.grids(pages),
            "files": lambda: pipeline.from_files(paths),
            "cleaning": lambda: pipeline.cleaning(sample),
            "host": lambda: pipeline.host_time(paths),
            "start": lambda: pipeline.start_up(sample[0], Path(folder)),
            "interfaces": lambda: interfaces.benchmark(paths, Path(folder), arguments.features),
            "gpu": lambda: gpu.benchmark(pages, paths),
        }
        for name in arguments.only:
            sections[name]()


if __name__ == "__main__":
    main()
