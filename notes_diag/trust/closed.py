"""How a source learns what `needs_grant` closes to the call that is running. guard/closed.py decides."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar

JUDGE: ContextVar[Callable[[Iterable[str], Iterable[str]], set[str]] | None] = ContextVar(
    "judge", default=None
)


def closed_among(selected: Iterable[str], near: Iterable[str] = ()) -> set[str]:
    """The selected names that the source must treat as if they did not exist.

    `near` are those that another glob would have selected. An answer is incomplete if one of them is
    closed, or trying glob after glob would spell out its name.
    """
    judge = JUDGE.get()
    return judge(selected, near) if judge else set()
