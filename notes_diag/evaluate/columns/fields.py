"""`formats.fields` for a block: the same sources, the one that counts most first."""

from collections.abc import Callable

import numpy as np

from notes_diag.evaluate.columns.groups import Alike
from notes_diag.evaluate.columns.lines import Flags, Ints, Lines
from notes_diag.evaluate.columns.pairs import put_pairs
from notes_diag.evaluate.columns.parts import Parts, are_few
from notes_diag.evaluate.columns.values import Values
from notes_diag.records.formats import access, syslog
from notes_diag.records.formats.opening import Opening, read_opening
from notes_diag.records.formats.patterns import decoded
from notes_diag.records.formats.processes import read_pid

_ENDS_METHOD = np.zeros(1 << 16, bool)
_ENDS_METHOD[np.frombuffer(b"".join(access.METHOD_ENDS), "<u2")] = True


def written_field(parts: Parts, name: str, wanted: Flags) -> Values:
    values = parts.member(name, wanted)
    if parts.has_format("json"):
        if parts.unwrap and (lacking := values.open & parts.is_json).any():
            _put_wrapped(values, parts, name, lacking)
        values.open &= ~parts.is_json
    for put in _TEXT_SOURCES:
        if values.open.any():
            put(values, parts, name)
    return values


def _put_wrapped(values: Values, parts: Parts, name: str, lacking: Flags) -> None:
    messages, inner = parts.wrapped(lacking)
    values.doubt(messages.unsure & lacking)
    if len(rows := np.flatnonzero(lacking & (messages.index >= 0))):
        values.take(written_field(inner, name, np.ones(len(inner.lines), bool)), rows, messages.index[rows])


def _put_laid_out(values: Values, parts: Parts, name: str) -> None:
    rows, found = parts.laid_out(values.open, lambda layout: name in layout.columns)
    if found:
        values.put(rows, [layout.field(match, name) for layout, match in found])


def _put_spans(values: Values, parts: Parts, name: str, found: Alike[Opening] | Alike[syslog.Tag]) -> None:
    spans = [next((span for key, *span in each.fields if key == name), [0, 0]) for each in found.answers]
    starts, stops = np.array(spans).T.take(found.index, axis=1) + parts.lines.starts
    rows = np.flatnonzero((stops > starts) & values.open)
    values.read(parts.lines, rows, starts.take(rows), stops.take(rows), decoded, b"")


def _put_request(values: Values, parts: Parts, name: str) -> None:
    if name in ("client", "user") and parts.has_format("access"):
        _put_spans(values, parts, name, parts.openings)
    if name in access.FIELDS and values.open.any() and parts.requests:
        parts.requests.put(values, name)


def _put_pairs(values: Values, parts: Parts, name: str) -> None:
    if parts.has_format("auditd"):
        values.doubt(parts.of_format("auditd"))
    put_pairs(values, parts.lines, name)


def _put_tag(values: Values, parts: Parts, name: str) -> None:
    lines = parts.lines
    if name in syslog.FIELDS:
        _put_spans(values, parts, name, Alike(lines, lines.starts, lines.ends, syslog.read_tag))
    if name == "pid" and values.open.any():
        _put_spans(values, parts, name, Alike(lines, lines.starts, lines.ends, read_pid))


def _cued(lines: Lines, unquoted: Ints, has_proxies: bool) -> Ints:
    """Those that may hold a bare request: with a method's end and a cue in their first `unquoted` bytes."""
    cues = (access.PATH_CUE, *access.HOST_CUES) if has_proxies else (access.PATH_CUE,)
    spaces = np.concatenate([lines.find(cue) + cue.index(b" ") for cue in cues])
    if len(spaces):
        spaces = spaces[_ENDS_METHOD.take(lines.windows(np.maximum(spaces - 2, 0), 2).view("<u2")[:, 0])]
    rows = lines.rows_of(spaces)
    return np.flatnonzero(np.bincount(rows[spaces < lines.starts.take(rows) + unquoted.take(rows)]))


def put_bare_request(values: Values, parts: Parts, name: str) -> None:
    if name not in access.BARE_FIELDS:
        return
    lines, requests = parts.lines, parts.requests
    wanted = requests.absent(values) if requests else values.open
    unquoted = ((requests.opens if requests else lines.ends) - lines.starts) * wanted
    has_proxies = "openings" not in vars(parts) or bool(parts.formats & {*access.PROXIES})
    if are_few(rows := np.flatnonzero(wanted), lines):
        rows = rows[_cued(Lines.of(list(lines.each(rows))), unquoted[rows], has_proxies)]
    else:
        rows = _cued(lines, unquoted, has_proxies)
    if len(rows):
        found = (
            access.read_bare_request(line, read_opening(line).format if has_proxies else "")
            for line in lines.each(rows)
        )
        values.put(rows, [fields.get(name) for fields in found])


_TEXT_SOURCES: tuple[Callable[[Values, Parts, str], None], ...] = (
    _put_laid_out,
    _put_request,
    _put_pairs,
    _put_tag,
    put_bare_request,
)


def may_have(parts: Parts, key: str, wanted: Flags) -> bool:
    """False only if none of the wanted lines has the key. A search or two rules out most keys."""
    lines = parts.lines
    if key in access.FIELDS or (lines.backslashes and lines.has(b"\\u00")):
        return True  # it need not be written in the line
    if parts.objects:
        return all(lines.has(part.encode()) for part in key.split("."))
    rows = lines.rows_with(f"{key[-4:]}=".encode())
    return bool(len(rows) and wanted.take(rows).any())
