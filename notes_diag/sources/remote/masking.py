"""Masking for records that come as a message and fields, rather than as a line."""

import json
import re
from functools import lru_cache

from notes_diag.sources.remote.entry import Document, as_bytes, value_at
from notes_diag.trust.masking import MASK, Columns, mask

_BASE64_LINE = re.compile(rb"^[A-Za-z0-9+/]{6,76}={0,2}$", re.MULTILINE)
_ROW_AFTER_HEADER = re.compile(
    rb" ([A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)$", re.MULTILINE
)  # of PEM, OpenSSH
_MIXED = re.compile(rb"(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9+/=]|.{60})")
_REMEMBERED_BYTES = 500
_PROBES = ("Zq7Xk2Lm9Pw4Rt6Yv8Bn3Cd5", 123456)


def _mask_row(line: re.Match[bytes]) -> bytes:
    size = len(line[0])
    return MASK if size <= 76 and (size >= 60 or not size % 4) and _MIXED.match(line[0]) else line[0]


def _mask_last_word(found: re.Match[bytes]) -> bytes:
    return b" " + MASK if _MIXED.match(found[1]) and found[1].count(b"/") < 6 else found[0]


def mask_message(text: bytes, columns: Columns | None = None) -> bytes:
    """A private key that was printed has an entry for each row, so a row is known by its shape alone."""
    text = _ROW_AFTER_HEADER.sub(_mask_last_word, text)
    may_hold_row = b"\n" in text or b" " not in text
    return mask(_BASE64_LINE.sub(_mask_row, text) if may_hold_row else text, columns=columns)


def _mask_value(name: str, value: str) -> str:
    """Some credentials show only in unquoted text, or after NAME= as in an environment."""
    lead = as_bytes(name) + b"="
    masked = mask(lead + mask(as_bytes(value)))
    return (masked.removeprefix(lead) if masked.startswith(lead) else MASK).decode(errors="replace")


def masked_fields(document: Document, names: tuple[str, ...]) -> dict[str, str]:
    """The whole document is masked, since a parent's or a sibling's name can mark a value."""
    present = tuple((name, value) for name in names if (value := value_at(document, name)) is not None)
    if not present:
        return {}
    raw = as_bytes(document)
    return dict((_remembered if len(raw) < _REMEMBERED_BYTES else _masked)(raw, present))


def _masked(raw: bytes, values: tuple[tuple[str, str], ...]) -> dict[str, str]:
    present = dict(values)
    if (masked := mask(raw)) != raw:
        try:
            document = json.loads(masked)
        except ValueError:
            document = {}
        after = {name: value_at(document, name) for name in present}
        present = {name: MASK.decode() if value is None else value for name, value in after.items()}
    return {name: _mask_value(name, value) for name, value in present.items()}


_remembered = lru_cache(maxsize=1024)(_masked)  # a pod's fields repeat, as do the journal's


@lru_cache(maxsize=256)
def may_be_secret(name: str) -> bool:
    """Whether a field can be masked because of where it stands, whatever its own text."""
    return any(
        part.lower() == "value"
        or masked_fields({part: probe}, (part,))[part] != str(probe)
        or any(MASK in mask(as_bytes({part: parent})) for parent in ([probe], {"member": probe}))
        for part in (name, *name.split("."))
        if part
        for probe in _PROBES
    )
