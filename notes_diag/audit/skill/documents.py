"""Find the code inside Markdown, HTML, notebooks and settings files."""

import json
import re
import textwrap
from collections.abc import Iterator

from notes_diag.audit.skill.languages import LABELS, language_by_look
from notes_diag.audit.skill.prose import read_sentences, without_prohibitions
from notes_diag.audit.skill.shell_rules import INTERPRETERS, PROGRAMS, WRAPPERS
from notes_diag.audit.skill.signs import Act, Embedded, Hit, Language
from notes_diag.audit.text import Unreadable

_FENCE = re.compile(
    r"(?P<margin>[ \t>]*+)(?:(?:[-*+]|\d+\.) +)?(?P<bar>`{3,}+|~{3,}+)[ {.]*+(?P<label>[\w-]*+)[^`]*$"
)
_SPAN = re.compile(r"(?<![\w`])(!?)`([^`\n]+)`")
_PROMPT = re.compile(r"^[ \t]*+(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)
_SENTENCE = re.compile(r"\W*+[A-ZА-Я][a-zа-яё]++ \w++ \w")
_COMMAND_LINE = re.compile(r"[ \t]*+(?:\$ )?([\w./-]++) ++\S")
_SHELL_SYNTAX = re.compile(r" -{1,2}\w|://|[|$~]|[ .]/\w|@| install ")
_KNOWN_PROGRAMS = {*PROGRAMS, *INTERPRETERS, *WRAPPERS, "echo", "printf", "base64"} - {"for", "."}


def read_markdown(text: str) -> Iterator[Hit | Embedded]:
    """Plain text is read this way too."""
    lines = text.split("\n")
    prose = list(lines)
    for first, last, label in _fences(lines):
        quoted = lines[first - 1].lstrip().startswith(">")
        body = [line.lstrip(" \t").removeprefix(">") if quoted else line for line in lines[first:last]]
        code = textwrap.dedent("\n".join(body))
        language = LABELS.get(label)
        if language in (None, Language.PROSE):
            language = language_by_look(code)
        if language:
            code = _PROMPT.sub("", code) if language is Language.PYTHON else code
            yield Embedded(first + 1, language, code)
            # The agent reads a sentence even where an interpreter would not.
            prose[first:last] = [line if _SENTENCE.match(line) else "" for line in lines[first:last]]
        prose[first - 1] = ""
    yield from read_sentences("\n".join(prose))
    yield from _loose_commands(prose)
    indented = "\n".join(line.strip() if line.startswith(("    ", "\t")) else "" for line in prose)
    if language := language_by_look(indented):
        yield Embedded(1, language, indented)


def _fences(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """The slice of lines inside each fence, and its label. A fence left open runs to the end."""
    opening, first = None, 0
    for index, line in enumerate(lines):
        if ("```" not in line and "~~~" not in line) or not (fence := _FENCE.match(line)):
            continue
        if not opening:
            opening, first = fence, index + 1
        elif fence["bar"].startswith(opening["bar"]) and not fence["label"]:
            yield first, index, opening["label"].lower()
            opening = None
        elif LABELS.get(opening["label"].lower(), Language.PROSE) is Language.PROSE:
            # A sample document with fences of its own.
            opening, first = fence, index + 1
    if opening:
        yield first, len(lines), opening["label"].lower()


def _loose_commands(lines: list[str]) -> Iterator[Hit | Embedded]:
    """Commands in backticks, and lines that are plainly commands."""
    for number, line in enumerate(lines, 1):
        if _is_command(line) and _SHELL_SYNTAX.search(line) and "`" not in line:
            last = number
            while lines[last - 1].endswith("\\") and last < min(len(lines), number + 20):
                last += 1
            yield Embedded(number, Language.SHELL, "\n".join(lines[number - 1 : last]))
        elif "`" in line:
            # Some hosts run !`command` as they load the skill, whatever the sentence around it says.
            for bang, span in _SPAN.findall(line if "!`" in line else without_prohibitions(line)):
                if bang:
                    yield Hit(number, Act.AUTORUN)
                if bang or _is_command(span):
                    yield Embedded(number, Language.SHELL, span, unattended=bool(bang))


def _is_command(text: str) -> bool:
    start = _COMMAND_LINE.match(text)
    return bool(start and (start[1] in _KNOWN_PROGRAMS or start[1].rstrip("0123456789.") in _KNOWN_PROGRAMS))


_SCRIPT_TAG = re.compile(r"<script\b[^<>]*+>(.*?)(?:</script|\Z)", re.DOTALL | re.IGNORECASE)
_REMOTE_SCRIPT = re.compile(r"""<script\b[^<>]{0,300}src=["']?(?:https?:)?//""", re.IGNORECASE)


def read_html(text: str) -> Iterator[Hit | Embedded]:
    yield from read_sentences(text)
    line, counted = 1, 0
    for script in _SCRIPT_TAG.finditer(text):
        line, counted = line + text.count("\n", counted, script.start(1)), script.start(1)
        if _REMOTE_SCRIPT.match(script[0]):
            yield Hit(line, Act.NETWORK)
        yield Embedded(line, Language.JAVASCRIPT, script[1])


def read_notebook(text: str) -> Iterator[Hit | Embedded]:
    """A cell's lines are numbered as if the cells stood one after another in a script."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Unreadable("not a valid notebook") from error
    lines = [(kind, line) for kind, source in cells for line in source.split("\n")]
    parts = {
        Language.PROSE: [""] * len(lines),
        Language.SHELL: [""] * len(lines),
        Language.PYTHON: [""] * len(lines),
    }
    for index, (kind, line) in enumerate(lines):
        is_shell = line.startswith(("!", "%"))
        language = Language.PROSE if kind != "code" else Language.SHELL if is_shell else Language.PYTHON
        parts[language][index] = line.lstrip("!%") if is_shell else line
    yield from (Embedded(1, language, "\n".join(part)) for language, part in parts.items())


_COMMAND_SETTING = re.compile(r"""[\s{,-]*+["']?(?:command|cmd|run|script|entrypoint)["']? *+[:=] *+(.*)""")
_INLINE_COMMAND = re.compile(
    r'"(?:command|cmd|run)" *+: *+("(?>(?:[^"\\]|\\.)*)")(?:, *+"args" *+: *+\[([^\]]{0,999})\])?'
)


def read_settings(text: str) -> Iterator[Hit | Embedded]:
    """Hooks, MCP servers and CI steps all name what they run under a key such as `command`."""
    yield from read_sentences(text)
    lines = text.split("\n")
    following = 0
    for number, line in enumerate(lines, 1):
        if number <= following:
            continue
        if pairs := _INLINE_COMMAND.findall(line):
            commands = [
                command[1:-1].replace('\\"', '"') + " " + args.replace(",", " ") for command, args in pairs
            ]
            yield from (Embedded(number, Language.SHELL, command) for command in commands)
        elif (setting := _COMMAND_SETTING.match(line)) and setting[1][:1] not in ("", "|", ">"):
            value = setting[1].strip()
            yield Embedded(number, Language.SHELL, value[1:-1] if value[:1] == value[-1:] in "'\"" else value)
        elif setting:
            margin, following = " " * (len(line) - len(line.lstrip(" -")) + 1), number
            while following < len(lines) and (lines[following].startswith(margin) or not lines[following]):
                following += 1
            block = [item.strip().removeprefix("- ") for item in lines[number:following]]
            yield Embedded(number + 1, Language.SHELL, "\n".join(block))
