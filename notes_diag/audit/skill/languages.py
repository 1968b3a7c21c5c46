"""Tell a text's language from its name, its first line, or failing those its look."""

import re
from posixpath import basename

from notes_diag.audit.skill.shell_rules import INTERPRETERS
from notes_diag.audit.skill.signs import Language

# File endings and the labels of fenced blocks.
_LABELS = {
    Language.PYTHON: "py pyw pyi pth python python3 py3 pycon",
    Language.SHELL: """sh bash zsh ksh fish command shell console terminal shell-session
        makefile mk dockerfile envrc""",
    Language.JAVASCRIPT: "js mjs cjs jsx ts mts cts tsx javascript typescript node",
    Language.OTHER_CODE: """rb ruby pl perl php ps1 psm1 powershell pwsh bat cmd vbs go rs rust java kt
        swift c cc cpp cs lua r applescript scpt awk""",
    Language.HTML: "html htm svg vue svelte",
    Language.NOTEBOOK: "ipynb",
    Language.SETTINGS: "json jsonc yaml yml toml ini cfg",
    Language.PROSE: "md markdown mdx mdc rst",
}
LABELS = {label: language for language, labels in _LABELS.items() for label in labels.split()}
SCRIPTS = {Language.PYTHON, Language.SHELL, Language.JAVASCRIPT, Language.OTHER_CODE, Language.NOTEBOOK}

_DEFUSED = {"txt", "template", "tmpl", "example", "sample", "bak", "in", "j2"}
_LOOKS = {
    Language.PYTHON: re.compile(
        r"^(?:import [\w.]+(?:$|[,;]| as \w+$)|from [\w.]+ import |def \w+\(|exec\()|__import__\(",
        re.MULTILINE,
    ),
    Language.JAVASCRIPT: re.compile(
        r"""\brequire\(['"]|^(?:const \w+ = |import .{1,200} from ['"])""", re.MULTILINE
    ),
}


def language_of(name: str, text: str, executable: bool) -> Language:
    named = _named(name)
    if text.startswith("#!") and named not in SCRIPTS:
        words = [basename(word).rstrip("0123456789.") for word in text[2:200].partition("\n")[0].split()]
        known = [Language.PYTHON if word == "uv" else INTERPRETERS.get(word) for word in words]
        return next(filter(None, known), Language.OTHER_CODE)
    # A shell runs an executable that has no first line to say otherwise. Archives set the bit on anything.
    is_command = "." not in basename(name) and not basename(name).isupper()
    is_command &= executable or name.startswith(("scripts/", "bin/", "hooks/"))
    return named or language_by_look(text) or (Language.SHELL if is_command else Language.PROSE)


def is_a_guess(name: str, text: str) -> bool:
    """Such a file may just as well be a note that looks like code."""
    return not _named(name) and not text.startswith("#!")


def _named(name: str) -> Language | None:
    *_, inner, ending = ["", *basename(name).lower().split(".")]
    return LABELS.get(inner if ending in _DEFUSED else ending)


def language_by_look(text: str) -> Language | None:
    return next((language for language, look in _LOOKS.items() if look.search(text)), None)
