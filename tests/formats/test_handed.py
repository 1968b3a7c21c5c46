# ruff: noqa: E501
"""Tables, odd lines and declarations, through the tools, record by record and as tables of many."""

import json
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import pytest

from notes_diag.evaluate import selection
from notes_diag.query.work import Work
from notes_diag.sources.files.index import verifying
from notes_diag.sources.files.scan import merge
from notes_diag.trust.policy.formats import declared
from tests.formats.samples import LINES
from tests.formats.test_columns import assert_same
from tests.formats.test_dialects import detect
from tests.formats.variations import varied
from tests.harness import Tools, in_this_process

WINDOW = {"since": "2026-03-14T09:00:02Z", "until": "2026-03-14T09:00:03Z"}
BERLIN = {"timezone": "Europe/Berlin"}
PRIVATE = {
    "keys": {"time": "w", "level": "sev", "message": "m"},
    "levels": {"Er": "error", "3": "error", "Ok": "info"},
}

# What stands once at the top, a record that is no error, an error at 09:00:02 UTC, and what is declared.
LOGS = {
    "cells of lines": ("text,note,level,time\n", "ok,,INFO,2026-03-14T07:00:00Z\n", '"card declined\n2026-01-01 00:00:00 INFO, a ""b""\n","x\ny",ERROR,2026-03-14T09:00:02Z\n', None),
    "a wrapped line of lines": ("_raw,_time,level,host\n", "paid,2026-03-14T07:00:00Z,info,a\n", '"ERROR card declined\n at pay","2026-03-14T09:00:02Z",info,a\n', None),
    "a zone in the header": ("Time (UTC+02:00);Level;Message\n", "14.03.2026 10:00:00;Info;ok\n", "14.03.2026 11:00:02;Error;card declined\n", None),
    "a number for a level": ("TimeGenerated [UTC],Message,SeverityLevel,Kind\n", '"3/14/2026, 7:00:00.000 AM",ok,1,error\n', '"3/14/2026, 9:00:02.000 AM",card declined,3,trace\n', None),
    "get-eventlog": ('#TYPE System.Diagnostics.EventLogEntry\n"EventID","EntryType","Message","TimeGenerated"\n', '"1","Information","ok","3/14/2026 7:00:00 AM"\n', '"7","Error","card declined\r\n\r\nagain","3/14/2026 9:00:02 AM"\n', None),
    "event viewer in german": ("Ebene,Datum und Uhrzeit,Quelle,Ereignis-ID,Aufgabenkategorie\n", "Informationen,14.03.2026 08:00:00,Disk,1,Keine,ok\n", 'Fehler,14.03.2026 10:00:02,Disk,7,Keine,"card declined\nagain"\n', {**BERLIN, "levels": {"Fehler": "error", "Informationen": "info"}}),
    "cr alone": ("", "2026-03-14 07:00:00 INFO ok\r", "2026-03-14 09:00:02 ERROR card declined\r  at pay\r", None),
    "a bar with no end": ("", "2026-03-14 07:00:00 INFO ok\n", "\r 10%|# | 1/10 [00:01<00:09]\r 20%|## | 2/10 [00:02<00:08]2026-03-14 09:00:02 ERROR card declined\n", None),
    "no-break spaces": ("", "3/14/2026 7:00:00\u202fAM INFO ok\n", "3/14/2026 9:00:02\u202fAM\xa0ERROR card\xa0declined\n", None),
    "words before the stamp": ("", "Shop Till One 2026-03-14 07:00:00 INFO ok\n", "Shop Till Two 2026-03-14 09:00:02 ERROR card declined\n", None),
    "a weekday in french": ("", "sam. 14 mars 2026 07:00:00 INFO ok\n", "sam. 14 mars 2026 09:00:02 ERROR card declined\n", None),
    "date in german": ("", "Sa 14. Mär 08:00:00 CET 2026 INFO ok\n", "Sa 14. Mär 10:00:02 CET 2026 ERROR card declined\n", None),
    "a month of java 8": ("", "14-Mrz-2026 07:00:00.000 INFO ok\n", "14-Mrz-2026 09:00:02.000 SEVERE card declined\n", None),
    "fluentd's file": ("", '2026-03-14T07:00:00Z\tapp.web\t{"log":"INFO ok"}\n', '2026-03-14T09:00:02Z\tapp.web\t{"log":"ERROR card declined"}\n', None),
    "words before json": ("", 'Web app: {"name":"a","level":30,"time":"2026-03-14T07:00:00Z"}\n', 'Web app: {"name":"a","level":50,"time":"2026-03-14T09:00:02Z","msg":"card declined"}\n', None),
    "a level after names": ("", "2026-03-14 07:00:00 Shop eu west INFO ok\n", "2026-03-14 09:00:02 Shop eu west ERROR card declined\n", None),
    "a bare request": ("", "2026-03-14 07:00:00 GET /a 200\n", "2026-03-14 09:00:02 POST /pay -> 502 card declined\n", None),
    "a declared zone": ("", "2026-03-14 09:00:02 ERROR ok\n", "2026-03-14 10:00:02 ERROR card declined\n", BERLIN),
    "declared json": ("", '{"w":"2026-03-14T07:00:00Z","sev":"Ok","m":"ok"}\n', '{"time":1,"w":"2026-03-14T09:00:02Z","sev":3,"m":"card declined"}\n', PRIVATE),
    "declared pairs": ("", "w=2026-03-14T07:00:00Z sev=Ok m=ok\n", 'w=2026-03-14T09:00:02Z sev=Er m="card declined"\n', PRIVATE),
    "declared columns": ("m|sev|w\n", "ok|Ok|07h00 00 14/03/26\n", "card declined|Er|09h00 02 14/03/26\n", {**PRIVATE, "time_format": "%Hh%M %S %d/%m/%y"}),
    "declared groups": ("", "Ok 2026-03-14T08:00:00 ok\n", "Er 2026-03-14T10:00:02 card declined\n", {**PRIVATE, **BERLIN, "regex": r"(?P<sev>\w+) (?P<w>\S+) (?P<m>.*)"}),
    "a declared word": ("", "2026-03-14 09:00:02 [7] INFO Er is a word\n", "2026-03-14 09:00:02 [7] Er card declined\n", {"levels": PRIVATE["levels"]}),
    "a declared message": ("", '{"ts":1773478802,"level":"info","m":"ERROR"}\n', '{"ts":1773478802,"m":"ERROR card declined"}\n', {"keys": {"message": "m"}}),
}  # fmt: skip


@pytest.mark.parametrize("table_records", [0, 1 << 30], ids=["tables", "records"])
@pytest.mark.parametrize("kind", LOGS)
def test_each_error_is_found_at_its_time(tmp_path, monkeypatch, kind, table_records):
    in_this_process(monkeypatch)
    monkeypatch.setattr(selection, "TABLE_RECORDS", table_records)
    top, calm, error, entry = LOGS[kind]
    (tmp_path / "app.log").write_bytes((top + (calm + error) * 30).encode())
    tools = Tools(tmp_path, block=512, formats=declared({"app*": entry} if entry else {}, "formats"))
    assert tools("log_summary", group_by="file")["total"] == 60
    for ask in ({"level": "error", **WINDOW}, {"text": "card declined"}):
        (group,) = tools("log_summary", **ask)["matches"]
        assert (group["count"], group["level"]) == (30, "error") and "card declined" in group["key"]


@pytest.mark.parametrize("table_records", [0, 1 << 30], ids=["tables", "records"])
def test_postgresql_is_read_in_the_language_of_its_messages(monkeypatch, table_records):
    """PostgreSQL 15 wrote these, with two failing statements in each."""
    in_this_process(monkeypatch)
    monkeypatch.setattr(selection, "TABLE_RECORDS", table_records)
    result = Tools(Path(__file__).parent / "postgresql")("log_summary", group_by="file,level")
    assert [group["count"] for group in result["matches"]] == [2] * 10
    assert {group["subkey"] for group in result["matches"]} == {"error", "info"}


@pytest.mark.parametrize("kind", LOGS)
def test_blocks_and_single_lines_agree_on_damaged_lines(kind):
    top, calm, error, entry = LOGS[kind]
    text, random = top + (calm + error) * 3, Random(kind)
    dialect = detect(text, entry and declared({"*": entry}, "formats")["*"])
    lines = [varied(random, line, random.random() < 0.7) for line in text.encode().split(b"\n") * 20]
    assert_same(lines + LINES[::7], dialect, ["status", "level", "message", "client"])


def test_no_cached_answer_outlives_a_declaration(tmp_path, monkeypatch):
    in_this_process(monkeypatch)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(verifying, "is_settled", lambda _: True)
    (logs := tmp_path / "logs").mkdir()
    line = {"time": "2026-03-14 09:00:02", "w": "2026-03-14 10:00:02", "level": "info", "sev": "Er"}
    (logs / "app.log").write_text((json.dumps(line) + "\n") * 400)
    for entry, in_window, errors in (
        ({"timezone": "UTC"}, 400, 0),
        (BERLIN, 0, 0),
        ({**BERLIN, "keys": {"time": "w", "level": "sev"}}, 400, 0),
        ({**BERLIN, "keys": {"time": "w", "level": "sev"}, "levels": {"Er": "error"}}, 400, 400),
    ):
        tools = Tools(logs, block=4096, formats=declared({"*": entry}, "formats"))
        totals = [
            tools("log_summary", group_by="level", **ask)["total"] for ask in (WINDOW, {"level": "error"})
        ]
        assert totals == [in_window, errors]
        tools.workspace.files.build_index("", Work(), politely=False)
    assert any((tmp_path / "cache").rglob("*"))


def test_small_files_in_different_zones_are_not_counted_alike(tmp_path, monkeypatch):
    in_this_process(monkeypatch)
    monkeypatch.setattr(merge, "FEWEST_TOGETHER", 2)
    for name in ("a", "b", "de-a", "de-b", "de-c"):
        (tmp_path / f"{name}.log").write_text("2026-03-14 10:00:02 INFO ok\n")
    tools = Tools(tmp_path, timezone=ZoneInfo("UTC"), formats=declared({"de-*": BERLIN}, "formats"))
    result = tools("log_summary", **WINDOW)
    assert result["total"] == 3 and "formats" in result["coverage"]["assumed_zone"]


def test_a_date_that_reads_both_ways_is_left_out_with_its_cause(tmp_path):
    (tmp_path / "app.log").write_text("01/03/2026 09:00:02 ERROR card declined\n")
    result = Tools(tmp_path)("log_summary", since="2026-01-01T00:00:00Z")
    assert (result["total"], result["coverage"]["no_time"]) == (0, 1)
    assert "day or month first" in " ".join(result["hints"])
