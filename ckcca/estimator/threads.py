"""Threads for work made of many small matrix products."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def serial_blas() -> AbstractContextManager[object]:
    """numpy's and scipy's BLAS threads fight for the cores when small calls alternate."""
    return _blas().limit(limits=1)


def share_out(task: Callable[[Sequence[int]], Result], items: Sequence[int]) -> list[Result]:
    """Run `task` on equal shares of `items`, on as many threads as BLAS is allowed."""
    allowed = max((library["num_threads"] for library in _blas().info()), default=1)
    workers = min(allowed, len(items) // 4)
    with serial_blas():
        if workers <= 1:
            return [task(items)]
        with ThreadPoolExecutor(workers) as pool:
            return list(pool.map(task, [items[i::workers] for i in range(workers)]))
