# ruff: noqa: E501
"""What a file's other lines, its header row or the policy say about how to read a line."""

import json
import pickle
import time
from datetime import UTC, datetime
from random import Random

import pytest

from notes_diag.records.formats import LEVELS, Clock
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.patterns import template
from notes_diag.trust.policy import SetupError, load_policy
from tests.formats.samples import LINES
from tests.formats.test_columns import assert_same
from tests.formats.variations import varied

CLOCK = Clock(UTC, datetime(2026, 6, 20, tzinfo=UTC).timestamp())


def detect(text, declared=None, clock=CLOCK, ends=1 << 16, archive=False):
    data = text.encode()
    head = data[: data.rfind(b"\n", 0, ends) + 1]
    tail = b"" if archive else data[data.rfind(b"\n", 0, max(len(data) - ends, 0)) + 1 :]
    lines = data.splitlines(keepends=True)
    blocks = [b"".join(lines[at : at + 7]) for at in range(0, len(lines), 7)]
    return Dialect.detect(clock, head, lambda: tail, declared, lambda: blocks)


def read(text, *names, **options):
    """For each line that is no heading: its time, level and the named fields. Blocks must agree."""
    dialect, lines, random = detect(text, **options), text.encode().splitlines(), Random(0)
    damaged = [varied(random, line) for line in (lines[:6] * 8)]
    assert_same(lines * 3 + damaged + LINES[::9], dialect, ["status", "route", "id", *names])
    rows = []
    for line in lines:
        if not dialect.is_heading(line) and dialect.starts_record(line):
            header, fields = dialect.header(line), dialect.fields(line)
            shown = header.time and f"{datetime.fromtimestamp(header.time / 1e6, UTC):%y-%m-%d %H:%M}"
            rows.append((shown, LEVELS[header.level], *map(fields.get, names)))
    return rows


def days(*dates, **options):
    text = "".join(
        f"{date}{'' if ':' in date else ' 09:00'}:01 INFO due 25/12/2026 10:00\n" for date in dates
    )
    return [row[0] and row[0][:8] for row in read(text, **options)]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (["03/14/2026", "04/02/2026"], ["26-03-14", "26-04-02"]),
        (["04/02/2026", "14/02/2026"], ["26-02-04", "26-02-14"]),
        (["04-02-2026", "14-02-2026"], ["26-02-04", "26-02-14"]),
        (["4/2/26", "4/13/26"], ["26-04-02", "26-04-13"]),
        (["04/02/2026", "05/02/2026"], [None, None]),
        (["04/02/2026 23:59", "05/02/2026 00:01"], ["26-02-04", "26-02-05"]),
        (["03/11/2026", "04/01/2026", "04/09/2026"], ["26-03-11", "26-04-01", "26-04-09"]),
        (["13/02/2026", "02/14/2026", "03/04/2026"], ["26-02-13", "26-02-14", None]),
    ],
)
def test_other_lines_settle_day_against_month(dates, expected):
    assert days(*dates) == expected


def test_the_files_time_settles_a_single_day():
    assert days("04/02/2026", clock=Clock(UTC, datetime(2026, 2, 4, 10, tzinfo=UTC).timestamp())) == [
        "26-02-04"
    ]


@pytest.mark.parametrize("archive", [False, True])
def test_the_date_that_settles_may_be_in_the_middle(archive):
    found = days(*["01/02/2026"] * 10, *["20/02/2026"] * 10, *["01/03/2026"] * 10, ends=200, archive=archive)
    assert (found[0], found[-1]) == ("26-02-01", "26-03-01")


@pytest.mark.parametrize(
    ("messages", "levels"),
    [
        (["info paid", "error declined", "debug n=1"], ["info", "error", "debug"]),
        (["Error declined", "Warning slow"], ["error", "warning"]),
        (["http: panic serving a"] * 3, ["", "", ""]),
        (["error connecting", "listening on 80", "done"], ["", "", ""]),
        (["info sent", "error connecting", "listening on 80", "done"], ["info", "", "", ""]),
    ],
)
def test_a_plain_word_is_a_level_only_in_a_column_of_them(messages, levels):
    text = "".join(f"2026-03-14 09:00:01 {message}\n" for message in messages)
    assert [row[1] for row in read(text)] == levels


@pytest.mark.parametrize(
    "text",
    [
        "took,status,message,level,time\n12.5,502,declined id=7,ERROR,2026-03-14 09:00:01\n",
        'Report of 2026-03-15 10:00\n\nTook;Status;Message;Level;Time (UTC);took\n;;;;\nx;502;"declined; ""x"" id=7";error;14.03.2026 9:00;12,5\n',
        'sep=,\n"Date","Time","Kind","took","Status Code","Text"\n"3/14/2026","9:00:01 AM","Error","12.5","502","id=7 and\nmore"\n',
        "when\ttook\tstatus\tmsg\n1773478801\t12.5\t502.0\tsee\tid=7\n",
        "time,status,took,message\n,-,-,\n46095.3750115741,502,12.5,id=7\nTotal,502,12.5,\n",
        "took, status, timestamp, message, note\n12.5, 502, 2026-03-14T09:00:01Z, id=7\n",
    ],
)
def test_a_table_is_read_by_its_header_row(text):
    assert read(text, "took", "status", "id") == [("26-03-14 09:00", "error", "12.5", "502", "7")]


@pytest.mark.parametrize(
    ("mark", "cell", "value"),
    [(",", "1,207.5", "1207.5"), (",", "1,207", "1,207"), (";", "1.207,5", "1207.5"), (";", "a,b", "a,b")],
)
def test_a_spreadsheets_numbers(mark, cell, value):
    assert read(f'level{mark}status{mark}took\ninfo{mark}200{mark}"{cell}"\n', "took") == [
        (None, "info", value)
    ]


def test_a_tables_message_may_be_a_log_line():
    text = "timestamp,message\n1773478801000,2026-03-14 09:00:01 WARN job 7 is slow\n"
    assert read(text) == [("26-03-14 09:00", "warning")]
    assert template(text.encode().splitlines()[1], detect(text)) == "job <*> is slow"


@pytest.mark.parametrize(
    "first", ["Hello, world", "Starting, please wait, almost there", "no time, no level"]
)
def test_prose_is_no_header_row(first):
    assert not detect(
        f"{first}\n2026-03-14 09:00:01,100 INFO paid\n2026-03-14 09:00:02,100 INFO paid\n"
    ).layouts


@pytest.mark.parametrize(("header", "gap"), [("time,level,", ","), ("#Fields: date time ", " ")])
def test_no_row_stalls_a_wide_table(header, gap):
    dialect = detect(header + gap.join(f"c{nth}" for nth in range(200)) + "\n")
    assert dialect.layouts
    assert not dialect.own_layout(gap.join(["2026-03-14", *['"1"'] * 250]).encode())


def test_a_forged_header_in_a_logs_middle_names_nothing():
    assert not detect("starting\n2026-03-14 09:00:01 INFO paid\n#Fields: a b c d\n").layouts


IIS = "#Software: Microsoft Internet Information Services 10.0\n#Date: 2026-03-14 09:00:00\n#Fields: date time {}\n"


@pytest.mark.parametrize(("ends", "archive"), [(1 << 16, False), (400, False), (400, True)])
def test_iis_may_change_its_columns(ends, archive):
    first = IIS.format("c-ip cs-method cs-uri-stem sc-status sc-bytes time-taken")
    first += "2026-03-14 09:00:01 192.0.2.1 GET /a/7 200 404 31\n" * 20
    second = IIS.format("cs-method cs-uri-stem c-ip sc-bytes sc-status time-taken")
    second += "2026-03-14 10:00:01 GET /b 192.0.2.2 404 500 32\n" * 20
    third = IIS.format("cs-method cs-uri-stem c-ip sc-status sc-bytes time-taken")
    third += "2026-03-14 11:00:01 GET /c 192.0.2.3 404 500 33\n" * 20
    clock = Clock(datetime.strptime("+0300", "%z").tzinfo, CLOCK.modified)
    rows = read(
        first + second + third, "client", "route", "duration", ends=ends, archive=archive, clock=clock
    )
    assert rows == [
        *[("26-03-14 09:00", "info", "192.0.2.1", "/a/<*>", "31ms")] * 20,
        *[("26-03-14 10:00", "error", "192.0.2.2", "/b", "32ms")] * 20,
        *[("26-03-14 11:00", "warning", "192.0.2.3", "/c", "33ms")] * 20,
    ]


def test_cloudfront_has_tabs_and_seconds():
    text = "#Version: 1.0\n#Fields: date time x-edge-location c-ip cs-method cs-uri-stem sc-status cs(User-Agent) time-taken\n"
    text += "2026-03-14\t09:00:01\tAAA1\t2001:db8::1\tGET\t/a\t503\tprobe%201\t0.120\n"
    assert read(text, "x-edge-location", "user_agent", "time-taken", "duration") == [
        ("26-03-14 09:00", "error", "AAA1", "probe%201", "0.120", "0.120s")
    ]


@pytest.fixture
def declare(tmp_path):
    def load(**entry):
        (tmp_path / "policy.json").write_text(json.dumps({"formats": {"*": entry}}))
        return pickle.loads(pickle.dumps(load_policy(str(tmp_path / "policy.json")).formats["*"]))

    return load


@pytest.mark.parametrize(
    ("time_format", "stamp"),
    [
        ("%d/%m/%Y %H:%M:%S", "02/04/2026 09:00:01"),
        ("%y%m%d-%H%M%S.%f", "260402-090001.25"),
        ("%A, %B %e %Y at %I:%M %p %z", "Thursday, April  2 2026 at 11:00 AM +0200"),
        ("%Y/%j %T", "2026/092 09:00:01"),
        ("@%s", "@1775120401"),
    ],
)
def test_a_declared_regex_wins(declare, time_format, stamp):
    declared = declare(
        regex=r"^(?P<time>.+?) <(?P<level>\w+)> (?P<счёт>\w+) (?P<message>.*)", time_format=time_format
    )
    text = f"{stamp} <warn> Тверь ERROR 7 times id=7\n  at x\n2026-03-14 09:00:01 INFO other\n"
    assert read(text, "счёт", "id", declared=declared) == [
        ("26-04-02 09:00", "warning", "Тверь", "7"),
        ("26-03-14 09:00", "info", None, None),
    ]


def test_a_declared_nginx_format(declare):
    declared = declare(
        nginx='$http_x_forwarded_for [$time_local] "$request" $status ${upstream_response_time} $request_time $host$request_uri id=$request_id'
    )
    text = '192.0.2.1, 10.0.0.1 [14/Mar/2026:10:00:01 +0100] "GET /a/7?b HTTP/1.1" 502 0.5, 0.1 : 0.2 0.801 shop/a/7?b id=ab\n'
    names = ("client", "route", "upstream_response_time", "request_time", "duration", "host", "id")
    assert read(text, *names, declared=declared) == [
        ("26-03-14 09:00", "error", "192.0.2.1", "/a/<*>", "0.5, 0.1 : 0.2", "0.801", "0.801s", "shop", "ab")
    ]
    assert template(text.encode().strip(), detect(text, declared)) == "GET /a/<*> status=502"


@pytest.mark.parametrize(
    "regex", [r"(?P<a>(a|aa)+)$", r"(?P<a>(a|aa)+)$|(?P<b>.*)", r"(?P<a>.*a.*a.*a.*a.*a)c"]
)
def test_no_line_stalls_a_declared_regex(declare, regex):
    dialect, started = detect("x\n", declare(regex=regex)), time.process_time()
    for line in (b"a" * 60 + b"!", b"a" * 1_000_000 + b"!"):
        assert dialect.header(line).time is None
    assert time.process_time() - started < 5  # without the guards, it would take years


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, "regex, nginx, timezone, keys or levels"),
        ({"timezone": "CEST"}, "an IANA zone"),
        ({"keys": {"lvl": "sev"}}, "The keys there are: time, level, message"),
        ({"levels": {"Er": "Err"}}, '"trace" or'),
        ({"regex": "(?P<a>.)", "keys": {"time": "b"}}, "the regex's groups"),
        ({"regex": "(?P<a>.)", "nginx": "$status"}, "either regex or nginx"),
        ({"regexp": "x"}, "Did you mean regex"),
        ({"regex": "(?P<a>"}, "valid regular expression"),
        ({"regex": "a)(?P<a>b"}, "valid regular expression"),
        ({"regex": "(?P<a>.)(?=x)"}, "look-arounds"),
        ({"regex": "(.*)"}, "named group"),
        ({"regex": "(?P<a>.)", "time_format": "%T"}, "a group time"),
        ({"regex": "(?P<time>.)", "time_format": "%Q"}, "made of %% %A"),
        ({"regex": "(?P<time>.)", "time_format": "yyyy-MM-dd"}, "%H and %M"),
        ({"regex": "(?P<time>.)", "time_format": "%Y-%M-%d %H:%M"}, "each part of the time once"),
        ({"nginx": "combined"}, "a variable"),
        ({"nginx": "log_format main '$status';"}, "without log_format"),
        ({"nginx": "$pid$status"}, "text between"),
    ],
)
def test_a_bad_format_stops_the_start(declare, entry, cause):
    with pytest.raises(SetupError, match=rf"formats \(entry 1\).*{cause}"):
        declare(**entry)
