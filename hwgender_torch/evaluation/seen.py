"""What a model was trained on, without names or paths, so that evaluate can leave it out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from hwgender_torch.data import fingerprint

if TYPE_CHECKING:
    import pandas as pd


def _hashes(values: Iterable[object]) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(str(value).encode()) for value in values], np.uint64)


@dataclass(frozen=True, eq=False)
class Seen:
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, pages: "pd.DataFrame") -> "Seen":
        """Remember the training pages, which are rows of a feature table."""
        arrays = {
            column: np.unique(_hashes(pages[column].dropna()))
            for column in ("digest", "writer", "group")
        }
        # Sorted, so that their order says nothing of the names.
        joined = b"".join(sorted(pages["fingerprint"].dropna()))
        arrays["fingerprints"] = np.frombuffer(joined, np.uint8).reshape(-1, fingerprint.SIZE)
        arrays["fingerprint_version"] = np.array([fingerprint.VERSION])
        return cls(arrays)

    def has(self, values: "pd.Series") -> np.ndarray:
        """Which values of a `digest`, `writer` or `group` column occurred in training."""
        known = self.arrays.get(str(values.name), [])
        return np.isin(_hashes(values), known) & values.notna().to_numpy()

    @property
    def fingerprints(self) -> list[bytes]:
        """Empty if they were made in a way that this release cannot compare."""
        if fingerprint.VERSION not in self.arrays.get("fingerprint_version", []):
            return []
        return [row.tobytes() for row in self.arrays["fingerprints"]]
