"""What a pattern's words say of it. They only order and group findings: no record is hidden for its words."""

import re
from functools import lru_cache

from notes_diag.records.formats import LEVELS
from notes_diag.records.formats.levels import ERROR, INFO, WARNING
from notes_diag.records.row import EXCEPTION_MARK

_FAILURE = re.compile(  # in small letters, since a caseless search takes three times as long
    r"\b(?:fail(?:ed|ure|ing)|error|exception|fatal|panic|refused|denied|rejected|cannot|can't|unable"
    r"|could ?n[o']t|timed out|exceeded|exhausted|unavailable|unreachable|out of memory|no space|deadlock"
    r"|is down|ошибка|не удалось|сбой)\b(?![\"']?[=:] ?(?:<\*>|null|none|nil|false|\"\"))"
)
_RELAYED = re.compile(
    r"(?i)upstream|gateway|downstream|refused|reset by peer|unavailable|socket hang up|HTTP(?:Status)?Error"
    r"|Server ?Error|\b(?:returned|responded|answered|status|code|HTTP)(?: with)?\W{1,3}(?:<\*>|5\d\d)"
)
_PROGRAM = r"(?:server|service|worker|process|daemon|app(?:lication)?|proxy|system|master|node|container|pod)"
_LIFECYCLE = re.compile(
    rf"(?i)\b{_PROGRAM}\b.{{0,40}}\b(?:start(?:ed|ing)|stopp(?:ed|ing)|exit(?:ed|ing)|is ready)\b"
    r"|^\W*(?:start(?:ed|ing)|stopp(?:ed|ing)|exiting)\b"
    r"|\b(?:restart\w*|startup|reload\w*|reconfigur\w+|shut(?:ting)? ?down|listening|booting|spawned"
    r"|deploy(?:ed|ing)|rolled (?:out|back)|SIG(?:HUP|TERM|KILL|USR\w*)|handling signal|resuming normal"
    r"|ready to accept|(?:config|settings)\w* (?:was )?(?:loaded|changed|applied)"
    r"|запущен\w*|перезапу\w+|остановлен\w*)\b"
)
_BACK_OFF = re.compile(r"(?i)\bback(?:ing)?[- ]?off\b.{0,20}\brestart")
_ONLY_AN_END = re.compile(rf"{_BACK_OFF.pattern}|\bexit(?:ed with)? (?:code|status):? \S+$")
_WAITING = re.compile(
    r"(?i)slow|time[ds]? ?out|too long|busy|queue|wait|block|\block|pool|max_?\w+|backlog|lag"
)
_PIECE_OF_WORK = re.compile(
    r"(?i)\b(?:job|task|request|backup|batch|transaction|query|child|session|export)\b"
)
_STATUS = re.compile(r" ?\b[\w.-]*(?:status|[cC]ode)\w*=([1-5]\d\d)\b")
_THREE_DIGITS = re.compile(r"=[1-5]\d\d")  # found far sooner
_OF_A_REQUEST = re.compile(r" ?(?<!\S)(?:[\w.]+=)?(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|/\S*)(?!\S)")
_LABELLED_VARIABLE = re.compile(r"\b\w++(?:=|: ?)<\*>")
_OPENING = re.compile(r"(?:\W*+\w++){3,}?(?:=|:)")
_WORD = re.compile(r"(?<!\S)[^\W\d]{2,}(?![^\s:,.])")
_WORDS_OF_A_REQUEST = 3  # as in `HTTP request completed`


@lru_cache(maxsize=1 << 12)
def level_of(written: str | None, template: str) -> int:
    """A request goes by its status. One that tells of a failure is no ordinary record."""
    level, status = LEVELS.index(written) if written else 0, request_status(template)
    if status >= "4":
        return ERROR if status >= "5" else WARNING
    if level < WARNING and (EXCEPTION_MARK in template or _FAILURE.search(template.lower())):
        return WARNING if written else ERROR
    return level or INFO


def statement(pattern: str) -> str:
    """The pattern without what it says of its request."""
    return _OF_A_REQUEST.sub("", _STATUS.sub("", pattern))


def opening(pattern: str) -> str:
    """Up to the first label, as in `Looking for trains from:`, after which free text may stand."""
    found = (":" in pattern or "=" in pattern) and _OPENING.match(_LABELLED_VARIABLE.sub("", pattern))
    return found[0] if found else pattern


@lru_cache(maxsize=1 << 12)
def request_status(pattern: str) -> str:
    """Of a line that only records a request. It shows that something is wrong, but not what."""
    if not (status := _THREE_DIGITS.search(pattern) and _STATUS.search(pattern)) or EXCEPTION_MARK in pattern:
        return ""
    words = _WORD.findall(statement(pattern))
    return status[1] if len(words) <= (_WORDS_OF_A_REQUEST if _OF_A_REQUEST.search(pattern) else 1) else ""


def is_relayed(pattern: str) -> bool:
    """Whether it reports that something else failed, as a proxy or a client does."""
    return bool(_RELAYED.search(_STATUS.sub("", pattern)))


def tells_only_an_end(pattern: str) -> bool:
    """Whether it says that a process failed, as a supervisor does of any process, and not why."""
    return bool(_ONLY_AN_END.search(pattern)) and not ("memory" in pattern or EXCEPTION_MARK in pattern)


def is_back_off(pattern: str) -> bool:
    """Whether a supervisor waits before it starts a failing process again."""
    return bool(_BACK_OFF.search(pattern))


def is_about_waiting(pattern: str) -> bool:
    return bool(_WAITING.search(pattern))


def is_lifecycle(pattern: str) -> bool:
    """Whether a program says that it starts, stops or reloads."""
    return bool(_LIFECYCLE.search(pattern)) and not (_PIECE_OF_WORK.search(pattern) or is_back_off(pattern))
