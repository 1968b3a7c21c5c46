"""What a worker lets go of when it has had nothing to do for a while."""

from collections.abc import Callable

when_idle: list[Callable[[], None]] = []  # each cache adds how to empty itself
