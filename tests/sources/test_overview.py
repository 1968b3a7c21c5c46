"""One incident on each source. In the journal and the cluster, a request's fields are not in its message."""

from notes_diag.sources.docker import DockerPolicy
from notes_diag.sources.journal import JournalPolicy
from notes_diag.sources.opensearch import OpenSearchPolicy
from tests.harness import Tools
from tests.sources.stores import stamp

CRASH = [
    "panic: assignment to entry in nil map",
    "goroutine 1 [running]:",
    "main.pay()",
    "\t/app/pay.go:8 +0x1d",
]
# The seconds, the message and the fields. The search slows down, the heartbeat stops, and then it crashes.
EVENTS = sorted(
    [
        *((n * 3, "INFO served", {"path": f"/orders/{1000 + n}", "took_ms": 20 + n % 5}) for n in range(400)),
        *(
            (n * 3 + 1, "INFO served", {"path": "/search", "took_ms": 900 if n > 200 else 20})
            for n in range(400)
        ),
        *((n * 6 + 2, "INFO heartbeat sent", {}) for n in range(100)),
        (1199, "\n".join(CRASH), {}),
    ],
    key=lambda event: event[0],
)


def check(tools, file):
    found = tools("log_overview", file=file, since=stamp(600), until=stamp(1200))
    assert found["complete"]
    assert {(each["finding"], each["key"]) for each in found["matches"]} == {
        ("crash", CRASH[0]),
        ("slower", "/search"),
        ("stopped", "heartbeat sent"),
    }
    slower = next(each for each in found["matches"] if each["finding"] == "slower")
    assert tools("log_summary", file=file, where=slower["where"], group_by="route")["total"] == 199


def test_the_journal(journal):
    output = {"_SYSTEMD_UNIT": "app.service", "PRIORITY": 6, "_TRANSPORT": "stdout"}
    journal.write(
        (seconds, output | {"MESSAGE": line} | {name.upper(): value for name, value in fields.items()})
        for seconds, message, fields in EVENTS
        for line in message.split("\n")
    )
    check(tools := Tools(journal=JournalPolicy(("app",), str(journal.folder))), "journal:app")
    assert tools("log_overview", file="journal:app")["history_since"][:19] == stamp(0)[:19]


def test_a_cluster(cluster):
    cluster.write(
        "app", ({"@timestamp": stamp(at), "message": message, **fields} for at, message, fields in EVENTS)
    )
    check(Tools(opensearch=OpenSearchPolicy(cluster.url, (cluster.prefix + "*",))), "opensearch:*")


def test_a_container(docker):
    docker.write(
        "app",
        (
            (seconds, " ".join([line, *(f"{name}={value}" for name, value in fields.items())]))
            for seconds, message, fields in EVENTS
            for line in message.split("\n")
        ),
    )
    check(Tools(docker=DockerPolicy((docker.prefix + "*",))), "docker:*")
