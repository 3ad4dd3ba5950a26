"""Spread the independent steps of a stage over its threads, from however deep in it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def using_threads(n_threads: int) -> Iterator[None]:
    """Let `spread` use so many. BLAS is held to one, so that no result depends on their number."""
    with ThreadPoolExecutor(n_threads) as pool, threadpool_limits(1):
        token = _pool.set(pool if n_threads > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def spread_over(function: Callable[[slice], R], length: int, at_once: int = 8) -> list[R]:
    """`spread` over slices of an axis. They do not depend on the number of threads."""
    return spread(function, (slice(first, first + at_once) for first in range(0, length, at_once)))


def spread(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results in order. Within `function`, a further `spread` stays on its thread."""
    pool, items = _pool.get(), list(items)
    return list(pool.map(function, items) if pool and len(items) > 1 else map(function, items))
