"""The Source for containers."""

from notes_diag.query.work import Work
from notes_diag.sources.docker import SECTION
from notes_diag.sources.docker.engine import DockerSlow
from notes_diag.sources.docker.feed import DockerFeed
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.scan import ScanningSource


class DockerSource(ScanningSource[DockerFeed]):
    too_slow = DockerSlow

    def open(self, selector: str, judge: Judge, work: Work) -> DockerFeed:
        return DockerFeed(SECTION.of(self.policy), selector, judge, work)
