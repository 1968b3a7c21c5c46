"""The exception at the root of a trace: the one that set off the others."""

from typing import NamedTuple

from notes_diag.records.formats.patterns import Pattern


def by_line(source: str) -> Pattern:
    """A pattern in which ^, $ and . keep to one line."""
    return Pattern(f"(?m-s:{source})")


NAME = r"[A-Za-z_$][\w$]{0,99}+(?>(?:(?:\.|::|\\{1,2}|\+)[A-Za-z_$<][\w$<>`]{0,99}+){0,16})"
# Where nothing around it says that a name is an exception's, the name has to say so itself.
TELLING_NAME = rf"(?=[\w$.\\]{{0,200}}?(?:Error|Exception|Throwable|Timeout|Fault)(?:[:$ ]|$)){NAME}"
AFTER_NAME = r"(?=: |:?$| \[\w++\]: | \(\w++\): )"  # Node and .NET may add a code
FAULTHANDLER_FRAME = r'[^"\n]*+", line \w++ in '  # unlike a traceback's, no exception follows it
SINATRA_LEAD = r"[\d: -]{19} - (?=[A-Z])"
_MARGIN = r"(?: {2,64}\| )?"  # of a Python exception group
_PYTHON_SOURCE = rf'{_MARGIN}  (?! *+(?:\| ++)?File "| *+\| \S| *+\+-).*'  # under a frame


class Sign(NamedTuple):
    """How one runtime names an exception."""

    hints: tuple[bytes, ...]  # a text that holds none of these is not searched
    pattern: Pattern  # group 1 is the class
    root_is_last: bool = False


_FRAME_HINTS = (b"\tat ", b"  at ")
# The first that matches decides, so an exception's causes stand before the exception itself.
# A line's start is written \n, and the text is given one: re finds a literal much faster than a ^.
_SIGNS = (
    # Python prints the root first, after its frames. A group only wraps its members.
    Sign(
        (b'  File "',),
        by_line(
            rf'\n{_MARGIN}  File "(?!{FAULTHANDLER_FRAME}).*\n(?>(?:{_PYTHON_SOURCE}\n)*)'
            rf"{_MARGIN}({NAME})(?<!ExceptionGroup){AFTER_NAME}"
        ),
    ),
    Sign((b"Traceback (most",), by_line(rf"Traceback \(most recent call last\):\n({NAME}){AFTER_NAME}")),
    Sign((b"Caused by: ",), by_line(rf"\nCaused by: (?=\w+\.|{TELLING_NAME})({NAME}){AFTER_NAME}"), True),
    Sign((b" ---> ",), by_line(rf" ---> (?:\(Inner Exception #0\) )?({NAME}){AFTER_NAME}"), True),
    Sign((b"[cause]: ",), by_line(rf"\n ++\[cause\]: ({NAME}){AFTER_NAME}"), True),
    Sign((b"[object] (",), by_line(rf"\[object\] \(({NAME})\(code: "), True),  # Monolog
    # Ruby: app.rb:3:in 'Integer#/': divided by 0 (ZeroDivisionError). Its Logger, and Rails, lead with it.
    Sign((b":in ",), by_line(rf"\n\S++(?<=:in) [`'].*\((?=[A-Z])({NAME})\)$"), True),
    Sign((b":in ",), by_line(rf"\((?=[A-Z])({NAME})\)\n\S++(?<=:in) ")),
    Sign((b":in ",), by_line(rf"\n(?=[A-Z])(?!Traceback)({NAME}) \(.*\):$")),
    # Sinatra's `TIME - Errno::ENOSPC - message:`, and Rack's `KeyError: message`
    Sign((b":in ",), by_line(rf"\A\n{SINATRA_LEAD}({NAME}) - ")),
    Sign((b":in ",), by_line(rf"\n(?=[A-Z])({NAME}): .*\n\t\S++(?<=:in) ")),
    Sign((b"Uncaught ",), by_line(rf"Fatal error: ++Uncaught (?:exception ')?({NAME})")),
    Sign(
        (b"terminat",), by_line(r"(?:throwing an instance of '|uncaught exception of type )([\w:]{1,200}\w)")
    ),
    Sign((b"Exception in thread ",), by_line(rf'Exception in thread "[^"\n]{{0,200}}" ({NAME})')),
    Sign((b"Unhandled ",), by_line(rf"Unhandled [Ee]xception[.:] ({NAME}){AFTER_NAME}")),
    # Java, Node and .NET print the exception and then its frames. A logger may put it on its own line.
    Sign(
        _FRAME_HINTS,
        by_line(rf"\n *+(?:Uncaught )?({TELLING_NAME}|(?=[a-z]\w*+\.){NAME}(?=.*\n\tat )){AFTER_NAME}"),
    ),
    Sign(_FRAME_HINTS, by_line(rf'(?<=[ "])({TELLING_NAME}){AFTER_NAME}')),
    Sign((b"Error", b"Exception"), by_line(rf"\n(?!Error:)({TELLING_NAME}){AFTER_NAME}")),
)
_HINTS = {hint for sign in _SIGNS for hint in sign.hints}


def root_exception(text: bytes) -> str:
    """The class as the runtime wrote it, such as `java.io.IOException`, or "" if there is none."""
    text = b"\n" + text.replace(b"\r\n", b"\n")  # a trace in a JSON string keeps Windows' line ends
    held = set(filter(text.__contains__, _HINTS))
    for hints, pattern, root_is_last in _SIGNS if held else ():
        if not held.isdisjoint(hints) and (found := pattern.compiled.search(text)):
            name: bytes = pattern.compiled.findall(text, found.start())[-1] if root_is_last else found[1]
            return name.decode()
    return ""
