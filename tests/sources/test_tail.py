"""A filtered tail follows a real journal, container and cluster."""

import pytest

from notes_diag.query.work import Work
from notes_diag.sources.docker import DockerPolicy
from notes_diag.sources.journal import JournalPolicy
from notes_diag.sources.opensearch import OpenSearchPolicy
from tests.harness import Tools
from tests.sources.stores import stamp


@pytest.fixture(params=["journal", "docker", "cluster"])
def log(request):
    """The tools, the selector, and a way to write lines, each with its seconds."""
    store = request.getfixturevalue(request.param)
    if request.param == "journal":
        tools = Tools(journal=JournalPolicy(units=["app*"], directory=str(store.folder)))
        unit = {"_SYSTEMD_UNIT": "app.service"}
        return tools, "journal:app", lambda lines: store.write((n, unit | {"MESSAGE": x}) for n, x in lines)
    if request.param == "docker":
        tools = Tools(docker=DockerPolicy(containers=[store.prefix + "*"]))
        return tools, store.selector("app"), lambda lines: store.write("app", lines)
    store.create("app", 2)
    return (
        Tools(opensearch=OpenSearchPolicy(url=store.url, indices=[store.prefix + "*"])),
        store.selector("app"),
        lambda lines: store.write("app", ({"@timestamp": stamp(n), "message": x} for n, x in lines)),
    )


@pytest.mark.parametrize("since", ["", stamp(1000)])
def test_the_last_matches_and_then_the_next(log, monkeypatch, since):
    tools, file, write = log

    def lines(first, last):
        return [(n, f"{stamp(n)} INFO job {n} {'ok' if n % 300 else 'stalled'}") for n in range(first, last)]

    def jobs(result):
        assert "gap" not in result
        return [int(match["text"].split()[3]) for match in result["matches"]]

    write(lines(1, 800))
    asked = {"file": file, "text": "stalled", "since": since}
    result = tools("log_tail", lines=1, **asked)
    assert (jobs(result), result["complete"]) == ([] if since else [600], True)
    writes = [lines(800, 850), lines(850, 2000)]
    monkeypatch.setattr(Work, "sleep", lambda *_: write(writes.pop(0)))
    result = tools("log_tail", lines=2, cursor=result["cursor"], wait=20, **asked)
    seen = jobs(result)
    result = tools("log_tail", cursor=result["cursor"], **asked)
    assert seen + jobs(result) == [900, 1200, 1500, 1800][bool(since) :] and result["complete"]
    assert jobs(tools("log_tail", cursor=result["cursor"], **asked)) == []
