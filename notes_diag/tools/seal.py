"""The last step of every result: label it, and keep data in the data fields, masked and escaped.

A tool cannot opt out. Under a data field every string is treated as an outsider's text. Anywhere
else a plain string is a fault, and fails the call before it is sent.
"""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from notes_diag.tools.words import Words
from notes_diag.trust.escape import escape, escape_line
from notes_diag.trust.masking import mask
from notes_diag.trust.refusal import Refusal

Result = dict[str, Any]

DATA_FIELDS = ("matches", "files", "notes", "text")
_NAMES = ("file", "name", "log", "missing_in")  # left unmasked, since they must select what they name
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)


class Computed(str):
    """Made by the server from numbers or chance, such as a cursor or a time. Never text that it read."""

    __slots__ = ()


class Sealed(dict[str, Any]):
    """An item that has been through `seal_item`."""

    __slots__ = ()


class Leak(Exception):
    """A tool put a plain string outside the data fields."""


def seal_item(item: Mapping[str, Any], mask_secrets: bool) -> Sealed:
    """Mask and escape the item's strings, flag what changed, and drop unknown values and false flags."""
    if isinstance(item, Sealed):
        return item
    flags: dict[str, bool] = {}

    def sealed(key: str, value: Any) -> Any:
        if isinstance(value, (Computed, StrEnum, int, float)):
            return value
        if isinstance(value, Mapping):
            return {sealed("", name): each for name, each in seal_item(value, mask_secrets).items()}
        if not isinstance(value, str):
            return [sealed(key, each) for each in value]
        if mask_secrets and key not in _NAMES:
            raw = value.encode(errors="surrogatepass")
            if (masked := mask(raw)) != raw:
                value, flags["masked"] = masked.decode(errors="surrogatepass"), True
        shown = escape_line(value) if key in _NAMES else escape(value)
        if shown != value:
            flags["escaped"] = True
        return shown

    kept = {
        key: sealed(key, value) for key, value in item.items() if value is not None and value is not False
    }
    return Sealed(kept | flags)


def _own(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _own(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_own(each) for each in value]
    if value is None or isinstance(value, (Computed, StrEnum, int, float)):
        return value
    raise Leak


def seal(result: Mapping[str, Any], mask_secrets: bool) -> Result:
    sealed: Result = {"notice": Words.DATA_NOTICE, "trust": Words.UNTRUSTED}
    for key, value in result.items():
        if key in ("notice", "trust"):
            raise Leak
        if value is None and key != "stop_reason":
            continue
        if key == "text":
            sealed |= seal_item({key: value}, mask_secrets)
        elif key in DATA_FIELDS:
            sealed[key] = [
                seal_item(each if isinstance(each, Mapping) else {"file": each}, mask_secrets)
                for each in value
            ]
        else:
            sealed[key] = _own(value)
    return sealed


def error_body(refusal: Refusal) -> Result:
    message = f"`{refusal.argument}`: {refusal.message}" if refusal.argument else refusal.message
    return {"error": refusal.code, "gate": refusal.gate, "message": message, "notice": Words.DATA_NOTICE}


def to_json(value: Any) -> bytes:
    return _ENCODER.encode(value).encode()
