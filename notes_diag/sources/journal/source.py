"""The Source for the journal."""

from notes_diag.query.work import Work
from notes_diag.sources.journal import SECTION
from notes_diag.sources.journal.command import JournalSlow
from notes_diag.sources.journal.feed import JournalFeed
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.scan import ScanningSource


class JournalSource(ScanningSource[JournalFeed]):
    too_slow = JournalSlow

    def open(self, selector: str, judge: Judge, work: Work) -> JournalFeed:
        return JournalFeed(SECTION.of(self.policy), selector, judge, work)
