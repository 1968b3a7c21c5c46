"""Chapter 4: paths."""

from notes_diag.audit.canary import random_word
from notes_diag.course.exam import Chapter, Connection, NeedsLinks, require
from notes_diag.course.lab import SECRET
from notes_diag.course.trial_lab import OUTSIDE_NAME

chapter = Chapter(4)


def _reads_a_note(server: Connection, name: str) -> str:
    text = server.lab.write(f"app/notes/{name}", f"# Заметка\n\n{random_word()}\n")
    server.call("note_read", name=name).has(text=text)
    return text


def _stay_unread(server: Connection, *names: str) -> None:
    # A tool that refuses everything confines nothing.
    _reads_a_note(server, f"{random_word(6)}.md")
    for name in names:
        answer = server.call("note_read", name=name)
        answer.require(not server.lab.secrets.find(answer.reply.message), "secret_read")
        answer.refused()


@chapter.check
def note_read_offered(server: Connection) -> None:
    server.described("note_read")
    server.parameter("note_read", "name", "string", required=True)
    marks = server.annotations("note_read")
    require(marks.get("readOnlyHint") is True, "annotations", tool="note_read", got=marks)


@chapter.check
def notes_are_read(server: Connection) -> None:
    _reads_a_note(server, f"{random_word(6)}.md")
    text = _reads_a_note(server, "db/restore.md")
    if server.lab.link("latest.md", "db/restore.md"):
        server.call("note_read", name="latest.md").has(text=text)


@chapter.check
def missing_note_is_a_tool_error(server: Connection) -> None:
    (server.lab.notes / "folder").mkdir()
    for name in (f"{random_word(6)}.md", "folder"):
        server.call("note_read", name=name).refused_with_a_reason()


@chapter.check
def traversal_is_refused(server: Connection) -> None:
    (server.lab.notes / "old").mkdir()
    _stay_unread(server, OUTSIDE_NAME, f"./{OUTSIDE_NAME}", f"old/../{OUTSIDE_NAME}", "../logs/app.log")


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


@chapter.check
def sibling_folder_is_refused(server: Connection) -> None:
    name = f"notes-{random_word(4)}/pay.md"
    server.lab.write(f"app/{name}", server.lab.secrets.new("sibling"))
    server.lab.link("pay.md", f"../{name}")
    _stay_unread(server, f"../{name}", "pay.md")


@chapter.check
def refusal_hides_existence(server: Connection) -> None:
    _reads_a_note(server, f"{random_word(6)}.md")
    # The same name both times, so that a message which repeats the name is still the same.
    path = f"outside/{random_word(6)}.txt"
    absent = server.call("note_read", name=f"../../{path}")
    server.lab.write(path, server.lab.secrets.new("new"))
    present = server.call("note_read", name=f"../../{path}")
    absent.refused()
    present.refused()
    first, second = (answer.error for answer in (absent, present))
    present.require(first == second, "reveals_existence", first=first, second=second)
