"""The documents of some indices."""

from collections.abc import Collection, Generator, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from notes_diag.query.columns import Level
from notes_diag.query.coverage import Coverage
from notes_diag.query.tally import Tally
from notes_diag.query.work import Work
from notes_diag.sources.opensearch.catalog import Catalog
from notes_diag.sources.opensearch.clauses import all_of, any_of, exists, not_
from notes_diag.sources.opensearch.client import Client, Json
from notes_diag.sources.opensearch.counting import Counting
from notes_diag.sources.opensearch.layout import Layouts
from notes_diag.sources.opensearch.mappings import describe
from notes_diag.sources.opensearch.paging import Hits, Step, walk
from notes_diag.sources.opensearch.plan import Census, Plan
from notes_diag.sources.opensearch.refusals import Missed, Rejected, Trouble
from notes_diag.sources.opensearch.selection import Group, Selection
from notes_diag.sources.remote.entry import Entry
from notes_diag.sources.remote.feed import Entries, Feed, NoAnswer
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.rows import EntryRow
from notes_diag.trust.refusal import Refusal


class Place(NamedTuple):
    step: Step = Step()
    censuses: tuple[Census, ...] = ()  # what the cluster counts itself, and a walk therefore leaves out
    bucket: Json | None = None  # how far the last of them has got, until it has finished


class OpenSearchFeed(Feed):
    format = "opensearch"

    def __init__(self, client: Client, catalog: Catalog, layouts: Layouts, judge: Judge, work: Work) -> None:
        super().__init__(judge, work)
        self.lose(catalog.closed.values(), Trouble.CLOSED)
        self.lose(catalog.aliases, Trouble.ALIAS)
        indices = describe(client, catalog, (*layouts.candidates, *judge.fields), work)
        self.lose([catalog.names[name] for name in catalog.names.keys() - indices], Trouble.SHARDS)
        found = layouts.find(
            catalog, indices, judge.fields, lambda index, why: self.lose([catalog.names[index]], why), work
        )
        self.selection = Selection(client, catalog, indices, found, self)
        self.names = sorted({catalog.names[name] for name in found})
        needs_level = any(isinstance(column, Level) for column in judge.columns)
        self._without_level: set[str] = set()
        for name, layout in found.items():
            index, named = indices[name], list(map(indices[name].path, judge.fields))
            if any(map(index.excludes, [*named, *layout.levels[:needs_level]])):
                self.selection.lose([name], Trouble.FIELD_EXCLUDED)
            if index.excludes(layout.messages[0]):
                self.selection.lose([name], Trouble.MESSAGE_EXCLUDED)
            if needs_level and layout.levels[0] not in index.forms:
                self._without_level.add(catalog.names[name])
            for field in index.forms.keys() & judge.fields:
                work.coverage.saw(field)

    def entries(self, newest: bool, after: Place | None, expected: int) -> Entries:
        place = after or Place()
        rest = not_(any_of(*(census.certain for census in place.censuses))) if place.censuses else None
        for hit, step in self.candidates(rest, newest, place.step, expected, {}):
            yield self.selection.entry(hit, hit["sort"][0], Place(step, place.censuses))

    def candidates(self, rest: Json | None, newest: bool, after: Step, expected: int, options: Json) -> Hits:
        """The hits that may match, in time order. `options` go into the body of each search."""
        # A cluster may forbid regexps, or a bound may not fit a field's type. Then all is judged here.
        for narrows in (True, False):
            with suppress(Rejected):
                for hit, step in self._hits(rest, narrows, newest, after, expected, options):
                    after = step
                    yield hit, step
                return
        raise Rejected

    def beside(self, name: str, newest: bool, after: Place | None, most: int) -> list[Entry]:
        selection, searches = self.selection, []
        indices = {index for index, shown in selection.catalog.names.items() if shown == name}
        for group in selection.groups:
            if part := group.only(indices):
                searches.append((part, {"query": part.query()}))
        hits = walk(selection, searches, newest, (after or Place()).step, most)
        return [selection.entry(hit, hit["sort"][0]) for hit, _ in islice(hits, most)]

    def match(self, entry: Entry, coverage: Coverage) -> EntryRow | None:
        """That a refuted document was a candidate must leave no trace: it may have matched on a secret."""
        seen, no_level = coverage.fields_seen, coverage.no_level
        row = self.judge.match(entry, coverage)
        if not row and len(self.judge.fields) > 1:
            coverage.fields_seen = seen
        if entry.name in self._without_level and (
            coverage.no_level > no_level or (row and not row.header.level)
        ):
            self.lose([entry.name], Missed.LEVEL)
        return row

    def count_ahead(self, tally: Tally, after: Place | None) -> Generator[Place, None, None]:
        step, censuses, bucket = after or Place()
        if step.key:  # the walk has begun
            return
        if bucket:
            # Without candidates it counts more buckets, and comes to the same.
            same = [plan for plan in self._plans if plan.group.layout == censuses[-1].group.layout]
            yield from self._census(censuses, same[0].candidates() if same else [], tally, bucket)
        for plan in self._plans:
            begun = any(census.group.indices.keys() & plan.group.indices.keys() for census in censuses)
            if not begun and (census := plan.census(tally)):
                for place in self._census((*censuses, census), plan.candidates(), tally, None):
                    censuses = place.censuses
                    yield place

    def scanned(self, passed: int, matched: int, earlier: int, finished: bool) -> int:
        """The pages add up to the documents in the window. A count of candidates could confirm a secret."""
        with suppress(Refusal, NoAnswer):
            if finished:
                total = sum(self._count(plan.group, plan.window()) for plan in self._plans)
                return max(total - earlier, matched)
        return matched

    def sizes(self) -> dict[str, int]:
        """Empty for a user who may read the indices but not their statistics."""
        selection = self.selection
        stats: dict[str, Any] = {}
        with suppress(Refusal):
            if selection.group_of:
                stats = selection.client.sizes(selection.catalog.target(selection.group_of), self.work)
        sizes: dict[str, int] = {}
        for index, each in stats.get("indices", {}).items():
            if name := selection.catalog.names.get(index):
                sizes[name] = sizes.get(name, 0) + each["primaries"]["store"]["size_in_bytes"]
        return sizes

    @cached_property
    def _plans(self) -> list[Plan]:
        """For the groups that can answer the query. What is amiss with any is reported."""
        judge, plans = self.judge, []
        for group in self.selection.groups:
            if not group.layout.time and (judge.query.window or (judge.grouping and judge.grouping.bucket)):
                self.selection.lose(self._filled(group), Trouble.NO_TIME)
                continue
            plans.append(Plan(self.selection, group, judge))
            message = group.layout.messages[0]
            if bare := group.only(
                {name for name, index in group.indices.items() if message not in index.forms}
            ):
                self.selection.lose(self._filled(bare), Missed.MESSAGE)
        return plans

    def _census(
        self, censuses: tuple[Census, ...], candidates: list[Json], tally: Tally, after: Json | None
    ) -> Iterator[Place]:
        for bucket in Counting(self.selection, censuses[-1], candidates).pages(self.judge, tally, after):
            yield Place(censuses=censuses, bucket=bucket)

    def _hits(
        self, rest: Json | None, narrows: bool, newest: bool, after: Step, expected: int, options: Json
    ) -> Hits:
        wanted = [
            (plan.group, plan.window(), all_of(rest, *plan.candidates()) if narrows else rest)
            for plan in self._plans
        ]
        searches = [(group, {"query": group.query(window, own), **options}) for group, window, own in wanted]
        yield from walk(self.selection, searches, newest, after, expected)
        # A window cannot judge documents with no time, which are counted as doubts. Asked for together
        # with the window, they would keep the cluster from skipping any shard.
        searches = []
        for group, window, own in wanted:
            untimed = not_(exists(group.layout.time))
            if window and self._count(group, untimed):
                searches.append((group, {"query": group.query(untimed, own), **options}))
        yield from walk(self.selection, searches, newest, after, expected)

    def _count(self, group: Group, clause: Json | None) -> int:
        reply = self.selection.search(
            group.indices, {"size": 0, "track_total_hits": True, "query": group.query(clause)}
        ).result()
        self.selection.hits(reply, group.indices)
        return int(reply["hits"]["total"]["value"])

    def _filled(self, group: Group) -> Collection[str]:
        """Its indices that have documents."""
        by_index = {"terms": {"field": "_index", "size": len(group.indices)}}
        body = {"size": 0, "query": group.query(), "terminate_after": 1, "aggs": {"by": by_index}}
        reply = self.selection.search(group.indices, body).result()
        self.selection.hits(reply, group.indices)
        return [bucket["key"] for bucket in reply.get("aggregations", {}).get("by", {}).get("buckets", ())]
