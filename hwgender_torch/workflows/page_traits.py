"""What the checks need to know of each page, beside its features: its hand and its look."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from hwgender_torch.classifiers.decision import signed_roots
from hwgender_torch.config import Config
from hwgender_torch.data.files import PageFile, find_files
from hwgender_torch.data.preprocess import Preprocessor
from hwgender_torch.data.preprocess.crop import Crop
from hwgender_torch.data.preprocess.keep_text import KeepText
from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.familiarity import upside_down
from hwgender_torch.evaluation.leaks.signature import CLEANING, HandSignature
from hwgender_torch.evaluation.look import Look
from hwgender_torch.features.base import Descriptor
from hwgender_torch.status import BLANK, OK, UPSIDE_DOWN
from hwgender_torch.workflows.corpus_records import CorpusRecords

logger = logging.getLogger(__name__)

# Of an extracted corpus, only so many files are read again for their looks.
_MAX_FILES_READ_AGAIN = 2000

Traits = list[np.ndarray | None]


def trait_descriptors(cleaning: Preprocessor) -> list[Descriptor]:
    """Those that read the pages of this cleaning, and so can share the features' pass."""
    is_same = _for_signatures(cleaning, "auto").identity == cleaning.identity
    return [Look(), HandSignature()] if is_same else [Look()]


def _for_signatures(cleaning: Preprocessor, name: str) -> Preprocessor:
    """Grey or not as the run's own pages are, so that those can serve."""
    crops = [step for step in cleaning.chain if isinstance(step, Crop)]
    return Preprocessor(name, cleaning.binarise, crops + (CLEANING if name == "auto" else [name]))


def _looks(
    pages: pd.DataFrame, records: CorpusRecords, cleaning: Preprocessor, step: int
) -> Traits:
    names = set(pages["path"][pages["status"] == OK].unique()[::step])
    found = records.some(names, cleaning, Look())
    return _by_content(pages, {(page.digest, page.page): page.features for page in found})


def _signatures(pages: pd.DataFrame, records: CorpusRecords, cleaning: Preprocessor) -> Traits:
    """(2, values) for each page, or None if it has no writing."""
    found: dict[tuple[str, int], np.ndarray | None] = {}
    descriptor, wanted = HandSignature(), set(pages["path"][pages["digest"] != ""])
    # The second serves pages that `auto` refuses, such as those written in columns.
    for name in ("auto", "paper"):
        names, wanted = wanted, set()
        for page in records.some(names, _for_signatures(cleaning, name), descriptor):
            if page.features is not None:
                halves = page.features.astype(np.float16).reshape(2, -1)
                found.setdefault((page.digest, page.page), halves)
            elif not (page.broken or page.status == BLANK):
                wanted.add(page.path)
    return _by_content(pages, found)


def _by_content(pages: pd.DataFrame, found: dict[tuple[str, int], np.ndarray | None]) -> Traits:
    return [*map(found.get, zip(pages["digest"], pages["page"], strict=True))]


def add_traits(pages: pd.DataFrame, records: CorpusRecords, cleaning: Preprocessor) -> None:
    """Add the columns `signature` and `look`, and the status of pages that are upside down."""
    _add(pages, _signatures(pages, records, cleaning), records, cleaning)


def add_traits_of_extracted(
    pages: pd.DataFrame, features: np.ndarray, root: str, cleaning: Preprocessor, config: Config
) -> None:
    """From the pages, if they are still there. If not, the stored features stand in."""
    records, usable = CorpusRecords(_files_in(Path(root), config), config), pages["status"] == OK
    signatures: Traits = [None] * len(pages)
    if _lacks_writers(pages):
        signatures = _signatures(pages, records, cleaning)
        if sum(own is not None for own in signatures) < 0.9 * usable.sum():
            logger.warning(
                "The pages are no longer in %s, so hands are found from the stored features", root
            )
            signatures = _stand_ins(features, usable)
    step = 1 + len(records.files) // _MAX_FILES_READ_AGAIN
    _add(pages, signatures, records, cleaning, step)


def add_traits_of_rows(pages: pd.DataFrame, features: np.ndarray) -> None:
    """A table of features has no pages: its rows stand in for signatures, and have no look."""
    signatures = _stand_ins(features, pages["status"] == OK) if _lacks_writers(pages) else None
    pages["signature"], pages["look"] = pd.Series(signatures, pages.index, object), None


def _lacks_writers(pages: pd.DataFrame) -> bool:
    return pages["writer"][(pages["status"] == OK) & pages["label"].notna()].isna().any()


def _stand_ins(features: np.ndarray, usable: pd.Series) -> Traits:
    roots = signed_roots(features.astype(np.float32, copy=False))
    return [row[None] if ok else None for row, ok in zip(roots, usable, strict=True)]


def _add(
    pages: pd.DataFrame,
    signatures: Traits,
    records: CorpusRecords,
    cleaning: Preprocessor,
    step: int = 1,
) -> None:
    looks = _looks(pages, records, cleaning, step)
    pages["signature"] = pd.Series(signatures, dtype=object)
    pages["look"] = pd.Series(looks, dtype=object)
    # Which way is up is told from all the writing, so that every share scores the same pages.
    whole = [own for own in cleaning.chain if not isinstance(own, KeepText)]
    if whole != cleaning.chain:
        uncut = Preprocessor(cleaning.name, cleaning.binarise, whole)
        looks = _looks(pages, records, uncut, step)
    known = pd.Series(looks, dtype=object).dropna()
    if len(known) and cleaning.name == "auto":
        pages.loc[known.index[upside_down(np.stack(known.tolist()))], "status"] = UPSIDE_DOWN


def _files_in(root: Path, config: Config) -> tuple[PageFile, ...]:
    try:
        return tuple(find_files(root, config.data))
    except InputError:
        return ()
