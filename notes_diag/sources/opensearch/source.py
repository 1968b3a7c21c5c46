"""The Source for OpenSearch."""

from collections.abc import Callable

from notes_diag.query.query import EVERYTHING, Query
from notes_diag.query.work import Page, Work
from notes_diag.sources.opensearch import SECTION, catalog
from notes_diag.sources.opensearch.client import Client
from notes_diag.sources.opensearch.feed import OpenSearchFeed
from notes_diag.sources.opensearch.layout import Layouts
from notes_diag.sources.opensearch.refusals import Slow
from notes_diag.sources.opensearch.tail import Marks, Tail
from notes_diag.sources.opensearch.version import check_behaviour, check_version
from notes_diag.sources.remote.feed import NoAnswer
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.scan import ScanningSource
from notes_diag.trust.policy import Policy


class OpenSearchSource(ScanningSource[OpenSearchFeed]):
    too_slow = Slow

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._client = Client(SECTION.of(policy))
        self._layouts = Layouts(self._client, SECTION.of(policy))
        self._is_supported = False

    def open(self, selector: str, judge: Judge, work: Work) -> OpenSearchFeed:
        self._is_supported = self._is_supported or check_version(self._client, work)
        found = catalog.find(self._client, SECTION.of(self.policy).indices, selector, work)
        if found.names and not self._is_supported:
            check_behaviour(self._client, next(iter(found.names)), work)
            self._is_supported = True
        return OpenSearchFeed(self._client, found, self._layouts, judge, work)

    def last(self, selector: str, page: Page, work: Work, query: Query = EVERYTHING) -> Marks:
        return self._tail(selector, query, page, work, Tail.last)

    def follow(self, selector: str, query: Query, position: Marks, page: Page, work: Work) -> Marks:
        return self._tail(selector, query, page, work, lambda tail: tail.follow(position))

    def _tail(
        self, selector: str, query: Query, page: Page, work: Work, read: Callable[[Tail], Marks]
    ) -> Marks:
        try:
            return read(Tail(self.feed(selector, work, query), page))
        except NoAnswer:
            raise Slow from None
