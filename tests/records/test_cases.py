"""Small logs of many kinds, each with a question and its right answer: made up, and model-labelled."""

import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.harness import Tools

CASES = Path(__file__).parent / "cases"
MODIFIED = datetime(2026, 3, 14, 23, tzinfo=UTC).timestamp()


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    logs = shutil.copytree(CASES / "logs", tmp_path_factory.mktemp("cases") / "logs")
    for log in logs.iterdir():
        os.utime(log, (MODIFIED, MODIFIED))
    return Tools(logs)


@pytest.mark.parametrize(
    "case", json.loads((CASES / "cases.json").read_text()), ids=lambda case: case["file"]
)
def test_case(tools, case):
    result = tools("log_summary", file=case["file"], **case["ask"])
    assert (result["total"], result["complete"]) == (case["total"], True)
    if "keys" in case:
        assert {group["key"]: group["count"] for group in result["matches"]} == case["keys"]


def test_a_new_exception_does_not_hide_under_an_old_one(tools):
    window = {"since": "2027-01-02T12:10:00", "baseline_since": "2027-01-02T12:00:00"}
    groups = tools("log_summary", file="two-exceptions.log", **window)["matches"]
    assert [(group["key"].split(" :: ")[1], group["count"], group["baseline_count"]) for group in groups] == [
        ("psycopg_pool.PoolTimeout", 5, 0),
        ("KeyError", 1, 1),
    ]


@pytest.mark.parametrize("above", [b"```json\n", b"// exported\n", b"# from the console\n\n"])
def test_a_fence_or_a_comment_above_an_export_changes_no_record(tmp_path, above):
    def records(log, data):
        (tmp_path / log.name).write_bytes(data)
        found = Tools(tmp_path)("log_search", file=log.name, limit=50)["matches"]
        return [(each.get("time"), each.get("level"), each["text"]) for each in found]

    is_fenced = above.startswith(b"`")
    for log in (CASES / "logs").glob("*.[jc]s*" if is_fenced else "*.json"):
        if (data := log.read_bytes()).endswith(b"\n") and data.isascii():
            assert records(log, above + data + b"```\n" * is_fenced) == records(log, data) != [], log.name


def test_a_crashs_banner_above_json_is_no_comment(tmp_path):
    (tmp_path / "app.log").write_text('#\n# java.lang.OutOfMemoryError: Java heap space\n{"msg":"started"}\n')
    assert len(Tools(tmp_path)("log_search", text="OutOfMemoryError")["matches"]) == 1
