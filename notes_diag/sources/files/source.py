"""The Source for log files."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice

from notes_diag.query.columns import Column
from notes_diag.query.grouping import Key
from notes_diag.query.query import EVERYTHING, Query
from notes_diag.query.tally import RANK_BITS, Tally
from notes_diag.query.work import OutOfTime, Page, Stop, Work
from notes_diag.records.instants import SECOND
from notes_diag.records.record import EXAMPLE_CHARACTERS, Record
from notes_diag.sources.base import Listed, NoLogs, NoSuchLog, NotOneFile, Source
from notes_diag.sources.files import examples, single
from notes_diag.sources.files.cursor import resume
from notes_diag.sources.files.cursor.bookmark import NOTHING_SIFTED, Bookmark, Marks, Sifted
from notes_diag.sources.files.cursor.direction import BACKWARDS, FORWARDS
from notes_diag.sources.files.cursor.marks import Mark, at_the_end, secure
from notes_diag.sources.files.details import Sample
from notes_diag.sources.files.discover.catalog import Catalog, Log
from notes_diag.sources.files.index import expiry
from notes_diag.sources.files.index.cache import Index
from notes_diag.sources.files.index.idle import IdleTime
from notes_diag.sources.files.io.settings import BLOCK_BYTES, Settings
from notes_diag.sources.files.io.unpacker import Changed
from notes_diag.sources.files.scan.account import Account
from notes_diag.sources.files.scan.contract import Job
from notes_diag.sources.files.scan.merge import Pass
from notes_diag.sources.files.scan.plan import is_small, small_files
from notes_diag.sources.files.scan.progress import LogProgress
from notes_diag.sources.files.skip.sieve import sieve
from notes_diag.trust.escape import escape_line
from notes_diag.trust.policy import Policy
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.roots import Roots
from notes_diag.trust.walk import Skipped

_FEW_LOGS = 100
_SECONDS_TO_SETTLE = 40e-6

Tabled = Callable[[Source, Work], Sequence[Column]]  # what the index is to keep of each of the newest records


class NotALog(Refusal):
    code = "not_a_log"
    gate = "permissions"
    message = "`file` selects only things that are not text logs, such as binary or special files."


class FileSource(Source):
    def __init__(self, policy: Policy, roots: Roots, block_bytes: int = BLOCK_BYTES) -> None:
        self._roots = roots
        self._catalog = Catalog(roots, policy.encodings, policy.timezone)
        self._settings = Settings(
            roots, policy.timezone, policy.mask_secrets, dict(policy.formats), block_bytes
        )
        self._job = Job(self._settings)
        self.index = Index(policy, self._settings)
        self._idle = IdleTime()

    def _select(self, selector: str, job: Job, work: Work) -> tuple[list[Log], Sifted]:
        sift = partial(sieve, self._roots, job.query, work) if job.query and job.query.needles else None
        with self._idle.busy() if job.selective else nullcontext():
            logs, skipped, sifted = self._catalog.select(selector, sieve=sift, work=work)
        work.skipped |= skipped
        work.read.update(sifted)
        work.scanned_lines += sum(lines for lines, _ in sifted.values())
        if selector and not logs and not sifted and all(reason.is_no_log for reason in skipped.values()):
            raise NotALog if skipped else NoSuchLog
        if job.query is not None and not (logs or sifted or skipped):
            raise NoLogs
        return logs, Sifted({name: size for name, (_, size) in sifted.items()}, time.time())

    def build_index(self, selector: str, work: Work, politely: bool, tabled: Tabled = lambda *_: ()) -> None:
        """Whatever is selected, the entries of deleted logs are removed first."""
        from notes_diag.sources.files.scan.indexing import build

        if self.index.cache:
            if selector:
                self._select(selector, self._job, work)  # which refuses one that selects nothing
            marks = self._large_files("", work, not (selector or politely))
            expiry.remove_deleted(self.index.cache, self._roots, {mark.fingerprint for mark in marks})
            marks = self._large_files(selector, work, True) if selector else marks
            build(self.index, self._settings, marks, work, politely, tabled(self, work) if marks else ())

    def _large_files(self, selector: str, work: Work, opens_bundles: bool) -> list[Mark]:
        size = self._settings.block_bytes
        sift = partial(small_files, size, work)
        logs = self._catalog.select(selector, sieve=sift, work=work if opens_bundles else None).logs
        large = (x for x in chain.from_iterable(resume.start(logs)) if not is_small(x.generation, size))
        return [mark for each in large if (mark := secure(self._roots, each)).fingerprint]

    def index_when_idle(self, tabled: Tabled) -> None:
        self._idle.use_for(partial(self.build_index, "", politely=True, tabled=tabled))

    def listing(self, selector: str, work: Work) -> list[Listed]:
        rows = []
        for log in self._select(selector, self._job, work)[0]:
            total = sum(each.size for each in log.generations) if len(log.generations) > 1 else None
            for each in log.selected():
                owner, look = "" if each.live else log.name, Sample(self._settings, log.name, each).details
                rows.append(Listed(each.name, look, each.size, int(each.modified) * SECOND, owner, total))
        return rows

    def last(self, selector: str, page: Page, work: Work, query: Query = EVERYTHING) -> Bookmark:
        job = self._job._replace(query=query, direction=BACKWARDS)
        for _ in range(resume.ATTEMPTS):
            logs, _ = self._select(selector, self._job, work)
            ends, changed = self._ends(logs, work)
            if not changed:
                break
        self._read(
            selector, job, (logs, NOTHING_SIFTED), work, partial(Pass.merge, page=page, tail=True), False
        )
        return Bookmark(ends, {})

    def _ends(self, logs: list[Log], work: Work) -> tuple[Marks, bool]:
        """Also whether a file changed meanwhile. For one not read in time, its listed size must do."""
        ends, changed = Marks(), False
        deadline = work.deadline - _time_to_settle(logs, work)
        for log in logs:
            for generation in log.selected():
                end = Mark(log.name, generation, generation.size, drained=True)
                try:
                    if len(logs) <= _FEW_LOGS or time.monotonic() < deadline:
                        end = at_the_end(self._roots, log.name, generation)
                except OSError as error:
                    changed |= isinstance(error, Changed)
                ends.add(end)
        return ends, changed and not work.out_of_time()

    def follow(self, selector: str, query: Query, position: Bookmark, page: Page, work: Work) -> Bookmark:
        job, start = self._job._replace(query=query), position._replace(skipped={})
        return self._read(selector, job, start, work, partial(Pass.merge, page=page), endless=True)

    def search(
        self,
        selector: str,
        query: Query,
        newest: bool,
        context: int,
        position: Bookmark | None,
        page: Page,
        work: Work,
    ) -> Bookmark | None:
        job = self._job._replace(query=query, direction=BACKWARDS if newest else FORWARDS, context=context)
        after = self._read(
            selector, job, position or self._select(selector, job, work), work, partial(Pass.merge, page=page)
        )
        return after if work.stop_reason else None

    def count(
        self, selector: str, query: Query, position: Bookmark | None, tally: Tally, work: Work
    ) -> Bookmark | None:
        job = self._job._replace(query=query, grouping=tally.grouping, most=EXAMPLE_CHARACTERS)
        after = self._read(
            selector,
            job,
            position or self._select(selector, job, work),
            work,
            partial(Pass.count, tally=tally),
        )
        return after if work.stop_reason else None

    def read(self, selector: str, offset: int | None, line: int, context: int, work: Work) -> Record:
        job = self._job._replace(context=context)
        files = chain.from_iterable(resume.start(self._select(selector, job, work)[0]))
        first = list(islice(files, 2))
        named = (
            x for x in chain(first, files) if selector in (x.generation.name, escape_line(x.generation.name))
        )
        marks = list(named) or first
        if len(marks) != 1:
            raise single.NotReached if work.skipped and not marks else NotOneFile
        work.skipped.clear()
        return single.read(job, marks[0], offset, line, self.index, work)

    def examples(
        self, selector: str, query: Query, tally: Tally, keys: Sequence[Key], work: Work
    ) -> list[Record | None]:
        job = self._job._replace(query=query, most=EXAMPLE_CHARACTERS)
        groups = [tally.numbers[key] for key in keys]
        places = [tally.places.of(group) for group in groups]
        found = {place: tally.examples[place] for place in places if place in tally.examples}
        marks: dict[int, Mark] = tally.origins
        found |= examples.fetch(job, {*places} - {*found}, marks.get, self.index, work)
        if (missing := {*places} - {*found}) and not work.out_of_time():  # their files were rotated since
            gone = tuple(marks[rank] for rank in {place >> RANK_BITS for place in missing})
            moved = {
                each.rank: each for each in resume.find(self._catalog, selector, Marks(gone))[1].values()
            }
            found |= examples.fetch(job, missing, moved.get, self.index, work)
        return [
            found[place]._replace(
                file=marks[place >> RANK_BITS].generation.name,
                line=(tally.lines.of(group) & examples.OFFSET) + 1,
            )
            if place in found
            else None
            for place, group in zip(places, groups, strict=True)
        ]

    def _read(
        self,
        selector: str,
        job: Job,
        start: Bookmark | tuple[list[Log], Sifted],
        work: Work,
        drive: Callable[[Pass, Iterator[LogProgress]], None],
        goes_on: bool = True,
        endless: bool = False,
    ) -> Bookmark:
        """Read logs afresh, or go on from a bookmark. A rotation in mid-call is met like one between calls.

        `goes_on` says whether a cursor will follow; a tail makes its own. If it is `endless`, one
        follows even when all has been read.
        """
        bookmark = start if isinstance(start, Bookmark) else Bookmark(Marks(), {}, start[1])
        work.deadline += work.seconds * (bookmark.patience - 1)
        work.skipped |= bookmark.skipped
        moved, counting = False, job.grouping is not None
        for attempt in range(resume.ATTEMPTS):
            if attempt or isinstance(start, Bookmark):
                try:
                    logs, starts = resume.resume(
                        self._catalog, selector, bookmark, job.direction, counting, work
                    )
                except OutOfTime:
                    work.stop_reason = Stop.TIME
                    return bookmark._replace(skipped=dict(work.skipped))
            else:
                logs, starts = start[0], resume.start(start[0], job.direction, counting)
            work.planned = work.done + sum(each.size for log in logs for each in log.generations)
            if not attempt:
                work.deadline -= _time_to_settle(logs, work)
            account = Account(job, work, len(logs) <= _FEW_LOGS, goes_on)
            each_pass = Pass(job, self.index, work, account.settle, last=attempt + 1 == resume.ATTEMPTS)
            try:
                with self._idle.busy() if job.selective else nullcontext():
                    drive(each_pass, account.begin(starts))
            finally:
                self.index.commit(work)
            moved |= account.moved
            again = each_pass.disturbed
            if not again:
                work.skipped |= account.vanished
                work.stop_reason = work.stop_reason or (Stop.TIME if account.unfinished else None)
            if again or endless or (goes_on and work.stop_reason):
                bookmark = bookmark._replace(marks=account.marks())
            if not again:
                break
        reasons = set(work.skipped.values())
        if selector and not work.read and reasons and all(map(_is_no_log, reasons)):
            raise NotALog
        if not (job.query and (job.query.beyond_ascii or any(each.regex for each in job.query.searches))):
            reasons.discard(Skipped.NOT_UTF8)
        work.incomplete |= not all(map(_is_no_log, reasons)) or not (work.read or work.stop_reason)
        # An archive may take longer to get through than a call has. A regex that will not stop gets no more.
        stuck = work.stop_reason is Stop.TIME and not moved and not work.stalled
        return bookmark._replace(skipped=dict(work.skipped), patience=bookmark.patience * 2 if stuck else 1)


def _time_to_settle(logs: list[Log], work: Work) -> float:
    """Noting where each of very many files stands takes time too, which must come out of the budget."""
    return min(len(logs) * _SECONDS_TO_SETTLE, work.seconds / 2)


def _is_no_log(reason: object) -> bool:
    return isinstance(reason, Skipped) and reason.is_no_log
