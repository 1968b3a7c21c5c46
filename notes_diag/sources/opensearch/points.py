"""Points in time. Each pins a context on every shard, and a node allows only a few hundred."""

import atexit
import threading

from notes_diag.sources.opensearch.client import Client

MOST_HELD = 4


class Points:
    """Those that are open. One that a cursor holds is closed to make room, or when the server ends."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._open: dict[str, None] = {}  # the least recently used first
        self._lock = threading.Lock()
        atexit.register(self.close_all)

    def is_open(self, point: str) -> bool:
        return point in self._open

    def hold(self, point: str) -> None:
        with self._lock:
            self._open.pop(point, None)
            self._open[point] = None
            surplus = list(self._open)[:-MOST_HELD]
        for each in surplus:
            self.close(each)

    def close(self, point: str) -> None:
        with self._lock:
            if self._open.pop(point, False) is False:
                return
        self._client.close_point(point)

    def close_all(self) -> None:
        for point in list(self._open):
            self.close(point)
