"""The ways in which programs crash, as a table. A new kind is one more row, with its sample."""

import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from notes_diag.records.formats.levels import ERROR, FATAL, WARNING
from notes_diag.records.formats.patterns import Pattern
from notes_diag.records.frame.exceptions import AFTER_NAME, FAULTHANDLER_FRAME, NAME, TELLING_NAME, by_line


class Role(Enum):
    DUMP = auto()  # only a runtime writes it, so it is always a record of its own
    LOGGED = auto()  # a logger's message that was given no header: its own record, but no crash
    TRACE = auto()  # a logger may have attached it to its line
    FRAMES = auto()  # the middle of a trace: it joins the crash that is under way, if there is one
    ENDING = auto()  # a shell's word on a death: the last line of a fatal dump, or all there is


class Runtime(NamedTuple):
    """What the kinds of one runtime share."""

    body: Pattern  # unindented lines that go on with a crash; after the group `link`, another trace does too
    headline: Pattern  # the groups of its last match say what happened; if none, the first line does
    dies: Pattern  # found in a trace, it shows that the process did not survive


def _runtime(body: str = "(?!)", headline: str = "(?!)", dies: str = "(?!)") -> Runtime:
    return Runtime(by_line(body), by_line(headline), by_line(dies))


_TRACEBACKS = (r"Traceback \(most recent call last\):\n", r"  \+ Exception Group Traceback .*\n")
_TRACEBACK = f"(?:{'|'.join(_TRACEBACKS)})"
_PYTHON_FRAMES = (
    r'(?=(?:\A(?:    .*\n){1,8})?  File "[^"\n]*+", line \d)'  # a log may start at a frame's source
    rf"(?>(?:  (?!\+ Exception Group).*\n)+)(?:{NAME}(?:: .*)?\n)?"
)
# The last trace of a chain starts at the top of the program.
_FROM_THE_TOP = rf"^{_TRACEBACK}(?:  \| )?  File .*, in (?:<module>|_run_module_as_main)$"
_IS_LAST = rf"(?!(?s:.*?)^{_TRACEBACK})"
_SYNTAX_ERROR = r'  File "[^"\n]*+", line \d++\n(?>(?:    .*\n){0,8})(?:Syntax|Indentation|Tab)Error: '
_AT = r"[ \t]++at (?:[^\n(]{0,300}+\(|\S*+(?<=\d)(?: \{)?$)"
_GO_CALL = r"(?:created by \S.*|[\w.][^\s(]*+(?:\(.*\))?)\n\t\S*+(?<=\d)(?: [+f].*)?$"
_REGISTER = r"[a-z][a-z\d]{1,5}+ ++0x[\da-f]++$"
_RUBY_PLACE = r"[^\s:]++:(?:[^\s:]++:)?\d++:in [`']"
_RUBY_CALLERS = rf"(?>(?:.*\n\t(?:from )?{_RUBY_PLACE})*)"

PYTHON = _runtime(
    r"(?P<link>During handling of the above exception|The above exception was the direct cause"
    r'|Original exception was:|Error in sys\.excepthook:|"""$)'
    r"|(?:Current thread|Thread) 0x|Stack \(most recent call|Extension modules: |Python runtime state: "
    rf'|Call stack:|Message: |Arguments: |(?:future|handle|task): <|  File "{FAULTHANDLER_FRAME}',
    rf"^  (?:(?!File .{FAULTHANDLER_FRAME}).*\n(?!Traceback)|\| (?=\w*Group: ))({NAME}(?:: .*)?)$",
    rf"{_FROM_THE_TOP}{_IS_LAST}|\A{_SYNTAX_ERROR}",
)
# Java, Node and .NET all write an exception, and then frames that begin with "at".
AT_FRAMES = _runtime(
    r"(?P<link>Caused by: |Wrapped by: | ---> |Emitted 'error' event)|--- End of |Require stack:|\}[,;]?$"
    r"|\(Use `node --trace|Node\.js v\d|FATAL ERROR: |<--- JS stack|==== JS stack|-+ Native stack|\d+: 0x",
    r"\A.*\n.*\n[ \t]*+\^++\n++(.+)|^(FATAL ERROR: .*)|\A(Process terminated\.)\n(.*)",
    r"^Node\.js v\d",
)
GO = _runtime(
    rf"goroutine \d++ .*\]:$|{_GO_CALL}|\[signal |exit status \d|\.\.\.\w++ frames elided|runtime(?: stack)?:"
    rf"|fatal error: (?:stack overflow|unexpected signal)|{_REGISTER}"
)
RUST = _runtime(
    r"stack backtrace:|note: (?:run with|Some details)|fatal runtime error: |thread caused non-unwinding",
    r"\A(thread .* panicked at \S*+)(?<=:)\n(.*)",
    r"\Athread 'main'|^fatal runtime error: |^thread caused non-unwinding",
)
RUBY = _runtime(
    rf"{_RUBY_PLACE}|Did you mean\?|(?<=\n\n).*\n *+\^++$",  # it quotes the line at fault
    rf"\A(?:#<Thread.*\n)?({_RUBY_PLACE}.*\))$",
)
PHP = _runtime(
    r"(?:PHP )?Stack trace:$|#\d++ |PHP +\d++\. |Next [\w\\]++: "
    r'|\[stacktrace\]|\[previous exception\]|"\} ?(?:\[\])?$'  # Monolog
)
HOTSPOT = _runtime(r"#(?: |$)", r"^# Problematic frame:\n# (.*)")
NATIVE = _runtime(headline=r"\A(terminate called .*)\n +what\(\): +(.*)")


class Kind(NamedTuple):
    role: Role
    level: int
    runtime: Runtime
    openings: tuple[str, ...]  # regexes; each line that one touches is the crash's. See FIRST_WORDS
    sample: str
    awaits_trace: bool = False  # the next trace is part of it

    def level_of(self, text: bytes) -> int:
        return (
            FATAL if self.role is not Role.LOGGED and self.runtime.dies.compiled.search(text) else self.level
        )

    def headline(self, text: bytes) -> bytes:
        """The one line that says what happened."""
        if self.role is not Role.LOGGED and (found := list(self.runtime.headline.compiled.finditer(text))):
            return b" ".join(filter(None, found[-1].groups()))
        return text.removeprefix(b"#\n").partition(b"\n")[0]


_SIGNALS = (
    *("Segmentation fault", "Aborted", "Killed", "Bus error", "Illegal instruction"),
    *("Floating point exception", "Trace/breakpoint trap"),
)
_SERVER_ERRORS = ("Internal Server Error", "Bad Gateway", "Service Unavailable", "Gateway Timeout")
_CLIENT_ERRORS = (
    *("Bad Request", "Unauthorized", "Forbidden", "Not Found", "Method Not Allowed", "Not Acceptable"),
    *("Conflict", "Unsupported Media Type", "Unprocessable \\w+", "Too Many Requests"),
)
_PYTHON_SAMPLE = 'Traceback (most recent call last):\n  File "pay.py", line 7, in charge\nKeyError: 1'
_JAVA_SAMPLE = "java.lang.IllegalStateException: no till\n\tat shop.Till.pay(Till.java:8)"
_GO_SAMPLE = "goroutine 1 [running]:\nmain.main()\n\t/app/pay.go:15 +0xc7"
_RUBY_SAMPLE = "pay.rb:5:in 'Integer#/': divided by 0 (ZeroDivisionError)\n\tfrom pay.rb:9:in 'charge'"
_PHP_SAMPLE = "Stack trace:\n#0 /app/pay.php(5): charge()\n#1 {main}"

# The first row that matches decides.
KINDS = (
    Kind(Role.TRACE, ERROR, PYTHON, _TRACEBACKS, _PYTHON_SAMPLE, awaits_trace=True),
    Kind(
        Role.TRACE, ERROR, PYTHON, (_SYNTAX_ERROR,),
        '  File "pay.py", line 1\n    def pay(:\n            ^\nSyntaxError: invalid syntax',
    ),
    Kind(
        Role.FRAMES, ERROR, PYTHON, (_PYTHON_FRAMES,),
        '  File "pay.py", line 7, in charge\n    bank.take()\nValueError: no funds',
    ),
    Kind(
        Role.DUMP, ERROR, PYTHON,
        (
            r'Exception in thread (?!").*:$', r"Exception ignored (?:in|on|while)\b",
            "Task exception was never ", "Future exception was never ", "Exception in callback ",
            r"Process [\w:-]++(?<=:)\n(?=Traceback)", "--- Logging error ---",
        ),
        f"Exception in thread Thread-1 (pay):\n{_PYTHON_SAMPLE}",
        awaits_trace=True,
    ),
    Kind(
        Role.DUMP, FATAL, PYTHON, ("Fatal Python error: ",),
        'Fatal Python error: Aborted\n\nCurrent thread 0x7f00:\n  File "pay.py", line 7 in charge',
    ),
    Kind(  # Django's request logger
        Role.LOGGED, ERROR, PYTHON, tuple(f"{reason}: /" for reason in _SERVER_ERRORS),
        f"Internal Server Error: /pay\n{_PYTHON_SAMPLE}",
        awaits_trace=True,
    ),
    Kind(
        Role.LOGGED, WARNING, PYTHON, tuple(rf"{reason}(?: \(.*\))?: /" for reason in _CLIENT_ERRORS),
        "Forbidden (CSRF cookie not set.): /pay",
    ),
    Kind(
        Role.DUMP, FATAL, AT_FRAMES,
        (
            'Exception in thread "main" ', r"Terminating due to java\.lang\.OutOfMemoryError",
            "Error: Could not find or load main class", r"Error occurred during initialization of .*\n.*",
            "Unhandled [Ee]xception[.:](?: |$)", r"Process terminated\.", r"Stack overflow\.$",  # .NET
        ),
        f'Exception in thread "main" {_JAVA_SAMPLE}',
        awaits_trace=True,
    ),
    Kind(
        Role.DUMP, ERROR, AT_FRAMES, ('Exception in thread "', r"Exception: java\S++ thrown from the Unc"),
        f'Exception in thread "pay-1" {_JAVA_SAMPLE}',
        awaits_trace=True,
    ),
    Kind(  # Node quotes the line that threw
        Role.DUMP, FATAL, AT_FRAMES, (r"\S.{0,300}:\d++\n.*\n[ \t]*+\^++\n++.*",),
        "/app/a.js:1\nuser.id\n     ^\n\nTypeError: no user\n    at pay (/app/a.js:1:6)\n\nNode.js v20.20.2",
    ),
    Kind(
        Role.DUMP, FATAL, AT_FRAMES, (r"<--- Last few GCs --->\n++(?>(?:\[\d++:.*\n)*)", "FATAL ERROR: "),
        "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n 1: 0xb78db3",
    ),
    Kind(
        Role.DUMP, FATAL, GO,
        (
            "panic: ", "fatal error: ", r"SIG[A-Z]++: .*\nPC=",
            r"runtime: (?:goroutine stack exceeds|out of memory).*(?:\nfatal error: )?",
            r"unexpected fault address .*(?:\nfatal error: )?",
        ),
        f"panic: no till\n\n{_GO_SAMPLE}\nexit status 2",
    ),
    Kind(Role.FRAMES, ERROR, GO, (r"goroutine \d++ .*\]:$", rf"(?=.*\n\t\S*\.go:\d){_GO_CALL}"), _GO_SAMPLE),
    Kind(
        Role.DUMP, ERROR, RUST,
        (r"thread '[^'\n]*+' (?:\(\d++\) )?(?:panicked at (?:\S*+(?<=:)\n.*)?|has overflowed its stack)",),
        "thread 'pay' panicked at src/main.rs:2:5:\nno till\nnote: run with `RUST_BACKTRACE=1`",
    ),
    Kind(
        Role.DUMP, ERROR, RUBY, ("#<Thread:.* terminated with exception",),
        f"#<Thread:0x7f6b pay.rb:7 run> terminated with exception:\n{_RUBY_SAMPLE}",
    ),
    Kind(Role.DUMP, FATAL, RUBY, (rf"{_RUBY_PLACE}[^'\n]*+': ",), _RUBY_SAMPLE),
    Kind(
        Role.FRAMES, ERROR, RUBY,
        (rf"(?:{NAME} \(.*\):\n\s*+|\tfrom |(?:(?=[A-Z]){NAME}: .*\n)?\t)?{_RUBY_PLACE}{_RUBY_CALLERS}",),
        "NoMethodError (undefined method 'id' for nil):\n\napp/models/cart.rb:5:in 'total'",
    ),
    Kind(  # PHP's command line may write it twice: to its log and to the screen
        Role.DUMP, FATAL, PHP,
        (
            r"PHP (?:Fatal|Parse) error: (?:.*\n\n?(?:Fatal|Parse) error: )?",
            "Fatal error: ", r"Parse error: .* on line \d",
            "NOTICE: PHP message: PHP (?:Fatal|Parse) error: ",  # as php-fpm passes it on
        ),
        f"PHP Fatal error:  Uncaught TypeError: no till in /app/pay.php:2\n{_PHP_SAMPLE}",
    ),
    Kind(
        Role.FRAMES, ERROR, PHP,
        (r"Stack trace:\n#0 ", r"\[stacktrace\]\n#0 ", r"#\d++ (?:\{main\}|\[internal|\S++(?<=\):) )"),
        _PHP_SAMPLE,
    ),
    Kind(
        Role.DUMP, FATAL, HOTSPOT,
        (r"(?:#\n)?# (?:A fatal error has been detected by|There is insufficient memory for) the Java",),
        "#\n# A fatal error has been detected by the Java Runtime Environment:\n#\n#  SIGSEGV (0xb)",
    ),
    Kind(  # C++, the C library's own checks, and the kernel's words without their stamp
        Role.DUMP, FATAL, NATIVE,
        (
            "terminate called ", r"libc\+\+abi\S*+ terminating", r"pure virtual method called\n.*",
            r"free\(\): ", r"malloc\(\): ", r"realloc\(\): ", r"munmap_chunk\(\): ",
            "double free or corruption", "corrupted (?:size vs|double-linked)", r"\*\*\* .*: terminated",
            r"memory allocation of \d++ bytes failed", r"[^\s:]++: [^\s:]++:\d++: .*: Assertion [`']",
            "Out of memory: Kill", "Memory cgroup out of memory: Kill", r"[^\s:]++: segfault at ",
            r"Assertion failed: .*(?:: \d++\)|, line \d++\.)$",  # musl, BSD
            r"\*\*\* (?:Aborted at .*\n(?:PC: .*\n)?\*\*\* )?SIG[A-Z]++ ",  # glog
            r"(?:=++\n)?==\d++==ERROR: \w++(?<=Sanitizer)",
        ),
        "terminate called after throwing an instance of 'std::out_of_range'\n  what():  no item 3",
    ),
    Kind(
        Role.ENDING, FATAL, NATIVE,
        (
            *(rf"{signal}(?:: \d++| ++\(core dumped\).*)?$" for signal in _SIGNALS),
            rf"\[\d++\][-+ ] ++(?:\d++ )?(?i:{'|'.join(_SIGNALS)})",  # a shell's job
            rf"[^\s:]++: line \d++: ++\d++ (?:{'|'.join(_SIGNALS)})",
        ),
        "Segmentation fault (core dumped)",
    ),
    Kind(  # an exception's message may run over some lines before the frames begin
        Role.TRACE, ERROR, AT_FRAMES,
        (
            rf"(?:Uncaught )?{TELLING_NAME}{AFTER_NAME}.*\n"
            rf"(?=(?:(?!(?:Unhandled )?[\w$.]{{0,200}}?(?:Error|[Ee]xception)).*\n){{0,20}}?{_AT})",
        ),
        _JAVA_SAMPLE,
        awaits_trace=True,
    ),
    Kind(  # the JVM leaves out the frames of an exception that it throws often
        Role.TRACE, ERROR, AT_FRAMES, (r"java\.[a-z.]++\w++(?:(?<=Exception)|(?<=Error))(?:: |$)",),
        "java.lang.NullPointerException",
    ),
    Kind(
        Role.FRAMES, ERROR, AT_FRAMES, (rf"(?:\S.*\n)?{_AT}",),
        "shop.Declined: no funds\n\tat shop.Till.pay(Till.java:8)",
    ),
)  # fmt: skip

# A crash can be ruled out far sooner by these than by its regexes: the plain words that open it,
# and for one that opens with a program's or a file's name, what follows that name's colon.
_PLAIN_WORDS = re.compile(r"[\w<#-][\w <#:'\"/-]{3,}")
FIRST_WORDS = tuple(
    sorted({found[0] for kind in KINDS for found in map(_PLAIN_WORDS.match, kind.openings) if found})
)
AFTER_A_NAME = r"\d++:in | line \d| segfault at | [^\s:]++:\d++: "
UNINDENTED_FRAME = rf"{_REGISTER}|\d++: 0x"


@cache
def openings() -> Pattern:
    """Matches where a crash begins. The number of the group that matched is its place in KINDS, from 1."""
    return by_line("|".join(f"({'|'.join(kind.openings)})" for kind in KINDS))
