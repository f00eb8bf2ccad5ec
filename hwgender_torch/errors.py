"""Errors that are the input's fault. The commands print them without a traceback."""


class InputError(ValueError):
    """A wrong path, setting or file. The message names it and the cause."""


class BrokenFileError(InputError):
    """A file that cannot be decoded. The message is the cause alone: callers add the name."""


class UnusablePageError(InputError):
    """A page that decodes but holds nothing to describe. The message is its status."""
