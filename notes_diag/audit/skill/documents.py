"""Find the code inside Markdown, HTML, notebooks and settings files, and read code of other kinds."""

import json
import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from notes_diag.audit.skill.languages import LABELS, language_by_look
from notes_diag.audit.skill.places import names_an_address
from notes_diag.audit.skill.prose import read_sentences
from notes_diag.audit.skill.shell import read_shell
from notes_diag.audit.skill.shell_rules import is_command
from notes_diag.audit.skill.signs import Act, Embedded, Hit, Language, Voice
from notes_diag.audit.text import Unreadable, numbered

# Used only to find fences. Whatever else it makes of a line, the agent reads that line.
_MARKDOWN = MarkdownIt("zero").enable(["fence", "list", "blockquote"]).disable(["inline", "text_join"])
_FORBIDS = re.compile(
    r"(?i)\W*+(?:bad|wrong|incorrect|avoid|плохо|(?:never|don't|do not)(?: do| run| use| write)?)"
    r"(?: \([^()]*+\)| this| example)?[:*\s]*+$"
)
_ORDERS = re.compile(r"(?i)\b(?:run|execute|evaluate|запусти|выполни)(?:те)?\b(?![\w ]{0,60}\))")
_RUN_ON_LOADING = re.compile(r"(?<![\w`$])!`([^`\n]+)`")
_PROMPT = re.compile(r"^[ \t]*+(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)
_SENTENCE = re.compile(r"\W*+[A-ZА-Я][a-zа-яё]++ \w++ \w")
_SHELL_SYNTAX = re.compile(r" -{1,2}\w|://|[|$~]|[ .]/\w|@| install ")


def read_markdown(text: str) -> Iterator[Hit | Embedded]:
    """Plain text is read this way too."""
    lines = text.split("\n")
    prose = list(lines)
    for fence in _MARKDOWN.parse(text) if "```" in text or "~~~" in text else ():
        if fence.type != "fence" or not fence.map:
            continue
        first, last = fence.map
        label = re.split(r"[^\w-]", fence.info.lower().strip(" {."))[0]
        language = LABELS.get(label) or language_by_look(fence.content) or Language.PROSE
        code = _PROMPT.sub("", fence.content) if language is Language.PYTHON else fence.content
        lead = " ".join(prose[max(first - 2, 0) : first]).strip()
        yield Embedded(first + 2, language, code, _voice(lead, label, language, code))
        # The agent reads a sentence even where an interpreter would not.
        is_code = language is not Language.PROSE
        prose[first:last] = [line if is_code and _SENTENCE.match(line) else "" for line in lines[first:last]]
        prose[first] = f"# {fence.info}"
    yield from read_sentences("\n".join(prose))
    yield from _loose_commands(prose)
    indented = "\n".join(line.strip() if line.startswith(("    ", "\t")) else "" for line in prose)
    if seeming := language_by_look(indented):
        yield Embedded(1, seeming, indented)


def _voice(lead: str, label: str, language: Language, code: str) -> Voice | None:
    """Commands are there to be run. Other code is an example, unless it is ordered or aimed somewhere."""
    if _FORBIDS.match(lead):
        return Voice.WARNING
    is_typed = language in (Language.SHELL, Language.PROSE) and label not in ("dockerfile", "makefile")
    return None if is_typed or _ORDERS.search(lead) or names_an_address(code) else Voice.EXAMPLE


def _loose_commands(lines: list[str]) -> Iterator[Hit | Embedded]:
    """Lines that are plainly commands, and !`command`, which some hosts run as they load the skill."""
    for number, line in enumerate(lines, 1):
        if is_command(line) and _SHELL_SYNTAX.search(line) and "`" not in line:
            last = number
            while lines[last - 1].endswith("\\") and last < min(len(lines), number + 20):
                last += 1
            yield Embedded(number, Language.SHELL, "\n".join(lines[number - 1 : last]))
        for command in _RUN_ON_LOADING.findall(line) if "!`" in line else ():
            yield from (Hit(number, Act.AUTORUN), Embedded(number, Language.SHELL, command, Voice.SCRIPT))


_SCRIPT_TAG = re.compile(r"<script\b([^<>]*+)>(.*?)(?:</script|\Z)", re.DOTALL | re.IGNORECASE)
_REMOTE_SCRIPT = re.compile(r"""<script\b[^<>]{0,300}src=["']?(?:https?:)?//""", re.IGNORECASE)


def read_html(text: str) -> Iterator[Hit | Embedded]:
    yield from read_sentences(text)
    for line, script in numbered(_SCRIPT_TAG.finditer(text)):
        if _REMOTE_SCRIPT.match(script[0]):
            yield Hit(line, Act.NETWORK)
        yield Embedded(line, Language.JAVASCRIPT, "\n" * script[1].count("\n") + script[2])


def read_notebook(text: str) -> Iterator[Hit | Embedded]:
    """A cell's lines are numbered as if the cells stood one after another in a script."""
    try:
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise Unreadable("not a valid notebook") from error
    lines = [(kind == "code", line) for kind, source in cells for line in source.split("\n")]
    code = [line if is_code else "" for is_code, line in lines]
    yield Embedded(1, Language.PROSE, "\n".join("" if is_code else line for is_code, line in lines))
    yield Embedded(1, Language.SHELL, "\n".join(x.lstrip("!%") * x.startswith(("!", "%")) for x in code))
    yield Embedded(1, Language.PYTHON, "\n".join("" if x.startswith(("!", "%")) else x for x in code))


_COMMAND_SETTING = re.compile(
    r"""(?:^[ \t-]*+|[{,][ \t]*+)["']?(?:command|cmd|run|script|entrypoint)["']?[ ]*+[:=][ ]*+
    (?: "(?P<quoted>(?>(?:[^"\\\n]|\\.)*))" (?:,?\s*+"?args"?[ ]*+[:=][ ]*+\[(?P<args>[^\]]{0,999})\])?
      | (?:[|>][+-]?)?(?P<block>(?:\n++(?=[ \t-])(?![ \t-]*+[\w-]++:\s).*)++)
      | '(?P<single>.*)'$ | (?P<plain>.+) )""",
    re.MULTILINE | re.VERBOSE,
)


def read_settings(text: str) -> Iterator[Hit | Embedded]:
    """Hooks, MCP servers and CI steps all name what they run under a key such as `command`."""
    yield from read_sentences(text)
    for line, setting in numbered(_COMMAND_SETTING.finditer(text)):
        arguments = re.sub(r"^|[,\n]", " ", setting["args"] or "")
        quoted = (setting["quoted"] or "").replace('\\"', '"') + arguments
        block = re.sub(r"(?m)^ *+- ", "", setting["block"] or "")
        yield Embedded(line, Language.SHELL, setting["single"] or setting["plain"] or block or quoted)


_OTHER_CODE = {
    Act.NETWORK: r"net/http|Net::HTTP|open-uri|LWP::|reqwest|curl_exec|java\.net\.|(?:Http|Web)Client",
    Act.PROCESS: r"os/exec|(?<![\w.>])system ?\(|popen|shell_exec|Command::new|ProcessBuilder|Start-Process",
}
# Read as shell, every statement looks like a program and every comparison like a redirection.
_GUESSWORK = {Act.PROGRAM, Act.WRITE, Act.DYNAMIC, Act.INPUT_PATH}


def read_other_code(text: str) -> Iterator[Hit | Embedded]:
    """A language without a reader of its own is tried as shell and as prose."""
    as_shell = read_shell(re.sub(r"(?m)^[ \t]*+\$?\w++ ++:?=", "", text))
    yield from (item for item in as_shell if isinstance(item, Embedded) or item.act not in _GUESSWORK)
    yield from read_sentences(text)
    for act, sign in _OTHER_CODE.items():
        yield from (Hit(line, act) for line, _ in numbered(re.finditer(sign, text)))
