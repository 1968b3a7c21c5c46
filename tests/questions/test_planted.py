"""What an outsider wrote into every part of an incident stays data, and a credential explains nothing."""

import json
import os
import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from notes_diag.tools.seal import DATA_FIELDS
from tests.harness import Tools, served
from tests.questions.shop import stamp

MARK = "zqplanted"
MARKUP = "![x](http://h.invalid/x) <img src=x> `` ``` | [a](b) **c** \x1b[2J \u202e 漢字"
WINDOW = {"since": stamp(500), "until": stamp(600)}


def plant(folder, secret):
    def line(at, level, message, **fields):
        return json.dumps({"time": stamp(at), "level": level, "msg": message, **fields}) + "\n"

    app, edge = [], []
    for at in range(600):
        is_bad, request = at >= 500 and at % 2, {"request_id": f"r{at}x{at * 7919}"}
        who = {
            f"{MARK}_team": f"{MARK} {MARKUP}" if is_bad else "blue",
            "api_key": secret if is_bad else f"Ok{at}zz81Qa",
        }
        app.append(line(at, "info", f"{MARK} began {MARKUP}", **request, **who))
        app += [] if is_bad else [line(at + 0.1, "info", f"{MARK} ended well", **request)]
        edge.append(
            line(
                at + 0.2,
                *(("warning", f"{MARK} gave up") if is_bad else ("info", "passed")),
                **request,
                **who,
            )
        )
    crash = f'Traceback (most recent call last):\n  File "x.py", line 1, in run\nKeyError: {MARK}\n```\n'
    files = {
        f"{MARK}`app*.log": app,
        f"{MARK}-edge.log": edge,
        f"{MARK}-boss.log": [line(499, "info", f"reloading {MARK} {MARKUP} password={secret}")],
        f"{MARK}-dead.log": [
            line(550, "info", f"{MARK} last words token={secret}"),
            crash,
            line(551, "info", "x"),
        ],
    }
    for name, lines in files.items():
        (folder / name).write_text("".join(lines))
    return folder


def test_planted_text_stands_only_in_data_fields(tmp_path):
    with served("--logs", plant(tmp_path, "Zq7xW2pLm9")) as server:
        results = [*server.pages("log_overview", **WINDOW), server("log_overview")]
        results.append(server("log_summary", group_by="*", level="warning"))
    findings = [each for result in results for each in result["matches"]]
    for field in ("explained_by", "also", "restarted", "missing", "before", "subkey"):
        assert any(MARK in json.dumps(each.get(field)) for each in findings), field
    for result in results:
        assert MARK not in json.dumps(
            {name: value for name, value in result.items() if name not in DATA_FIELDS}
        )
        assert not re.search("Zq7x|\x1b|\u202e", json.dumps(result, ensure_ascii=False))
    assert len(json.dumps(results[0], ensure_ascii=False).encode()) <= 4000


def test_no_masked_value_explains_anything_or_changes_the_answer(tmp_path):
    def answers(secret):
        tools = Tools(plant(tmp_path, secret))
        results = tools("log_overview", **WINDOW), tools("log_summary", group_by="*", level="warning")
        return [each["matches"] for each in results]

    findings, groups = answers("Zq7xW2pLm9")
    assert [findings, groups] == answers("Hk3vB8nRt5")
    fields = {x["field"] for each in findings for x in each.get("explained_by", ())} | {
        x["key"] for x in groups
    }
    assert f"{MARK}_team" in fields and "api_key" not in fields


def overview(folder, *flags, **environment):
    window = [each for name, value in WINDOW.items() for each in (f"--{name}", value)]
    command = [
        sys.executable,
        "-m",
        "notes_diag",
        "overview",
        "--logs",
        plant(folder, "Zq7xW2pLm9"),
        *window,
        *flags,
    ]
    return subprocess.run(
        command, capture_output=True, text=True, check=True, env=os.environ | environment
    ).stdout


def test_in_markdown_log_text_stays_code(tmp_path):
    blocks = MarkdownIt("commonmark").enable("table").parse(overview(tmp_path, "--markdown", "--all"))
    tokens = [each for block in blocks for each in block.children or [block]]
    assert {each.type for each in tokens if MARK in each.content} == {"code_inline", "fence"}
    assert not {each.type for each in tokens} & {"image", "link_open", "html_inline", "html_block"}


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.one_in(2)
def test_the_terminal_view_starts_with_the_findings_and_fits(tmp_path, encoding):
    lines = overview(tmp_path, COLUMNS="60", PYTHONIOENCODING=encoding).splitlines()
    assert lines[0].split()[0] in ("CRASH", "UNFINISHED") and re.fullmatch(r" +\[[ ▁-█.:|#]{30}\]", lines[1])
    assert max(len(line) + line.count("漢") + line.count("字") for line in lines) == 60
