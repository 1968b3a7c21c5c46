"""`formats.fields` for a block: the same sources, the one that counts most first."""

from collections.abc import Callable

import numpy as np

from notes_diag.evaluate.columns.groups import Alike
from notes_diag.evaluate.columns.lines import Flags, Lines
from notes_diag.evaluate.columns.pairs import put_pairs
from notes_diag.evaluate.columns.parts import Parts
from notes_diag.evaluate.columns.values import Values
from notes_diag.records.formats import access, syslog
from notes_diag.records.formats.opening import Opening, read_opening
from notes_diag.records.formats.patterns import decoded
from notes_diag.records.formats.processes import read_pid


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


def _cued(lines: Lines, has_proxies: bool) -> Flags:
    """The lines that may hold a bare request: with a cue before any quote, and one after a capital."""
    hosts = [lines.find(cue) for cue in access.HOST_CUES if has_proxies]
    capitalised, unquoted = np.zeros((2, len(lines)), bool)
    if not any(map(len, hosts)) and not any(map(lines.has, access.METHOD_CUES)):
        return np.asarray(capitalised)
    paths = lines.find(access.PATH_CUE)
    capitalised[lines.rows_of(np.concatenate([paths[lines.at(paths - 1) - ord("A") < 26], *hosts]))] = True
    if ord('"') not in lines.text:
        return np.asarray(capitalised)
    rows = lines.rows_of(cues := np.concatenate([paths, *hosts]))
    unquoted[rows[lines.quotes[0].following(lines.starts.take(rows), cues) == cues]] = True
    return np.asarray(capitalised & unquoted)


def put_bare_request(values: Values, parts: Parts, name: str) -> None:
    if name not in access.BARE_FIELDS:
        return
    rows, lines = np.flatnonzero(values.open), parts.lines
    if 8 * len(rows) < len(lines):
        lines = Lines.of(list(lines.each(rows)))
    elif parts.has_format("access") and parts.requests and not parts.requests.absent(values).any():
        return
    cued = np.flatnonzero(
        _cued(lines, "openings" not in vars(parts) or bool(parts.formats & {*access.PROXIES}))
    )
    if len(rows := cued if lines is parts.lines else rows[cued]):
        rows = rows[(parts.requests.absent(values) if parts.requests else values.open).take(rows)]
        found = (access.read_bare_request(x, read_opening(x).format) for x in parts.lines.each(rows))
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
