"""The commands as functions. They take objects, print nothing and return their results.

Keywords are the commands' keys: `labels` is `data.labels`, and `features__radius` is
`features.radius`. A part is a name, a spec or an object.
"""

import itertools
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from logging.handlers import BufferingHandler
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from hwgender_torch.config import GROUPS, TABLE_KEYS, DataConfig
from hwgender_torch.data.files.frames import as_file
from hwgender_torch.data.files.number_table import is_number_table
from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.run import Run
from hwgender_torch.parts.base import Spec
from hwgender_torch.parts.constraints import declared
from hwgender_torch.parts.specs import with_setting
from hwgender_torch.wording import as_typed
from hwgender_torch.workflows.commands import COMMANDS
from hwgender_torch.workflows.compare import Comparison, compare_runs
from hwgender_torch.workflows.extraction import Extraction
from hwgender_torch.workflows.job import Job, checked, job_name, make_job, run_job
from hwgender_torch.workflows.model import Model
from hwgender_torch.workflows.results import Result
from hwgender_torch.workflows.settings import make_config, used_settings
from hwgender_torch.workflows.sweep import run_sweep

Place = str | PathLike[str]
_Arguments = ParamSpec("_Arguments")
_Outcome = TypeVar("_Outcome", Result, Comparison, Extraction)


def _quiet(function: Callable[_Arguments, _Outcome]) -> Callable[_Arguments, _Outcome]:
    """What a command would warn of goes into the result's `warnings`."""

    @wraps(function)
    def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Outcome:
        logger, handler = logging.getLogger(__package__), BufferingHandler(capacity=10**9)
        handler.setLevel(logging.WARNING)
        logger.addHandler(handler)
        try:
            outcome = function(*args, **kwargs)
        finally:
            logger.removeHandler(handler)
        outcome.warnings.extend(dict.fromkeys(record.getMessage() for record in handler.buffer))
        return outcome

    return run


@_quiet
def train(root: Place | None = None, **settings: Any) -> Result:
    """Measure a method on the labelled pages in `root`, then fit a model. No root is the demo.

    For example, `train("pages", labels="labels.csv", features=LBP(radius=2)).metrics["auc"]`.
    `features` may also be a DataFrame or a file of ready-made features, in place of pages.
    Nothing is written until `save`, unless `output_dir` is given.
    """
    return _run("train", root=root, **settings)


@_quiet
def evaluate(model: Result | Model | Place, root: Place | None = None, **settings: Any) -> Result:
    """Score a model, or its file, on other labelled pages: `evaluate(result.model, "other")`."""
    return _run("evaluate", model=getattr(model, "model", model), root=root, **settings)


@_quiet
def extract(root: Place | None = None, **settings: Any) -> Extraction:
    """Describe every page, with no labels: `extract("pages", features="gabor").features`.

    With an `output_dir`, the same call resumes. Without, the folder goes when Python exits.
    """
    return _run("extract", root=root, **settings)


@_quiet
def sweep(
    root: Any = None, *, jobs: Mapping[str, Spec] | None = None, **settings: Any
) -> Comparison:
    """Train with every combination of the settings that are given as lists, ranges or arrays.

    For example, `sweep("pages", features="mlbp", features__radii=[[1, 2], [4]], seed=range(3))`.
    `jobs` gives each of several labelled jobs its own keywords. With a `model`, it evaluates.
    `baseline`, `rename` and `show` shape the table, as in `compare`.
    """
    given = _by_key(root=root, **settings)
    command = "evaluate" if "model" in given else "train"
    lists = list | range | np.ndarray
    axes = {
        key: list(values)
        for key, values in given.items()
        if isinstance(values, lists) and key not in TABLE_KEYS
    }
    if empty := [key for key in axes if not axes[key]]:
        raise InputError(f"{empty[0]} lists no values")
    if fixed := axes.keys() & {"output_dir", "overwrite"}:
        raise InputError(f"{min(fixed)} cannot be swept")
    found = []
    for label, own in (jobs or {"": {}}).items():
        for combination in itertools.product(*axes.values()):
            varied = dict(zip(axes, combination, strict=True))
            for job in _jobs(command, given | _by_key(**own) | varied):
                values = {key: as_typed(value) for key, value in varied.items()}
                name = job_name(str(label), job.name, **values) or "default"
                found.append(replace(job, name=name, values=job.values | values))
    return run_sweep(checked(found), "Sweep")


@_quiet
def compare(*runs: Run | Comparison | Place | Mapping[str, Run], **settings: Any) -> Comparison:
    """One table from results, sweeps and their folders. A dict names its results.

    For example, `compare({"mine": result}, "runs/mlbp", baseline="mlbp").table`.
    """
    return compare_runs(runs, make_config(COMMANDS["compare"], settings))


def _by_key(**settings: Any) -> Spec:
    keys = {key: f"data.{key}" for key in declared(DataConfig)}
    if not _is_feature_table(settings.get("features")):
        del keys["features"]
    settings |= {f"data.{key}": value for key, value in settings.pop("data", {}).items()}
    given = {key: value for key, value in settings.items() if value is not None or key != "root"}
    given = {keys.get(key, key.replace("__", ".")): value for key, value in given.items()}
    if hasattr(given.get("data.labels"), "to_csv"):
        raise InputError("labels must be a file: save the table with to_csv, and give its path")
    return {key: as_file(own) if key == "data.features" else own for key, own in given.items()}


def _is_feature_table(features: Any) -> bool:
    """A DataFrame or a file, as against a descriptor."""
    is_file = isinstance(features, str | PathLike) and is_number_table(Path(features))
    return is_file or hasattr(features, "to_parquet")


def _run(command: str, **settings: Any) -> Any:
    job, *others = _jobs(command, _by_key(**settings))
    if others:
        raise InputError(f"experiment={settings['experiment']} is a sweep: use sweep()")
    return run_job(checked([job])[0])


def _jobs(name: str, given: Spec) -> list[Job]:
    """The jobs of the preset, if there is one, with the given settings."""
    command, jobs = COMMANDS[name], []
    for key in given:
        command.check_reads(key)
    presets = [Job(command, make_config(command, {}))]
    if experiment := given.get("experiment"):
        from hwgender_torch.cli.expand import preset_jobs  # Only presets need Hydra.

        presets = preset_jobs(command, experiment)
    for preset in presets:
        settings = used_settings(command, preset.config) | {"output_dir": None}
        settings |= {key: getattr(preset.config, key) for key in TABLE_KEYS}
        for key in sorted(given.keys() - {"experiment"}):  # A part comes before its settings.
            if key in preset.values:
                raise InputError(f"{key} is set by the jobs of experiment={experiment}")
            is_part = key in (*GROUPS, "model") or not hasattr(given[key], "tolist")
            value = given[key] if is_part else given[key].tolist()
            value = str(value) if key == "device" else value
            settings = with_setting(settings, key.split("."), value)
        jobs.append(make_job(command, settings, given, preset.name, preset.values, preset.quoted))
    return jobs
