"""Whether a file has changed since its entry was made, and which of the entry's blocks it still has."""

import time
from collections.abc import Callable

from notes_diag import workers
from notes_diag.query.work import OutOfTime, Work
from notes_diag.sources.files.index import store
from notes_diag.sources.files.index.entry import Entry
from notes_diag.sources.files.index.report import stored_digest
from notes_diag.sources.files.io.generation import Generation
from notes_diag.sources.files.io.log_file import LogFile
from notes_diag.sources.files.io.reader import Reader
from notes_diag.sources.files.io.window import Check
from notes_diag.trust.roots import Roots

CHECKING_SHARE = 0.5  # of a call's time
QUICK_TO_CHECK = 64 << 20
_INLINE_BYTES = 16 << 20
_PADDING = 64  # so many equal bytes at a file's end are room that its writer has made


def is_settled(generation: Generation) -> bool:
    """A write within the same tick of the file system's clock would leave the file looking untouched."""
    tick = 20_000_000 if generation.changed % 10**9 else 2 * 10**9
    if generation.size <= QUICK_TO_CHECK and not generation.is_compressed:
        tick = 60 * 10**9  # and so would one through a memory map, until the kernel has flushed the page
    return abs(time.time_ns() - generation.changed) > tick


def version_of(reader: Reader, block_bytes: int) -> bytes:
    """The same only while the file is; empty if nothing can vouch for that.

    A write through a memory map may leave the file's times as they were. Such a writer mostly makes room
    and then fills it, so the last block is part of the version, and a file with room at its end has none.
    """
    generation = reader.generation
    if not is_settled(generation):
        return b""
    if reader.compressed:
        return generation.status
    last = reader.stored(max(generation.size - block_bytes, 0), generation.size)
    return b"" if len(set(last[-_PADDING:])) < 2 else generation.status + store.digest(last).to_bytes(8)


def _check(
    roots: Roots,
    generation: Generation,
    checks: list[tuple[int, Check]],
    until: float,
    stop: Callable[[], bool],
) -> dict[int, bool]:
    """For each block that there was time for, whether its bytes are as they were."""
    holds: dict[int, bool] = {}
    try:
        with Reader(roots, generation, lambda: time.monotonic() >= until or stop()) as reader:
            for block, check in checks:
                reader.check()
                holds[block] = check.holds(reader)
            if reader.sequential:  # damage may lie in its very last bytes
                reader.read(checks[-1][1].end, checks[-1][1].end + 1)
            if not reader.trouble:
                return holds
    except OutOfTime:
        return holds
    except OSError:
        pass
    return {block: False for block, _ in checks}


def _check_all(file: LogFile, checks: list[tuple[int, Check]], work: Work) -> dict[int, bool]:
    """A plain file's newest blocks come first."""
    reader, until = file.reader, work.deadline - work.seconds * (1 - CHECKING_SHARE)
    where = file.settings.roots, reader.generation
    if not checks:
        return {}
    if not reader.sequential and len(checks) * file.settings.block_bytes <= _INLINE_BYTES:
        return _check(*where, checks[::-1], work.deadline, work.out_of_time)
    shares = (
        [checks] if reader.sequential else [checks[::-1][n :: workers.COUNT] for n in range(workers.COUNT)]
    )
    tasks = [workers.start().submit(_check, (*where, share, until), work) for share in shares]
    return {block: holds for task in tasks for block, holds in (task.result() or {}).items()}


def verify(entry: Entry, file: LogFile, only_its_end: bool, work: Work) -> int | None:
    """Drop what no longer holds, and return how many blocks there was no time to check.

    Those are kept only for a plain file that has stayed in place and shows no edit. Otherwise it returns
    None, and the entry cannot be used in this call.
    """
    reader = file.reader
    if file.reading != entry.reading:
        entry.forget()
        return 0
    if reader.compressed and entry.stored_digest == stored_digest(reader):
        return 0
    due = sorted(each for each in entry.checks.items() if each[1].last or not only_its_end)
    holds = _check_all(file, due, work)
    unchecked = {block for block, check in due if block not in holds}
    is_edited = any(not holds.get(block, True) and not check.last for block, check in due)
    if unchecked and (is_edited or reader.sequential or entry.identity != reader.generation.identity):
        return None
    kept = {block for block, check in entry.checks.items() if holds.get(block, not check.last)}
    entry.drop_blocks(entry.facts.keys() - kept)
    if not any(check.last for check in entry.checks.values()):
        entry.ending = None
    entry.stored_digest = stored_digest(reader) if reader.compressed and entry.ending else None
    return len(unchecked & kept)
