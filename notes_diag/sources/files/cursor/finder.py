"""Find a cursor's places again after a rotation."""

from notes_diag.sources.files.cursor.marks import Mark, at_the_end, check_before
from notes_diag.sources.files.discover.catalog import Log
from notes_diag.sources.files.io.generation import Generation
from notes_diag.sources.files.io.reader import Fingerprint, Head, Reader
from notes_diag.trust.roots import Roots


class Finder:
    """Pairs a cursor's marks with the files that are there now. Content decides, as inodes get reused."""

    def __init__(self, roots: Roots, logs: list[Log], marks: tuple[Mark, ...]) -> None:
        self._roots = roots
        self._heads: dict[str, Head | None] = {}
        self.found: dict[str, Mark] = {}  # by the generation's present name
        self.cut_short = False  # a file lost its end, and was not emptied
        self._were_live = {mark.generation.identity for mark in marks if mark.generation.live}
        by_inode = {each.identity: each for log in logs for each in log.generations}
        members = {log.name: log.generations for log in logs}

        def in_place(mark: Mark) -> Generation | None:
            return by_inode.get(mark.generation.identity)

        known = [mark for mark in marks if mark.fingerprint and mark.fingerprint.length]
        moved = [mark for mark in known if not self._claim(mark, in_place(mark))]
        # These were copied or compressed, if anything: another file has their first bytes.
        left = [
            mark for mark in moved if not any(self._claim(mark, each) for each in members.get(mark.log, ()))
        ]
        left = [x for x in left if not any(self._claim_copy(x, each) for each in members.get(x.log, ()))]
        self.lost = [mark for mark in left if not self._claim_cut(mark, in_place(mark))]
        # Of a file that was empty or never read, only the inode and the time are known.
        for mark in (mark for mark in marks if not (mark.fingerprint and mark.fingerprint.length)):
            old, now = mark.generation, in_place(mark)
            heirs = [now] if now and now.size >= old.size else []
            if not mark.fingerprint and not mark.drained:  # it may have been compressed before its first read
                packed = (each for each in members.get(mark.log, ()) if each.is_compressed)
                heirs += [each for each in packed if each.modified >= old.modified]
            if heir := next((each for each in heirs if each.name not in self.found), None):
                self._pair(mark._replace(fingerprint=None), heir)
            elif not mark.fingerprint:
                self.lost.append(mark)

    def _pair(self, mark: Mark, generation: Generation) -> None:
        old = mark.generation  # a rename alone leaves nothing new to read
        drained = mark.drained and (generation.size, generation.modified) == (old.size, old.modified)
        self.found[generation.name] = mark._replace(generation=generation, drained=drained)

    def _head(self, generation: Generation) -> Head | None:
        if generation.name not in self._heads:
            try:
                with Reader(self._roots, generation) as reader:
                    self._heads[generation.name] = Head(reader.origin, reader.head)
            except OSError:
                self._heads[generation.name] = None
        return self._heads[generation.name]

    def _starts_like(self, generation: Generation, mark: Mark) -> bool:
        head = self._head(generation)
        return bool(head and mark.fingerprint and mark.fingerprint.fits(head))

    def _goes_on(self, generation: Generation, mark: Mark) -> bool:
        """Whether the file has the mark's text, as far as can be told without decompressing it."""
        if not self._starts_like(generation, mark):
            return False
        try:
            with Reader(self._roots, generation) as reader:
                if reader.compressed:
                    return True
                shrunk = (
                    generation.identity == mark.generation.identity and generation.size < mark.generation.size
                )
                return not shrunk and (
                    mark.check is None or check_before(reader, mark.position) in (mark.check, None)
                )
        except OSError:
            return False

    def _claim(self, mark: Mark, generation: Generation | None) -> bool:
        if generation is None or generation.name in self.found:
            return False
        if generation.version != mark.generation.version and not self._goes_on(generation, mark):
            return False
        self._pair(mark, generation)
        return True

    def _claim_cut(self, mark: Mark, generation: Generation | None) -> bool:
        """A file that lost only its end: reading it again from the start would repeat its lines."""
        if not generation or generation.name in self.found or generation.size >= mark.generation.size:
            return False
        if not self._starts_like(generation, mark):
            return False
        try:
            end = at_the_end(self._roots, mark.log, generation)
        except OSError:
            return False
        self.cut_short = True
        self.found[generation.name] = min(end, mark, key=lambda each: each.position)._replace(
            generation=generation, drained=False
        )
        return True

    def _claim_copy(self, mark: Mark, generation: Generation) -> bool:
        """Lines read after the copy was made are in no file now, so the mark's fingerprint may not fit."""
        head = None if not mark.copy or generation.name in self.found else self._head(generation)
        if generation.live or not head or Fingerprint.of(head) != mark.copy:
            return False
        self._pair(mark._replace(fingerprint=Fingerprint.of(head), check=None, copy=()), generation)
        return True

    def as_copy(self, log: Log, generation: Generation) -> tuple[int, ...]:
        """Its fingerprint, if it is a copy of the live file.

        copytruncate's copy is there for a while before the original is emptied, and its turn comes then.
        """
        live = log.generations[-1]
        if generation.live or not live.live or live.identity not in self._were_live:
            return ()
        copy, original = self._head(generation), self._head(live)
        return (
            tuple(Fingerprint.of(copy)) if copy and original and original.data.startswith(copy.data) else ()
        )
