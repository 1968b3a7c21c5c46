"""Which unit an entry belongs to, by the rules of `journalctl --unit`."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from notes_diag.sources.remote.feed import any_glob

KERNEL = "kernel"  # no unit can have this name, as it lacks a suffix
NO_UNIT = "no-unit"  # such as audit records, and the words of a process that ended before journald looked
_UNIT = re.compile(r"[\w:.@\\-]{1,240}\.[a-z]{4,9}", re.ASCII)
_SLICE = "_SYSTEMD_SLICE"
_MOST_MATCHED = 100  # journalctl tries each match on each entry; past this, filtering its output is faster

# A field that names a unit, and what must hold for it to be believed. Only journald can set a field
# that starts with an underscore, so no ordinary process can write into another unit's log.
_OWNERS: dict[str, dict[str, str]] = {
    "UNIT": {"_PID": "1"},
    "COREDUMP_UNIT": {"_UID": "0", "MESSAGE_ID": "fc2e22bc6ee647b6b90729ab34a250b1"},
    "OBJECT_SYSTEMD_UNIT": {"_UID": "0"},
    "_SYSTEMD_UNIT": {},
    _SLICE: {},  # last, so that an entry goes by its own unit's name when both are selected
}
OWNER_FIELDS = ("_TRANSPORT", *_OWNERS, *dict.fromkeys(name for each in _OWNERS.values() for name in each))
LISTED_FIELDS = ("_SYSTEMD_UNIT", "UNIT", _SLICE, "_TRANSPORT")


def units_among(field: str, values: Iterable[str]) -> set[str]:
    """The units that the values of one of LISTED_FIELDS name."""
    return {KERNEL}.intersection(values) if field == "_TRANSPORT" else set(filter(_UNIT.fullmatch, values))


def is_named(unit: str, globs: Iterable[str]) -> bool:
    """`nginx` names nginx.service, as it does for systemctl."""
    return any_glob((unit, unit.removesuffix(".service")), globs)


def offers_no_unit(globs: Collection[str]) -> bool:
    """A glob such as `n*` is meant for units, and does not reach the entries of none."""
    return "*" in globs or NO_UNIT in globs


def matches(units: Collection[str]) -> list[str]:
    """journalctl's arguments for at least these units' entries."""
    if len(units) > _MOST_MATCHED or NO_UNIT in units:  # journalctl cannot match a field's absence
        return []
    choices = [["_TRANSPORT=kernel"]] if KERNEL in units else []
    for field, proof in _OWNERS.items():
        named = [unit for unit in units if unit != KERNEL and (field != _SLICE or unit.endswith(".slice"))]
        if named:
            choices.append([*map("=".join, proof.items()), *(f"{field}={unit}" for unit in named)])
    return [word for choice in choices for word in ("+", *choice)][1:]


def owner(row: Mapping[str, Any], names: Mapping[str, str]) -> str:
    """The name of the selected unit that the entry belongs to, or nothing. `names` is by unit."""
    has_unit = False
    for field, proof in _OWNERS.items():
        if isinstance(unit := row.get(field), str) and proof.items() <= row.items():
            if unit in names and unit not in (KERNEL, NO_UNIT):
                return names[unit]
            has_unit = has_unit or (field in LISTED_FIELDS and bool(_UNIT.fullmatch(unit)))
    if row.get("_TRANSPORT") == KERNEL:
        return names.get(KERNEL, "")
    return "" if has_unit else names.get(NO_UNIT, "")
