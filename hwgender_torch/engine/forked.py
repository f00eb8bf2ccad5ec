"""Copies of this process that work for its threads, since threads alone would queue for the GIL.

A fork starts at once, with every module imported and every kernel loaded.
"""

import ctypes
import gc
import logging
import os
import pickle
import signal
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

import cv2
import torch

from hwgender_torch.engine.read_ahead import THREAD_NAME

Work = Callable[[Any], Iterator[Any]]
_PROTOCOL = 5  # It sends arrays without copying them.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class WorkerDiedError(RuntimeError):
    pass


def can_fork() -> bool:
    """macOS's libraries do not survive a fork, and nor would a lock that another stream holds."""
    is_alone = not any(thread.name == THREAD_NAME for thread in threading.enumerate())
    is_main = threading.current_thread() is threading.main_thread()
    return sys.platform == "linux" and is_alone and is_main


class Worker:
    """Calling it gives what `work` would yield, which is never None. One thread at a time."""

    def __init__(self, work: Work) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            threads = cv2.getNumThreads()
            cv2.setNumThreads(1)  # A fork would inherit OpenCV's pool without its threads.
            try:
                if not (process := os.fork()):
                    _serve(work, theirs)
            finally:
                cv2.setNumThreads(threads)
            self._process = process
            self._stream = ours.makefile("rwb")

    def __call__(self, request: Any) -> Iterator[Any]:
        try:
            _send(request, self._stream)
            while (reply := pickle.load(self._stream)) is not None:
                if isinstance(reply, Exception):
                    raise reply
                yield reply
        except (EOFError, pickle.UnpicklingError, ConnectionError):
            raise WorkerDiedError from None

    def close(self) -> None:
        with suppress(OSError):
            os.kill(self._process, signal.SIGKILL)
            os.waitpid(self._process, 0)
        with suppress(OSError):
            self._stream.close()


@contextmanager
def forked(work: Work, count: int) -> Iterator[list[Worker]]:
    """Up to `count` workers: fewer if the system has no room for more."""
    workers: list[Worker] = []
    try:
        with suppress(OSError):
            workers.extend(Worker(work) for _ in range(count))
        yield workers
    finally:
        for worker in workers:
            worker.close()


def _send(message: Any, stream: BinaryIO | Any) -> None:
    pickle.dump(message, stream, _PROTOCOL)
    stream.flush()


def _serve(work: Work, own: socket.socket) -> NoReturn:
    """Until the parent kills this process or, if that is killed itself, the socket closes."""
    try:
        gc.freeze()  # Collecting the parent's objects would copy its memory, or touch its GPU.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        logging.disable(logging.INFO)  # The parent says what is going on.
        _let_go_of_files(keep=own.fileno())
        _keep_freed_memory()
        torch.set_num_threads(1)
        stream = own.makefile("rwb")
        while True:
            request = pickle.load(stream)
            try:
                for reply in work(request):
                    _send(reply, stream)
                _send(None, stream)
            except Exception as error:
                _send(_portable(error), stream)
    finally:
        os._exit(0)


def _let_go_of_files(keep: int) -> None:
    """Or a killed run's folder would stay locked. Closing them would free their numbers."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for number in [int(path.name) for path in Path("/proc/self/fd").iterdir()]:
        if number > 2 and number not in (keep, nothing):
            os.dup2(nothing, number)


def _keep_freed_memory() -> None:
    """glibc would hand each page's arrays back to the system, which then zeroes them anew."""
    with suppress(AttributeError):  # Another C library.
        for setting, size in (_M_TRIM_THRESHOLD, 2**28), (_M_MMAP_THRESHOLD, 2**25):
            ctypes.CDLL(None).mallopt(setting, size)


def _portable(error: Exception) -> Exception:
    """Pickling drops the traceback, and fails for some errors."""
    story = "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(story)
    copy.add_note(f"In a worker process:\n{story}")
    return copy
