"""A filter, a key and an aggregate that define only their meaning for one record work on every path."""

import pytest

from notes_diag.cli import main
from notes_diag.evaluate import selection
from notes_diag.query import query
from notes_diag.query.aggregates import AGGREGATES
from notes_diag.query.aggregates.base import Fold
from notes_diag.query.columns import Column, Field
from notes_diag.query.filters import FILTERS, Argument, Filter
from notes_diag.query.filters.base import ValueFilter, verdict
from notes_diag.query.grouping import KEYS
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


class Status(ValueFilter):
    """It names its column, so the index keeps what it counts."""

    arguments = (Argument("status", "Only this status"),)
    column = Field("status")
    columns = (column,)

    def __init__(self, status):
        self.status = status

    @classmethod
    def parse(cls, given):
        return cls(given.text("status")) if given.text("status") else None

    def holds(self, value):
        return verdict(value == self.status)


class StatusByRecord(Status):
    judge_all = Filter.judge_all


class Largest(Fold):
    made = 0

    def __init__(self, column):
        super().__init__("maximum", 0)
        self.column = column
        Largest.made += 1

    def add(self, group, row):
        self.put(group, int(self.column.of(row)) if self.column else len(row.text))


@pytest.fixture(params=[0, 1 << 30], ids=["tables", "records"])
def tools(tmp_path, monkeypatch, request):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(selection, "TABLE_RECORDS", request.param)
    monkeypatch.setattr(runner, "INLINE_BYTES", 1 << 40)
    in_this_process(monkeypatch)
    (logs := tmp_path / "logs").mkdir()
    lines = (
        f"2026-03-01T10:00:00Z INFO status={200 if n % 10 else 503} {'ab'[n % 2] * (n % 10 + 1)}\n"
        for n in range(6000)
    )
    (logs / "a.log").write_text("".join(lines))
    return Tools(logs, block=1 << 15)


def each_state_of_the_index(tools):
    yield "none"
    yield "what the calls have left"
    tools.workspace.files.build_index("", Work(), politely=False)
    yield "built"


def test_a_filter_and_a_key(tools, monkeypatch):
    monkeypatch.setattr(query, "FILTERS", (*FILTERS, Longer))
    monkeypatch.setitem(KEYS, "last_letter", lambda _: LastLetter())
    for _ in each_state_of_the_index(tools):
        groups = tools("log_summary", longer="44", group_by="last_letter")["matches"]
        assert {group["key"]: group["count"] for group in groups} == {"a": 600, "b": 1200}
        assert len(tools.everything(longer="46", limit=1000)) == 600


@pytest.mark.parametrize("kind", [Status, StatusByRecord])
def test_a_filter_never_gets_the_counts_of_another_query(tools, monkeypatch, kind):
    monkeypatch.setattr(query, "FILTERS", (*FILTERS, kind))
    for _ in each_state_of_the_index(tools):
        totals = [tools("log_summary", status=x, group_by="level")["total"] for x in ("200", "503", "404")]
        assert totals == [5400, 600, 0]
        assert tools("log_summary", group_by="status,level")["total"] == 6000


def test_an_aggregate_is_shown_when_asked_for_and_is_otherwise_never_made(tools, monkeypatch, capsys):
    monkeypatch.setitem(AGGREGATES, "largest", Largest)
    for _ in each_state_of_the_index(tools):
        monkeypatch.setattr(Largest, "made", 0)
        assert "stats" not in tools("log_summary", group_by="status") and not Largest.made
        result = tools("log_summary", group_by="status", stats="largest()")
        assert {x["key"]: x["stats"]["largest"] for x in result["matches"]} == {"200": 47, "503": 38}
        assert tools("log_summary", stats="largest(status)")["stats"] == {"count": 6000, "largest": 503}
    main(["summary", "--logs", tools.workspace.policy.logs[0], "--stats", "largest(status)"])
    assert "largest 503" in capsys.readouterr().out
