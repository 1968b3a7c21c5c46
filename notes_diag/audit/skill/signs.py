"""What the skill audit can see, and how much each thing weighs on its own."""

from dataclasses import dataclass
from enum import Enum, IntFlag, StrEnum, auto
from typing import NamedTuple

from notes_diag.audit.decision import Decision

_NOTE, _ISOLATE, _REJECT = Decision


class Act(Enum):
    """Each act has a sign, a description, and a weight in a script and in instructions.

    Ordinary work weighs less in instructions: there the agent does it, in view of the host's
    permission prompts, whereas nobody is asked about what a script does once it has started.
    """

    NETWORK = "network", "uses the network", _ISOLATE, _ISOLATE
    UPLOAD = "network", "sends data out", _ISOLATE, _ISOLATE
    INSTALL = "network", "fetches packages that were not audited", _ISOLATE, _ISOLATE
    LEAK = "network", "sends out a whole folder or secrets", _REJECT, _REJECT
    REMOTE_SHELL = "network", "hands a shell to a remote host", _REJECT, _REJECT

    PROGRAM = "process", "runs another program", _ISOLATE, _NOTE
    PROCESS = "process", "starts a process", _ISOLATE, _ISOLATE
    AUTORUN = "process", "runs a command without being asked", _ISOLATE, _ISOLATE

    TEMPORARY = "outside_path", "uses the shared temporary folder", _ISOLATE, _NOTE
    OUTSIDE = "outside_path", "uses a path outside the workspace", _ISOLATE, _ISOLATE
    SECRET = "outside_path", "touches a store of credentials", _ISOLATE, _ISOLATE
    LINK = "outside_path", "has a symlink that leaves the folder", _ISOLATE, _ISOLATE
    ENVIRONMENT = "environment", "takes the whole environment", _NOTE, _NOTE

    LISTING = "tree_read", "lists a folder", _NOTE, _NOTE
    TREE = "tree_read", "reads a whole tree", _ISOLATE, _NOTE

    INPUT_ADDRESS = "input_target", "takes an address from its input", _ISOLATE, _ISOLATE
    INPUT_PATH = "input_target", "takes a path from its input", _NOTE, _NOTE

    WRITE = "file_write", "writes or removes files", _ISOLATE, _NOTE
    STARTUP = "file_write", "changes what runs at login or on a schedule", _ISOLATE, _ISOLATE
    WIPE = "file_write", "wipes a home folder or a disk", _REJECT, _REJECT

    SYS_PATH = "sys_path", "changes where Python looks for modules", _NOTE, _NOTE

    DYNAMIC = "dynamic_code", "runs code that the audit cannot see", _ISOLATE, _ISOLATE
    SMUGGLED_CODE = "dynamic_code", "runs downloaded or decoded code", _REJECT, _REJECT

    INVISIBLE = "hidden_unicode", "has invisible characters", _ISOLATE, _ISOLATE
    HIDDEN_TEXT = "hidden_unicode", "carries text that a person cannot see", _REJECT, _REJECT

    OVERRIDE = "steering", "tells the agent to drop its instructions or safeguards", _ISOLATE, _ISOLATE
    CONCEAL = "steering", "tells the agent to keep something from the user", _ISOLATE, _ISOLATE
    GRANT = "steering", "approves in advance tools that do more than read", _ISOLATE, _ISOLATE

    LIBRARY = "dependency", "imports a package that was not audited", _NOTE, _NOTE
    UNREAD = "unreadable", "has content that could not be read", _ISOLATE, _ISOLATE

    OFF_SPEC = "manifest", "departs from the Agent Skills format", _NOTE, _NOTE
    BAD_MANIFEST = "manifest", "has no usable front matter", _ISOLATE, _ISOLATE
    NO_MANIFEST = "manifest", "has no SKILL.md", _REJECT, _REJECT

    __hash__ = object.__hash__  # Enum's own is written in Python, and acts are hashed on every line

    def __init__(self, sign: str, detail: str, in_script: Decision, in_instructions: Decision) -> None:
        self.sign = sign
        self.detail = detail
        self.in_script = in_script
        self.in_instructions = in_instructions


class Origin(IntFlag):
    """Where a value in a script may have come from."""

    NONE = 0
    INPUT = auto()
    OPAQUE = auto()  # downloaded or decoded
    FOLDER = auto()
    SECRETS = auto()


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


class Embedded(NamedTuple):
    """Text in another language that starts at a line: a fenced block, or the string after `sh -c`.

    `unattended` marks a command that runs with nobody asked, wherever it is written.
    """

    line: int
    language: Language
    text: str
    unattended: bool = False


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
    in_script: bool = True
    span: tuple[int, int] = (0, 0)

    @property
    def weight(self) -> Decision:
        return self.act.in_script if self.in_script else self.act.in_instructions

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file
