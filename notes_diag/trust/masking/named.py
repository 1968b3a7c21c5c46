"""The ways in which a name is tied to its value: `name=value`, `<name>value</name>`, `--name value`..."""

import re
from collections.abc import Callable

from notes_diag.trust.masking import extent
from notes_diag.trust.masking.lookalikes import STATE, is_common_word, is_placeholder
from notes_diag.trust.masking.looks import GENERATED, SECRET, Look
from notes_diag.trust.masking.names import PASSWORD, STEMS, Kind, name_at
from notes_diag.trust.masking.values import COLOUR, QUOTE, Line, Read, compiled, hide, quoted, skip, word_end

_Q = QUOTE
_STEM = STEMS.replace("$", "(?![a-z])")
_LAST_WORD = r"[ .\[](?:id|number|num|no|code|key|hash)\b"
NAME = rf"(?P<name>(?:{_STEM})[\w\x80-\xff-]{{0,24}}+(?:{_LAST_WORD})?+)"
_SYNTAXES = {
    # "NAME", "value":  key="NAME" value=  {Name:NAME Value:  "NAME": {"value":
    "pair": rf"(?:{_Q})?(?:(?:, ?(?:{_Q}type{_Q}: ?{_Q}\w*+{_Q}, ?)?| (?:type={_Q}\w*+{_Q} )?)"
    rf"(?:{_Q})?(?:parameter)?value|: ?\{{ ?(?:{_Q})?(?:value|number))(?:{_Q})? ?(?:=>|[=:])",
    # <NAME type="x">  <entry key="NAME">  NAME</name><value>
    "element": rf'(?:{_Q})?(?: [\w:-]++=\\*+"[^<>"]*+"){{0,8}}+>(?!>)'
    r"|<\\*+/(?:name|key)> *+<(?:value|string)>",
    # NAME=  NAME:  "NAME":  ['NAME'] =>  **NAME:**  and a name in colour
    "assignment": rf"(?: (?:от|к) [^\s:=\"]++)?"
    rf"(?:{_Q}(?:\]|>>)?|(?:\[0?)?\]|`|\*\*|(?:{COLOUR})+)?"
    r"[ \t]*+(?:=>|:=|:\*\* |[=:]|;(?=s:\d))",
    # Erlang's {NAME,<<"value">>} and {<<"NAME">>,<<"value">>}
    "tuple": rf"""(?:{_Q}>>)?, ?(?=(?:<<)?\\*+"[^"]{{1,4000}}+"(?:>>)?\}})""",
    "listed": rf"{_Q}(?:,| (?={_Q}))|, ",
    "encoded": r"(?:\]|%255d)?%(?:25)?3d|%22%3a(?:%20|\+)?%22",
    "spaced": r"[ \t]",
}
PATTERN = NAME + "(?:" + "|".join(f"(?P<{key}>{each})" for key, each in _SYNTAXES.items()) + ")"

_TO_VALUE = rb"""[ \t\\"'`\[]*+(?:b\\*+["'])?"""
_BECOMES = r"(?:is|was|now|has been|(?:re)?set|changed)(?: (?:now|(?:re)?set|changed))?(?: to)?:? "
NUMBERED = r"#?\d\d?: "
# Which one it is: `Unseal Key 1: `, `Password for the admin user (see the manual): `.
_WHICH = rf"""(?:for |of |\()[^"\n]{{1,120}}?(?:: | {_BECOMES})|{NUMBERED}"""
_WHOSE = rb"(?:for|of) (?:the |invalid |unknown )?(?:user(?:name)?|account|login|client|host|request|id): "
VERB = rf"(?:{_WHICH}|{_BECOMES}|to |-+>? | *\| +|#)?"
# For hyperscan, to which a counted repeat is dear.
VERB_SIGN = VERB.replace("{1,120}?", "+")
# `aws configure set NAME X`, `git config --global NAME X`, `ENV NAME X`
SETTER = r"(?:set|setx|setenv|config|env)(?: -[\w-]+)* "
# Settings that are followed by their value with only a space between, as in redis.conf and slapd.conf.
SETTINGS = r"requirepass|(?:master|primary)auth|(?:root|bind)pw|(?:file|sentinel)-pass"
_FIELD_NAME = rb"(?i:user_?(?:name)?|e?mail|login|name|id|[a-z_]*(?:password|token|secret|key))|--?[a-z-]++"
_ANY_NAME = rb"-{0,2}[A-Za-z][a-z]{0,15}+(?:[_-][A-Za-z][a-z]{0,15}+|[A-Z][a-z]{2,15}+|Id|At)*+"
_NO_ARGUMENT = rb"-|(?:to|and|or|is|option|flag) "
_FILE = rb"[~.]{0,2}/[a-z.]++[/.]|[\w.-]++\.(?:json|pem|ya?ml)\b"
_ENCODED_VALUE = rb'(?>(?:(?!%(?:25)?2[26])[^\s&"\\])+)'


def read(line: Line, found: re.Match[bytes]) -> Read:
    kind, name = name_at(line.text, *found.span("name"))
    is_flag = name.startswith(b"-") and found.lastgroup in ("listed", "spaced")
    if kind and found.lastgroup == "spaced" and not is_flag:
        return _spaced(line, found, kind, name)
    if found.lastgroup == "assignment" and compiled(STATE).match(line.text, found.end()):
        return [], found.end()
    if not kind or (kind.value and not _looks(kind.value, line, found.end())):
        return [], found.end()
    return (_flag if is_flag else _READERS[found.lastgroup])(line, found, kind, name)


def _looks(look: Look, line: Line, at: int) -> bool:
    at = skip(_TO_VALUE, line.text, at, at + 64)
    return look.fits(line.text, at, at + 128)


def _assigned(line: Line, found: re.Match[bytes], kind: Kind, name: bytes) -> Read:
    if kind.ending == "token" and (plain := compiled(extent.plain_token(kind)).match(line.text, found.end())):
        return (hide(line, *plain.span("value")) if plain["value"] else []), plain.end()
    return extent.value(line, found, kind.ending, name)


def _element(line: Line, found: re.Match[bytes], _kind: Kind, _name: bytes) -> Read:
    """Without a closing tag, `<token>` is a placeholder in prose."""
    text, at = line.text, found.end()
    opening = text.rfind(b"<", max(found.start() - 200, 0), found.start())
    if opening < 0 or text.startswith((b"</", b"<\\"), opening):
        return [], found.end("name")
    limit = line.limit(at)
    if text.startswith(b"<![CDATA[", at):
        end = text.find(b"]]>", at, limit)
        end = limit if end < 0 else end
        return hide(line, at + len(b"<![CDATA["), end), end
    end = skip(rb"[^<]*+", text, at, limit)
    if is_placeholder(text, at, end) or not compiled(rb"<\\*+/").match(text, end):
        return [], found.end("name")  # its attributes may have names of their own
    return hide(line, at, end), end


def _listed(line: Line, found: re.Match[bytes], kind: Kind, name: bytes) -> Read:
    """A quoted name in a list, whose next item is quoted too."""
    text, start = line.text, found.end("name") - len(name)
    at = skip(rb" *+", text, found.end(), len(text))
    is_quoted = text[start - 1 : start] in (b'"', b"'") and found["listed"] != b", "
    if not is_quoted or not compiled(f"b?{_Q}".encode()).match(text, at):
        return [], found.end()
    before = text[max(start - 24, 0) : start - 1].rstrip(b"\\b ")
    inside = quoted(line, at, line.limit(at))
    if not inside or before.endswith((b":", b"=", b">")):  # the name is itself a value
        return [], found.end()
    is_pair = before.endswith((b"[", b"(")) and compiled(rb"\\*+. ?[])]").match(text, inside[1])
    # A list may be one of names, such as a table's columns. A plain word is a value only where one is due.
    if compiled(_FIELD_NAME if is_pair or _is_setting(name) else _ANY_NAME).fullmatch(text, *inside):
        return [], found.end()
    return extent.value(line, found, kind.ending, name)


def _tuple(line: Line, found: re.Match[bytes], kind: Kind, name: bytes) -> Read:
    start = found.end("name") - len(name)
    if not compiled(rb'\{(?:<<\\*+")?\Z').search(line.text, max(start - 20, 0), start):
        return [], found.end()
    return extent.value(line, found, kind.ending, name)


def _encoded(line: Line, found: re.Match[bytes], _kind: Kind, _name: bytes) -> Read:
    end = skip(_ENCODED_VALUE, line.lower, found.end(), len(line.text))
    return hide(line, found.end(), end), end


def _is_setting(name: bytes) -> bool:
    return bool(compiled(rf"(?i)(?:{SETTINGS})\Z".encode()).search(name))


def _flag(line: Line, found: re.Match[bytes], kind: Kind, name: bytes) -> Read:
    """The next argument."""
    other = _NO_ARGUMENT if kind.ending == "password" else _NO_ARGUMENT + b"|" + _FILE
    if compiled(rb"""[ \t]*+\\*+["']?(?:%s)""" % other).match(line.text, found.end()):
        return [], found.end()
    return extent.value(line, found, kind.ending, name)


def _set_by_command(line: Line, found: re.Match[bytes], name: bytes) -> re.Match[bytes] | None:
    """What leads to the value of a setting whose name is an identifier, and so no word of a sentence."""
    stop = found.end("name")
    setter = compiled(rf"\b{SETTER}\S*+\Z".encode()).search(line.lower, max(stop - 160, 0), stop)
    if not setter or b" " in name or setter[0].rpartition(b" ")[2].isalpha():
        return None
    word = line.lower[found.end() : skip(rb"[a-z]*+(?![\w-])", line.lower, found.end(), found.end() + 16)]
    if is_common_word(word) or word in (b"for", b"on", b"with", b"as", b"successfully"):
        return None
    return compiled(rb"[ \t]++(?:(?:--body|--value|-b)[ =])?").match(line.text, stop)


def _spaced(line: Line, found: re.Match[bytes], kind: Kind, name: bytes) -> Read:
    """A setting, or a name in a sentence."""
    text, at = line.text, found.end()
    if kind.ending == "password" and _is_setting(name):
        word = line.lower[at : skip(rb"[a-z]*+", line.lower, at, at + 16)]
        return ([], at) if is_common_word(word) else _flag(line, found, kind, name)
    if not kind.value and (argument := _set_by_command(line, found, name)):
        return _flag(line, argument, kind, name)
    if not kind.in_prose or compiled(_WHOSE).match(line.lower, at):
        return [], at
    start = skip(VERB.encode(), line.lower, at, at + 160)
    is_numbered = kind.in_prose is GENERATED and compiled(NUMBERED.encode()).fullmatch(text, at, start)
    fits = _looks(SECRET if is_numbered else kind.in_prose, line, start)
    if not fits and (kind is not PASSWORD or text[start : start + 1].isalnum()):
        return [], at
    limit = line.limit(start)
    inside = quoted(line, start, limit)
    # A password's name and a quote need no more proof, unless the quote ends the string that they are in.
    if not fits and (not inside or compiled(extent.STRING_END).match(text, start, limit)):
        return [], at
    if inside:
        is_message = not fits and text.endswith(b": ", at, start) and b" " in text[slice(*inside)]
        return ([] if is_message or is_placeholder(text, *inside) else hide(line, *inside)), inside[1]
    start = skip(rb"[ \t\[]*+", text, start, limit)
    end = (extent.digits_end if kind.ending == "digits" else word_end)(line, start, limit)
    return hide(line, start, end), end


_READERS: dict[str | None, Callable[[Line, re.Match[bytes], Kind, bytes], Read]] = {
    "pair": _assigned,
    "assignment": _assigned,
    "element": _element,
    "tuple": _tuple,
    "listed": _listed,
    "encoded": _encoded,
}
