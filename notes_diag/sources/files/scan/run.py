"""Run a stream of pieces, a small job here and a large one on the workers, and keep them in order."""

from collections import deque
from collections.abc import Generator, Iterator
from itertools import chain
from typing import TYPE_CHECKING

from notes_diag import workers
from notes_diag.query.work import Work
from notes_diag.sources.files.scan.contract import Job, Piece, Result
from notes_diag.sources.files.scan.piece import scan_all

if TYPE_CHECKING:
    from notes_diag.workers.pool import Task

# How many bytes a job reads in the calling thread: with workers at hand, and if they must be started.
INLINE_BYTES = 1 << 18
INLINE_BYTES_COLD = 1 << 23
_BATCH_BYTES = 1 << 24
_FILE_BYTES = 1 << 16  # opening a file costs as much as reading this


def _weight(piece: Piece) -> int:
    return piece.weight + (0 if piece.known else _FILE_BYTES)


def _batches(pieces: Iterator[Piece]) -> Iterator[list[Piece]]:
    """Light pieces go together, more each time. A heavy one goes alone, so that none has to wait for it."""
    batch: list[Piece] = []
    load, size = 0, _FILE_BYTES * 4
    for piece in pieces:
        if load and load + _weight(piece) > size:
            yield batch
            batch, load, size = [], 0, min(size * 4, _BATCH_BYTES)
        batch.append(piece)
        load += _weight(piece)
        if load >= size:
            yield batch
            batch, load, size = [], 0, min(size * 4, _BATCH_BYTES)
    if batch:
        yield batch


def run(job: Job, pieces: Iterator[Piece], work: Work) -> Generator[tuple[Piece, Result], None, None]:
    """Pieces are drawn a little ahead of the results. When time is up, the rest are dropped."""
    # A tail reads little of each piece, and should not queue behind long scans.
    inline = INLINE_BYTES if workers.are_started() and job.selective else INLINE_BYTES_COLD
    for piece in pieces:
        inline -= _weight(piece)
        if inline < 0 or piece.roomy:
            batches = _batches(chain([piece], pieces))
            break
        if not (results := scan_all(job, [piece], work.out_of_time)):
            return
        yield piece, results[0]
    else:
        return

    flying: deque[tuple[list[Piece], Task[list[Result]] | None]] = deque()

    def send(batch: list[Piece]) -> "tuple[list[Piece], Task[list[Result]] | None]":
        roomy, needs_worker = any(each.roomy for each in batch), any(map(_weight, batch))
        return batch, workers.start().submit(scan_all, (job, batch), work, roomy) if needs_worker else None

    try:
        while True:
            while len(flying) <= workers.COUNT and not work.out_of_time() and (batch := next(batches, None)):
                flying.append(send(batch))
            if not flying:
                return
            sent, task = flying.popleft()
            results = (task.result() or []) if task else scan_all(job, sent, bool)
            work.stalled |= bool(task and task.stalled)
            yield from zip(sent, results, strict=False)
            if rest := sent[len(results) :]:
                if not results or work.out_of_time():
                    return
                flying.appendleft(send(rest))
    finally:
        for _, task in flying:
            if task:
                task.abandoned = True
