"""Ctrl-C and a full disk end a run with one line. This module loads at once, to be in time."""

import atexit
import errno
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

# A job that meets one of these exits with its number.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_RESUME = "Finished work is kept; the same command goes on from there."


def _end(line: str, status: int) -> NoReturn:
    """At once. That is safe, as kill -9 is: files appear whole, and jobs end with the run."""
    os.write(sys.stderr.fileno(), f"{line} {_RESUME}\n".encode())
    os._exit(status)


def _watch_errors(record: logging.LogRecord) -> bool:
    message = record.getMessage() if record.levelno >= logging.ERROR else ""
    for number in NO_ROOM:
        if os.strerror(number) in message or f"exit status {number}." in message:
            _end(f"Cannot write the results: {os.strerror(number)}. Free some space.", 1)
    return True


def end_quietly(has_remote_jobs: Callable[[], bool] = lambda: False) -> None:
    def interrupt(*_: Any) -> None:
        if has_remote_jobs():
            # Snakemake cancels them on this.
            raise KeyboardInterrupt
        _end("Interrupted.", 128 + signal.SIGINT)

    signal.signal(signal.SIGINT, interrupt)
    logging.getLogger("snakemake.logging").addFilter(_watch_errors)
    # Otherwise each line that does not fit into Snakemake's own log prints a traceback.
    logging.raiseExceptions = False


def collect_rarely() -> None:
    """A short process spends much of its time searching its imports for cycles, even at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
