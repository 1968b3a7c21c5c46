"""A table that reads only headers leaves most lines unmasked, and must give what a masked one gives."""

import random
from datetime import UTC

import pytest

from notes_diag.evaluate.table import RecordTable
from notes_diag.records.decode.cleaning import clean
from notes_diag.records.decode.joining import decode
from notes_diag.records.formats import Clock
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame.anchors import Anchors
from notes_diag.records.lines import line_starts
from notes_diag.records.passage import Passage
from notes_diag.records.row import Origin
from notes_diag.trust.masking import mask
from tests.harness import Tools

HEADERS = [
    *("2026-03-14T09:00:01.123Z INFO ", "2026-03-14 09:00:02,000 - WARN ", "[2026-03-14 09:00:03] [ERROR] "),
    "2026-03-14T09:00:04.123456789Z INFO ",
]
MESSAGES = [
    *["paid"] * 12,
    *("password=hunter2", "password:", "the password is", "is your code", "token: \\", "x DETAIL:  no"),
    *('password="open', "Cookie: a=b; level=error", "-----BEGIN PRIVATE KEY-----", "\x1b[1mbold\x1b[0m"),
]
OTHERS = [
    *("  at pay (a.js:1:2)", "hunter2", "bare line", "Cookie: a=b; level=error", "Segmentation fault"),
    *(
        "09:00:09 Cookie: a=b; level=error",
        "QUJDREVGR0hJSktMTU5PUFFSU1RVVldYWVphYmNkZWZnaGlqa2xtbm9w",
        "  x: y",
    ),
]


def tables(data):
    origin = Origin("", Dialect(Clock(UTC, 1773480000)), masks=True)
    (stream,) = decode(data, 0, None, (True, True), "", 0)
    assert (stream.text, [stream.offset(at) for at in line_starts(stream.text)]) == (
        clean(data),
        line_starts(data),
    )
    assert [stream.position(at) for at in line_starts(data)] == line_starts(stream.text)
    passage = Passage(Anchors(stream, origin.dialect), origin, 0, len(stream.text))
    return RecordTable([passage], headers_only=True), RecordTable([passage])


def said(table):
    arrays = (table.offsets, table.levels, *table.bounds, table.unrecognised, table.crashes)
    texts, codes = table.field("password", table.rows)
    fields = [texts[code] for code in codes if code >= 0]
    records = [table.row(n).record() for n in table.rows]
    return [each.tolist() for each in arrays], fields, records, table.first_lines(table.rows)


def test_both_tables_say_the_same():
    unmasked = 0
    for seed in range(150):
        rng = random.Random(seed)
        headers, messages = rng.choices(HEADERS, [4, 4, 4, 1], k=2), rng.sample(MESSAGES, 6)
        lines = [
            rng.choice(OTHERS) if rng.random() < 0.08 else rng.choice(headers) + rng.choice(messages)
            for _ in range(30)
        ]
        quick, plain = tables("\n".join([*lines, ""]).encode())
        assert said(quick) == said(plain), seed
        unmasked += not quick._is_masked
    assert unmasked > 50


@pytest.mark.parametrize("group_by", ["pattern", "password", "*"])
def test_a_block_that_only_seems_to_lie_outside_the_window_is_masked(tmp_path, group_by):
    early = "2026-03-14T08:00:00.000Z INFO paid\n" * 4000
    (tmp_path / "app.log").write_text(early + "2026-03-14T09:00:00.000Z INFO password=hunterx\n" * 50 + early)
    result = Tools(tmp_path)("log_summary", since="2026-03-14T08:30Z", group_by=group_by)
    assert result["total"] == 50
    assert "hunterx" not in str(result)


@pytest.mark.parametrize("before", ["password:", "password: \\", "mysql -p \\", "token = |", 'secret="open'])
@pytest.mark.parametrize("header", HEADERS)
def test_a_header_is_never_masked(before, header):
    assert mask(f"{before}\n{header}is your password\n".encode()).split(b"\n")[1].startswith(header.encode())
