"""log_summary with group_by=*: the values that best tell the selected records from the others.

Samples of both sides name the candidates, and a second count gives their exact figures.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from notes_diag.query.aggregates.sample import Sample
from notes_diag.query.columns import Field, File
from notes_diag.query.grouping import BadGroupBy, Collected, Grouping, Key
from notes_diag.query.query import Query
from notes_diag.query.subsets import OneOf
from notes_diag.query.tally import Tally
from notes_diag.query.work import Work
from notes_diag.sources.base import Source
from notes_diag.tools.contrast import FILE, Contrast, compared, contrasts, sampled, sampled_fields
from notes_diag.tools.counting import Counting, reading_again
from notes_diag.tools.groups import examples, show_example, show_key
from notes_diag.tools.reply import show_time

EVERY_FIELD = "*"
_SAMPLE = 1000  # records of each file, or fewer if the files are many
_SAMPLED_LOGS = 20
_LEAST_SHARE, _LEAST_LEAD, _LEAST_EVIDENCE = 0.05, 0.03, 4
_MOST_VALUES, _MOST_FIELDS = 40, 12


class NothingToCompare(BadGroupBy):
    message = (
        "`group_by=*` compares the selected records with the others, so it needs a filter or a baseline. "
        "It takes no second key and no `stats`."
    )


class Telling(NamedTuple):
    contrast: Contrast
    keys: list[Key]  # the groups of the selected records that have the value
    records: int
    others: int


class EveryField(NamedTuple):
    """It is never changed, since a cursor may bring it back twice."""

    samples: Counting
    has_baseline: bool  # or else the second query holds the selected records too
    logs: dict[str, str]  # of each file
    exact: Counting | None = None

    @classmethod
    def begin(cls, queries: Sequence[Query], source: Source, file: str, work: Work) -> "EveryField":
        """With no baseline, the others are the rest of the window, or else of the logs."""
        query, rows = queries[0], source.listing(file, Work())
        if not query.filters:
            raise NothingToCompare
        rest = Query([query.window] if query.window and query.filters[1:] else [])
        # A file's records have their fields without being asked.
        asked = [
            row.details(Work()) for row in rows[:_SAMPLED_LOGS] if not row.modified and not work.out_of_time()
        ]
        sample = Collected("sample", partial(Sample, _SAMPLE), (Field("route"), *sampled_fields(asked)))
        samples = Counting([query, *(queries[1:] or [rest])], Grouping((File(),), collected=(sample,)))
        return cls(samples, bool(queries[1:]), {row.name: row.log or row.name for row in rows})

    @property
    def finished(self) -> bool:
        return bool(self.exact and self.exact.finished)

    @property
    def tallies(self) -> tuple[Tally, ...]:
        return self.exact.tallies if self.exact and self.finished else self.samples.tallies[:1]

    def _log(self, key: Key) -> str:
        return self.logs.get(key[0], str(key[0]))

    def _own_logs(self, selected: Tally, others: Tally) -> list[Key]:
        """The others' groups in the logs that have selected records, since logs differ in their fields."""
        logs = {self._log(key) for key in selected.numbers if key}
        return [key for key in others.numbers if key and self._log(key) in logs]

    def _candidates(self) -> Grouping:
        selected, others = self.samples.tallies
        sides = (
            sampled(selected, filter(None, selected.numbers)),
            sampled(others, self._own_logs(selected, others)),
        )
        values: dict[str, set[str]] = defaultdict(set)
        named = self.samples.queries[0].fields
        for each in [x for x in contrasts(*sides, _LEAST_SHARE) if x.field not in named][:_MOST_VALUES]:
            if each.field in values or len(values) < _MOST_FIELDS:
                values[each.field].add(each.value)
        return Grouping((File(), *(OneOf(Field(field), own) for field, own in values.items())))

    def go_on(self, source: Source, file: str, work: Work) -> "EveryField":
        samples, exact = self.samples, self.exact
        if not exact and (samples := samples.go_on(source, file, work)).finished:
            exact = Counting(samples.queries, self._replace(samples=samples)._candidates())
        with reading_again(work):
            return self._replace(samples=samples, exact=exact and exact.go_on(source, file, work))

    def _of_field(self, field: str, place: int, other_keys: Sequence[Key]) -> Iterator[Telling]:
        selected, others = self.tallies
        keys, theirs = defaultdict(list), Counter[str | None]()
        for key in filter(None, selected.numbers):
            keys[key[place] if place else self._log(key)].append(key)
        for key in other_keys:
            theirs[key[place] if place else self._log(key)] += others.get("count", key)
        own = Counter({value: sum(selected.get("count", key) for key in keys[value]) for value in keys})
        theirs = theirs if self.has_baseline else theirs - own
        having = theirs.total() - theirs[None]
        for value, count in own.items():
            if value and having:
                contrast = compared(field, value, count, selected.total, theirs[value], having)
                yield Telling(contrast, keys[value], count, theirs[value])

    def ranked(self) -> list[Telling]:
        if not self.finished:
            return []
        selected, others = self.tallies
        found = list(self._of_field(FILE, 0, list(filter(None, others.numbers))))
        for place, column in enumerate(selected.grouping.keys[1:], 1):
            name = column.parts[0].field
            found += self._of_field(
                f"field:{name}" if name == FILE else name, place, self._own_logs(selected, others)
            )
        found = [
            x for x in found if x.contrast.lead >= _LEAST_LEAD and x.contrast.evidence >= _LEAST_EVIDENCE
        ]
        found.sort(key=lambda x: (-round(x.contrast.lead, 3), len(x.contrast.field), x.contrast[:2]))
        # Some fields go by two names.
        return list({(x.contrast.value, x.records, x.others): x for x in reversed(found)}.values())[::-1]

    def items(
        self, shown: Sequence[Telling], source: Source, file: str, work: Work, with_examples: bool
    ) -> list[dict[str, Any]]:
        tally, items = self.tallies[0], []
        firsts = [min(each.keys, key=lambda key: tally.places.of(tally.numbers[key])) for each in shown]
        records = examples(source, file, self.samples.queries[0], tally, firsts * with_examples, work)
        for (contrast, keys, count, others), first in zip(shown, firsts, strict=True):
            item = {
                **show_key("key", contrast.field),
                **show_key("subkey", contrast.value),
                **contrast.shares(),
            }
            item |= {"count": count, "baseline_count": others}
            offset = record.header.utc_offset if (record := records.get(first)) else 0
            for end, pick in (("first", min), ("last", max)):
                times = filter(None, (tally.get(end, key) for key in keys))
                item[f"{end}_time"] = show_time(pick(times, default=None), offset)
            items.append(show_example(item, record))
        return items
