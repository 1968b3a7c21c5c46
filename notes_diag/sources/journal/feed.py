"""The entries of some units. journalctl narrows by unit and time, neither of which can be a secret."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from glob import escape, iglob
from itertools import chain, islice

import msgspec

from notes_diag.query.work import Work
from notes_diag.records.instants import SECOND
from notes_diag.sources.base import NoSuchLog
from notes_diag.sources.journal import JournalPolicy, units
from notes_diag.sources.journal.command import Journalctl, Trouble
from notes_diag.sources.journal.rows import output_fields, own_names, read_row
from notes_diag.sources.remote.feed import Entries, wanted_glob
from notes_diag.sources.remote.judge import Judge
from notes_diag.sources.remote.line_feed import LineFeed, Scope
from notes_diag.trust.closed import closed_among

_MOST_BEFORE_CURSOR = 100_000
_decode = msgspec.json.Decoder().decode


def _in_time_order(directory: str) -> bool:
    """journald starts a new file when the clock goes back, so its own files can be bisected by time.

    Files that were received or imported promise no such thing.
    """
    paths = (
        path for depth in ("", "*") for path in iglob(os.path.join(escape(directory), depth, "*.journal*"))
    )
    return not directory or all(os.path.basename(path).startswith(("system", "user-")) for path in paths)


def _seek(newest: bool, instant: int) -> str:
    """Whole seconds, rounded outwards."""
    return f"--until=@{max(instant // SECOND + 1, 1)}" if newest else f"--since=@{max(instant // SECOND, 1)}"


def _is_beyond(cursor: str, other: str, newest: bool) -> bool:
    """Known only for two entries of one series: a cursor starts `s=SERIES;i=NUMBER;`."""
    ours, theirs = (re.match(r"s=(\w+);i=([0-9a-f]+);", each) for each in (cursor, other))
    if not (ours and theirs) or ours[1] != theirs[1] or ours[2] == theirs[2]:
        return False
    return (int(ours[2], 16) < int(theirs[2], 16)) == newest


class JournalFeed(LineFeed):
    format = "journal"
    joins = False  # each entry has a time of its own, as each line has in a syslog file

    def __init__(self, policy: JournalPolicy, selector: str, judge: Judge, work: Work) -> None:
        super().__init__(judge, work)
        self._directory = policy.directory
        self._journalctl = Journalctl(policy.directory)
        wanted = wanted_glob(selector)
        listed = set(self._units())
        # A name with brackets or a backslash selects itself, whatever it means as a glob.
        chosen = [unit for unit in listed if unit == wanted or units.is_named(unit, [wanted])]
        self.names = sorted(f"journal:{unit}" for unit in chosen if units.is_named(unit, policy.units))
        is_asked_for = units.offers_no_unit(policy.units) and units.offers_no_unit([wanted])
        if is_asked_for and (listed or list(self._journalctl.lines(["--field=_BOOT_ID"], work))):
            self.names.append(f"journal:{units.NO_UNIT}")
        # A slice has the entries of the units in it.
        everything = [f"journal:{unit}" for unit in listed]
        in_slices = everything if any(name.endswith(".slice") for name in self.names) else []
        self._closed = closed_among([*self.names, *in_slices], near=everything)
        self.names = [name for name in self.names if name not in self._closed]
        if not self.names:
            raise self._journalctl.cause_of_nothing(NoSuchLog)
        self._report()

    def lines(self, scope: Scope, newest: bool, after: str | None) -> Entries:
        names = {name.removeprefix("journal:"): name for name in scope.names}
        start, end = (scope.until, scope.since) if newest else (scope.since, scope.until)
        if (start, end) != (None, None) and not _in_time_order(self._directory):
            start = end = None
        last = None
        if end is not None:
            # journalctl would stop at the first entry past the bound, though the clock may later go back.
            # So the window's last entry is looked for from the other side.
            options = [_seek(not newest, end), output_fields(())]
            with closing(self._read(names, not newest, options)) as entries:
                last = next((entry.place for entry in entries), None)
            if last in (None, after):
                return
        options = [] if scope.fields is None else [output_fields(scope.fields)]
        options += [_seek(newest, start)] if start is not None and not after else []
        with closing(self._read(names, newest, options, after, scope.fields or ())) as entries:
            first = next(entries, None)
            if not first or (last and _is_beyond(first.place, last, newest)):
                return
            if newest and not after:
                self.last_line = first.place
            for entry in chain([first], entries):
                yield entry
                if entry.place == last:
                    return

    def _units(self) -> Iterable[str]:
        for field in units.LISTED_FIELDS:
            lines = self._journalctl.lines([f"--field={field}"], self.work)
            yield from units.units_among(field, [line.decode(errors="replace") for line in lines])

    def _read(
        self,
        names: Mapping[str, str],
        newest: bool,
        options: list[str],
        after: str | None = None,
        named: Sequence[str] = (),
    ) -> Entries:
        # Not --after-cursor: if the cursor's own entry is gone, that skips the next one.
        options = [*options, *["--reverse"] * newest, *([f"--cursor={after}"] if after else [])]
        run = partial(
            self._run, ["--output=json", "--all", *options, "--", *units.matches(names)], names, named
        )
        if after:
            with closing(run()) as entries:
                # In files of another series the seek goes by time, and can land before the cursor.
                for entry in islice(entries, _MOST_BEFORE_CURSOR):
                    if entry.place == after:
                        yield from entries
                        return
                    if _is_beyond(entry.place, after, newest):
                        break
            self.work.gap = True
        yield from run()

    def _run(self, arguments: list[str], names: Mapping[str, str], named: Sequence[str]) -> Entries:
        fields = own_names(named)
        names = {**names, **{name.removeprefix("journal:"): "" for name in self._closed}}
        try:
            with closing(self._journalctl.lines(arguments, self.work)) as lines:
                for line in lines:
                    if not line.startswith(b"{"):  # such as "-- No entries --"
                        continue
                    try:
                        entry = read_row(_decode(line), names, fields)
                    except (ValueError, KeyError):
                        self._journalctl.troubles.add(Trouble.DAMAGED)
                    else:
                        yield entry
        finally:
            self._report()

    def _report(self) -> None:
        for trouble in sorted(self._journalctl.troubles):
            self.lose(["journal:*"], trouble)
