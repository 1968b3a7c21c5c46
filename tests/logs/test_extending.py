"""A filter, a key and an aggregate that define only their meaning for one record work on every path."""

import pytest

from notes_diag.evaluate import selection
from notes_diag.query import query
from notes_diag.query.aggregates import AGGREGATES
from notes_diag.query.aggregates.base import Fold
from notes_diag.query.columns import Column
from notes_diag.query.filters import FILTERS, Argument, Filter
from notes_diag.query.filters.base import verdict
from notes_diag.query.grouping import KEYS, Grouping
from notes_diag.query.tally import Tally
from notes_diag.query.work import Work
from notes_diag.sources.files.scan import run as runner
from tests.harness import Tools, in_this_process


class Longer(Filter):
    arguments = (Argument("longer", "Only records of more bytes than this"),)

    def __init__(self, size):
        self.size = size

    @classmethod
    def parse(cls, given):
        return cls(int(given.text("longer"))) if given.text("longer") else None

    def judge(self, row, coverage):
        return verdict(len(row.text) > self.size)


class LastLetter(Column):
    def of(self, row):
        return chr(row.text[-1])


class Longest(Fold):
    def __init__(self):
        super().__init__("maximum", 0)

    def add(self, group, row):
        self.put(group, len(row.text))


@pytest.mark.parametrize("table_records", [0, 1 << 30], ids=["tables", "records"])
def test_each_is_a_class_and_a_registration(tmp_path, monkeypatch, table_records):
    monkeypatch.setattr(query, "FILTERS", (*FILTERS, Longer))
    monkeypatch.setitem(KEYS, "last_letter", lambda _: LastLetter())
    monkeypatch.setitem(AGGREGATES, "longest", lambda _: Longest())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(selection, "TABLE_RECORDS", table_records)
    monkeypatch.setattr(runner, "INLINE_BYTES", 1 << 40)
    in_this_process(monkeypatch)
    (logs := tmp_path / "logs").mkdir()
    lines = [f"2026-03-01T10:00:00Z INFO {'ab'[n % 2] * (n % 10 + 1)}\n" for n in range(1000)]
    (logs / "a.log").write_text("".join(lines))
    tools = Tools(logs, block=4096)
    for _ in ("without the index", "with it"):
        groups = tools("log_summary", longer="33", group_by="last_letter")["matches"]
        assert {group["key"]: group["count"] for group in groups} == {"a": 100, "b": 200}
        assert (
            tools("log_summary", longer="35")["total"]
            == len(tools.everything(longer="35", limit=1000))
            == 100
        )
        tally = Tally(Grouping(()))
        tools.workspace.files.count("", query.Query(), None, tally, Work())
        assert tally.get("longest", ()) == 36
        tools.workspace.files.build_index("", Work(), politely=False)
