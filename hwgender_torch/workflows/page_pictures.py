"""The pages that a run's report shows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
import torch

from hwgender_torch.data.decode import decode_pages
from hwgender_torch.data.files import PageFile
from hwgender_torch.errors import InputError, UnusablePageError
from hwgender_torch.sharing import IN_SWEEP
from hwgender_torch.status import OK, SEEN_PAGE, SEEN_WRITER, UNLABELLED
from hwgender_torch.wording import counted, listed
from hwgender_torch.workflows.model import Model

if TYPE_CHECKING:
    import pandas as pd

# The descriptor's pictures show a square of this side, so that a large page costs no more.
_SIDE = 512
_HANDS, _PAGES_A_HAND = 6, 3
_STRIP = (240, 900)

_CLEANED, _REFUSED, _MISTAKEN = 3, 6, 3
_WIDTH, _MAX_HEIGHT = 560, 400

Files = Mapping[str, PageFile]
Pictures = dict[str, np.ndarray]


class Listed(NamedTuple):
    path: str
    page: int
    status: str

    @property
    def name(self) -> str:
        return self.path if self.page == 1 else f"{self.path}, page {self.page}"


def _read(files: Files, page: Listed, model: Model | None = None) -> list[np.ndarray]:
    """The page and, for a model, its cleaned form, as far as they can be had: it may have gone."""
    forms = []
    with suppress(KeyError, InputError, UnusablePageError, StopIteration):
        file = files[page.path]
        forms.append(next(islice(decode_pages(file.read(), file.name), page.page - 1, None)))
        forms += [model.preprocessor(forms[0])] if model else []
    return forms


def _shared(
    files: Files, page: Listed, model: Model, draw: Callable[[list[np.ndarray]], Any]
) -> Any:
    """`draw` of the page's forms, which a sweep's jobs would each read and clean again."""
    key = draw, files.get(page.path), page.page, repr(model.preprocessor.identity)
    return IN_SWEEP.once(key, lambda: draw(_read(files, page, model)))


def _one_above_the_other(forms: list[np.ndarray]) -> np.ndarray | None:
    return np.vstack([_framed(_fitted(form), _WIDTH) for form in forms]) if forms else None


def _strips(forms: list[np.ndarray]) -> list[np.ndarray]:
    return [_framed(_middle(cleaned, *_STRIP), _STRIP[1]) for cleaned in forms[1:]]


def cleaning_pictures(files: Files, pages: Sequence[Listed], model: Model) -> dict[str, Pictures]:
    """A few pages above their cleaned forms, and a few of each status that a picture explains."""
    by_status: dict[str, list[Listed]] = {}
    for page in pages:
        by_status.setdefault(page.status, []).append(page)
    usable = by_status.pop(OK, [])
    for status in (UNLABELLED, SEEN_PAGE, SEEN_WRITER):
        by_status.pop(status, None)
    in_turn = (page for turn in zip_longest(*by_status.values()) for page in turn if page)
    chosen = {
        "cleaned": {page.name: page for page in usable[:: -(-len(usable) // _CLEANED) or 1]},
        "refused": {f"{page.name}: {page.status}": page for page in islice(in_turn, _REFUSED)},
    }
    return {
        kind: {
            title: picture
            for title, page in titled.items()
            if (picture := _shared(files, page, model, _one_above_the_other)) is not None
        }
        for kind, titled in chosen.items()
    }


def mistake_pictures(files: Files, mistakes: Sequence[Mapping[str, Any]]) -> Pictures:
    pictures = {}
    for row in mistakes[:_MISTAKEN]:
        page = Listed(row["path"], row["page"], OK)
        for form in _read(files, page):
            pictures[f"{page.name}: {row['label']}, taken for {row['predicted']}"] = _fitted(form)
    return pictures


def _fitted(image: np.ndarray) -> np.ndarray:
    zoom = min(_WIDTH / image.shape[1], _MAX_HEIGHT / len(image))
    size = [max(1, int(side * zoom)) for side in image.shape[::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _middle(image: np.ndarray, height: int, width: int) -> np.ndarray:
    top, left = (
        max(have - want, 0) // 2 for have, want in zip(image.shape, (height, width), strict=True)
    )
    return image[top : top + height, left : left + width].copy()


def descriptor_pictures(files: Files, page: Listed, model: Model) -> Pictures:
    """What the descriptor sees in the middle of a page."""
    side, views = max(_SIDE, *model.descriptor.min_size), {}
    for cleaned in _read(files, page, model)[1:]:
        views = model.descriptor.pictures(torch.from_numpy(_middle(cleaned, side, side)))
    return {title: view.cpu().numpy() for title, view in views.items()}


def hand_pictures(files: Files, pages: "pd.DataFrame", model: Model) -> Pictures:
    """For the hands with the most pages, a strip from a few of those, one above the other."""
    pictures = {}
    for hand, count in pages["hand"].value_counts().loc[lambda n: n > 1].head(_HANDS).items():
        own = pages[pages["hand"] == hand]
        shown = own.iloc[np.unique(np.linspace(0, count - 1, _PAGES_A_HAND).astype(int))]
        strips = [
            strip
            for page in shown.itertuples()
            for strip in _shared(files, Listed(page.path, page.page, page.status), model, _strips)
        ]
        if strips:
            title = f"{hand}, {counted(count, 'page')}: {listed(shown['path'])}"
            pictures[title] = np.vstack(strips)
    return pictures


def _framed(image: np.ndarray, width: int) -> np.ndarray:
    wide = np.pad(image, [(0, 0), (0, width - image.shape[1])], constant_values=255)
    return np.pad(wide, 3, constant_values=160)
