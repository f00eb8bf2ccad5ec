"""The extract command: features of any number of pages, into a folder that can be resumed."""

import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
import xxhash

from hwgender_torch.config import Config, DataConfig
from hwgender_torch.data.corpus import table_path
from hwgender_torch.data.demo import MARKER
from hwgender_torch.data.files import PageFile, folder_of, root_of, select_files
from hwgender_torch.data.preprocess import build_preprocessor
from hwgender_torch.engine.describe import Timings, describe_files
from hwgender_torch.engine.devices import resolve_device
from hwgender_torch.engine.provenance import provenance
from hwgender_torch.errors import InputError
from hwgender_torch.features import build_descriptor
from hwgender_torch.parts.constraints import whole
from hwgender_torch.parts.differences import differences
from hwgender_torch.storage.extract_folder import Contents, ExtractFolder, Shard
from hwgender_torch.storage.feature_parts import saving_in_parts
from hwgender_torch.storage.file_names import CONFIG_FILE
from hwgender_torch.storage.manifest import FORMAT_VERSION, read_manifest
from hwgender_torch.storage.records import PageRecord
from hwgender_torch.storage.resume import ShardWork, work_left
from hwgender_torch.workflows.commands import COMMANDS
from hwgender_torch.workflows.extraction import Extraction
from hwgender_torch.workflows.problems import report_broken
from hwgender_torch.workflows.settings import save_config, with_stored_steps

logger = logging.getLogger(__name__)


def extract(config: Config) -> Extraction:
    """Bring the shard that `config` names up to date, or else all of them."""
    result = Extraction(config.output_dir)
    config = replace(config, output_dir=str(result.folder))
    whole(0, config.shards - 1).check("shard", config.shard or 0)
    for index in range(config.shards) if config.shard is None else [config.shard]:
        result.is_incomplete |= _extract_shard(config, Shard(index, config.shards))
    saved = result.folder / CONFIG_FILE
    if not saved.exists() or saved.read_bytes().startswith(b"# hwgender extract"):
        save_config(COMMANDS["extract"], config)
    return result


def _extract_shard(config: Config, shard: Shard) -> bool:
    """Returns whether any of its files is broken or out of reach."""
    folder, device = (
        ExtractFolder(str(config.output_dir)),
        resolve_device(config.device, shard.index),
    )
    resumed = None if config.overwrite else read_manifest(folder.path)
    preprocessor = build_preprocessor(with_stored_steps(config.preprocess, resumed))
    descriptor = build_descriptor(config.features, seed=config.seed)
    files = select_files(config.data)
    base = folder_of(_root(config.data))
    origin = provenance(preprocessor, descriptor) | {"blocks": descriptor.part_sizes}
    manifest = {"format": FORMAT_VERSION, **origin, "data": _source(config.data)}
    manifest["label_table"] = _label_table(config.data)
    manifest["synthetic"] = origin["synthetic"] = (base / MARKER).is_file()
    if descriptor.dtype != torch.uint8:  # Raw pixels' names would outweigh a small part.
        origin["feature_names"] = descriptor.feature_names

    def save(whole_files: list[list[PageRecord]]) -> None:
        folder.add(shard, [record for file in whole_files for record in file], origin)

    try:
        with folder.claim(shard, manifest, partial(_must_restart, config, manifest)):
            work = work_left(files, shard, folder.contents(shard), base)
            folder.mark_started(shard)
            for part, names in work.outdated.items():
                folder.take_out(shard, part, names, origin)
            _announce(work, shard, folder)
            timings = Timings()
            records = describe_files(
                work.to_describe,
                preprocessor,
                descriptor,
                device,
                fingerprints=True,
                timings=timings,
            )
            with saving_in_parts(save) as add, closing(records):
                for record in records:
                    add(record)
            if timings.pages:
                logger.info("%s", timings)
            if work.out_of_reach:
                return _report_out_of_reach(work)
            folder.mark_finished(shard, _listing(files))
        contents = _conclude(folder, files, shard.count) or folder.contents(shard)
    except OSError as error:
        raise InputError(
            f"cannot write to {error.filename or folder.path}: {error.strerror or error}. "
            "Finished parts are kept, and the same command resumes"
        ) from error
    own = [record for record in contents.unusable if shard.owns(record.path)]
    return _report(own, folder)


def is_complete(config: Config) -> bool:
    """Whether every shard has finished the files as they are now, and none was broken."""
    folder = ExtractFolder(str(config.output_dir))
    manifest = read_manifest(folder.path)
    if manifest is None:
        logger.error("Nothing has been extracted into %s", folder.path)
        return False
    contents = _conclude(folder, select_files(config.data), manifest["shards"])
    return contents is not None and not _report(contents.unusable, folder)


def _root(data: DataConfig) -> Path:
    return (root_of(data) or Path()).resolve()


def _source(data: DataConfig) -> dict[str, str | None]:
    labels = str(Path(data.labels).expanduser().resolve()) if data.labels else None
    return {"root": str(_root(data)), "labels": labels}


def _label_table(data: DataConfig) -> str | None:
    """Remembered for training, which must not lose the writers that the table names."""
    with suppress(InputError):  # Several to choose from: extracting needs none.
        if table := table_path(data, _root(data)):
            return str(table.resolve())
    return None


def _must_restart(config: Config, wanted: dict[str, Any], stored: dict[str, Any]) -> bool:
    old, new = ({**own["identity"], "data": own["data"]} for own in (stored, wanted))
    different = differences(old, new).values()
    if different and not config.overwrite:
        raise InputError(
            f"{config.output_dir} was extracted with other settings: {'; '.join(different)}. "
            "Choose another output_dir, or give overwrite=true to delete its features"
        )
    return bool(different)


def _listing(files: Sequence[PageFile]) -> str:
    digest = xxhash.xxh3_128()
    for file in files:
        digest.update(f"{file.name}\0{file.stamp}\0".encode(errors="backslashreplace"))
    return digest.hexdigest()


def _announce(work: ShardWork, shard: Shard, folder: ExtractFolder) -> None:
    if outdated := sum(map(len, work.outdated.values())):
        logger.info(
            "%d files have changed, gone or were unreadable: any old rows are now in %s",
            outdated,
            folder.removed,
        )
    which = f" in shard {shard}" if shard.count > 1 else ""
    logger.info("%s files to extract%s", f"{len(work.to_describe):,}", which)


def _report_out_of_reach(work: ShardWork) -> bool:
    cause = next(iter(work.out_of_reach))
    logger.error(
        "Not complete: %d extracted files are out of reach (%s). Their rows are kept. "
        "Bring them back or, to drop the rows, remove what is left of them; then run again",
        sum(map(len, work.out_of_reach.values())),
        cause,
    )
    return True


def _conclude(folder: ExtractFolder, files: Sequence[PageFile], shards: int) -> Contents | None:
    """If the folder holds exactly these files, mark it complete and return its contents."""
    listing = _listing(files)
    with folder.lock:
        if missing := folder.missing_shards(shards, listing):
            lack = f"shards {missing} of {shards} have not finished"
        elif not (contents := folder.contents()).holds_exactly(file.name for file in files):
            lack = "parts were lost or added; run the same command again"
        else:
            folder.mark_complete(contents)
            logger.info("Complete: %s rows in %s", f"{contents.rows:,}", folder.features)
            return contents
        folder.complete.unlink(missing_ok=True)
    logger.warning("%s is not complete: %s", folder.path, lack)
    return None


def _report(unusable: list[PageRecord], folder: ExtractFolder) -> bool:
    broken = [(record.path, record.status) for record in unusable if record.broken]
    table = f"{folder.problems}{'' if folder.complete.exists() else ' once all shards finish'}"
    if blank := len(unusable) - len(broken):
        logger.warning("Blank or too small: %d pages, listed in %s", blank, table)
    return report_broken(sorted(broken), table)
