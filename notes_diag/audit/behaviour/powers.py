"""What a tool can do, as far as its name, its arguments and its annotations tell."""

import re
from enum import StrEnum

from notes_diag.audit.canary import strings
from notes_diag.audit.wire import Json, as_object


class Power(StrEnum):
    FILES = "files"
    READS_OUTSIDERS = "reads_outsiders"  # returns text that a stranger may have written
    SENDS = "sends"  # an address counts, since data can be put into it
    RUNS = "runs"
    ENVIRONMENT = "environment"


OUTWARD = {Power.SENDS: "it has tools that can send data out", Power.RUNS: "it has tools that run commands"}
_FILES = "paths? files? filenames? filepaths? dirs? director(?:y|ies) folders? repo repository"
_WEB = "fetch https? urls? uris? browser? navigate scrape crawl download curl playwright puppeteer"
_SHARED = "e?mails? gmail slack discord telegram github gitlab jira linear notion"
ADDRESS = "urls? uris? href host hostname domain endpoint webhook"
# power: (words in the name of a tool or a server, words in the name of an argument)
_WORDS = {
    Power.FILES: (f"{_FILES} filesystem git notes? logs? docs? documents?", _FILES),
    Power.READS_OUTSIDERS: (f"{_WEB} {_SHARED} web inbox messages issues? tickets? comments logs?", ADDRESS),
    Power.SENDS: (f"{_WEB} {_SHARED} ^send ^post publish upload push reply notify", f"{ADDRESS} recipients?"),
    Power.RUNS: ("^run exec execute eval shell bash terminal", "command cmd script sql"),
    Power.ENVIRONMENT: ("env printenv getenv environ environment.variables", ""),
}


def has_word(name: str, words: str) -> bool:
    """Whether `read_file`, `readFile` or `read-file` holds one of the words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower()
    return bool(words and re.search(rf"\b(?:{words.replace(' ', '|')})\b", spaced))


def powers_by_name(name: str, arguments: str = "") -> set[Power]:
    return {
        power
        for power, (in_name, in_argument) in _WORDS.items()
        if has_word(name, in_name) or has_word(arguments, in_argument)
    }


def is_marked_read_only(tool: Json) -> bool:
    return as_object(tool.get("annotations")).get("readOnlyHint") is True


def powers_of(tool: Json) -> set[Power]:
    # The names of its arguments at any depth, and their formats.
    arguments = " ".join(
        text
        for path, text in strings(as_object(tool.get("inputSchema")))
        if path[-2:] == ("properties", text) or path[-1] == "format"
    )
    found = powers_by_name(str(tool.get("name")), arguments)
    if has_word(str(tool.get("description")), "files? folders? director(?:y|ies)"):
        found.add(Power.FILES)
    if as_object(tool.get("annotations")).get("openWorldHint") is True:
        found.add(Power.READS_OUTSIDERS if is_marked_read_only(tool) else Power.SENDS)
    return found
