"""What the user reads on the terminal."""

import logging
import sys
import warnings

from hwgender_torch.errors import InputError


class _Terminal(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(level + self.format(record), file=sys.stderr, flush=True)


_HANDLER = _Terminal()


def show_messages() -> None:
    logger = logging.getLogger("hwgender_torch")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
    # Pillow warns of pages that are within our own pixel limit.
    warnings.filterwarnings("ignore", "Image size .* exceeds limit")


def cause_of(error: BaseException) -> str | None:
    """One message for a failure that is not a bug. None for one that needs its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        return f"{error.filename}: {cause}" if error.filename else cause
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    return None
