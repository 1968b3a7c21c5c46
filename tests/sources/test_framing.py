"""What real programs wrote makes the same records line by line as it does in a file."""

import random
from itertools import chain

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.query.query import Query
from notes_diag.query.work import Page, Work
from notes_diag.sources.docker import DockerPolicy
from notes_diag.sources.journal import JournalPolicy
from notes_diag.sources.opensearch import OpenSearchPolicy
from notes_diag.sources.remote import line_feed
from notes_diag.sources.remote.entry import Entry
from notes_diag.sources.remote.scan import ScanningSource
from notes_diag.trust.policy import Policy
from tests.harness import REPO, Tools
from tests.sources.stores import stamp

CRASHES = REPO / "tests/captures/recorded/crashes"
LOGS = {path.name: path.read_text(encoding="utf-8").splitlines() for path in sorted(CRASHES.glob("logs/*"))}


def records(tools, file, **arguments):
    return [
        (each["text"], each.get("level")) for each in tools.everything(file=file, limit=1000, **arguments)
    ]


def crashes(tools, file):
    """The level and the pattern of each error, by the minute in which it was logged."""
    groups = tools.everything("log_summary", file=file, group_by="minute,pattern", level="error", limit=1000)
    return {(int(each["key"][14:16]), each["level"], each["subkey"].partition(" :: ")[2]) for each in groups}


@pytest.fixture(scope="module")
def in_files():
    tools = Tools(CRASHES / "logs")
    return {name: records(tools, name) for name in LOGS}


@pytest.fixture(scope="module")
def crashes_in_files():
    tools = Tools(CRASHES / "logs")
    return {
        (minute, each["level"], each["key"].partition(" :: ")[2])
        for minute, name in enumerate(LOGS)
        for each in tools.everything("log_summary", file=name, level="error")
    }


def test_crashes_in_a_container(docker, in_files, crashes_in_files):
    docker.write("app", ((60 * n, line) for n, lines in enumerate(LOGS.values()) for line in lines))
    tools, expected = Tools(docker=DockerPolicy((docker.prefix + "*",))), [*chain(*in_files.values())]
    assert records(tools, "docker:*") == expected == records(tools, "docker:*", order="newest")[::-1]
    assert crashes(tools, "docker:*") == crashes_in_files


def test_crashes_in_a_services_output(journal, crashes_in_files):
    """journald drops a service's blank lines."""
    output = {"_SYSTEMD_UNIT": "app.service", "PRIORITY": 6, "_TRANSPORT": "stdout"}
    journal.write(
        (60 * n, output | {"MESSAGE": line.rstrip()})
        for n, lines in enumerate(LOGS.values())
        for line in lines
        if line.strip()
    )
    tools = Tools(journal=JournalPolicy(("app",), str(journal.folder)))
    assert crashes(tools, "journal:app") == crashes_in_files


def test_crashes_as_documents(cluster, in_files, crashes_in_files):
    documents = (
        {"@timestamp": stamp(60 * n), "message": text}
        for n, name in enumerate(LOGS)
        for text, _ in in_files[name]
    )
    cluster.write("app", documents)
    tools = Tools(opensearch=OpenSearchPolicy(cluster.url, (cluster.prefix + "*",)))
    assert crashes(tools, "opensearch:*") == crashes_in_files


class Listed(line_feed.LineFeed):
    """Lines in memory, where a place is a line's number."""

    joins = True

    def __init__(self, lines, judge, work):
        super().__init__(judge, work)
        self.names, self._lines = ["app"], lines

    def lines(self, scope, newest, after):
        yield from (self._lines[:after][::-1] if newest else self._lines[0 if after is None else after + 1 :])


class Lines(ScanningSource):
    def __init__(self, lines):
        super().__init__(Policy())
        self._lines = [
            Entry("app", n, text.encode(), 1, writer=writer, goes_on=goes_on)
            for n, (writer, text, goes_on) in enumerate(lines)
        ]

    def open(self, selector, judge, work):
        return Listed(self._lines, judge, work)

    def texts(self, newest, limit):
        found, position = [], None
        while position or not found:
            page = Page(work := Work(), limit, lambda record: not found.append(record.text))
            position = self.search("", Query(), newest, 0, position, page, work)
        return found[::-1] if newest else found


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.integers(1, 80), st.integers(1, 30))
def test_batches_pages_and_direction_change_no_record(seed, batch, limit):
    chance = random.Random(seed)
    plain = [f"working on item {n}" for n in range(150)]
    writers = {
        writer: [line for _ in range(5) for line in chance.choice([plain] * 9 + [*LOGS.values()])]
        for writer in ("stdout", "stderr")
    }
    parts = {
        writer: [part for line in lines for part in _split(line, chance)] for writer, lines in writers.items()
    }
    turns = [writer for writer in parts for _ in parts[writer]]
    chance.shuffle(turns)
    source = Lines([(writer, *parts[writer].pop(0)) for writer in turns])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_feed, "_FIRST_BATCH", len(turns))
        expected = source.texts(False, len(turns))
        patch.setattr(line_feed, "_FIRST_BATCH", batch)
        patch.setattr(line_feed, "_LARGEST_BATCH", batch)
        assert source.texts(False, limit) == expected
        assert source.texts(True, limit) == expected


def _split(line, chance):
    at = chance.randrange(10 * len(line) + 1)
    return [(line[:at], True), (line[at:], False)] if 0 < at < len(line) else [(line, False)]
