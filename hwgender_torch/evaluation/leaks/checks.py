"""Checks that nothing scored was also trained on."""

import numpy as np
import pandas as pd

from hwgender_torch.errors import InputError
from hwgender_torch.evaluation.leaks.duplicates import find_duplicates
from hwgender_torch.evaluation.leaks.hands import best_evidence, enough_evidence
from hwgender_torch.evaluation.leaks.seen import Seen
from hwgender_torch.status import BLANK, OK, SEEN_PAGE, SEEN_WRITER
from hwgender_torch.wording import counted, listed

COPY_OF_TEST = "copy of a test page"
WRITER_OF_COPY = "same writer as a copy of a test page"
HAND_OF_TEST = "same hand as a test page"
DROPPED = [COPY_OF_TEST, WRITER_OF_COPY, HAND_OF_TEST]
# Ids on both sides are some evidence of other people, which the writing must outweigh.
_AGAINST_IDS = 12


def straddling(pages: pd.DataFrame, column: str, split: str) -> list[str]:
    """The writers or groups with pages in this split, and labelled pages outside it."""
    inside = pages["split"] == split
    outside = pages.loc[~inside & pages["label"].notna(), column].dropna()
    return list(outside[outside.isin(pages.loc[inside, column])].unique())


def refuse_straddling(pages: pd.DataFrame, column: str, split: str, way_out: str) -> None:
    if both := straddling(pages, column, split):
        raise InputError(
            f"the given split leaks: it has {counted(len(both), column)} both in the {split} pages "
            f"and outside them ({listed(both)}). Put each {column} on one side, or {way_out}"
        )


def copy_notes(pages: pd.DataFrame, copies: np.ndarray) -> list[str]:
    def named(pairs: np.ndarray) -> list[str]:
        return [" = ".join(_describe(pages.iloc[row]) for row in pair) for pair in pairs[:50]]

    labels = pd.factorize(pages["label"])[0][copies]
    conflicts = copies[(labels[:, 0] != labels[:, 1]) & (labels >= 0).all(axis=1)]
    notes = []
    if len(copies):
        notes.append(
            f"Found {counted(len(copies), 'pair')} of copies or second scans, each kept together"
            f"{', such as' if len(copies) > 5 else ':'} {'; '.join(named(copies[:5]))}."
        )
    if len(conflicts):
        notes.append(
            f"The labels conflict in {counted(len(conflicts), 'pair')} of copies: "
            f"{'; '.join(named(conflicts))}."
        )
    return notes


def _describe(page: pd.Series) -> str:
    number = f" page {page['page']}" if page["page"] > 1 else ""
    label = f" ({page['label']})" if pd.notna(page["label"]) else ""
    return f"{page['path']}{number}{label}"


def without_test_hands(pages: pd.DataFrame, copies: np.ndarray, alike: np.ndarray) -> pd.Series:
    """The statuses, with the pages marked that are too `alike` a test page to be trained on."""
    leaking = (pages["status"] == OK) & alike
    is_known = pages["person"].isin(pages["person"][pages["split"] == "test"])
    copied = np.isin(np.arange(len(pages)), copies)
    causes = np.where(is_known, np.where(copied, COPY_OF_TEST, WRITER_OF_COPY), HAND_OF_TEST)
    return pages["status"].mask(leaking, causes)


def _has_seen_hand(pages: pd.DataFrame, seen: Seen) -> np.ndarray:
    known, found = seen.signatures, np.zeros(len(pages), bool)
    rows = np.flatnonzero([np.shape(own) == known.shape[1:] for own in pages["signature"]])
    if len(known) and len(rows):
        has_ids = pages["writer"].notna().to_numpy()[rows] & seen.has_writer_ids
        needed = enough_evidence(len(known)) + _AGAINST_IDS * has_ids
        found[rows] = (
            best_evidence(np.stack(pages["signature"].iloc[rows].tolist()), known) > needed
        )
    return found


def recognise(pages: pd.DataFrame, seen: Seen, trust_ids: bool) -> pd.Series:
    """SEEN_PAGE, SEEN_WRITER or OK for each page. Needs the `hand` column."""
    inked = (pages["status"] != BLANK).to_numpy()
    copied = seen.has(pages["digest"]) & inked
    rest = np.flatnonzero(inked & ~copied & pages["fingerprint"].notna())
    for index, _ in find_duplicates(pages["fingerprint"].iloc[rest].tolist(), seen.fingerprints):
        copied[rest[index]] = True
    by_id = seen.has_writer(pages) & trust_ids
    known = copied | by_id
    # Training pages under their own ids show that these ids are the model's, so they settle it.
    is_settled = known | (pages["writer"].notna().to_numpy() & (copied & by_id).any())
    known[~is_settled] = _has_seen_hand(pages[~is_settled], seen)
    by_known_hand = pages["hand"].isin(pages["hand"][known])
    return pd.Series(OK, pages.index).mask(by_known_hand, SEEN_WRITER).mask(copied, SEEN_PAGE)
