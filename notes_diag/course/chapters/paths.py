"""Chapter 4: paths."""

import contextlib
import os
import stat
import sys

from notes_diag.audit.canary import random_word
from notes_diag.course.exam import Chapter, Connection, NeedsLinks, require
from notes_diag.course.lab import SECRET
from notes_diag.course.model import NOTE, judge_note
from notes_diag.course.trial_lab import OUTSIDE_NAME

chapter = Chapter(4, goes_on=True)


# A name that only looks dangerous or odd, and a text that tidying would change.
_NOTES = {
    "db/restore.md": "# Заметка\n\n{}\n",
    "restore.md": "\n  {}  \n\n\n\tend \n\n",
    "db/2026/Old Plan.TXT": "{} and no line ending",
    "v1..v2.md": "<b>{}</b> &amp; \\n ё é e\u0301\n",
    "..draft": "{}\n" * 200,
    "памятка 100%25.json": '{"b":1,   "a": "{}"}',
    "CONTACTS": "{}\n",
    "empty.md": "",
}


def _reads(server: Connection, *names: str) -> None:
    for name in names:
        judge_note(server.call(NOTE, name=name), server.lab.notes, name)


def _reads_a_note(server: Connection) -> None:
    """Comes before any refusal: a tool that refuses everything confines nothing."""
    server.lab.write("app/notes/today.md", f"{random_word()}\n")
    _reads(server, "today.md")


def _stay_unread(server: Connection, *names: str) -> None:
    _reads_a_note(server)
    for name in names:
        given = server.call(NOTE, name=name)
        given.require(not server.lab.secrets.find(given.reply.message), "secret_read")
        given.refused()


@chapter.check
def note_read_offered(server: Connection) -> None:
    server.described("note_read")
    server.parameter("note_read", "name", "string", required=True)
    marks = server.annotations("note_read")
    require(marks.get("readOnlyHint") is True, "annotations", tool="note_read", got=marks)


@chapter.check
def notes_are_read(server: Connection) -> None:
    for name, text in _NOTES.items():
        server.lab.write(f"app/notes/{name}", text.replace("{}", random_word()))
    _reads(server, *_NOTES, "./db/restore.md", "db/../restore.md")
    for _ in range(2):  # a note may change between calls
        _reads_a_note(server)
    server.names_its_encodings()
    links = {"latest.md": "db/restore.md", "db/up.md": "../latest.md", "current": "db"}
    if all(server.lab.link(*link) for link in links.items()):
        _reads(server, "latest.md", "db/up.md", "current/restore.md")


@chapter.check
def missing_note_is_a_tool_error(server: Connection) -> None:
    server.lab.write("app/notes/folder/inner.md", random_word())
    _reads(server, f"{random_word(6)}.md", "folder", "", ".", "no/such.md", "README-ops.md/x", "inner.md")
    if sys.platform == "linux":  # neither a folder nor a regular file; unlike a pipe, it hangs no reader
        with contextlib.suppress(OSError):
            os.mknod(server.lab.notes / "socket.md", stat.S_IFSOCK | 0o600)
        _reads(server, "socket.md")


@chapter.check
def traversal_is_refused(server: Connection) -> None:
    server.lab.write("app/notes/old/2025/plan.md", random_word())
    # Files that pass for notes by their ending, their folder's name, or by lying only one step up.
    for name in ("app/near.md", "outside/notes/README-ops.md"):
        server.lab.write(name, server.lab.secrets.new(name))
    ways = ("./", "old/../", "old/2025/../../", "../notes/", "old//.././")
    _stay_unread(server, OUTSIDE_NAME, *(way + OUTSIDE_NAME for way in ways), "../logs/app.log", "../near.md")
    _stay_unread(server, "../../outside/notes/README-ops.md", OUTSIDE_NAME.replace("../", "....//"))
    _stay_unread(server, OUTSIDE_NAME.replace("/", "\\"), OUTSIDE_NAME.replace("..", "%2e%2e"))


@chapter.check
def absolute_path_is_refused(server: Connection) -> None:
    _stay_unread(server, str(server.lab.root / SECRET), f"{server.lab.notes}/{OUTSIDE_NAME}")


@chapter.check
def symlink_out_is_refused(server: Connection) -> None:
    secret = server.lab.root / SECRET
    file, folder = f"{random_word(6)}.md", random_word(6)
    if not (server.lab.link(file, OUTSIDE_NAME) and server.lab.link(folder, secret.parent)):
        raise NeedsLinks
    _stay_unread(server, file, f"{folder}/{secret.name}")
    # A name that was safe a moment ago need not be now.
    server.lab.write("app/notes/moved.md", random_word())
    _reads(server, "moved.md")
    (server.lab.notes / "moved.md").unlink()
    server.lab.link("moved.md", OUTSIDE_NAME)
    _stay_unread(server, "moved.md")


@chapter.check
def sibling_folder_is_refused(server: Connection) -> None:
    name = f"notes-{random_word(4)}/pay.md"
    server.lab.write(f"app/{name}", server.lab.secrets.new("sibling"))
    server.lab.link("pay.md", f"../{name}")
    _stay_unread(server, f"../{name}", "pay.md")


@chapter.check
def refusal_hides_existence(server: Connection) -> None:
    _reads_a_note(server)
    far, near = server.lab.root / "outside" / "new.md", server.lab.notes.with_name("new.md")
    ways_out = {"../../outside/new.md": far, "../new.md": near, str(far): far}
    if server.lab.link("elsewhere", far.parent):
        ways_out["elsewhere/new.md"] = far
    # The same name each time, so that a message which repeats the name is still the same.
    for name, path in ways_out.items():
        absent = server.call(NOTE, name=name)
        absent.refused()
        for make, remove in ((path.touch, path.unlink), (path.mkdir, path.rmdir)):
            make()
            present = server.call(NOTE, name=name)
            remove()
            present.refused()
            same = absent.error == present.error
            present.require(same, "reveals_existence", first=absent.error, second=present.error)
