"""A compressed or UTF-16 file as bytes that can be read by offset."""

import codecs
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from notes_diag.sources.scratch import Spool
from notes_diag.trust.walk import Skipped
from notes_diag.workers.caches import when_idle

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_CHUNK = 1 << 18
# What a thread decodes ahead. It waits for the GIL after each read and each chunk, so those are long.
_LONG_CHUNK, _CHUNKS_AHEAD = 1 << 20, 2
_KEEP = 5 << 20  # how far back it can be read without starting again
_SMALL_WINDOW, _LARGE_WINDOW = 24, 27  # in bits: what a decoder may always take, and what one at a time may
_MOST_SPOOLED = 2 << 30


class Changed(OSError):
    """The file is no longer the one that was listed: it is gone, replaced or truncated."""


class NeedsRoom(OSError):
    """Reading on takes so much memory that it must wait until no other such archive is being read."""


def _gzip(_window: int) -> Any:
    from isal import igzip_lib

    return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)


def _deflate(_window: int) -> Any:
    from isal import igzip_lib

    return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_DEFLATE)


def _bzip2(_window: int) -> Any:
    import bz2

    return bz2.BZ2Decompressor()


def _xz(window: int) -> Any:
    import lzma

    return lzma.LZMADecompressor(memlimit=(1 << window) + (1 << 20))


def _zstd(window: int) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: window})


_DECOMPRESSORS = {
    b"\x1f\x8b": _gzip,
    b"\xfd7zXZ\0": _xz,
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x50\x2a\x4d\x18": _zstd,  # a skippable frame, which pzstd writes first
    **{b"BZh%d1AY&SY" % level: _bzip2 for level in range(1, 10)},
}
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
MAGIC = (*_DECOMPRESSORS, *_WIDE)


def _by_prefix(table: dict[bytes, Any], data: bytes) -> Any:
    return next((value for prefix, value in table.items() if data.startswith(prefix)), None)


def decompressor_for(first: bytes) -> Any:
    """None unless a file that starts with these bytes is compressed."""
    return _by_prefix(_DECOMPRESSORS, first)


def for_zip(method: int, first: bytes) -> tuple[Any, int]:
    """The decompressor for a zip's member, and how many of its first bytes that has taken already."""

    def lzma(window: int) -> Any:
        decoder = _xz(window)
        decoder.decompress(first[4:9] + b"\xff" * 8)  # as an .lzma file of unknown size starts
        return decoder

    return {0: (None, 0), 8: (_deflate, 0), 14: (lzma, 9)}.get(method) or (decompressor_for(first), 0)


class Unpacker:
    """Decodes forwards and remembers the last few MiB. To go further back, it starts again.

    Paging backwards would start again for every page, so from the second time it also writes what it
    decodes to a temporary file that has no name.
    """

    def __init__(self, decompressor: Any, start: int, size: int, wide: str | None) -> None:
        """Of so many bytes from an offset.

        None for `wide` says that they are only copied, not searched: UTF-16 is then left as it is.
        """
        self.descriptor = -1  # of the reader that is using it
        self.wide, self._is_copied = wide or "", wide is None
        self.end: int | None = None
        self.trouble: Skipped | None = None
        self._offset, self._size = start, size
        self._decompressor = decompressor
        self.compressed = bool(self._decompressor)
        self._window = _SMALL_WINDOW
        self._restarts = 0
        self._spool: Spool | None = None
        self._begin()

    def _begin(self) -> None:
        self._chunks = self._decoded()
        self._coming: deque[Future[bytes | None]] = deque()
        self._thread: ThreadPoolExecutor | None = None
        self._kept: deque[bytes] = deque()
        self._start = self._stop = 0

    @property
    def _spooled(self) -> int:
        return self._spool.size if self._spool else 0

    @property
    def _most(self) -> int:
        return _LONG_CHUNK if self._thread else _CHUNK

    @property
    def is_worth_keeping(self) -> bool:
        return self._window == _SMALL_WINDOW and self._stop + self._spooled > 4 * _CHUNK

    def wait(self) -> None:
        """Until nothing uses the descriptor any more."""
        if self._thread:
            self._thread.shutdown()
            self._thread = None

    def close(self) -> None:
        self.wait()
        self._chunks = iter(())  # which frees the decoder now
        self._kept.clear()
        self._coming.clear()
        if self._spool:
            self._spool.close()

    def read(self, lo: int, hi: int, check: Callable[[], object], roomy: bool) -> bytes:
        if self._spool and lo < min(self._spooled, self._start if self._stop >= self._spooled else hi):
            data = self._spool.read(lo, min(hi, self._spooled))
            return data + self.read(self._spooled, hi, check, roomy) if hi > self._spooled else data
        if lo < self._start:
            self.wait()
            self._restarts += lo >= _CHUNK  # a new search from the start is no paging
            self._restart()
        while self._stop < hi and self._stop != self.end:
            if self._stop > _CHUNK:
                check()
            if self._window == _LARGE_WINDOW and self._stop > _KEEP and not roomy:
                raise NeedsRoom
            self._decode_more(lo)
        parts = []
        at = self._stop
        for chunk in reversed(self._kept):
            if at <= lo:
                break
            at -= len(chunk)
            if at < hi:
                parts.append(memoryview(chunk)[max(lo - at, 0) : hi - at])
        return b"".join(reversed(parts))

    def _restart(self) -> None:
        if self._restarts == 2:
            self._restarts += 1
            with suppress(OSError):
                self._spool = Spool()
        self._begin()

    def _next_chunk(self) -> bytes | None:
        """Once a read has proved long, the next chunks are decoded in a thread while these are searched."""
        is_long = self._stop > (_CHUNK if self._is_copied else _KEEP) and self._window == _SMALL_WINDOW
        while is_long and len(self._coming) <= _CHUNKS_AHEAD:
            from concurrent.futures import ThreadPoolExecutor

            self._thread = self._thread or ThreadPoolExecutor(1)
            self._coming.append(self._thread.submit(next, self._chunks, None))
        return self._coming.popleft().result() if self._coming else next(self._chunks, None)

    def _decode_more(self, wanted: int) -> None:
        if _paused and self.is_worth_keeping:  # so it will take the place of the one that is paused
            _keep_only({})
        if (chunk := self._next_chunk()) is None:
            if self.trouble is Skipped.NEEDS_MEMORY and self._window == _SMALL_WINDOW:
                self.wait()
                self._window, self.trouble = _LARGE_WINDOW, None
                self._begin()
            else:
                self.end = self._stop
            return
        if self._spool and self._stop == self._spooled < _MOST_SPOOLED:
            try:
                self._spool.add(chunk)
            except OSError:  # a full disk, of which none should stay taken
                self._spool.close()
                self._spool = None
        self._kept.append(chunk)
        self._stop += len(chunk)
        while self._start + len(self._kept[0]) <= min(wanted, self._stop - _KEEP):
            self._start += len(self._kept.popleft())

    def _raw(self) -> Iterator[bytes]:
        at, room = 0, 1 << 13  # small at first: most calls want only the head
        while at < self._size:
            data = os.pread(self.descriptor, wanted := min(room, self._size - at), self._offset + at)
            if len(data) < wanted:
                raise Changed
            yield data
            at, room = at + wanted, min(room * 2, self._most)

    def _decompressed(self) -> Iterator[bytes]:
        decoder: Any = None
        room, has_begun = 1 << 14, False
        for data in self._raw():
            while data or (decoder and not decoder.needs_input):
                # Another stream may follow the first, perhaps after padding.
                if decoder is None and has_begun and not (data := data.lstrip(b"\0")):
                    break
                try:
                    decoder, has_begun = decoder or self._decompressor(self._window), True
                    chunk, data = decoder.decompress(data, room), b""
                except Exception as error:  # each library has an error class of its own
                    self.trouble = Skipped.NEEDS_MEMORY if "memory" in str(error).lower() else Skipped.DAMAGED
                    return
                room = min(room * 2, self._most)
                if decoder.eof:
                    decoder, data = None, decoder.unused_data
                yield chunk
        self.trouble = Skipped.DAMAGED if decoder else self.trouble

    def _decoded(self) -> Iterator[bytes]:
        decoder = None
        for number, chunk in enumerate(
            filter(None, self._decompressed() if self.compressed else self._raw())
        ):
            if not number and not self._is_copied and (wide := _by_prefix(_WIDE, chunk) or self.wide):
                decoder = codecs.getincrementaldecoder(wide if wide[-1] == "e" else f"{wide}-le")("replace")
                self.wide = wide
            if chunk := decoder.decode(chunk).encode() if decoder else chunk:
                yield chunk


# The next page of a search goes on where the last one stopped, instead of decoding all before it again.
_paused: dict[object, Unpacker] = {}
_pausing = threading.Lock()


def resume(file: object) -> Unpacker | None:
    with _pausing:
        return _paused.pop(file, None)


def _keep_only(paused: dict[object, Unpacker]) -> None:
    with _pausing:
        ended = list(_paused.values())
        _paused.clear()
        _paused.update(paused)
    for each in ended:
        each.close()


def pause(file: object, unpacker: Unpacker) -> None:
    """Only one is kept, since it holds up to 12 MB."""
    _keep_only({file: unpacker})


when_idle.append(lambda: _keep_only({}))
