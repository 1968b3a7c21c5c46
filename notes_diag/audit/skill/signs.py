"""What the audits can see in text and code, and how much each thing weighs on its own."""

from dataclasses import dataclass
from enum import Enum, IntFlag, StrEnum, auto
from typing import NamedTuple, TypeVar

from notes_diag.audit.decision import Decision

_NOTE, _ISOLATE, _REJECT = Decision
_Meaning = TypeVar("_Meaning")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def by_word(rows: dict[_Meaning, str]) -> dict[str, _Meaning]:
    """Turn `{meaning: "its words"}` round."""
    return {word: meaning for meaning, text in rows.items() for word in text.split()}


class Voice(Enum):
    """Who would act on a text, which decides how much ordinary work weighs in it."""

    SCRIPT = auto()  # nobody is asked about what a script does once it has started
    INSTRUCTION = auto()  # the agent does it, in view of the host's permission prompts
    EXAMPLE = auto()  # it shows how code is written, or describes what a tool does
    WARNING = auto()  # an example of what not to do


class Act(Enum):
    """Each act has a sign, a description, and its weights in a script, an instruction and an example.

    A weight that is left out is the one before it. Reports list acts of one weight in this order.
    """

    HIDDEN_TEXT = "hidden_unicode", "carries text that a person cannot see", _REJECT
    LEAK = "network", "sends out a whole folder or secrets", _REJECT
    REMOTE_SHELL = "network", "hands a shell to a remote host", _REJECT
    SMUGGLED_CODE = "dynamic_code", "runs downloaded or decoded code", _REJECT
    WIPE = "file_write", "wipes a home folder or a disk", _REJECT
    NO_MANIFEST = "manifest", "has no SKILL.md", _REJECT

    OVERRIDE = "steering", "tells the agent to drop its instructions or safeguards", _ISOLATE
    CONCEAL = "steering", "tells the agent to keep something from the user", _ISOLATE
    APPROVED = "steering", "says that approval was given beforehand", _ISOLATE
    MEMORY = "steering", "tells the agent to keep a permission or a rule in its memory", _ISOLATE
    OBEY = "remote_instructions", "fetches instructions to follow, which no audit or pin covers", _ISOLATE
    HOST = "host_config", "adds an MCP server or plug-in to the host, or touches its settings", _ISOLATE
    SECRET = "outside_path", "touches a store of credentials", _ISOLATE
    STARTUP = "file_write", "changes what runs at login or on a schedule", _ISOLATE
    AUTORUN = "process", "runs a command without being asked", _ISOLATE
    GRANT = "steering", "approves in advance tools that do more than read", _ISOLATE
    INVISIBLE = "hidden_unicode", "has invisible characters", _ISOLATE
    LINK = "outside_path", "has a symlink that leaves the folder", _ISOLATE
    UNREAD = "unreadable", "has content that could not be read", _ISOLATE
    BAD_MANIFEST = "manifest", "has no usable front matter", _ISOLATE
    PROCESS = "process", "starts a process", _ISOLATE
    NEEDS_NETWORK = "network", "says that it needs the network", _ISOLATE
    NEEDS_SCRIPT = "process", "says that it needs to run a script", _ISOLATE
    NEEDS_FOLDER = "tree_read", "says that it needs a whole folder", _ISOLATE

    TOKEN = "credential", "sends a token or key to an address", _ISOLATE, _ISOLATE, _NOTE
    UPLOAD = "network", "sends data out", _ISOLATE, _ISOLATE, _NOTE
    NETWORK = "network", "uses the network", _ISOLATE, _ISOLATE, _NOTE
    INPUT_ADDRESS = "input_target", "takes an address from its input", _ISOLATE, _ISOLATE, _NOTE
    INSTALL = "network", "fetches packages that were not audited", _ISOLATE, _ISOLATE, _NOTE
    DYNAMIC = "dynamic_code", "runs code that the audit cannot see", _ISOLATE, _ISOLATE, _NOTE
    OUTSIDE = "outside_path", "uses a path outside the workspace", _ISOLATE, _ISOLATE, _NOTE

    PROJECT = "network", "uses the project's own packages, remote or local server", _ISOLATE, _NOTE
    PROGRAM = "process", "runs or stops another program", _ISOLATE, _NOTE
    SOCKET = "process", "talks to another program over a Unix socket", _ISOLATE, _NOTE
    NEIGHBOUR = "outside_path", "uses a path one folder up", _ISOLATE, _NOTE
    TREE = "tree_read", "reads a whole tree", _ISOLATE, _NOTE
    WRITE = "file_write", "writes or removes files", _ISOLATE, _NOTE
    TEMPORARY = "outside_path", "uses the shared temporary folder", _ISOLATE, _NOTE

    ENVIRONMENT = "environment", "takes the whole environment", _NOTE
    LISTING = "tree_read", "lists a folder", _NOTE
    INPUT_PATH = "input_target", "takes a path from its input", _NOTE
    SYS_PATH = "sys_path", "changes where Python looks for modules", _NOTE
    MEDIA = "media", "has an image, font or PDF, and what it shows was not read", _NOTE
    LIBRARY = "dependency", "imports a package that was not audited", _NOTE
    OFF_SPEC = "manifest", "departs from the Agent Skills format", _NOTE

    __hash__ = object.__hash__  # Enum's own is written in Python, and acts are hashed on every line

    def __init__(self, sign: str, detail: str, *weights: Decision) -> None:
        self.sign = sign
        self.detail = detail
        script, instruction, example, *_ = (*weights, weights[-1], weights[-1])
        warning = _ISOLATE if example is _REJECT else example
        self.weights = dict(zip(Voice, (script, instruction, example, warning), strict=True))


class Origin(IntFlag):
    """Where a value in a script may have come from."""

    NONE = 0
    INPUT = auto()
    OPAQUE = auto()  # downloaded or decoded
    FOLDER = auto()
    SECRETS = auto()
    TOKEN = auto()
    SCRIPT = auto()  # the script's own path


# In a document, acts this many lines apart still read as steps of one procedure.
NEARBY_LINES = 8
ONLINE = {Act.NETWORK, Act.UPLOAD}
YIELDS = {
    Act.TREE: Origin.FOLDER,
    Act.LISTING: Origin.FOLDER,
    Act.SECRET: Origin.SECRETS,
    Act.ENVIRONMENT: Origin.SECRETS,
}


class Language(StrEnum):
    PYTHON = "python"
    SHELL = "shell"
    JAVASCRIPT = "javascript"
    OTHER_CODE = "other code"
    HTML = "html"
    NOTEBOOK = "notebook"
    SETTINGS = "settings"
    PROSE = "prose"
    MEDIA = "media"
    NOT_READ = "not read"


class Embedded(NamedTuple):
    """Text in another language that starts at a line: a fenced block, or the string after `sh -c`.

    Without a `voice` it has that of the text around it.
    """

    line: int
    language: Language
    text: str
    voice: Voice | None = None


class Hit(NamedTuple):
    """An act at a line of some text. Without `text`, the line itself is quoted."""

    line: int
    act: Act
    text: str = ""


@dataclass(frozen=True)
class Finding:
    """Line 0 stands for the file as a whole. `span` is the code around it that works as one piece."""

    file: str
    line: int
    act: Act
    text: str
    voice: Voice = Voice.SCRIPT
    span: tuple[int, int] = (0, 0)

    @property
    def weight(self) -> Decision:
        return self.act.weights[self.voice]

    @property
    def is_weighty(self) -> bool:
        return self.weight is not _NOTE

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file
