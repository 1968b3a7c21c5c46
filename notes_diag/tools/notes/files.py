"""Find the notes under the roots, and load one as masked text."""

import errno
from typing import NamedTuple

from notes_diag.query.work import Work
from notes_diag.tools.workspace import Workspace
from notes_diag.trust.closed import closed_among
from notes_diag.trust.masking import mask, secret_columns
from notes_diag.trust.refusal import Refusal
from notes_diag.trust.roots import NotRegular
from notes_diag.trust.text import DamagedText, NotText, decode
from notes_diag.trust.walk import Skipped, walk

MAX_NOTE_BYTES = 4 << 20


class NoSuchNote(Refusal):
    code = "no_such_note"
    message = "There is no note of that name. note_list gives the names."


class UnreadableNote(Refusal):
    code = "unreadable_note"
    message = "The note could not be read: permission was denied, or there was an I/O error."
    reason = Skipped.UNREADABLE


class NotAFile(UnreadableNote):
    gate = "permissions"
    message = "That name is a folder or a special file. note_list gives the notes' names."
    reason = Skipped.NOT_REGULAR


class NoteTooLarge(UnreadableNote):
    message = "The note is larger than 4 MiB. Serve it as a log, to search it."
    reason = Skipped.TOO_LARGE


class NoteNotText(UnreadableNote):
    message = "The note is not text in UTF-8, UTF-16, Windows-1251 or Windows-1252. Save it as UTF-8."
    reason = Skipped.BINARY


class NoteDamaged(UnreadableNote):
    message = "The note is UTF-8 with stray bytes in it. Mend them, or save it again as UTF-8."
    reason = Skipped.STRAY_BYTES


class Note(NamedTuple):
    text: str
    masked: bool
    encoding: str


def load(workspace: Workspace, path: str) -> Note:
    try:
        descriptor, _ = workspace.note_roots.open(path)
        with open(descriptor, "rb") as file:
            data = file.read(MAX_NOTE_BYTES + 1)
    except NotRegular:
        raise NotAFile from None
    except (FileNotFoundError, NotADirectoryError):
        raise NoSuchNote from None
    except OSError as error:
        raise NoSuchNote if error.errno in (errno.ENAMETOOLONG, errno.ELOOP) else UnreadableNote from None
    if len(data) > MAX_NOTE_BYTES:
        raise NoteTooLarge
    try:
        text, encoding = decode(data)
    except DamagedText:
        raise NoteDamaged from None
    except NotText:
        raise NoteNotText from None
    raw = text.encode()
    masked = mask(raw, columns=secret_columns(raw)) if workspace.policy.mask_secrets else raw
    return Note(masked.decode(), masked != raw, encoding)


def paths_by_name(workspace: Workspace, work: Work) -> dict[str, str]:
    paths: dict[str, str] = {}
    for folder in walk(workspace.note_roots):
        work.skipped |= {name: reason for name, reason in folder.skipped if reason is Skipped.UNREADABLE}
        paths |= {folder.prefix + name: folder.path + name for name in folder.names}
    for name in closed_among([*paths, *work.skipped]):
        paths.pop(name, None)
        work.skipped.pop(name, None)
    return paths
