"""Load and compile ahead of time what a first call would otherwise wait for."""

from notes_diag.evaluate.selection import select
from notes_diag.query.columns import Field, Template
from notes_diag.query.coverage import Coverage
from notes_diag.query.grouping import Grouping
from notes_diag.query.matcher import compile_matcher
from notes_diag.query.query import Query
from notes_diag.query.regexes import Regex
from notes_diag.query.tally import Tally
from notes_diag.records.decode import envelopes
from notes_diag.records.decode.joining import decode
from notes_diag.records.formats import Clock
from notes_diag.records.formats.dialect import Dialect
from notes_diag.records.frame.anchors import Anchors
from notes_diag.records.passage import Passage
from notes_diag.records.row import Origin
from notes_diag.sources.files.index import store
from notes_diag.trust import masking
from notes_diag.workers import heap

_LOG = b"""\
2026-01-01T00:00:00.000Z INFO [api] session opened for user=a from 10.0.0.1 status=200
Jan  1 00:00:00 host cron[1]: started
"""


_BLOCKS = 3 << 20
_JSON = b'{"time":"2026-01-01T00:00:00Z","level":"info","msg":"10.0.0.1 GET /a/1"}\n'
_ACCESS = b'10.0.0.1 - - [01/Jan/2026:00:00:00 +0000] "GET /a/1 HTTP/1.1" 200 1 "-" "-"\n'


def _count(copies: int, log: bytes = _LOG) -> None:
    envelopes.detect(log)
    dialect = Dialect.detect(Clock(None, 0), log, bytes)
    (stream,) = decode(log * copies, 0, None, (True, True), "", 0)
    passage = Passage(Anchors(stream, dialect), Origin("", dialect, masks=True), 0, len(stream.text))
    selection = select([passage], Query(), len(stream.text), first_few=False, indexing=copies > 1)
    for _, _, row in selection.count(Tally(Grouping((Template(), Field("status")))), Coverage()):
        row().record()


def for_small_scans() -> None:
    _count(1)


def for_real_messages() -> None:
    """A rule is compiled when it is first needed, and the first lines of most logs need these."""
    masking.mask(b'[auth] Session: 12 for key "a1" token=Ab1 at /users/a?code=1 from a@b.c')
    masking.mask(b"a\nb\n", before=b"c\n")
    compile_matcher("a b", False, False)
    _count(1, _JSON)
    _count(1, _ACCESS)


def for_the_index() -> None:
    store.code_version()


def for_tables() -> None:
    _count(20)


def for_large_scans() -> None:
    import isal.igzip_lib
    import isal.isal_zlib  # noqa: F401

    for_tables()
    Regex(r"\w", caseless=True)


def in_a_worker(cache: str) -> None:
    for_large_scans()
    if cache:
        store.keep_masking_in(cache)
    masking.warm()
    heap.give_back()
    for _ in range(2):  # after which the allocator keeps the pages that blocks will be read into
        bytes(_BLOCKS).upper()
