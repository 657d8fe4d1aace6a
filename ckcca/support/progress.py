"""Shows the progress of long loops on standard error."""

import sys
import threading
from typing import Any

from tqdm import tqdm


class Bar(tqdm):
    """A bar with a lock of its own, so that setting it does not affect a user's bars."""


# tqdm's default lock spans processes. It starts a helper process, which warns if the job is killed.
Bar.set_lock(threading.RLock())


def progress(*arguments: Any, **options: Any) -> tqdm:
    """Return a tqdm bar that stays hidden in short loops, and writes rarely to a log file."""
    interval = 1 if sys.stderr.isatty() else 30
    return Bar(*arguments, delay=20, mininterval=interval, leave=False, **options)
