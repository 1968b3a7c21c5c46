"""One line's template."""

import json
import re

import pytest

from notes_diag.records.formats.memory import Memo
from notes_diag.records.patterns import template
from notes_diag.trust.masking import mask
from tests.formats.samples import HEADS
from tests.formats.test_columns import assert_same

HEADERS = [
    "§",
    "2026-01-02T03:04:05.123+00:00 INFO notes.jobs §",
    "2026-01-02 03:04:05,123 WARN [pool-worker] org.example.v2.Jobs: §",
    "2026-01-02 03:04:05.123  INFO 12 --- [           main] c.e.Jobs      : §",
    "2026-01-02 03:04:05,123 - worker - ERROR - §",
    "2026-01-02 03:04:05,123 MainThread ERROR §",
    "2026-01-02 03:04:05.123 UTC [12] app@db LOG:  §",
    "2026-01-02T03:04:05.123Z\tERROR\tapp/main.go:12\t§",
    "2026-01-02 03:04:05,ERROR,§",
    "20260102-03:04:05:123|Jobs|4711|§",
    "03:04:05.123 [main] DEBUG c.e.Jobs - §",
    "[Fri Jan 02 03:04:05.123 2026] [core:error] [pid 1:tid 2] §",
    "[2026-01-02 03:04:05] production.ERROR: §",
    "[01.02 03:04:05] 7z.exe - §",
    "E0102 03:04:05.123456    1234 server.go:12] §",
    "I, [2026-01-02T03:04:05.123 #12]  INFO -- : §",
    "1:M 02 Jan 2026 03:04:05.123 * §",
    "Jan  2 03:04:05 web cron(pam_unix)[12]: §",
    "Jan  2 03:04:05 web Some App[12]: §",
    "Jan  2 03:04:05 web kernel: [  12.123456] §",
    "Jan  2 03:04:05 web app[12]: 2026-01-02 03:04:05 INFO §",
    "2026-01-02T03:04:05.123456+00:00 web systemd[1]: §",
    "<34>1 2026-01-02T03:04:05.003Z web app 12 ID47 - §",
    "shop 2026-01-02 03:04:05 INFO §",
    "2026-01-02 03:04:05 AEST §",
    "2026-01-02 03:04:05 UTC [12] ann shop My App ERROR:  §",
    "ERROR:root:§",
    "time=2026-01-02T03:04:05Z level=info msg='§' who=bob",
    '{"message":"2026-01-02T03:04:05.1Z [ERROR] §"}',
    "web_1  | 2026-01-02 03:04:05 INFO §",
    'time="2026-01-02T03:04:05Z" level=info msg="§" who=bob',
    '{"time":"2026-01-02T03:04:05Z","level":30,"msg":"§","took":1.5e+3,"who":"bob"}',
    '{"log":"2026-01-02 03:04:05 INFO §\\n","stream":"stdout"}',
]


@pytest.mark.parametrize("header", HEADERS)
def test_the_header_goes(header):
    assert template(header.replace("§", "job 17 failed after 250ms").encode()) == "job <*> failed after <*>"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("got 6f1c2d3e-abcd-4bcd-9abc-abcdefabcdef and deadbeef", "got <*> and <*>"),
        ("open /etc/app.conf or C:\\App\\a.ini or https://example.org/a?b=c", "open <*> or <*> or <*>"),
        ("mail to bob@example.org via mx.example.co.nz", "mail to <*> via <*>"),
        ("link 5c:ab:ff:01:cd:ee is [::1]:80 or db.prod:5432", "link <*> is <*> or <*>"),
        ("freed 1.5 KB of 12 B since Fri Jan 2 03:04:05 2026", "freed <*> of <*> since <*>"),
        ("worker 7 exited with code 137 after 12 s", "worker <*> exited with code 137 after <*>"),
        ("exit status 1, signal 9, exit code 1234", "exit status 1, signal 9, exit code <*>"),
        ("web.service: code=exited, status=2/INVALID", "web.service: code=exited, status=2<*>"),
        ("drop blocks 1, 2, 3 now", "drop blocks <*> now"),
        ('login user=bob agent="a b" reason="bad code"', 'login user=<*> agent=<*> reason="bad code"'),
        ("login password=hunter ok", "login password=<*> ok"),
        ("2026-01-02 03:04:05 INFO token: abc123 was refreshed", "token: <*> was refreshed"),
        ("org.example.v2.BadStateException: row 5", "org.example.<*>.BadStateException: row <*>"),
        ("2026-01-02 03:04:05 got error from peer", "got error from peer"),
        ("2026-01-02 03:04:05 [FAILED] mount data", "[FAILED] mount data"),
        ("2026-01-02 03:04:05 nginx.service started", "nginx.service started"),
        ("request method=GET path=/a status=200 took=200", "request method=GET path=/a status=200 took=<*>"),
        (
            '10.0.0.1 - bob [02/Jan/2026:03:04:05 +0000] "GET /a HTTP/1.1" 500 200 "-" "curl"',
            "GET /a status=500",
        ),
        (
            '::1 - - [02/Jan/2026:03:04:05 +0000] "PUT /v2/cart/7?a=b HTTP/1.1" 201 2',
            "PUT /v2/cart/<*> status=201",
        ),
        ('{"msg":"done","status":503,"req":{"url":"/cart/7?a=b"}}', "done status=503 route=/cart/<*>"),
        ('sent path="/cart/7" status=503', "sent path=/cart/<*> status=503"),
        ('{"msg":"done","status":503,"method":"PUT","bytes":200}', "done method=PUT status=503"),
        ('{"ts":1,"queue":"mail","size":5}', "queue=mail size=<*>"),
        ('{"msg":"\\u0441\\u0431\\u043e\\u0439 5"}', "сбой <*>"),
        ('{"msg":"cut off 5', '{"msg":"cut off <*>'),
        ("用户123登录失败", "用户<*>登录失败"),
        ("bell \x07 and \u202e", "bell \\x07 and \\u202e"),
        ("", "<*>"),
    ],
)
def test_what_varies(line, expected):
    assert template(mask(line.encode())) == expected


@pytest.mark.parametrize(("line", "message"), [(head[0], head[3]) for head in HEADS], ids=range(len(HEADS)))
def test_no_word_of_a_message_goes_with_the_header(line, message):
    words = {word for word in message.split() if word.isalpha()}
    assert words <= set(re.findall(r"\w+", template(line.encode())))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"exc_info": 'Traceback (most recent call last):\n  File "a.py", line 1\nS3Error: no'}, "S3Error"),
        (
            {"stack_trace": "a.AppException: x\n\tat a.B.c(B.java:1)\nCaused by: java.io.IOException: y"},
            "java.io.IOException",
        ),
        ({"err": {"type": "Error", "stack": "TypeError: x\n    at f (/a.js:1:2)"}}, "TypeError"),
        ({"stacktrace": ["java.io.IOException: gone", "\tat a.B.c(B.java:1)"]}, "java.io.IOException"),
        ({"error": {"type": "PoolTimeout"}}, "PoolTimeout"),
        ({"exception": "KeyError: 'a'"}, "KeyError"),
        ({"exc_info": None, "error": {"type": "no such thing"}}, ""),
    ],
)
def test_an_exception_in_a_field_ends_the_template(fields, cause):
    line = json.dumps({"msg": "job 7 failed", **fields}).encode()
    assert template(line) == f"job <*> failed :: {cause}".removesuffix(" :: ")
    assert_same([line, b'level=error msg="job 7 failed" err.type=Http2Error'] * 20)


def test_a_long_line_is_cut():
    found = template(b"word " * 200_000)
    assert found.endswith("word…")
    assert len(found) <= 301


def test_the_memory_of_answers_is_bounded():
    memo = Memo(str.upper)
    assert all(memo[f"a{n}" * 1000] == f"A{n}" * 1000 for n in range(5000))
    assert sum(map(len, memo)) < 8 << 20
