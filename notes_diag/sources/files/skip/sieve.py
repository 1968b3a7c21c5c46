"""Among thousands of small files, set aside those that plainly hold no match, at a read apiece."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from notes_diag import workers
from notes_diag.query.query import Query
from notes_diag.query.work import Work
from notes_diag.records.decode.envelopes import may_hide_text
from notes_diag.records.lines import count_newlines
from notes_diag.sources.files.io.content import is_plain
from notes_diag.sources.files.io.generation import Files
from notes_diag.sources.files.io.reader import read_small
from notes_diag.sources.files.skip.hiding import finders, may_hide
from notes_diag.trust.roots import OutsideRoots, Roots
from notes_diag.trust.walk import Folder

_LARGEST = 1 << 18  # of a file, and of the files that are searched as one text
_FILE_BYTES = 1 << 10  # what even an empty one counts as
_TASKS = 6

Sizes = dict[str, tuple[int, int]]  # by name, a file's lines and bytes


def lacks_needles(text: bytes, query: Query) -> bool:
    if not (needles := query.needles) or any(find(0) >= 0 for find in finders(needles, text)):
        return False
    return not may_hide(needles, text)


def _batches(files: Iterator[tuple[str, bytes]]) -> Iterator[dict[str, bytes]]:
    batch: dict[str, bytes] = {}
    size = 0
    for name, data in files:
        batch[name], size = data, size + len(data) + _FILE_BYTES
        if size >= _LARGEST:
            yield batch
            batch, size = {}, 0
    yield batch


def _sift(
    roots: Roots, query: Query, folders: list[tuple[str, Files]], stop: Callable[[], bool]
) -> list[Sizes]:
    """For each folder, the sizes of those of the named files that cannot match."""
    sifted: list[Sizes] = [{} for _ in folders]
    beyond_ascii = query.beyond_ascii
    for (path, names), sizes in zip(folders, sifted, strict=True):
        with suppress(OSError, OutsideRoots):  # the scan meets the same error, and reports it
            for batch in _batches(read_small(roots, path, names, _LARGEST)):
                if stop():
                    return sifted
                all_lack = lacks_needles(b"\n".join(batch.values()), query)
                for name, data in batch.items():
                    lacks = all_lack or lacks_needles(data, query)
                    if lacks and is_plain(data, beyond_ascii) and not may_hide_text(data):
                        sizes[name] = count_newlines(data) + (data[-1:] not in b"\n"), len(data)
    return sifted


def sieve(roots: Roots, query: Query, work: Work, folders: list[tuple[Folder, Files]]) -> list[Sizes]:
    """`_sift` for each folder's names, shared among the workers."""
    share = sum(len(names) for _, names in folders) // _TASKS + 1
    tasks: list[list[tuple[int, Files]]] = [[]]
    room = share
    for number, (_, names) in enumerate(folders):
        while names:
            part, names = names[:room], names[room:]
            tasks[-1].append((number, part))
            if not (room := room - len(part)):
                tasks, room = [*tasks, []], share
    pool = workers.start()
    futures = [
        pool.submit(_sift, (roots, query, [(folders[number][0].path, names) for number, names in task]), work)
        for task in tasks
    ]
    found: list[Sizes] = [{} for _ in folders]
    for task, future in zip(tasks, futures, strict=True):
        for (number, _), lines in zip(task, future.result() or (), strict=False):
            found[number] |= lines
    return found
