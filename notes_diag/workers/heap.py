"""Keep glibc from holding on to memory that is free."""

import sys
from contextlib import suppress

_M_ARENA_MAX = -8


def _call(function: str, *arguments: int) -> None:
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # another C library
            getattr(ctypes.CDLL(None), function)(*arguments)


def share_one_heap() -> None:
    """glibc gives each thread a heap of its own, so one could not use what another has freed."""
    _call("mallopt", _M_ARENA_MAX, 1)


def give_back() -> None:
    """Long work leaves free pages between those in use."""
    _call("malloc_trim", 0)
