"""When a stage's loops run compiled. That is several times faster, but takes a second to load."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

_compiled_from = ContextVar("shallownet.compiled_from", default=10_000)


@contextmanager
def compiled_from(n_rows: int) -> Iterator[None]:
    """Within this block, it takes so many rows at once for the loops to be compiled."""
    token = _compiled_from.set(n_rows)
    try:
        yield
    finally:
        _compiled_from.reset(token)


def suited_to(n_rows: int) -> AbstractContextManager[None]:
    """For work on so many rows, in blocks."""
    return compiled_from(0) if n_rows >= _compiled_from.get() else nullcontext()


def is_compiled() -> bool:
    return not _compiled_from.get()
