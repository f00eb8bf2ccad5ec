"""Describing pages for all the jobs of a sweep at once, so that each is cleaned only once."""

import logging
from collections import defaultdict, deque
from collections.abc import Sequence

import torch

from hwgender_torch.config import Config
from hwgender_torch.data.corpus import load_corpus
from hwgender_torch.data.preprocess import build_preprocessor
from hwgender_torch.engine.devices import has_network
from hwgender_torch.evaluation.splits.protocol import Protocol
from hwgender_torch.features.backbone import Backbone
from hwgender_torch.features.base import Descriptor, build_descriptor
from hwgender_torch.parts.outside_code import import_plugins
from hwgender_torch.storage.manifest import read_manifest
from hwgender_torch.wording import counted
from hwgender_torch.workflows.corpus_records import CorpusRecords, key_of, pieces_of
from hwgender_torch.workflows.job import Job
from hwgender_torch.workflows.page_traits import trait_descriptors

log = logging.getLogger(__name__)

# Past this, rows wait for their jobs in the cache instead of in memory.
_MEMORY_BYTES = 2**30
# What a record holds besides its features.
_RECORD_BYTES = 5000


def describe_ahead(jobs: Sequence[Job], in_memory: bool = True) -> None:
    """For jobs that will run in other processes, the rows go to the cache alone."""
    groups: dict[str, list[Config]] = defaultdict(list)
    for job in filter(_gains, jobs):
        config = job.config
        cleaning = build_preprocessor(config.preprocess).identity
        groups[repr([config.data, cleaning, config.device, config.cache_dir])].append(config)
    room = _MEMORY_BYTES // max(1, len(groups)) if in_memory else 0
    for configs in (group for group in groups.values() if len(group) > 1):
        try:
            _describe(configs, room)
        except Exception:  # Each job then works alone, and the one at fault says why.
            log.debug("Pages were not described ahead", exc_info=True)


def _gains(job: Job) -> bool:
    """A network takes far longer than the cleaning, and patches would fill the memory."""
    data = job.config.data
    if job.command.name != "train" or data.features or read_manifest(data.root):
        return False
    # A `_target_` may be any function, and what that builds is not known yet.
    return all(
        isinstance(kind, type)
        and issubclass(kind, Descriptor)
        and not (issubclass(kind, Backbone) or kind.dtype == torch.uint8)
        for kind in job.descriptor_kinds
    )


def _describe(configs: list[Config], room: int) -> None:
    first = configs[0]
    corpus, cleaning = load_corpus(first.data), build_preprocessor(first.preprocess)
    Protocol.of(first.protocol).check(corpus.table)
    distinct: dict[str, Descriptor] = {}
    for config in configs:
        import_plugins(config.plugins)
        if not has_network(own := build_descriptor(config.features, seed=config.seed)):
            distinct.setdefault(key_of(cleaning, own), own)
    descriptors = [*distinct.values(), *trait_descriptors(cleaning)]
    records = CorpusRecords.of(corpus, first)
    size = len(records.files) * sum(4 * own.value_count + _RECORD_BYTES for own in descriptors)
    in_cache = first.cache_gigabytes * 1e9 / 2 if first.cache_dir else 0
    if size > max(room, in_cache):
        return
    log.info("Describing the pages for %s at once", counted(len(configs), "job"))
    if size <= room:
        records.describe(cleaning, descriptors)
        records.share()
    else:
        deque(records.stream(cleaning, pieces_of(descriptors)), maxlen=0)
