"""Where a crash begins and ends, what level it gets, and whose it is."""

import pytest

from notes_diag.records.frame.crashes import KINDS, openings
from notes_diag.records.frame.exceptions import root_exception
from tests.records.logs import RECORDED, SYSLOG_HEADERS, records, tools_for, truth

CRASHES = truth("crashes")["crashes"]
BEFORE = "2026-03-14 09:00:01 INFO serving\n"
AFTER = "2026-03-14 09:01:01 INFO starting\n"
HANDLED = 'Traceback (most recent call last):\n  File "pay.py", line 7, in charge\nKeyError: 1\n'
# These two have lines that only a following header shows to be theirs.
NEED_HEADERS = ("python-lines.log", "node-memory.log")


def from_the_top(source):
    return HANDLED.replace("in charge\n", f"in <module>\n    {source}\n")


def lines_of(crash):
    return (RECORDED / "crashes" / "logs" / crash["log"]).read_bytes().splitlines(True)


def outline(found):
    return [(match.get("level"), match["text"].count("\n") + 1) for match in found]


def check(tools, crash):
    (group,) = tools("log_summary", level="warning")["matches"]
    (match,) = tools("log_search", text=crash["text"], level="warning")["matches"]
    assert (group["count"], match["level"]) == (1, crash["level"])
    assert group["key"].partition(" :: ")[2] == crash["exception"]


@pytest.mark.parametrize("crash", CRASHES, ids=lambda crash: crash["log"])
def test_a_real_crash(tmp_path, crash):
    lines = lines_of(crash)
    tools = tools_for(tmp_path, b"".join(lines))
    check(tools, crash)
    before, its_own, _ = tools.everything()
    assert its_own["time"] == before["time"]
    assert its_own.get("clipped") or its_own["text"] == b"".join(lines[1:-1]).decode().strip("\n")
    check(tools_for(tmp_path / "pasted", b"".join(lines).replace(b"\n", b"  \r\n")), crash)
    if crash["log"] not in NEED_HEADERS:
        plain = [b"packing a parcel\n"] * 150
        check(tools_for(tmp_path / "headless", b"".join(plain + lines[1:-1] + plain)), crash)
        for name, wrap in SYSLOG_HEADERS.items():
            check(tools_for(tmp_path / name, wrap(lines)), crash)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.sample[:40])
def test_each_kind_takes_its_sample(tmp_path, kind):
    assert KINDS[openings().match(kind.sample.encode() + b"\n").lastindex - 1] is kind
    _, crash, _ = records(tmp_path, f"{BEFORE}{kind.sample}\n{AFTER}")
    assert crash["text"] == kind.sample and crash["level"] in ("warning", "error", "fatal")


@pytest.mark.parametrize(
    ("line", "trace", "expected"),
    [
        ("ERROR charge failed", HANDLED, [("error", 4)]),
        ("WARNING retrying", HANDLED, [("warning", 4)]),
        ("INFO charged", HANDLED, [("info", 1), ("error", 3)]),
        ("charged", HANDLED, [(None, 1), ("error", 3)]),
        ("ERROR charge failed", HANDLED * 2, [("error", 4), ("error", 3)]),
        ("ERROR charge failed", from_the_top("main()"), [("error", 5)]),
        ("WARNING retrying", from_the_top("main()"), [("warning", 1), ("fatal", 4)]),
        ("WARNING retrying", from_the_top("import yaml"), [("warning", 5)]),
        ("ERROR charge failed", from_the_top("sys.exit(main())"), [("error", 1), ("fatal", 4)]),
        ("ERROR charge failed", HANDLED + "Killed\n", [("error", 4), ("fatal", 1)]),
        ("ERROR charge failed", "panic: no till\n", [("error", 1), ("fatal", 1)]),
        ("WARNING slow", f"Internal Server Error: /pay\n{HANDLED}", [("warning", 1), ("error", 4)]),
        ("INFO charged", "Segmentation fault\n" * 2, [("info", 1), ("fatal", 1), ("fatal", 1)]),
        (
            "INFO charged",
            "Killed 3 idle workers\nAborted transfers: 0\n",
            [("info", 1), (None, 1), (None, 1)],
        ),
        (
            "INFO charged",
            "Parse error: no closing quote\nAssertion failed: sum > 0\n",
            [("info", 1), (None, 1), (None, 1)],
        ),
        ("INFO retrying: Error: no till", "    at pay (/app/a.js:1:6)\n", [("info", 2)]),
        ("INFO of another thread", '  File "a.py", line 7, in f\nKeyError: 1\n', [("info", 1), ("error", 2)]),
        ("http: panic serving 192.0.2.1:5", "goroutine 5 [running]:\nmain.f()\n\t/a.go:1\n", [("error", 4)]),
    ],
)
def test_whose_trace_it_is(tmp_path, line, trace, expected):
    assert outline(records(tmp_path, f"{BEFORE}2026-03-14 09:00:01 {line}\n{trace}")[1:]) == expected


def test_a_request_has_no_trace(tmp_path):
    request = '192.0.2.1 - - [14/Mar/2026:09:00:01 +0000] "GET /a HTTP/1.1" 404 2\n'
    assert outline(records(tmp_path, request + HANDLED)) == [("warning", 1), ("error", 3)]


@pytest.mark.parametrize(
    "rest",
    [
        "\tat shop.Till.pay(Till.java:8)\nCaused by: java.io.IOException: gone\n\t... 2 more\n",
        '    charge()\n  File "pay.py", line 7, in charge\nKeyError: 1\n',
    ],
)
def test_a_log_that_starts_inside_a_trace(tmp_path, rest):
    assert outline(records(tmp_path, rest + AFTER)) == [("error", 3), ("info", 1)]


@pytest.mark.parametrize(
    "line",
    [
        "NOTICE: PHP message: PHP Fatal error:  Uncaught Error: no till in /app/pay.php:2",
        "[1]    412 segmentation fault (core dumped)  ./till",
        "[1]+  Killed                  ./till",
        "*** stack smashing detected ***: terminated",
        "==412==ERROR: AddressSanitizer: heap-use-after-free on address 0x60",
        "Assertion failed: sum > 0 (till.c: pay: 8)",
        "till[412]: segfault at 0 ip 000055d0 sp 00007ffd error 4 in till[55d0+1000]",
        "Out of memory: Killed process 412 (till) total-vm:204800kB",
        "Mar 14 09:00:01 web-1 kernel: till[412]: segfault at 0 ip 000055d0 sp 00007ffd error 4",
        "Mar 14 09:00:01 web-1 kernel: [ 12.500000] Out of memory: Killed process 412 (till)",
        "[14-Mar-2026 09:00:01 UTC] PHP Fatal error:  Allowed memory size of 8 bytes exhausted",
    ],
)
def test_a_crash_of_one_line(tmp_path, line):
    plain = "packing a parcel\n" * 150
    for name, text in {"headed": f"{BEFORE}{line}\n{AFTER}", "headless": f"{plain}{line}\n{plain}"}.items():
        (match,) = tools_for(tmp_path / name, text).everything(level="fatal")
        assert match["text"].partition("\n")[0] == line


def test_syslog_joins_only_one_writers_trace(tmp_path):
    messages = [
        ("shop[1]", "2026-03-14 09:00:01 ERROR charge failed"),
        *(("shop[1]", line) for line in HANDLED.splitlines()),
        ("shop[1]", "  indented, but no frame"),
        ("cron[2]", "started"),
        ("shop[1]", "served"),
        ("till[3]", "Segmentation fault (core dumped)"),
        ("sudo", "    root : COMMAND=/bin/true"),
    ]
    text = "".join(f"Mar 14 09:00:01 web-1 {writer}: {message}\n" for writer, message in messages)
    assert outline(records(tmp_path, text)) == [("error", 5), (None, 1), (None, 1), ("fatal", 1), (None, 1)]
    assert tools_for(tmp_path, text)("log_summary", level="fatal", where="program=till")["total"] == 1


def test_unknown_lines_are_counted_when_a_filter_leaves_them_out(tmp_path):
    tools = tools_for(
        tmp_path, f"{BEFORE.replace('INFO', 'WARN')}something odd\n  indented\nand more\n{AFTER}{HANDLED}"
    )
    assert tools("log_summary", level="error")["coverage"]["unrecognised_lines"] == 2
    assert not tools("log_summary", level="info")["coverage"].get("unrecognised_lines")


def test_traces_that_differ_only_in_their_class_are_told_apart(tmp_path):
    classes = ("Http403Error", "Http404Error", "Http403Error")
    text = "".join(
        f"2026-03-14 09:00:01 ERROR failed\n{HANDLED.replace('KeyError', name)}" for name in classes
    )
    groups = tools_for(tmp_path, text)("log_summary")["matches"]
    assert {group["key"].split(" :: ")[1]: group["count"] for group in groups} == {
        "Http403Error": 2,
        "Http404Error": 1,
    }


@pytest.mark.parametrize(
    ("text", "root"),
    [
        ("a.B: x\n\tat a.C.d(C.java:1)\n\tSuppressed: a.E: y\n\tCaused by: a.F: z\n\t\t... 1 more", "a.B"),
        ("System.AException: x ---> System.BException: y\r\n   at A.B()\r\n", "System.BException"),
        ("fail: Shop[1]\n      System.IO.IOException: x\n         at A.B()", "System.IO.IOException"),
        ("ERROR failed: SequelizeConnectionError: x\n    at pay (/a.js:1:6)", "SequelizeConnectionError"),
        ("E, [1] ERROR -- : no funds (Shop::Declined)\npay.rb:3:in 'charge'", "Shop::Declined"),
        ("NoMethodError (undefined method):\n\napp/cart.rb:5:in 'total'", "NoMethodError"),
        ('{"exception":"[object] (PDOException(code: 2002): refused', "PDOException"),
        ("panic: no till\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:1", ""),
        ("the payment failed\nError: no funds", ""),
    ],
)
def test_root_exception(text, root):
    assert root_exception(text.encode()) == root
