"""A bundle's members as stretches of bytes that a Reader can open.

A plain tar's lie in the tar itself. Others are unpacked once, into one temporary file, the *spool*: a
compressed tar's as it is listed, since that takes the same pass, and a zip's when they are first selected.
"""

import atexit
import os
import struct
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import tzinfo
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from notes_diag import workers
from notes_diag.sources.files.io import members, unpacker
from notes_diag.sources.files.io.generation import Generation, Stretch
from notes_diag.sources.files.io.members import BLOCK, MOST_MEMBERS, ZIP_MAGIC, Member, Read, Unread
from notes_diag.sources.files.io.reader import open_generation
from notes_diag.sources.files.io.unpacker import Unpacker
from notes_diag.sources.scratch import private_folder
from notes_diag.trust.roots import Roots
from notes_diag.trust.walk import Skipped

FREE_BYTES, MOST_RATIO = 1 << 30, 200  # a bundle may unpack to so much, and so many times its size more
MOST_SPOOLED = 16 << 30  # by all bundles together
KEPT_SECONDS, _IN_USE_SECONDS = 600.0, 60.0
_STEP = 1 << 20
_NAME_BYTES = 256  # a longer name takes the memory of several members, and counts so
_LOCAL_HEADER = struct.Struct("<4s22xHH")

T = TypeVar("T")
Steps = Generator[
    None, None, T
]  # long work, which can be left between two steps and taken up by a later call

_turn = threading.Lock()  # one bundle is unpacked at a time, as each may take 128 MiB


class Tree(NamedTuple):
    """A folder in a bundle."""

    files: dict[str, Member]
    folders: dict[str, "Tree"]
    earlier: dict[str, list[Member]]  # members whose name a later one has taken


class Listing(NamedTuple):
    top: Tree
    is_spooled: bool  # whether its members' offsets are in the spool
    trouble: Skipped | None


@cache
def _spool_folder(_process: int) -> str:
    atexit.register((stack := ExitStack()).close)
    return stack.enter_context(private_folder())


def _remove(spool: str) -> None:
    with suppress(OSError):
        os.unlink(spool)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError:
        raise Unread(Skipped.NO_ROOM) from None


@contextmanager
def _stored(roots: Roots, file: Generation) -> Iterator[tuple[int, Read]]:
    """A descriptor that holds the file, and the file's bytes as they are."""
    descriptor, start, size = open_generation(roots, file), file.start, file.size

    def read(lo: int, hi: int) -> bytes:
        return os.pread(descriptor, min(hi, size) - lo, start + lo) if 0 <= lo < size else b""

    try:
        yield descriptor, read
    finally:
        os.close(descriptor)


@contextmanager
def _unpacking(descriptor: int, decompressor: Any, start: int, size: int) -> Iterator[tuple[Unpacker, Read]]:
    with closing(Unpacker(decompressor, start, size, None)) as packed:
        packed.descriptor = descriptor
        yield packed, partial(packed.read, check=bool, roomy=True)


def _cut(member: Member, start: int, length: int) -> Member:
    """The member as it lies at `start`, where there are only so many bytes."""
    if length >= member.size or not member.size:
        return member._replace(start=start)
    return member._replace(start=start, size=max(length, 0), trouble=Skipped.DAMAGED)


def _is_zip(file: Generation, head: bytes) -> bool:
    return head.startswith(ZIP_MAGIC) or file.name.lower().endswith(".zip")


def _is_bundle(roots: Roots, file: Generation) -> bool:
    with _stored(roots, file) as (descriptor, read):
        if _is_zip(file, head := read(0, BLOCK)):
            return True
        if not members.is_tar_header(head) and (decompressor := unpacker.decompressor_for(head)):
            with _unpacking(descriptor, decompressor, file.start, file.size) as (_, read):
                head = read(0, BLOCK)
    return members.is_tar_header(head) or (head[257:263] in (b"ustar\0", b"ustar ") and 0 in head)


class Bundle:
    """One on disk. Those inside it share its spool and its limits."""

    def __init__(self, owner: "Bundles", file: Generation) -> None:
        self._owner, self.status = owner, file.status
        self.used = time.monotonic()
        self.is_cramped = False  # the disk had no room for some of it
        self.spool, self.spooled = "", 0
        self._bytes_left, self._members_left = FREE_BYTES + MOST_RATIO * file.size, MOST_MEMBERS
        self._paused: dict[object, Steps[Any]] = {}
        self._done: dict[object, Any] = {}

    def close(self) -> None:
        """The spool goes with the object, which a selection may still be using."""
        self._paused.clear()

    def _once(self, key: object, steps: Callable[[], Steps[T]], has_time: Callable[[], bool]) -> T:
        """What the steps return, or raise as Unread. Either is remembered."""
        while key not in self._done:
            if not has_time():
                raise Unread(Skipped.UNPACKING)
            if _turn.acquire(timeout=0.05):
                try:
                    while key not in self._done and has_time():
                        self._step(key, self._paused.pop(key) if key in self._paused else steps())
                finally:
                    self.used = time.monotonic()
                    _turn.release()
        if isinstance(result := self._done[key], Skipped):
            raise Unread(result)
        done: T = result
        return done

    def _step(self, key: object, steps: Steps[Any]) -> None:
        try:
            next(steps)
            self._paused[key] = steps
        except StopIteration as end:
            self._done[key] = end.value
        except Unread as refusal:
            if self.spool and not self._done:  # the bundle as a whole
                _remove(self.spool)
                self.spool, self.spooled = "", 0
            self.is_cramped |= refusal.reason is Skipped.NO_ROOM
            self._done[key] = refusal.reason

    def _spend(self, size: int = 0, names: int = 0) -> None:
        if size > self._bytes_left or names > self._members_left:
            raise Unread(Skipped.MANY_MEMBERS if names else Skipped.EXPANDS)
        self._bytes_left -= size
        self._members_left -= names

    def _copy(self, read: Read, start: int, size: int) -> Steps[tuple[int, int]]:
        """To the spool's end. Returns where that was, and how much there was to copy."""
        with _writing():
            if not self.spool:
                path = os.path.join(_spool_folder(os.getpid()), os.urandom(8).hex())
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
                self.spool = path
                weakref.finalize(self, _remove, path)
            self._owner.make_room(self, size)
        place, copied = self.spooled, 0
        self.spooled += size
        while copied < size and (data := read(start + copied, start + min(copied + _STEP, size))):
            with _writing(), open(self.spool, "r+b") as file:
                file.seek(place + copied)
                file.write(data)
            copied += len(data)
            yield
        return place, copied

    def _add(self, top: Tree, member: Member) -> None:
        """A name cannot leave the bundle, or pass for another: `/a` and `./a` are `a`, and `..` is `__`."""
        self._spend(names=(weight := 1 + len(member.name) // _NAME_BYTES))
        parts = ["__" if part == ".." else part for part in member.name.split("/") if part not in ("", ".")]
        *folders, name = parts or ["_"]
        if member.name.endswith("/") or name.startswith("._"):  # macOS keeps a file's attributes in those
            return
        tree = top
        for folder in folders:
            if folder not in tree.folders:
                self._spend(names=weight)
                tree.folders[folder] = Tree({}, {}, {})
            tree = tree.folders[folder]
        if name in tree.files:
            tree.earlier.setdefault(name, []).append(tree.files[name])
        tree.files[name] = member

    def _list(self, file: Generation) -> Steps[Listing]:
        top, is_spooled, packed, trouble = Tree({}, {}, {}), True, None, None
        with ExitStack() as stack:
            descriptor, read = stack.enter_context(_stored(self._owner.roots, file))
            if _is_zip(file, head := read(0, BLOCK)):
                found = self._in_zip(read, file.size)
            elif not members.is_tar_header(head) and (decompressor := unpacker.decompressor_for(head)):
                packed, read = stack.enter_context(
                    _unpacking(descriptor, decompressor, file.start, file.size)
                )
                found = self._in_packed_tar(read)
            else:
                found = (_cut(each, each.start, file.size - each.start) for each in members.tar_members(read))
                is_spooled = False
            try:
                for member in found:
                    if member:
                        self._add(top, member)
                    yield
            except Unread as refusal:
                if (trouble := refusal.reason) is not Skipped.DAMAGED:  # what came before damage stands
                    raise
        return Listing(top, is_spooled, (packed and packed.trouble) or trouble)

    def _in_zip(self, read: Read, size: int) -> Iterator[Member | None]:
        for member in members.zip_members(read, size, self._owner.zone):
            self._spend(size=member.size)
            yield member

    def _in_packed_tar(self, read: Read) -> Iterator[Member | None]:
        """None comes between the steps of a long member. A short one is copied with those that follow."""
        reached = shift = copied_to = 0
        for member in members.tar_members(read):
            self._spend(size=member.start + member.size - reached)
            reached = member.start + member.size
            if member.size and reached > copied_to:
                ahead = min(_STEP, member.start)
                size = ahead if member.size < ahead // 8 else member.size
                place, length = yield from self._copy(read, member.start, size)
                shift, copied_to = place - member.start, member.start + length
            yield _cut(member, member.start + shift, copied_to - member.start)

    def _unzip(self, file: Generation, member: Member) -> Steps[Member]:
        from isal.isal_zlib import crc32

        assert member.zipped
        method, packed_size, expected = member.zipped
        checksum = 0

        def checked(lo: int, hi: int) -> bytes:
            nonlocal checksum
            checksum = crc32(data := text(lo, hi), checksum)
            return data

        with _stored(self._owner.roots, file) as (descriptor, read):
            header = read(member.start, member.start + _LOCAL_HEADER.size).ljust(_LOCAL_HEADER.size)
            magic, *lengths = _LOCAL_HEADER.unpack(header)
            start = member.start + _LOCAL_HEADER.size + sum(lengths)
            if magic != ZIP_MAGIC[0] or start + packed_size > file.size:
                raise Unread(Skipped.DAMAGED_BUNDLE)
            decompressor, skip = unpacker.for_zip(method, read(start, start + 16))
            stretch = file.start + start + skip, packed_size - skip
            with _unpacking(descriptor, decompressor, *stretch) as (packed, text):
                place, length = yield from self._copy(checked, 0, member.size)
        is_whole = (length, checksum) == (member.size, expected)
        return member._replace(
            start=place, size=length, trouble=None if is_whole else packed.trouble or Skipped.DAMAGED
        )

    def is_bundle(self, file: Generation) -> bool:
        key = file.identity
        return key in self._done or key in self._paused or _is_bundle(self._owner.roots, file)

    def listing(self, file: Generation, has_time: Callable[[], bool]) -> Listing:
        """Of this bundle, or of one inside it."""
        return self._once(file.identity, partial(self._list, file), has_time)

    def locate(
        self, file: Generation, listing: Listing, member: Member, has_time: Callable[[], bool]
    ) -> tuple[Member, Stretch]:
        """Where the bytes of a member of `file` lie."""
        if member.zipped:
            member = self._once((file.identity, member), partial(self._unzip, file, member), has_time)
        outer = file.site.stretch or Stretch(file, "", 0)
        if listing.is_spooled:
            return member, Stretch(outer.bundle, self.spool, member.start)
        return member, outer._replace(start=outer.start + member.start)


class Bundles:
    """Those that were opened lately."""

    def __init__(self, roots: Roots, zone: tzinfo | None) -> None:
        self.roots, self.zone = roots, zone
        self._open: dict[tuple[int, int], Bundle] = {}
        self._is_tended = False

    def get(self, file: Generation) -> Bundle | None:
        """None for a file that is no bundle."""
        now, bundle = time.monotonic(), self._open.get(file.identity)
        if bundle and (
            bundle.status != file.status
            or (bundle.spool and not os.path.exists(bundle.spool))
            or (bundle.is_cramped and now > bundle.used + _IN_USE_SECONDS)
        ):
            self._close(file.identity)
            bundle = None
        if not bundle:
            if not _is_bundle(self.roots, file):
                return None
            bundle = self._open.setdefault(file.identity, Bundle(self, file))
        if not bundle.is_cramped:  # or it would never be tried again
            bundle.used = now
        # A thread would keep a command from forking its workers. A server has them from its start.
        if workers.are_started() and not self._is_tended:
            self._is_tended = True
            threading.Thread(target=self._tend, daemon=True).start()
        return bundle

    def _close(self, identity: tuple[int, int]) -> None:
        if bundle := self._open.pop(identity, None):
            bundle.close()

    def _close_unused(self, seconds: float, but: Bundle | None = None) -> None:
        for identity, bundle in list(self._open.items()):
            if bundle is not but and time.monotonic() > bundle.used + seconds:
                self._close(identity)

    def _tend(self) -> None:
        while self._open:
            time.sleep(KEPT_SECONDS / 10)
            with _turn:
                self._close_unused(KEPT_SECONDS)
        self._is_tended = False

    def make_room(self, bundle: Bundle, size: int) -> None:
        """The spools never take more of their disk than they leave free."""

        def fits() -> bool:
            disk = os.statvfs(bundle.spool)
            taken = sum(each.spooled for each in list(self._open.values())) + size
            return taken <= min(MOST_SPOOLED, disk.f_bavail * disk.f_frsize - size)

        if not fits():
            self._close_unused(_IN_USE_SECONDS, but=bundle)
            if not fits():
                raise Unread(Skipped.NO_ROOM)
