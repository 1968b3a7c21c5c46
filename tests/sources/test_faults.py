"""A cluster that is down, slow, busy or refuses the login."""

import base64
import json
import socket
import ssl
import subprocess
import sys
import threading

import pytest

from notes_diag.audit.canary import Canaries
from notes_diag.query.work import Cancelled, Work
from notes_diag.sources.opensearch import OpenSearchPolicy, client, refusals
from notes_diag.sources.remote import feed
from notes_diag.tools.log_search import log_search
from tests.harness import REPO, Tools, served
from tests.sources.relay import ACTIONS, action_of, answering, passing_to
from tests.sources.stores import stamp

pytestmark = pytest.mark.usefixtures("client_library")

FILE = "opensearch:logs"
SHARDS = {"total": 1, "successful": 1, "failed": 0}
OPENSEARCH = 200, {"version": {"distribution": "opensearch", "number": "2.19.1"}}
FIELDS = {"@timestamp": {"mapping": {"": {"type": "date"}}}, "message": {"mapping": {"": {"type": "text"}}}}
NOTHING = {"timed_out": False, "_shards": SHARDS, "hits": {"total": {"value": 0}, "hits": []}}


def tools_for(url, *logs, **settings):
    return Tools(*logs, opensearch=OpenSearchPolicy(url, ("logs*",), **settings))


def one_index(on_search, about=OPENSEARCH):
    """Lists one index, and leaves the searches to `on_search`."""

    def answer(request):
        if request.path.startswith("/_resolve/"):
            return 200, {"indices": [{"name": "logs"}]}
        if request.path == "/":
            return about
        if request.method == "GET":
            return 200, {} if "filter_path" in request.path else {"logs": {"mappings": FIELDS}}
        status, reply = on_search(request)
        return status, {"responses": [reply]} if status == 200 and "_msearch" in request.path else reply

    return answer


def test_a_cluster_that_is_down_leaves_the_files_working(tmp_path):
    (tmp_path / "a.log").write_text("hello\n")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        tools = tools_for(f"http://127.0.0.1:{unanswered.getsockname()[1]}", tmp_path)
        with pytest.raises(refusals.Unreachable):
            tools("log_search", file=FILE)
        listing = tools("log_list")
    assert [row.get("reason") for row in listing["files"]] == [None, refusals.Unreachable.message]
    assert not listing["complete"] and tools.texts() == ["hello"]


def test_failures_name_their_cause_and_quote_neither_the_cluster_nor_the_login(tmp_path):
    canaries = Canaries()
    error = {"error": {"type": canaries.new("type"), "reason": canaries.new("reason")}}
    login = {"OPENSEARCH_USERNAME": canaries.new("user"), "OPENSEARCH_PASSWORD": canaries.new("password")}
    faults = [
        *(((status, error), refusal) for status, refusal in refusals.BY_STATUS.items()),
        ((503, error), refusals.Failed),
        ((200, error), refusals.Failed),
        ((200, b"<html>" + canaries.new("page").encode()), refusals.Failed),
    ]
    with answering(one_index(lambda _: reply)) as (url, _):
        (tmp_path / "policy.json").write_text(json.dumps({"opensearch": {"url": url, "indices": ["logs"]}}))
        with served("--policy", tmp_path / "policy.json", **login) as server:
            for reply, refusal in faults:  # noqa: B007
                assert server.refusal("log_search", file=FILE)["message"] == refusal.message
            assert not canaries.find([server("log_list"), server.wire.stderr_tail()])


@pytest.mark.parametrize(
    "about",
    [
        (
            200,
            {"version": {"number": "8.13.0", "build_flavor": "default"}, "tagline": "You Know, for Search"},
        ),
        (200, {"version": {"distribution": "opensearch", "number": "2.7.0"}}),
        (200, {"version": {"number": "7.10.2"}, "tagline": "The OpenSearch Project"}),
        (403, {}),
    ],
    ids=["Elasticsearch", "too old", "in disguise", "will not say"],
)
@pytest.mark.parametrize("tool", ["log_search", "log_tail"])
def test_another_kind_of_cluster_is_refused(about, tool):
    rejection = {"error": {"reason": "no Preference for [_primary]"}, "status": 400}
    cluster = one_index(lambda request: (200, rejection if b"_primary" in request.body else NOTHING), about)
    with answering(cluster) as (url, _), pytest.raises(refusals.Unsupported):
        tools_for(url)(tool, file=FILE)


def test_a_429_is_tried_again():
    replies = iter([(429, {}), (429, {})])
    with answering(one_index(lambda _: next(replies, (200, NOTHING)))) as (url, _):
        assert tools_for(url)("log_search", file=FILE)["complete"]


@pytest.mark.parametrize("tool", ["log_search", "log_summary", "log_tail"])
@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"timed_out": True}, refusals.Trouble.TIMED_OUT),
        (
            {"_shards": {"total": 1, "successful": 0, "failed": 1, "failures": [{"index": "its own words"}]}},
            refusals.Trouble.SHARDS,
        ),
    ],
)
def test_a_partial_answer_inside_a_200_is_no_complete_zero(tool, fault, reason):
    with answering(one_index(lambda _: (200, NOTHING | fault))) as (url, _):
        found = tools_for(url)(tool, file=FILE)
    assert (found["complete"], found["files"]) == (False, [{"file": FILE, "reason": reason}])


@pytest.fixture
def stall():
    """An answer that does not come while the test lasts."""
    over = threading.Event()
    yield lambda _: (over.wait(), (500, {}))[1]
    over.set()


@pytest.mark.parametrize("tool", ["log_search", "log_summary", "log_tail"])
def test_a_slow_search(stall, monkeypatch, tool):
    monkeypatch.setattr(feed, "LEAST_WAIT", 0.5)
    with answering(one_index(stall)) as (url, _), pytest.raises(refusals.Slow):
        tools = tools_for(url)
        tools.seconds = 0
        tools(tool, file=FILE)


def test_a_silent_cluster_does_not_use_up_the_listings_time(stall, tmp_path, monkeypatch):
    monkeypatch.setattr(client, "LOOKUP_SECONDS", 0.2)
    for name in "ab":
        (tmp_path / f"{name}.log").write_text("hello\n")
    with answering(stall) as (url, _):
        rows = tools_for(url, tmp_path)("log_list")["files"]
    assert [row.get("reason") for row in rows] == [None, None, refusals.Slow.message]


def test_cancelling_stops_the_wait(stall):
    work = Work(600)

    def cancel(request):
        work.cancelled = True
        return stall(request)

    with answering(one_index(cancel)) as (url, _), pytest.raises(Cancelled):
        log_search(tools_for(url).workspace, work, file=FILE)


@pytest.mark.parametrize(
    ("environment", "header"),
    [
        (
            {"USERNAME": "ann", "PASSWORD": "пароль"},
            "Basic " + base64.b64encode("ann:пароль".encode()).decode(),
        ),
        ({"TOKEN": "abc\n"}, "Bearer abc"),
        ({}, None),
    ],
)
def test_the_login_comes_from_the_environment(monkeypatch, environment, header):
    for name, value in environment.items():
        monkeypatch.setenv(f"OPENSEARCH_{name}", value)
    with answering(one_index(lambda _: (200, NOTHING))) as (url, requests):
        tools_for(url)("log_search", file=FILE)
    sent = [{name.lower(): value for name, value in each.headers.items()} for each in requests]
    assert {headers.get("authorization") for headers in sent} == {header}


def test_credentials_may_not_cross_a_network_in_the_clear():
    assert all(map(client.stays_private, ["https://logs.invalid", "http://localhost:9200", "http://[::1]"]))
    assert not any(map(client.stays_private, ["http://logs.invalid", "http://127.0.0.1.invalid"]))


def test_tls_is_verified(tmp_path):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with answering(one_index(lambda _: (200, NOTHING)), tls) as (url, requests):
        with pytest.raises(refusals.Untrusted):
            tools_for(url)("log_search", file=FILE)
        assert not requests
        assert tools_for(url, ca_file=str(certificate))("log_search", file=FILE)["complete"]


def test_without_the_client_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "opensearchpy", None)
    with answering(one_index(lambda _: (200, NOTHING))) as (url, _), pytest.raises(refusals.NoClient):
        tools_for(url)("log_search", file=FILE)


def test_only_reading_requests_are_sent_and_no_callers_text_is_syntax(cluster):
    cluster.write("logs", [{"@timestamp": stamp(n), "message": f"hello {n}", "n": n} for n in range(3)])
    syntax = 'zz" OR *:* /.*/ <1-9> {{x}}'
    with answering(passing_to(cluster)) as (url, requests):
        tools, file = Tools(opensearch=OpenSearchPolicy(url, (cluster.prefix + "*",))), "opensearch:*"
        tools("log_list")
        tools("log_tail", file=file, cursor=tools("log_tail", file=file)["cursor"])
        assert len(tools.texts(file=file, limit=1, context=1, text="hello")) == 3
        assert tools("log_summary", file=file, group_by="n")["groups"] == 3
        assert not tools.texts(file=file, text=syntax, where=f"message='{syntax}'")
    assert set(map(action_of, requests)) == set(ACTIONS.values())
    assert all(f"`{action}`" in (REPO / "docs/sources.md").read_text() for action in ACTIONS.values())
    assert not any(word in each.body for each in requests for word in (b"*:*", b"{{", b"<1", b"query_string"))
