"""Fetch the examples of a summary's groups that its count did not keep."""

from collections.abc import Callable, Iterable
from contextlib import closing

from notes_diag.query.tally import RANK_BITS
from notes_diag.query.work import Work
from notes_diag.records.record import Record
from notes_diag.sources.files.cursor.marks import Mark
from notes_diag.sources.files.index.cache import Index
from notes_diag.sources.files.scan.contract import Job, Piece, State
from notes_diag.sources.files.scan.run import run

OFFSET = (1 << RANK_BITS) - 1


def fetch(
    job: Job, places: Iterable[int], mark_of: Callable[[int], Mark | None], index: Index, work: Work
) -> dict[int, Record]:
    """By place. One is missing if its file has changed since, or time is up."""
    found: dict[int, Record] = {}
    wanted: list[tuple[int, Piece]] = []
    kept: dict[int, Callable[[int], Record | None]] = {}
    for place in sorted(places):
        rank, offset = place >> RANK_BITS, place & OFFSET
        if not (mark := mark_of(rank)):
            continue
        packed = mark.generation.is_compressed
        if packed and rank not in kept:
            # One that was kept may be clipped where it does not show the text.
            kept[rank] = (lambda _: None) if job.query and job.query.matcher else index.examples(mark)
        if packed and (record := kept[rank](offset)):
            found[place] = record
        else:
            behind = offset - wanted[-1][1].start if wanted and wanted[-1][0] >> RANK_BITS == rank else offset
            wanted.append((place, Piece(mark._replace(held=0), offset, offset + 1, 1, behind * packed)))
    for roomy in (False, True):
        places_left, again = iter(wanted), []
        with closing(run(job, (piece._replace(roomy=roomy) for _, piece in wanted), work)) as answers:
            for (piece, result), (place, _) in zip(answers, places_left, strict=False):
                if result.hits:
                    found[place] = result.hits[0].record
                elif result.state is State.NEEDS_ROOM:
                    again.append((place, piece))
        wanted = again
    return found
