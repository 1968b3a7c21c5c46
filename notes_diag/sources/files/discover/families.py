"""Gather files into logs: first in each folder, then across folders.

A family is the files whose names point to one log. Where a name could as well be another log's, the
records decide.
"""

from collections.abc import Container, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from notes_diag.sources.files.discover.containers import Shown, fields_of_file, fields_of_folder
from notes_diag.sources.files.discover.evidence import MOST_FILES, Evidence, Verdict
from notes_diag.sources.files.discover.generations import Claim, annex_of, unpacked, within
from notes_diag.sources.files.discover.order import Member, oldest_first
from notes_diag.sources.files.discover.placing import Homes, Move, Placer, own_place
from notes_diag.sources.files.discover.selector import Selector, parent_of
from notes_diag.sources.files.discover.unfolding import Unfolding
from notes_diag.sources.files.io.generation import COMPRESSED, Generation, Log, Site
from notes_diag.sources.files.io.members import Unread
from notes_diag.trust.walk import Skipped

_WITNESSES = 6  # of a family's files, the newest are enough to show logs that run side by side
_OVERLAPS = (Verdict.STAGGERED, Verdict.NEARLY_TOGETHER, Verdict.APART)
# What the records' verdict comes to, for files that are named as archives usually are.
_IF_LIKELY = {
    Verdict.IN_TURN: Verdict.IN_TURN,
    Verdict.UNKNOWN: Verdict.IN_TURN,
    Verdict.STAGGERED: Verdict.IN_TURN,
    Verdict.NEARLY_TOGETHER: Verdict.UNKNOWN,
    Verdict.APART: Verdict.APART,
}

Family = list[Member[Generation]]


class Gathered(NamedTuple):
    """What one folder holds of a selection."""

    placer: Placer
    logs: list[Log]
    moving: list[tuple[Move, Generation]]  # files that may belong to a log in another folder
    skipped: dict[str, Skipped]

    def layout(self) -> "Layout":
        layout = Layout({}, {})
        in_logs = ((log.name, file) for log in self.logs for file in log.generations)
        for log, file in chain(in_logs, ((move.log, file) for move, file in self.moving)):
            if file.name == log:
                layout.live[log] = file.inode
            else:
                layout.archives.setdefault(log, set()).add((file.name, file.inode))
        return layout


class Layout(NamedTuple):
    """What a rotation changes in a folder, by log."""

    live: dict[str, int]  # inodes
    archives: dict[str, set[tuple[str, int]]]

    def rotated_since(self, earlier: "Layout") -> set[str]:
        """A log of one file that only came or went is not among them."""
        replaced = {log for log, inode in self.live.items() if earlier.live.get(log, inode) != inode}
        return replaced | {
            log
            for log in self.archives.keys() | earlier.archives.keys()
            if (self.live.get(log), self.archives.get(log))
            != (earlier.live.get(log), earlier.archives.get(log))
        }


class Families:
    """Lasts for one selection."""

    def __init__(
        self,
        selector: Selector,
        homes: Homes,
        unfolding: Unfolding,
        evidence: Evidence,
        encodings: Mapping[str, str],
    ) -> None:
        self._unfolding = unfolding
        self._selector = selector
        self._homes = homes
        self._evidence = evidence
        self._encodings = encodings
        self._moves: dict[Move, Move] = {}  # one copy of each, as thousands of dated folders repeat them
        self._consulted = 0  # files asked for evidence

    def gather(self, shown: Shown, without: Container[str]) -> Gathered:
        """`without` are names that need not be read."""
        folder, selector, prefix = shown.folder, self._selector, shown.folder.prefix
        placer = Placer(folder, selector, self._homes)
        result = Gathered(placer, [], [], {})
        site, stem = (
            Site(folder.path, shown.fields),
            "" if shown.alias or selector.covers(prefix) else selector.stem,
        )
        lost = {name[len(prefix) :] for name, why in folder.skipped if why is Skipped.BAD_LINK}
        dated = placer.annex and placer.annex.date
        named: dict[str, list[str]] = {}  # places are found again later: kept, they would double the memory
        alone: list[str] = []
        for name in (*folder.names, *lost):
            if name not in without and stem in name:
                place = placer.place(name)
                (alone if place.live and not dated else named.setdefault(place.log, [])).append(name)

        def look_at(name: str, log: str, live: bool) -> Generation | None:
            try:
                if name not in lost:
                    return self._generation(shown, site, name, log, live)
                result.skipped[prefix + name] = Skipped.BAD_LINK
            except FileNotFoundError:
                pass
            except Unread as refusal:
                result.skipped[prefix + name] = refusal.reason
            except OSError:
                result.skipped[prefix + name] = Skipped.UNREADABLE
            return None

        for name in alone:
            if name in named:
                named[name].append(name)
            elif selector.wants(prefix + name) and (file := look_at(name, name, True)):
                result.logs.append(Log(file.name, [file], None if selector(file.name) else frozenset()))
        for log in sorted(named):
            members = [(placer.place(name), name) for name in named[log]]
            named[log].clear()
            move = placer.move(log, [place for place, _ in members])
            if not (move or selector.wants(prefix + log) or any(selector(prefix + x) for _, x in members)):
                continue
            # Newest first: a writer moves that way, so no line is seen without those written before it.
            members.sort(key=lambda member: (member[0].live, member[0].date), reverse=True)
            family = [
                Member(place, file.modified, file, prefix)
                for place, name in members
                if (file := look_at(name, log, place.live))
            ]
            families = self._without_strangers(prefix + log, family, named, result.skipped)
            if move:
                move = self._moves.setdefault(move, move)
                result.moving.extend((move, each.file) for each in families.pop(prefix + log))
            result.logs.extend(self._logs(families.items()))
        return result

    def _generation(self, shown: Shown, site: Site, name: str, log: str, live: bool) -> Generation:
        folder, file = shown.folder, name
        if shown.alias:
            site = site._replace(file=(file := shown.alias.on_disk(name)))
        target = folder.links.get(file)
        if fields := fields_of_file(name) or (target and fields_of_folder(parent_of(target))):
            site = site._replace(fields=fields)
        for glob, encoding in self._encodings.items():
            if any(fnmatchcase(x, glob) for x in (folder.prefix + name, folder.prefix + log, file, log)):
                site = _with_encoding(site, "" if encoding in ("utf-8", "utf-8-sig") else encoding)
                break
        return self._unfolding.file(folder.path, file, folder.prefix + name, site, live)

    def _without_strangers(
        self, log: str, family: Family, rotated: Container[str], skipped: dict[str, Skipped]
    ) -> dict[str, Family]:
        """Set apart the numbered files that are logs of their own, such as worker-1.log beside worker.log."""
        families = {log: [each for each in family if not each.place.claim]}
        bare = [
            each for each in family if not (each.place.date or each.place.aside) and each.place.number is None
        ]
        for inside in dict.fromkeys(each.place.inside for each in family if each.place.claim):
            form = [each for each in family if each.place.claim and each.place.inside == inside]
            has_archives = any(unpacked(_own_name(each.file)) in rotated for each in form)
            verdict = Verdict.APART if has_archives else self._numbering(log, form, bare)
            if verdict is Verdict.IN_TURN:
                families[log] += form
                continue
            if verdict is Verdict.UNKNOWN:
                skipped |= self._in_doubt(form)
            for member in form:
                place = own_place(_own_name(member.file))
                families.setdefault(member.folder + place.log, []).append(member._replace(place=place))
        return families

    def _numbering(self, log: str, form: Family, bare: Family) -> Verdict:
        """IN_TURN, APART or UNKNOWN."""
        if self._is_followed(log, form):
            return Verdict.IN_TURN
        if min(each.place.claim for each in form) is Claim.LIKELY:
            verdict = self._verdict(form, bare)
            if form[0].place.inside is None and verdict in _OVERLAPS:  # ports, as in app.log.8001
                return Verdict.APART
            return _IF_LIKELY[verdict]
        numbers = sorted({each.place.number or 0 for each in form})
        if numbers[-1] - numbers[0] >= len(numbers) or (bare and numbers[0] > 1):
            return Verdict.APART
        if (verdict := self._verdict(form, bare)) is Verdict.UNKNOWN and self._consulted <= MOST_FILES:
            return self._evidence.by_size([x.file for x in form + bare])
        return Verdict.APART if verdict in _OVERLAPS else verdict

    def _is_followed(self, log: str, members: Family) -> bool:
        """Whether a cursor has met one of these files as a part of the log, perhaps under its very name."""
        return any(each.file.identity in self._selector.also.get(log, ()) for each in members)

    def _is_leftover(self, aside: Generation, family: Family) -> bool:
        """A rotation that was cut short leaves part of a copy, which the next one sets aside."""
        start = self._started(aside)
        others = (x.file for x in family if not x.place.aside and self._started(x.file) == start)
        return bool(aside.size) and any(self._evidence.redundant(x, aside) == aside for x in others)

    def _in_doubt(self, members: Family) -> dict[str, Skipped]:
        return {x.file.name: Skipped.MAYBE_ARCHIVE for x in members if not self._selector(x.file.name)}

    def _may_consult(self, files: list[Generation]) -> bool:
        """Past a limit names alone decide, or listing a great many files would mean reading them."""
        self._consulted += len(files)
        return self._consulted <= MOST_FILES

    def _verdict(self, claimants: Family, settled: Family) -> Verdict:
        def is_copy(member: Member[Generation]) -> bool:
            """copytruncate's copy is there a moment before the original is emptied."""
            lives = (each.file for each in settled if each.place.live and not member.file.live)
            return any(self._evidence.start_alike(member.file, live) for live in lives)

        claimants, settled = _newest(claimants), _newest(settled)
        if len(claimants + settled) < 2:
            return Verdict.IN_TURN
        if not self._may_consult([each.file for each in claimants + settled]):
            return Verdict.UNKNOWN
        witnesses = [each for each in claimants if not is_copy(each)] + settled
        files = list({unpacked(x.file.name): x.file for x in witnesses}.values())
        return self._evidence.succession(files, [each.file for each in settled if each.place.live])

    def _started(self, file: Generation) -> float | None:
        return self._evidence.started(file) if self._may_consult([file]) else None

    def _later(self, claimants: Family, settled: Family) -> bool:
        """No archive starts after its log's live file does."""
        live = next((self._started(each.file) for each in settled if each.place.live), None)
        if live is None:
            return False
        starts = (self._started(each.file) for each in _newest(claimants) if each.file.size)
        return any(start is not None and start > live for start in starts)

    def join(self, folders: dict[str, Gathered], skipped: dict[str, Skipped]) -> Iterator[Log]:
        """The logs of all the folders, each with the archives that it has in others."""
        claims: dict[str, list[tuple[Move, Generation]]] = {}
        for folder in folders.values():
            skipped |= folder.skipped
            while folder.moving:
                claimant = folder.moving.pop()
                claims.setdefault(claimant[0].log, []).append(claimant)

        def member(file: Generation) -> Member[Generation]:
            prefix = parent_of(file.name)
            return Member(folders[prefix].placer.place(_own_name(file)), file.modified, file, prefix)

        def joined(log: str, files: list[Generation]) -> Iterator[Log]:
            claimants = [(move.claim, member(file)) for move, file in claims.pop(log)]
            return self._logs(self._admit(log, list(map(member, files)), claimants, skipped))

        for log in (log for folder in folders.values() for log in folder.logs):
            yield from joined(log.name, log.generations) if log.name in claims else (log,)
        for name in list(claims):
            yield from joined(name, [])

    def _admit(
        self,
        log: str,
        settled: Family,
        claimants: list[tuple[Claim | None, Member[Generation]]],
        skipped: dict[str, Skipped],
    ) -> Iterator[tuple[str, Family]]:
        """The families that were turned away, and then the log with the others."""
        # Dated folders make one series, and are judged together.
        groups: dict[tuple[str, Claim | None], dict[str, Family]] = {}
        for claim, each in sorted(claimants, key=lambda x: (x[0] is None, x[0], x[1].folder)):
            annex = annex_of(each.folder)
            group = groups.setdefault(("" if annex and annex.date else each.folder, claim), {})
            group.setdefault(each.folder + each.place.log, []).append(each)
        for (_, claim), families in groups.items():
            members = [_dated_by_folder(member) for family in families.values() for member in family]
            places = {(each.place.date, each.place.number) for each in settled}
            if claim is Claim.SURE and any((x.place.date, x.place.number) in places for x in members):
                claim = Claim.LIKELY  # perhaps copies that someone put aside
            if claim is Claim.SURE or self._is_followed(log, members):
                settled += members
                continue
            verdict = Verdict.APART if self._later(members, settled) else self._verdict(members, settled)
            verdict = _IF_LIKELY[verdict] if claim is Claim.LIKELY else verdict
            if claim is not None and verdict is Verdict.IN_TURN:
                settled += members
                continue
            if verdict is not Verdict.APART:
                skipped |= self._in_doubt(members)
            yield from families.items()
        yield log, settled

    def _logs(self, families: Iterable[tuple[str, Family]]) -> Iterator[Log]:
        selector = self._selector
        for name, family in families:
            files = {x.file.name: x.file for x in family if selector(name) or selector(x.file.name)}
            if not family or not (files or selector.wants(name)):
                continue
            twins = [x for x in files if x.endswith(COMPRESSED) and x != unpacked(x) in files]
            copies = {self._evidence.redundant(files[unpacked(x)], files[x]) for x in twins}
            copies |= {x.file for x in family if x.place.aside and self._is_leftover(x.file, family)}
            *older, last = oldest_first((x for x in family if x.file not in copies), self._started)
            # Where every file is dated or numbered, the newest is the one that is written to.
            live = last.place.live or (last.place.inside is not None and not last.place.compressed)
            generations = [_as_live(each.file, False) for each in older] + [_as_live(last.file, live)]
            yield Log(name, generations, None if selector(name) else frozenset(files))


def _newest(family: Family) -> Family:
    return sorted(family, key=lambda x: (x.place.live, x.place.date, x.modified, x.file.name))[-_WITNESSES:]


def _own_name(file: Generation) -> str:
    return file.name.rpartition("/")[2]


def _as_live(file: Generation, live: bool) -> Generation:
    return file if file.live == live else file._replace(live=live)


@lru_cache(256)
def _with_encoding(site: Site, encoding: str) -> Site:
    return site._replace(encoding=encoding)


def _dated_by_folder(member: Member[Generation]) -> Member[Generation]:
    annex, place = annex_of(member.folder), member.place
    if not (annex and annex.date) or place.date:
        return member
    return member._replace(place=within(place, annex.date)._replace(inside="."))
