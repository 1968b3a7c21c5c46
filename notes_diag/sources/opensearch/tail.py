"""The tail. Documents arrive late and share timestamps, so it follows each shard's sequence numbers."""

import heapq
import re
from collections.abc import Collection, Iterator, Mapping
from time import monotonic
from typing import NamedTuple, TypeVar

from notes_diag.query.work import OutOfTime, Page, Stop
from notes_diag.sources.opensearch.clauses import any_of, between
from notes_diag.sources.opensearch.client import Json
from notes_diag.sources.opensearch.feed import OpenSearchFeed
from notes_diag.sources.opensearch.paging import Step
from notes_diag.sources.opensearch.refusals import BY_STATUS, Trouble
from notes_diag.sources.remote.entry import Entry

HOLE_SECONDS = 60.0
_MOST_HOLES = 64
_LOOK_BACK = 32  # the last numbers of a shard, among which a new tail looks for holes
_SHARDS_AT_ONCE = 64
_MOST_TOO_NEW = 4000
_FILTERED_BATCH = 250  # of each shard, when most documents may be left out
_NO_TEXT = {"_source": False}

T = TypeVar("T")


class Shard(NamedTuple):
    index_name: str
    uuid: str  # an index that is made again starts its numbers again; empty if the user may not ask
    number: int


class Hole(NamedTuple):
    """Numbers that were passed over: deletions, or writes that were not yet visible."""

    first: int
    last: int
    noticed: float


class Progress(NamedTuple):
    highest: int = -1
    holes: tuple[Hole, ...] = ()
    witness: object = None  # tells the document with the highest number from any other

    def has(self, number: int) -> bool:
        return number <= self.highest and not any(hole.first <= number <= hole.last for hole in self.holes)

    def unseen(self) -> Json:
        holes = (between("_seq_no", gte=hole.first, lte=hole.last) for hole in self.holes)
        return any_of(between("_seq_no", gte=self.highest + 1), *holes)

    def with_(self, number: int, witness: object = None) -> "Progress":
        holes = self.holes
        if number > self.highest:
            holes += (Hole(self.highest + 1, number, monotonic()),)
        parts = (
            part
            for hole in holes
            for part in (
                hole._replace(last=min(hole.last, number - 1)),
                hole._replace(first=max(hole.first, number + 1)),
            )
        )
        kept = tuple(part for part in parts if part.first <= part.last)
        witness = witness if number >= self.highest else self.witness
        return Progress(max(self.highest, number), kept[-_MOST_HOLES:], witness)


class Marks(NamedTuple):
    shards: Mapping[Shard, Progress]

    @property
    def weight(self) -> int:
        return sum(300 + 150 * len(progress.holes) for progress in self.shards.values())


class Tail:
    def __init__(self, feed: OpenSearchFeed, page: Page) -> None:
        self._selection = feed.selection
        self._feed = feed
        self._page = page
        self._work = feed.work
        self._work.read.update(feed.names)

    def last(self) -> Marks:
        marks = {}
        bodies = {shard: self._in_sequence(shard, True, _LOOK_BACK) | _NO_TEXT for shard in self._shards()}
        for shard, reply in self._ask_shards(bodies):
            hits = reply["hits"]["hits"][::-1]
            marks[shard] = Progress(hits[0]["sort"][0] if reply["full"] else -1)
            for hit in hits:
                marks[shard] = marks[shard].with_(hit["sort"][0], _witness(hit))
        self._offer_newest({(shard.index_name, shard.number): each for shard, each in marks.items()})
        return Marks(marks)

    def follow(self, position: Marks) -> Marks:
        """Every new document is fetched, since one that the cluster left out would look like a hole."""
        marks, shards = self._still_valid(position.shards), self._shards()
        while self._follow_batch(shards, marks):
            if self._work.out_of_time():
                self._work.stop_reason = Stop.TIME
                break
        return Marks(marks)

    def _follow_batch(self, shards: list[Shard], marks: dict[Shard, Progress]) -> bool:
        """Moves the marks on. Returns whether the page could take more, and a shard may have more."""
        asked = monotonic()
        size = max(self._page.room + 1, _FILTERED_BATCH if self._feed.judge.query.filters else 0)
        bodies = {
            shard: self._in_sequence(shard, False, size) | {"query": marks.get(shard, Progress()).unseen()}
            for shard in shards
        }
        replies = dict(self._ask_shards(bodies))
        for entry in heapq.merge(
            *map(self._entries, replies, replies.values()), key=lambda each: each.time or 0
        ):
            if not self._offer(entry):
                return False
            self._work.scanned_lines += 1
            shard, hit = entry.place
            marks[shard] = marks.get(shard, Progress()).with_(hit["sort"][0], _witness(hit))
            if replies[shard]["full"] and hit is replies[shard]["hits"]["hits"][-1]:
                return True  # its next document may come before the other shards'
        for shard in replies.keys() & marks.keys():
            holes = tuple(hole for hole in marks[shard].holes if asked - hole.noticed < HOLE_SECONDS)
            marks[shard] = marks[shard]._replace(holes=holes)
        return False

    def _entries(self, shard: Shard, reply: Json) -> list[Entry]:
        return [self._selection.entry(hit, hit["sort"][1], (shard, hit)) for hit in reply["hits"]["hits"]]

    def _offer(self, entry: Entry) -> bool:
        """False if it matches, and the page has no room for it."""
        row = self._feed.match(entry, self._work.coverage)
        return not row or self._page.take(self._feed.judge.record(row))

    def _shards(self) -> list[Shard]:
        """A search says how many shards it went to, which the stock read-only role cannot ask otherwise."""
        groups = self._selection.group_of
        searches = {name: ({"index": name}, {"size": 0, "query": {"match_none": {}}}) for name in groups}
        return [
            Shard(name, groups[name].indices[name].uuid, number)
            for name, reply in self._ask_each(searches)
            for number in range(reply["_shards"]["total"])
        ]

    def _still_valid(self, marks: Mapping[Shard, Progress]) -> dict[Shard, Progress]:
        """A closed index keeps its marks, in case it opens again."""
        selection = self._selection
        selected = {(name, group.indices[name].uuid) for name, group in selection.group_of.items()}
        kept = {shard: each for shard, each in marks.items() if shard[:2] in selected}
        remade = self._made_again(
            {shard: each for shard, each in kept.items() if each.witness and not shard.uuid}
        )
        kept = {shard: each for shard, each in kept.items() if shard.index_name not in remade}
        kept |= {shard: each for shard, each in marks.items() if shard.index_name in selection.catalog.closed}
        self._work.gap |= len(kept) < len(marks)
        return kept

    def _made_again(self, marks: Mapping[Shard, Progress]) -> Collection[str]:
        """The indices where another document has a mark's number, or no shard has got as far as its mark."""
        bodies = {
            shard: self._in_sequence(shard, False, 1)
            | _NO_TEXT
            | {"query": between("_seq_no", gte=each.highest)}
            for shard, each in marks.items()
        }
        answered, reached, replaced = set(), set(), set()
        for shard, reply in self._ask_shards(bodies):
            answered.add(shard.index_name)
            for hit in reply["hits"]["hits"]:
                reached.add(shard.index_name)
                if hit["sort"][0] == marks[shard].highest and _witness(hit) != marks[shard].witness:
                    replaced.add(shard.index_name)
        return replaced | (answered - reached)

    def _offer_newest(self, marks: Mapping[tuple[str, int], Progress]) -> None:
        """Only what the marks cover: the rest was written since they were taken, and `follow` gives it."""
        page, work, wanted, too_new = self._page, self._work, self._page.room, 0
        # `explain` is what makes a hit name its shard.
        hits = self._feed.candidates(None, True, Step(), wanted, {"explain": True}) if marks else ()
        try:
            for hit, _ in hits:
                if not marks.get(_shard_of(hit), Progress()).has(hit["sort"][2]):
                    too_new += 1
                elif not (self._offer(self._selection.entry(hit, hit["sort"][0])) and page.room):
                    break
                if too_new > _MOST_TOO_NEW or work.out_of_time():
                    raise OutOfTime
        except OutOfTime:
            work.stop_reason = Stop.TIME
        if self._feed.judge.query.filters:
            found, is_whole = wanted - page.room, bool(page.room) and not work.stop_reason
            work.scanned_lines += self._feed.scanned(found, found, 0, is_whole)

    def _in_sequence(self, shard: Shard, newest: bool, size: int) -> Json:
        group = self._selection.group_of[shard.index_name]
        sort = [group.sort(newest)[-1], group.sort(newest=False)[0]]  # by number, and then by time
        return {"size": size, "sort": sort, "track_total_hits": False}

    def _ask_shards(self, bodies: Mapping[Shard, Json]) -> Iterator[tuple[Shard, Json]]:
        """The reply of each shard that answered. A replica could lag, and show holes that are none."""
        searches = {
            shard: ({"index": shard.index_name, "preference": f"_shards:{shard.number}|_primary"}, body)
            for shard, body in bodies.items()
        }
        for shard, reply in self._ask_each(searches):
            if reply["_shards"]["successful"] == 1:
                yield shard, reply
            else:
                self._selection.lose([shard.index_name], Trouble.SHARDS)

    def _ask_each(self, searches: Mapping[T, tuple[Json, Json]]) -> Iterator[tuple[T, Json]]:
        keys = list(searches)
        for start in range(0, len(keys), _SHARDS_AT_ONCE):
            some = keys[start : start + _SHARDS_AT_ONCE]
            replies = self._selection.client.search_each([searches[key] for key in some], self._work)
            for key, reply in zip(some, replies, strict=True):
                if reply.get("status") in (401, 403, 429):
                    raise BY_STATUS[reply["status"]]
                if "error" in reply or reply["timed_out"]:
                    trouble = Trouble.TIMED_OUT if reply.get("timed_out") else Trouble.SHARDS
                    self._selection.lose([searches[key][0]["index"]], trouble)
                else:
                    yield key, reply


def _witness(hit: Json) -> object:
    return hit["_id"], hit["sort"][1]


def _shard_of(hit: Json) -> tuple[str, int]:
    """From `[index][0]`."""
    return hit["_index"], int(re.findall(r"\d+", hit["_shard"])[-1])
