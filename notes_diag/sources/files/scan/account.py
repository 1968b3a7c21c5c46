"""What a pass has done with each log: what it read and left out, and where its cursor stands."""

from collections.abc import Iterable, Iterator

from notes_diag.query.work import Work
from notes_diag.sources.files.cursor.bookmark import Marks
from notes_diag.sources.files.cursor.direction import BACKWARDS
from notes_diag.sources.files.cursor.marks import Mark, secure
from notes_diag.sources.files.io.reader import END
from notes_diag.sources.files.scan.contract import Job
from notes_diag.sources.files.scan.progress import LogProgress, Phase, Progress
from notes_diag.trust.walk import Skipped

_READ_IN_PART = (None, Skipped.DAMAGED, Skipped.NOT_UTF8, Skipped.LONG_BATCH)


class Account:
    def __init__(self, job: Job, work: Work, few: bool, goes_on: bool) -> None:
        """With `few` logs, each file is opened to note what will find it again. With many, only some are.

        Unless the reading `goes_on` in another page, a log that this one has no room for needs no mark.
        """
        self._job, self._work, self._few, self._goes_on = job, work, few, goes_on
        self._marks = Marks()
        self._unsecured: list[Mark] = []
        self.moved = self.unfinished = False
        self.vanished: dict[str, Skipped] = {}

    def begin(self, starts: Iterable[list[Mark]]) -> Iterator[LogProgress]:
        job = self._job
        for marks in starts:
            # Before its turn comes, a plain file may be compressed and its inode given to a newer one.
            for at, mark in enumerate(marks if self._few or len(marks) > 1 else ()):
                if not mark.fingerprint and not mark.generation.is_compressed:
                    marks[at] = secure(job.settings.roots, mark)
            files = [
                Progress(job, mark) for mark in (BACKWARDS if job.grouping else job.direction).ordered(marks)
            ]
            # Order does not matter to a count, so no file has to wait for another.
            yield from (LogProgress([each]) for each in files) if job.grouping else [LogProgress(files)]

    def settle(self, log: LogProgress) -> None:
        work, reached = self._work, log.reached()
        needed = self._goes_on or not log.outranked
        for number, each in enumerate(log.generations):
            mark, lines, left_out = each.consumed()
            name = mark.generation.name
            if log.due is not None and each is reached[-1]:
                mark = mark._replace(due=log.due)
            if self._few or (needed and each.phase is not Phase.WAITING):
                self._keep(mark)
            elif needed:
                self._marks.add(mark)
            work.scanned_lines += lines
            if any(left_out):
                work.coverage.add_counts(left_out)
            self.moved |= bool(lines) or (mark.drained, mark.due) != (each.start.drained, each.start.due)
            self.unfinished |= bool(each.unused) or not each.done
            if each.trouble is Skipped.VANISHED:
                self.vanished[name] = each.trouble
            begun = each.phase is not Phase.WAITING or mark.due is not None
            if begun and each.trouble in _READ_IN_PART and (lines or number < len(reached)):
                work.read.add(name)

    def _keep(self, mark: Mark) -> None:
        """Securing a mark opens its file, which is put off until it is known that a cursor will follow."""
        if mark.fingerprint and mark.generation.size == mark.fingerprint.length and mark.position < END:
            self._marks.add(mark)  # its fingerprint covers all of it
        elif len(self._unsecured) < 5000:
            self._unsecured.append(mark)
        else:
            self._marks.add(secure(self._job.settings.roots, mark))

    def marks(self) -> Marks:
        while self._unsecured:
            self._marks.add(secure(self._job.settings.roots, self._unsecured.pop()))
        return self._marks
