"""With no field names in the policy, each shipper's layout is found from its index. The data is made up."""

import pytest

from notes_diag.sources.opensearch import OpenSearchPolicy
from notes_diag.sources.opensearch.refusals import Missed, Trouble
from tests.harness import Tools
from tests.sources.stores import Cluster, at, stamp

DATE, NANOS, TEXT, KEYWORD = ({"type": each} for each in ("date", "date_nanos", "text", "keyword"))
EVENTS = [("info", "cache warm"), ("error", "db down"), ("warning", "slow disk"), ("fatal", "out of memory")]
SYSLOG = {"info": 6, "warning": 4, "error": 3, "fatal": 2}
OTEL = {"info": 9, "warning": 14, "error": 17, "fatal": 24}

# Each has a template's mappings, and makes a document of seconds, a level and a message.
SHIPPERS = {
    "ecs": ({}, lambda t, level, text: {"@timestamp": stamp(t), "log": {"level": level}, "message": text}),
    "logstash": (
        {},
        lambda t, level, text: {"@timestamp": stamp(t), "level": level.upper(), "message": text},
    ),
    "logstash-syslog": (
        {},
        lambda t, level, text: {"@timestamp": stamp(t), "severity": SYSLOG[level], "message": text},
    ),
    "fluent-bit": (
        {},
        lambda t, level, text: {"@timestamp": stamp(t), "time": stamp(t), "log": f"{level.upper()} {text}\n"},
    ),
    "otel": (
        {},
        lambda t, level, text: {
            "@timestamp": "1970-01-01T00:00:00Z" if level == "error" else stamp(t),
            "observedTimestamp": stamp(t),
            "severity": {"number": OTEL[level]},
            "body": text,
        },
    ),
    "data-prepper": (
        {"@timestamp": NANOS, "time": NANOS, "body": TEXT, "severity": {"properties": {"text": KEYWORD}}},
        lambda t, level, text: {"time": stamp(t), "severityText": level.title(), "body": text},
    ),
    "graylog": (
        {
            "timestamp": DATE | {"format": "uuuu-MM-dd HH:mm:ss.SSS"},
            "message": TEXT | {"analyzer": "standard"},
        },
        lambda t, level, text: {"timestamp": f"{at(t):%F %T}.000", "level": SYSLOG[level], "message": text},
    ),
    "own-time": ({}, lambda t, level, text: {"logged_at": stamp(t), "levelname": level, "msg": text}),
    "aliased": (
        {"when": DATE, "seen": DATE, "said": TEXT, "how": KEYWORD}
        | {
            name: {"type": "alias", "path": path}
            for name, path in (("@timestamp", "when"), ("message", "said"), ("level", "how"))
        },
        lambda t, level, text: {"when": stamp(t), "said": text, "how": level},
    ),
}


def tools_for(cluster, **settings):
    return Tools(opensearch=OpenSearchPolicy(cluster.url, (cluster.prefix + "*",), **settings))


@pytest.fixture(scope="module")
def shipped(cluster_url):
    """Every shipper has every event, at the same second."""
    cluster = Cluster(cluster_url)
    for name, (properties, document) in SHIPPERS.items():
        cluster.create(name, properties=properties)
        cluster.write(name, (document(n, *event) for n, event in enumerate(EVENTS)))
    yield cluster
    cluster.drop()


@pytest.mark.parametrize("name", SHIPPERS)
def test_a_shippers_errors_are_found(shipped, name):
    tools, file = tools_for(shipped), shipped.selector(name)
    found = tools("log_search", file=file, level="error", since=stamp(1), until=stamp(3), text="DB do")
    (match,) = found["matches"]
    assert match["text"] in ("db down", "ERROR db down") and match["time"].startswith("2026-03-01T12:00:01")
    assert found["complete"] and not found.get("files")
    groups = tools("log_summary", file=file, group_by="level")["matches"]
    assert {each["key"]: each["count"] for each in groups} == dict.fromkeys(SYSLOG, 1)


@pytest.mark.parametrize("order", ["oldest", "newest"])
def test_layouts_are_read_together_in_one_order(shipped, order):
    tools = tools_for(shipped)
    found = [
        (each["level"], each["file"]) for each in tools.everything(file="opensearch:*", limit=5, order=order)
    ]
    expected = [(level, shipped.selector(name)) for level, _ in EVENTS for name in sorted(SHIPPERS)]
    assert found == expected[:: 1 if order == "oldest" else -1]
    assert tools("log_summary", file="opensearch:*", group_by="level", level="error")["total"] == 2 * len(
        SHIPPERS
    )


def test_where_no_field_is_found_the_policy_key_is_named(cluster):
    cluster.write("odd", [{"made": stamp(0), "sent": stamp(1), "words": "db down", "how": "error"}])
    cluster.create("empty")
    file = cluster.selector("odd")

    def reasons(arguments, **settings):
        found = tools_for(cluster, **settings)("log_search", file="opensearch:*", **arguments)
        return [(row["file"], row["reason"]) for row in found.get("files", ())], found["complete"]

    assert reasons({"since": stamp(0)}) == ([(file, Trouble.NO_TIME)], False)
    assert reasons({"since": stamp(0)}, time_field="absent") == ([(file, Trouble.NO_TIME)], False)
    assert reasons({"text": "db"}) == ([(file, Missed.MESSAGE)], True)
    assert reasons({"level": "error"}, message_field="words") == ([(file, Missed.LEVEL)], True)
    named = {"time_field": "sent", "message_field": "words", "level_field": "how"}
    assert tools_for(cluster, **named).texts(file=file, level="error", since=stamp(1)) == ["db down"]
