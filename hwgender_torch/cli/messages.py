"""What the user reads on the terminal."""

import logging
import sys
import warnings

from hwgender_torch.errors import InputError


class _Terminal(logging.Handler):
    """Says each thing once, though every fold and every job of a sweep logs it. Errors repeat."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[int] = set()

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        line = level + self.format(record)
        if record.levelno >= logging.ERROR or hash(line) not in self.said:
            self.said.add(hash(line))
            print(line, file=sys.stderr, flush=True)


_HANDLER = _Terminal()


def show_messages() -> None:
    logger = logging.getLogger("hwgender_torch")
    logger.setLevel(logging.INFO)
    logger.addHandler(_HANDLER)
    _HANDLER.said.clear()
    # Pillow's warnings name no file. They are of pages within our own pixel limit, of metadata, or
    # of damage that is reported with the file's name.
    warnings.filterwarnings("ignore", module=r"PIL\.")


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
