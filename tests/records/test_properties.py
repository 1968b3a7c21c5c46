"""What holds for any log. The logs are the recorded ones, and seeded mixtures of their lines."""

import json
import random

import pytest

from tests.records.logs import RECORDED, SYSLOG_HEADERS, WRAPPERS, records, tools_for

LOGS = [log for log in sorted(RECORDED.rglob("*.log")) if log.stat().st_size and "pods" not in log.parts]
CRASHES = [log for log in LOGS if "crashes" in log.parts]
SERVICES = [log for log in LOGS if log not in CRASHES]
AWKWARD = ['relation "orders"', "C:\\data\\new", "a=1&b=<2>", "чай и 🍪", "tab\there", "/api/pay", "\u2028"]


def mixture(seed):
    """Stretches of real logs, cut at any line, and JSON as different encoders write it."""
    rng, lines = random.Random(seed), []
    for _ in range(12):
        source = rng.choice(LOGS).read_bytes().splitlines(True)
        start = rng.choice((0, rng.randrange(len(source))))
        lines += source[start : start + rng.randrange(1, 30)]
        item = {"time": "2026-03-14T09:00:01Z", "level": "warn", "msg": " ".join(rng.sample(AWKWARD, 3))}
        text = json.dumps(item, ensure_ascii=rng.random() < 0.5, indent=rng.choice((None, None, 2))) + "\n"
        lines += text.replace("/", rng.choice(("/", "\\/"))).encode().splitlines(True)
    return lines


def answers(folder, text, block):
    tools = tools_for(folder, text, block=block)
    found = tools.everything(limit=200)
    groups = [
        sorted((group["key"], group["count"]) for group in tools.everything("log_summary", limit=200, **ask))
        for ask in ({}, {"level": "error", "group_by": "level"}, {"text": "error", "exclude": "at "})
    ]
    return [(match["text"], match.get("level")) for match in found], groups


@pytest.mark.parametrize("source", [*range(4), *SERVICES, "crashes"], ids=lambda source: str(source)[-32:])
@pytest.mark.one_in(2)
def test_a_log_gives_the_same_answers_however_it_is_wrapped(tmp_path, source):
    if isinstance(source, int):
        lines = mixture(source)
    elif source == "crashes":
        lines = b"".join(log.read_bytes() for log in CRASHES).splitlines(True)
    else:
        lines = source.read_bytes().splitlines(True)[-50:]
    rng = random.Random(len(lines))
    expected = answers(tmp_path / "bare", b"".join(lines), 1 << 20)
    assert expected[0]
    for name, wrap in WRAPPERS.items():
        assert answers(tmp_path / name, wrap(lines, rng), rng.choice((4096, 1 << 20))) == expected, name


@pytest.mark.parametrize("header", SYSLOG_HEADERS)
def test_syslog_is_framed_alike_in_blocks_of_any_size(tmp_path, header):
    text = SYSLOG_HEADERS[header](mixture(header))
    assert answers(tmp_path, text, 700) == answers(tmp_path, text, 1 << 20)


@pytest.mark.parametrize("wrapper", ["bare", *WRAPPERS])
def test_any_part_of_a_record_finds_it(tmp_path, wrapper):
    rng = random.Random(wrapper)
    lines = mixture(wrapper)
    stored = WRAPPERS[wrapper](lines, rng) if wrapper in WRAPPERS else b"".join(lines)
    tools = tools_for(tmp_path, stored)
    whole = [match for match in records(tmp_path, stored) if not match.keys() & {"clipped", "escaped"}]
    objects = [match for match in whole if match["text"].startswith("{") and "warn" in match["text"]]
    spellings = [
        (match, rng.choice(match["text"].split("\n"))) for match in rng.choices(whole, k=20) + objects
    ]
    spellings += [(match, json.JSONDecoder().raw_decode(match["text"])[0]["msg"]) for match in objects]
    for match, line in spellings:
        start = rng.randrange(len(line) + 1)
        if (part := line[start : start + rng.randrange(4, 40)]).strip():
            found = tools.everything(text=part, case_sensitive=rng.random() < 0.5, limit=200)
            assert match["offset"] in [each["offset"] for each in found], part
