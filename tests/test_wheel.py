"""The built wheel works away from the checkout. Dependencies come from this environment."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]


def test_the_installed_command_runs_the_demo_a_sweep_and_a_prediction(tmp_path, demo_root):
    site, kernels = tmp_path / "site", tmp_path / "kernels"
    environment = os.environ | {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(kernels)}

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    pip = [sys.executable, "-m", "pip"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", "dist", ROOT)
    run(*pip, "install", "--no-deps", "--target", site, *tmp_path.glob("dist/*.whl"))
    where = run(sys.executable, "-c", "from hwgender_torch.cli.composer import CONF; print(CONF)")
    assert Path(where.strip()) == site / "hwgender_torch" / "conf"

    hwgender = site / "bin" / "hwgender"
    assert "synthetic" in run(hwgender, "train", "output_dir=demo").lower()
    compiled = {path: path.stat().st_mtime_ns for path in kernels.rglob("*.nbc")}

    (tmp_path / "mine" / "features").mkdir(parents=True)
    (tmp_path / "mine" / "features" / "wide.yaml").write_text(
        "defaults: [lbp, _self_]\npoints: 24\n"
    )
    sweep = ["-m", "--config-dir", "mine", "features=wide", "features.radius=1,2.5"]
    run(
        hwgender, "train", *sweep, f"data.root={demo_root}", "data.target=style", "output_dir=sweep"
    )
    assert pd.read_csv(tmp_path / "sweep" / "results.csv")["dimensions"].tolist() == [555, 555]

    run(
        hwgender,
        "predict",
        "model=demo/model.safetensors",
        f"data.root={demo_root}",
        "output_dir=p",
    )
    assert pd.read_csv(tmp_path / "p" / "predictions.csv")["status"].tolist() == ["ok"] * 64

    # Later runs found those kernels in the cache, and added one for both radii of 24 points.
    finally_compiled = {path: path.stat().st_mtime_ns for path in kernels.rglob("*.nbc")}
    assert compiled and compiled.items() < finally_compiled.items()
    assert len(finally_compiled) == len(compiled) + 1
