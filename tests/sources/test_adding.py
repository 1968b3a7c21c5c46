"""A source is one package and one word in the registry. Here one is added to a copy of the program."""

import json
import shutil
import subprocess
import sys

import jsonschema

from tests.harness import REPO, served

PACKAGE = """
from typing import NamedTuple

from notes_diag.sources.kind import Kind, Section
from notes_diag.trust.policy import readers as read


class Settings(NamedTuple):
    queues: tuple = ()
    word: str = "hello"


SECTION = Section(
    "trials",
    Settings(),
    lambda _: read.section(Settings, queues=read.list_of(read.text), word=read.text),
    "queues to offer",
    lambda settings: f"{len(settings.queues)} that say {settings.word}",
)
KIND = Kind("trial", f"{__name__}.source:Queues", SECTION, "QUEUE")
"""
SOURCE = """
from notes_diag.sources.remote.entry import Entry
from notes_diag.sources.remote.line_feed import LineFeed
from notes_diag.sources.remote.scan import ScanningSource
from notes_diag.sources.trial import SECTION


class Lines(LineFeed):
    format, joins = "trial", False

    def lines(self, scope, newest, after):
        if after is None:
            yield from (Entry(name, 1, self.line, 1, writer=1) for name in scope.names)


class Queues(ScanningSource):
    def open(self, selector, judge, work):
        feed, settings = Lines(judge, work), SECTION.of(self.policy)
        feed.names = [f"trial:{queue}" for queue in settings.queues]
        feed.line = f"{settings.word} password=hunter2".encode()
        return feed
"""


def test_a_new_source_has_its_policy_flag_status_and_schemas(tmp_path):
    sources = shutil.copytree(REPO / "notes_diag", tmp_path / "notes_diag") / "sources"
    (sources / "trial").mkdir()
    (sources / "trial/__init__.py").write_text(PACKAGE)
    (sources / "trial/source.py").write_text(SOURCE)
    registry = sources / "__init__.py"
    registry.write_text(registry.read_text().replace("_PACKAGES = (", '_PACKAGES = ("trial", '))

    (tmp_path / "policy.json").write_text(json.dumps({"trials": {"queues": ["a"], "word": "ping"}}))
    program = [sys.executable, shutil.copy(REPO / "diag_server.py", tmp_path)]
    flags = ["--policy", tmp_path / "policy.json", "--trial", "b"]

    def printed(*arguments):
        command = [sys.executable, "-m", "notes_diag", *arguments, *flags]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert "trials     2 that say ping" in printed("status")
    assert '"--trial","b"' in "".join(printed("config", "claude-code").split())
    assert printed("search", "ping", "trial:*").count("password=***") == 2
    with served(*flags, command=program) as server:
        tool = next(each for each in server.wire.tools() if each["name"] == "log_search")
        result = server("log_search", file="trial:*")
    jsonschema.validate(result, tool["outputSchema"])
    assert "trial:QUEUE" in tool["inputSchema"]["properties"]["file"]["description"]
    assert (result["source"], [each["file"] for each in result["matches"]]) == (
        "trial",
        ["trial:a", "trial:b"],
    )
