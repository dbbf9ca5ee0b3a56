"""Spreads work over the cores. The loops release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController

_BLOCKS_A_THREAD = 4  # fewer would not repay starting it
_MAX_THREADS = 8  # beyond this they wait for memory and the GIL
_Item = TypeVar("_Item")
_libraries = cache(ThreadpoolController)
_blas_lock = Lock()


@cache
def _cores() -> int:
    from joblib import cpu_count  # type: ignore[import-untyped]

    return int(cpu_count())


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight ours for the cores. Of concurrent callers, one sets this."""
    with ExitStack() as stack:
        if _blas_lock.acquire(blocking=False):
            stack.callback(_blas_lock.release)
            stack.enter_context(_libraries().limit(limits=1, user_api="blas"))
        yield


def threads_for(n_blocks: int) -> int:
    """Obeys OMP_NUM_THREADS, which joblib and Dask set in their workers."""
    if (useful := min(n_blocks // _BLOCKS_A_THREAD, _MAX_THREADS)) <= 1:
        return 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(useful, int(limit) if limit.isdecimal() else _cores()))


def run_all(work: Callable[[_Item], None], items: Iterable[_Item], n_threads: int) -> None:
    waiting = iter(list(items))  # a list's iterator can be shared

    def drain() -> None:
        for item in waiting:
            work(item)

    if n_threads == 1:
        return drain()
    with one_blas_thread(), ThreadPoolExecutor(n_threads - 1) as pool:
        others = [pool.submit(drain) for _ in range(n_threads - 1)]
        drain()
        for other in others:
            other.result()
