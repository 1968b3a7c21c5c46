"""Seeded logs and queries that are awkward in every way at once."""

import json
from datetime import UTC, datetime

from notes_diag.records.frame.crashes import KINDS
from tests.logs.reference import CONDITIONS

WORDS = [
    *("disk", "Disk", "DISK", "timeout", "refused", "ошибка", "Ошибка", "Straße", "STRASSE", "a", "ab", "12"),
    *(
        "x\u2028y",
        "x\ry",
        "\x0c",
        "*",
        "***",
        "caf\udce9",
        '"disk"',
        "C:\\disk",
        "di\x1b[1msk\x1b[0m",
        "refusal 1234567",
    ),
    *("disk\xa0timeout", "ab\u202f12", "GET /a 503", "200 GET http://a/b"),
    *("took=12ms", "took=1.5s", "took=730ms", "took=soon", "id=abcdef99", "id=ab99"),
    # Credentials, some of which hide a level or a field.
    *("password=hunter2", "password=disk", "Cookie: sid=abc123; level=error", "Cookie: a=b; status=503"),
]
LITERALS = [
    *(
        "disk",
        "DISK",
        "ошибка",
        "strasse",
        "a",
        "hunter2",
        "password=***",
        "*",
        "d=*",
        "k t",
        "zzz",
        '"disk"',
    ),
    *("C:\\disk", "refusal 1234567", "timeout", "KeyError", "absent from all"),
    *("disk timeout", "disk\xa0timeout", '"m":"disk'),
]
REGEXES = [
    *(
        r"^  at",
        r"disk$",
        r"\bab\b",
        r"(timeout|refused) disk",
        r"\d\d[a-z]",
        r"^$",
        r"k\s+2",
        r"ошиб\w+",
        r"a*",
    ),
    *(r"password=(hunter2|\*)", r"password=...( |$)", r"time(out)? [^x]", r"\Adisk", r"status=5\d\d", r"k.t"),
]
TRACE = ["Traceback (most recent call last):", '  File "job.py", line 9, in <module>', "KeyError: 1"]
SEVERAL_LINES = [
    *(kind.sample.split("\n") for kind in KINDS),
    ["Mar 01, 2026 10:20:00 AM Till pay", "SEVERE: disk refused", "java.io.IOException: disk"],
    ["2026-03-01 10:20:00 UTC [7] ERROR:  timeout", "2026-03-01 10:20:00 UTC [7] STATEMENT:  disk"],
    ["# Time: 2026-03-01T10:20:00Z", "# Query_time: 2.5", "SELECT disk;"],
]
SEVERAL_LINES += [
    ["\r 10%|# | 1/10\r 20%|## | 2/10\r2026-03-01 10:20:00 ERROR disk"],
    ["Mär  1 10:20:00 web-1 shop[7]: disk", "<14>Mar  1 10:21:00 web-1 shop[7]: ERROR timeout"],
]
SYSLOG = "2026-03-01T10:20:00.000000+00:00 web-1 shop[7]: "


def _lines(rng):
    shaped, tidy = rng.random() < 0.8, rng.random() < 0.4
    for number in range(rng.choice([0, 1, 3, 40, 150])):
        message = " ".join(
            rng.choices([x for x in WORDS if x.isascii()] if tidy else WORDS, k=rng.randrange(5))
        )
        level = rng.choice(["INFO", "INFO", "WARN", "ERROR", "request"])
        stamp = f"2026-03-01T10:{rng.choice([number // 3] * 30 + [0, 59]):02}:00Z"
        status = rng.choice([" status=200", " status=503", ""])
        kind = rng.random() * (0.7 if tidy else 1) if shaped else rng.uniform(0.69, 1)
        if kind < 0.6:
            yield [f"{stamp} {level} {message}{status}"]
        elif kind < 0.67:
            members = {
                "time": stamp,
                "level": level,
                "status": rng.choice([200, 500]),
                "m": message.replace("\udce9", ""),
            }
            yield json.dumps(
                members, indent=rng.choice([None] * 5 + [1]), ensure_ascii=rng.random() < 0.5
            ).split("\n")
        elif kind < 0.71:
            lines = rng.choice([TRACE, TRACE, *SEVERAL_LINES])
            yield [SYSLOG + line for line in lines] if rng.random() < 0.2 else lines
        elif kind < 0.73 and shaped:
            yield [f"[ERROR] {message}"]
        else:
            yield [rng.choice(["  at ", "", "", ""]) + message] * rng.choice([1, 1, 1, 12, 30])


def _enveloped(rng, records, kind):
    """Two streams, whose lines are split at random and interleave."""
    parts = {"stdout": [], "stderr": []}
    for number, lines in enumerate(records):
        stream = rng.choice(["stdout", "stdout", "stderr"])
        for line in lines:
            line = line.replace("\udce9", "")
            cuts = sorted(rng.sample(range(1, len(line)), 2)) if len(line) > 2 and rng.random() < 0.1 else []
            for start, end in zip([0, *cuts], [*cuts, None], strict=True):
                parts[stream].append((number + rng.random(), line[start:end], end is None))
    while any(parts.values()):
        stream = min(filter(parts.get, parts), key=lambda each: parts[each][0][0] + 2 * rng.random())
        number, text, whole = parts[stream].pop(0)
        time = f"2026-03-01T10:{int(number) // 3:02}:00.000000001Z"
        if kind == "docker":
            yield json.dumps(
                {"log": text + "\n" * whole, "stream": stream, "time": time}, separators=(",", ":")
            )
        else:
            yield f"{time} {stream} {'F' if whole else 'P'} {text}"


def _replies(rng, records):
    """Some records as they are, among API replies that hold the others."""
    while records:
        some, records = records[: (size := rng.choice([1, 3, 30]))], records[size:]
        texts = ["\n".join(lines).replace("\udce9", "")[:200] for lines in some]
        hits = [{"_index": "a", "_source": {"level": "info", "message": text}} for text in texts]
        values = [[f"17723592{n:02}000000000", text] for n, text in enumerate(texts)]
        reply = rng.choice(
            [{"hits": {"hits": hits}}, {"streams": [{"stream": {"id": "ab99"}, "values": values}]}]
        )
        yield json.dumps(reply, indent=rng.choice([None, 1])).split("\n")
        yield from some * (
            rng.random() < 0.3 and some[0][0][:1].isalnum()
        )  # or it would go on with the reply


def random_log(rng):
    records, kind = list(_lines(rng)), rng.choice(["", "", "", "docker", "cri"])
    records = list(_replies(rng, records)) if not kind and rng.random() < 0.3 else records
    lines = list(_enveloped(rng, records, kind)) if kind else [line for each in records for line in each]
    ending = rng.choice(["\n", "\n", "\n" if kind else "\r\n", "\n" if kind else "\r"])
    text = ending.join(lines) + rng.choice([ending, ending, ""]) * bool(lines)
    return text.encode(errors="surrogateescape")


def random_query(rng):
    """As the reference takes it, and as the tools do."""
    regex = rng.random() < 0.4
    texts = REGEXES if regex else LITERALS
    query = {"regex": regex, "case_sensitive": rng.random() < 0.3}
    query["text"] = rng.choice(texts) if rng.random() < 0.5 else ""
    query["exclude"] = rng.choice(texts) if rng.random() < 0.15 else ""
    query["level"] = rng.choice(["", "", "", "warning", "fatal"])
    query["where"] = rng.choice(list(CONDITIONS)) if rng.random() < 0.2 else ""
    arguments = dict(query)
    if rng.random() < 0.3:
        first = rng.randrange(30)
        ends = [
            datetime(2026, 3, 1, 10, minute, tzinfo=UTC) for minute in (first, first + rng.randint(1, 29))
        ]
        query["window"] = [int(end.timestamp()) * 10**6 for end in ends]
        arguments["since"], arguments["until"] = (end.isoformat() for end in ends)
    return query, arguments
