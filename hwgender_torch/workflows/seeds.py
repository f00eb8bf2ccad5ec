"""Jobs that differ only in their seed are one method, and make one row of a report."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from hwgender_torch.workflows.job_results import JobResult

SEEDS_NOTE = (
    "Jobs that differ only in their seed are one row: the mean ± the standard deviation between "
    "seeds. That deviation leaves out the choice of writers, which the intervals cover."
)
_WITH_DEVIATION = ["accuracy", "balanced_accuracy", "auc"]


def without_seed(job: str) -> str:
    return re.sub(r"(^|__|/)seed-\d+$|(?<![^_/])seed-\d+__", "", job) or "default"


def by_method(jobs: Sequence[JobResult]) -> dict[str, list[JobResult]]:
    """The jobs of each method, by the name of its row. Failed jobs stay apart."""
    groups: dict[Any, list[JobResult]] = {}
    seen: Counter[tuple[str, int]] = Counter()
    for job in jobs:
        key: Any = job.job
        if job.run and "seed" in job.values:
            # The total tells corpora apart. How many pages are trained on can depend on the seed.
            pages = job.run.metrics["pages"]["total"]
            facts = [job.settings | {"seed": None}, job.run.classes, pages]
            method = json.dumps(facts, sort_keys=True, default=str)
            # Two labelled jobs may have the same settings. They remain two.
            seen[method, job.values["seed"]] += 1
            key = method, seen[method, job.values["seed"]]
        groups.setdefault(key, []).append(job)
    methods: dict[str, list[JobResult]] = {}
    taken = {job.job for job in jobs}
    for group in groups.values():
        names = [job.job for job in group]
        name, *others = {*map(without_seed, names)}
        is_fit = len(group) > 1 and not others and name not in taken | methods.keys()
        methods[name if is_fit else " + ".join(names)] = group
    return methods


def merged(
    table: pd.DataFrame, methods: Mapping[str, Sequence[JobResult]], figures: Sequence[str]
) -> pd.DataFrame:
    """A row a method. Seeds reuse the same writers, so intervals are averaged, not narrowed."""
    if len(methods) == len(table):
        return table
    names = table["job"].map({job.job: name for name, jobs in methods.items() for job in jobs})
    groups = table[figures].astype(float).groupby(names)
    rows = table.assign(
        job=names,
        seeds=names.groupby(names).transform("size"),
        **groups.transform("mean"),
        **groups[_WITH_DEVIATION].transform("std").add_suffix("_sd"),
    )
    return rows.drop(columns="seed").drop_duplicates("job", ignore_index=True)
