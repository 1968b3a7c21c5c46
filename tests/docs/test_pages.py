"""The manual's examples run and give what it shows, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from notes_diag.sources import READERS
from notes_diag.trust.policy import load_policy
from tests.harness import REPO

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))
    ]


@pytest.mark.parametrize("block", blocks("console"))
def test_a_command_prints_what_is_shown(block, tmp_path):
    """`…` stands for anything, and so does a line break."""
    for example in block.split("$ notes-diag ")[1:]:
        command, _, shown = example.partition("\n")
        environment = os.environ | {"DIAG_LAB": str(tmp_path / "lab"), "TZ": "UTC", "COLUMNS": "200"}
        words = [sys.executable, "-m", "notes_diag", *shlex.split(command)]
        done = subprocess.run(
            words, cwd=REPO, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode < 2, done.stderr
        rest = done.stdout
        for part in filter(None, map(str.strip, re.split("[…\n]", shown))):
            assert part in rest
            rest = rest.partition(part)[2]


@pytest.mark.parametrize(
    "block",
    [x for x in blocks("json") if x.id.startswith(("configuration", "security", "sources", "rotation"))],
)
def test_a_policy_is_valid(block, tmp_path):
    (tmp_path / "policy.json").write_text(block)
    assert load_policy(str(tmp_path / "policy.json"), READERS).external_content == "untrusted"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
