"""Cursors: short random handles for state that stays in the server."""

import os
import threading
from collections import OrderedDict
from typing import Any, NamedTuple

from notes_diag.tools.seal import Computed
from notes_diag.trust.refusal import Refusal

MAX_CURSORS = 4096
MAX_BYTES = 26 << 20


class BadCursor(Refusal):
    code = "bad_cursor"
    message = "The cursor is unknown or has expired. Call again without a cursor."


class WrongCursor(BadCursor):
    message = "The cursor belongs to another tool or other arguments. Repeat those of the call that gave it."


class _Entry(NamedTuple):
    call: object
    state: Any
    offset: int
    weight: int


class Cursors:
    """A cursor can be used again, and gives the same page. The least recently used expire first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._users: dict[int, int] = {}  # pages of one list share its state, and its weight
        self._bytes = 0
        self._lock = threading.Lock()

    def put(self, call: object, state: object, offset: int = 0, weight: int = 0) -> Computed:
        """`call` is the tool and the arguments that must stay the same; `weight` is the state's size."""
        handle = Computed(os.urandom(12).hex())
        with self._lock:
            self._entries[handle] = _Entry(call, state, offset, weight)
            self._users[id(state)] = self._users.get(id(state), 0) + 1
            self._bytes += weight if self._users[id(state)] == 1 else 0
            if len(self._entries) > MAX_CURSORS:
                self._drop(next(iter(self._entries)))
            self._trim(state)
        return handle

    def make_room(self) -> None:
        """Before a new count. The latest state may be over the limit, but there is no room for two such."""
        with self._lock:
            self._trim(None)

    def _trim(self, latest: object) -> None:
        if self._bytes > MAX_BYTES:
            # Heavy states go first, so that one large summary does not end every tail.
            for old in sorted(self._entries, key=lambda each: self._entries[each].weight < MAX_BYTES // 64):
                if self._bytes > MAX_BYTES and self._entries[old].state is not latest:
                    self._drop(old)

    def _drop(self, handle: str) -> None:
        entry = self._entries.pop(handle)
        self._users[id(entry.state)] -= 1
        if not self._users[id(entry.state)]:
            del self._users[id(entry.state)]
            self._bytes -= entry.weight

    def get(self, call: object, handle: str) -> tuple[Any, int]:
        with self._lock:
            if handle not in self._entries:
                raise BadCursor
            self._entries.move_to_end(handle)
            entry = self._entries[handle]
        if entry.call != call:
            raise WrongCursor
        return entry.state, entry.offset
