"""QUWI's conventions: `0001_3.jpg` is writer 1's third page."""

import re

from hwgender_torch.data.facts import Facts

_NAME = re.compile(r"(?:^|/)([0-9]{4})_([1-4])\.\w+$")
_PAGES = {
    "1": ("arabic", "free"),
    "2": ("arabic", "fixed"),
    "3": ("english", "free"),
    "4": ("english", "fixed"),
}
# The ICDAR 2013 contest's writers.
_SPLITS = {"train": range(1, 283), "test": range(283, 476)}


def quwi_facts(name: str) -> Facts | None:
    """What a file's name says, if it is of QUWI's form."""
    match = _NAME.search(name)
    if not match:
        return None
    writer = int(match[1])
    script, text = _PAGES[match[2]]
    split = next((split for split, writers in _SPLITS.items() if writer in writers), None)
    return Facts(writer=str(writer), split=split, script=script, text=text)
