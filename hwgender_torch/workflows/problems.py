"""Telling the user which files were broken."""

import logging
from collections.abc import Sequence
from pathlib import Path

logger = logging.getLogger(__name__)

_SHOWN = 20


def report_broken(causes: Sequence[tuple[str, str]], table: Path | str) -> int:
    """Log (file, cause) pairs, which `table` lists in full. Returns the exit code."""
    if not causes:
        return 0
    lines = [f"  {name}: {cause}" for name, cause in causes[:_SHOWN]]
    if len(causes) > _SHOWN:
        lines.append(f"  and {len(causes) - _SHOWN:,} more")
    logger.error("Broken files (%d), listed in %s:\n%s", len(causes), table, "\n".join(lines))
    return 1
