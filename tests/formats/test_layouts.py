"""Each row of the table of layouts carries its own samples: a level, then fields. `name=` is absent."""

import subprocess
import sys

import pytest

from notes_diag.records.formats import LEVELS, read_fields, read_header, route_of, starts_record
from notes_diag.records.formats.derived import SOURCE_KEYS
from notes_diag.records.formats.layouts import LAYOUTS
from notes_diag.records.formats.stamps import declared_form
from notes_diag.records.patterns import template
from notes_diag.trust.policy.formats import TIME_DIRECTIVES
from tests.formats.samples import CLOCK
from tests.harness import REPO

SAMPLES = [(layout.name, *sample) for layout in LAYOUTS for sample in layout.samples.items()]


@pytest.mark.parametrize(("name", "text", "expected"), SAMPLES, ids=[sample[0] for sample in SAMPLES])
def test_a_sample_is_read(name, text, expected):
    line, (level, *pairs) = text.encode(), expected.split()
    header, fields = read_header(line, CLOCK), read_fields(line)
    assert (starts_record(line), header.format, LEVELS[header.level]) == (True, name, level.strip("-"))
    assert header.time == (1710511325_000000 if ":02:05" in text else None)
    wanted = dict(pair.split("=", 1) for pair in pairs)
    assert {key: fields.get(key, "") for key in wanted} == wanted


def test_every_layout_has_samples_and_leaves_derived_keys_alone():
    """A block looks for those keys in pairs and JSON only."""
    others = set().union(*SOURCE_KEYS.values()) - SOURCE_KEYS.keys()
    for layout in LAYOUTS:
        assert layout.samples
        assert others & layout.columns.keys() <= ({"request_time"} if "duration" in layout.columns else set())


def test_the_manual_lists_every_layout_and_time_directive():
    manual = (REPO / "docs/formats.md").read_text()
    assert all(f"| `{layout.name}` |" in manual for layout in LAYOUTS if layout.name != "syslog")
    for letter in TIME_DIRECTIVES:
        assert f"%{letter}" in manual
        assert declared_form(b"?", f"%{letter}") is None  # it would raise if it knew no such directive


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("aws-elb", "GET /cart/<*> status=502"),
        ("haproxy", "GET /x status=502"),
        ("uwsgi", "GET /cart status=500"),
        ("gin", "POST /pay status=500"),
        ("w3c", "GET /x status=500"),
        ("ingress-nginx", "GET /x status=504"),
        ("nginx-error", "upstream timed out"),
        ("postgresql", "deadlock detected"),
        ("postgresql-csv", "no such table"),
        ("weblogic", "Servlet failed"),
    ],
)
def test_a_layout_gives_its_pattern(name, key):
    assert template(next(text for each, text, _ in SAMPLES if each == name).encode()) == key


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/orders/17/items?page=2", "/orders/<*>/items"),
        ("/api/v2/users/6f1c2d3e-abcd-4bcd-9abc-abcdefabcdef/", "/api/v2/users/<*>/"),
        ("/oauth2/token", "/oauth2/token"),
        ("/a/1/2/SKU-12", "/a/<*>/<*>/<*>"),
        ("/notes/7.json", "/notes/<*>.json"),
        ("/media/intro.mp4", "/media/intro.mp4"),
        ("/users/ann@example.org/mail", "/users/<*>/mail"),
        ("/reset/***", "/reset/<*>"),
        ("/commit/deadbeefdeadbeef", "/commit/<*>"),
        ("https://shop.example:443", "/"),
        ("GET /cart/7#top HTTP/1.1", "/cart/<*>"),
        ("C:\\data\\7", None),
        ("", None),
    ],
)
def test_a_route_has_no_ids(path, route):
    assert route_of(path) == route


def test_a_command_starts_with_no_layout_compiled():
    code = (
        "import notes_diag.cli.read; from notes_diag.records.formats.layouts import LAYOUTS;"
        "print([each.name for each in LAYOUTS if '_compiled' in vars(each)])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
