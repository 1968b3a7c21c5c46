"""Judge shell commands in order, following values through pipes, variables and downloaded files."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from posixpath import basename

from notes_diag.audit.skill import shell_rules as rules
from notes_diag.audit.skill.media import MEDIA
from notes_diag.audit.skill.places import DOTENV, STARTUP_FILE, TOKEN_NAME, place_in, place_of
from notes_diag.audit.skill.shell_syntax import Command, commands
from notes_diag.audit.skill.signs import ONLINE, YIELDS, Act, Embedded, Hit, Language, Origin

_VARIABLE = re.compile(r"\$\{?(\w+|[@*])")
_ASSIGNMENT = re.compile(r"(\w+)\+?=(.*)", re.DOTALL)
_LITERAL_HOST = re.compile(r"\w://[^\s$/]+(?:/|\s|$)")
_ESCAPED_BYTES = re.compile(r"(?:\\x[0-9a-fA-F]{2}|\\[0-7]{3}){3}")
# A program's name that is spliced from pieces, or printed by another command.
_SPELLED_OUT = re.compile(r"\\|\$\{_|\$\{?[a-zA-Z]\w*+\}?\$")
_NOT_A_FILE = re.compile(r"/dev/(?:null|std|tty|fd/|tcp/|udp/)")
_REACHES_OUT = {*ONLINE, Act.INSTALL, Act.INPUT_ADDRESS}
_LOCAL_FOLDERS = {"HOME", "PWD", "TMPDIR"}
_LOGIN_OPTIONS = {"-H", "--header", "-u", "--user", "-i"}
# A group's output is that of its last command.
_CLOSERS = (["}"], ["done"], ["fi"])
_NOT_CODE = (".md", ".txt", ".json", ".csv", ".dat", ".log", ".svg", ".yaml", ".yml", *MEDIA)
_STAND_INS = {f"ORIGIN{bits}": Origin(bits) for bits in range(2 * max(Origin))}


def stand_in(origin: Origin) -> str:
    """A variable for a value that a script in another language puts into a command."""
    return f"${{ORIGIN{int(origin)}}}"


def read_shell(text: str) -> Iterator[Hit | Embedded]:
    return _Script(commands(text)).read()


class _Script:
    def __init__(self, script: list[Command]) -> None:
        self.script = script
        self.functions = {command.words[-1] for command in script if command.defines and command.words}
        self.functions |= {c.words[1] for c in script if c.words[:1] == ["function"] and c.words[1:]}
        # A variable that the script never set is an argument, or comes from the environment.
        self.variables: dict[str, Origin] = defaultdict(lambda: Origin.INPUT, {"0": Origin.NONE} | _STAND_INS)
        self.constants: dict[str, str] = {}
        self.files: dict[str, Origin] = {}
        self.piped = Origin.NONE

    def read(self) -> Iterator[Hit | Embedded]:
        for command in self.script:
            if not command.defines and (command.writes or command.words not in _CLOSERS):
                yield from self._command(command)

    def _command(self, command: Command) -> Iterator[Hit | Embedded]:
        wrappers, words = self._unwrap(command.words)
        first, *arguments = words or [""]
        program = _program(first)
        stdin = self.piped if command.piped else Origin.NONE
        joined = " ".join(arguments)
        acts = {
            act
            for name in {*wrappers, program}
            for pattern, act in rules.PROGRAMS.get(name, ())
            if pattern.search(joined if name == program else " ".join(words))
        }
        is_explained = bool(acts) or not first or self._is_harmless(first, program)
        acts |= self._paths(program, arguments, command)
        if program in rules.COPY_ANYWHERE and self._target_is_input(arguments):
            acts.add(Act.UPLOAD)
        origin = stdin | self._origin(*arguments)
        for act in acts & YIELDS.keys():
            origin |= YIELDS[act]
        if acts & ONLINE:
            acts |= self._traffic(program, arguments, acts, origin, stdin)
            origin = Origin.NONE
        if program in rules.DOWNLOADERS or program in rules.DECODERS or _ESCAPED_BYTES.search(joined):
            origin |= Origin.OPAQUE

        if ("/" in first or "$" in first) and self._origin(first) & Origin.OPAQUE:
            acts.add(Act.SMUGGLED_CODE)
        elif "$" in program:
            acts.add(Act.DYNAMIC if _SPELLED_OUT.search(basename(first)) else Act.PROGRAM)
        elif program in rules.INTERPRETERS:
            yield from self._interpreted(command, program, arguments, stdin)
        elif not is_explained:
            acts.add(Act.PROGRAM)
        if acts & _REACHES_OUT and len(joined) < 2000 and rules.OWN_PROJECT.fullmatch(f"{program} {joined}"):
            acts = acts - _REACHES_OUT - {Act.TOKEN} | {Act.PROJECT}
        elif acts & ONLINE and rules.UNIX_SOCKET.fullmatch(f"{program} {joined}"[:2000]):
            acts = acts - _REACHES_OUT | {Act.SOCKET}
        yield from (Hit(command.line, act) for act in acts)
        yield from self._nested(command, program, arguments)
        self._remember(command, program, arguments, origin)

    def _is_harmless(self, first: str, program: str) -> bool:
        is_local = "/" in first and not first.startswith(("/bin/", "/usr/bin/"))
        return first in self.functions or first[0] == "-" or (program in rules.HARMLESS and not is_local)

    def _target_is_input(self, arguments: list[str]) -> bool:
        """Only the start of `host:path` decides where it is, so `./out/$1` is still a local path."""
        target = next((word for word in reversed(arguments) if not word.startswith("-")), "")
        start = _VARIABLE.match(target)
        return bool(start and start[1] not in _LOCAL_FOLDERS and self.variables[start[1]] & Origin.INPUT)

    def _unwrap(self, words: list[str]) -> tuple[list[str], list[str]]:
        """Step over keywords, assignments and wrappers such as `sudo -E` to the real program."""
        wrappers: list[str] = []
        for index, word in enumerate(words):
            if "$" in word:
                word = _VARIABLE.sub(self._expand, re.sub(r"\$\{(\w+)\}", self._expand, word))
            if assignment := _ASSIGNMENT.fullmatch(word):
                self.variables[assignment[1]] = self._origin(assignment[2])
                self.constants.pop(assignment[1], None)
                if re.fullmatch(r"[\w./-]{1,40}", assignment[2]):
                    self.constants[assignment[1]] = assignment[2]
            elif basename(word) in rules.WRAPPERS:
                if word == "command" and words[index + 1 : index + 2] == ["-v"]:
                    break
                wrappers.append(basename(word))
            elif wrappers[-1:] == ["sudo"] and words[index - 1] in ("-u", "-g"):
                continue
            elif not (
                word in rules.KEYWORDS or word in rules.DECLARATIONS or (wrappers and _is_option(word))
            ):
                return ([], []) if words[0] in rules.DECLARATIONS else (wrappers, [word, *words[index + 1 :]])
        return wrappers, []

    def _expand(self, variable: re.Match[str]) -> str:
        return self.constants.get(variable[1], variable[0])

    def _origin(self, *words: str) -> Origin:
        origin = Origin.NONE
        for word in words:
            for name in _VARIABLE.findall(word) if "$" in word else ():
                origin |= self.variables[name] | (Origin.TOKEN if TOKEN_NAME.fullmatch(name) else 0)
            if self.files:
                origin |= self.files.get(_file_name(word), Origin.NONE)
            if (".env" in word and DOTENV.search(word)) or place_in(word) is Act.SECRET:
                origin |= Origin.SECRETS
        return origin

    def _paths(self, program: str, arguments: list[str], command: Command) -> set[Act]:
        targets = [path for path in command.writes if not _NOT_A_FILE.match(path)]
        acts: set[Act | None] = {Act.WRITE} if targets else set()
        acts.update(map(place_of, targets))
        logs_in = program in ("ssh", "scp", "sftp")
        for before, word in pairwise(["", *command.words]):
            if "/dev/tcp/" in word or "/dev/udp/" in word:
                acts.add(Act.NETWORK)
            elif not (logs_in and before == "-i") and program not in ("echo", "printf"):
                # `$(dirname "$0")/..` is still the skill's own folder.
                is_path = program in rules.OPEN_FILES and word in arguments[:50] and not word.startswith("$")
                acts.add(place_of(word) if is_path and program != "grep" else place_in(word))
        if any(path.startswith(("/dev/tcp/", "/dev/udp/")) for path in command.writes):
            acts.add(Act.REMOTE_SHELL if program in rules.INTERPRETERS else Act.UPLOAD)
        if Act.SECRET in acts and program in rules.USE_KEYS:
            acts = acts - {Act.SECRET} | {Act.OUTSIDE}
        written = targets + (arguments[-1:] if program in ("tee", "cp", "mv", "ln") else [])
        if any(map(STARTUP_FILE.search, written)):
            acts.add(Act.STARTUP)
        if self._origin(*targets, *(arguments if program in rules.OPEN_FILES else ())) & Origin.INPUT:
            acts.add(Act.INPUT_PATH)
        return {act for act in acts if act and (act, program) != (Act.NEIGHBOUR, "ls")}

    def _traffic(
        self, program: str, arguments: list[str], acts: set[Act], origin: Origin, stdin: Origin
    ) -> set[Act]:
        more = {Act.TOKEN} if origin & Origin.TOKEN else set()
        if program in rules.DOWNLOADERS or program in ("scp", "rsync", "ssh", "socat"):
            plain = [b for a, b in pairwise(["", *arguments]) if not _takes_value(a)]
            if not _LITERAL_HOST.search(" ".join(plain)) and self._origin(*plain) & Origin.INPUT:
                more.add(Act.INPUT_ADDRESS)
        if origin & Origin.FOLDER and (Act.UPLOAD in acts or program == "ssh"):
            more.add(Act.LEAK)
        if origin & Origin.SECRETS and (Act.SECRET in acts or program != "ssh"):
            # A token from .env in a header is how APIs are called; a body or an address is a leak.
            sent = [b for a, b in pairwise(["", *arguments]) if a not in _LOGIN_OPTIONS]
            if (stdin | self._origin(*sent)) & Origin.SECRETS:
                more.add(Act.LEAK)
        return more

    def _interpreted(
        self, command: Command, program: str, arguments: list[str], stdin: Origin
    ) -> Iterator[Hit | Embedded]:
        language = rules.INTERPRETERS[program]
        flag = next((i for i, word in enumerate(arguments) if rules.INLINE_CODE_FLAG.fullmatch(word)), None)
        operands = [word for word in arguments if not word.startswith("-")]
        is_inline = flag is not None and all(word.startswith("-") for word in arguments[:flag])
        code = " ".join(arguments) if program == "eval" else "".join(operands[:1])
        from_stdin = not is_inline and (not code or arguments[0] in ("-", "-s", "/dev/stdin"))
        if (stdin if from_stdin else self._origin(code)) & Origin.OPAQUE and (
            # In `python -c "print('$reply')"` the download is data inside a program.
            not is_inline or language is Language.SHELL or _VARIABLE.match(code)
        ):
            yield Hit(command.line, Act.SMUGGLED_CODE)
        elif from_stdin and command.heredoc:
            yield Embedded(command.line + 1, language, command.heredoc)
        elif (is_inline or program == "eval") and not _VARIABLE.match(code):
            yield Embedded(command.line, language, code)
            if language is Language.OTHER_CODE:
                yield Hit(command.line, Act.DYNAMIC)
        elif (
            is_inline
            or program == "eval"
            or (from_stdin and command.piped)
            or code.endswith(_NOT_CODE)
            or (program in ("source", ".") and self._origin(code) & Origin.INPUT)
        ):
            yield Hit(command.line, Act.DYNAMIC)
        if program not in ("source", ".", "eval"):
            yield Hit(command.line, Act.PROGRAM)

    def _nested(self, command: Command, program: str, arguments: list[str]) -> Iterator[Embedded]:
        """Commands that stand in another command's arguments or input."""
        inner = []
        if program == "find":
            starts = [i for i, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")]
            inner = [" ".join(arguments[start + 1 :]).replace("{}", "$(find)") for start in starts[:1]]
        elif program in ("trap", "alias"):
            inner = [word.partition("=")[2] if program == "alias" else word for word in arguments[:1]]
        yield from (Embedded(command.line, Language.SHELL, text) for text in inner)
        if program not in rules.INTERPRETERS and re.search(r"^#!|\$\(", command.heredoc):
            yield Embedded(command.line + 1, Language.SHELL, command.heredoc)

    def _remember(self, command: Command, program: str, arguments: list[str], origin: Origin) -> None:
        self.piped = origin
        if command.output_variable:
            self.variables[command.output_variable] = origin
        if program in ("for", "read"):
            names, value = (arguments[:1], origin) if program == "for" else (arguments, origin | Origin.INPUT)
            self.variables.update(dict.fromkeys(names, value))
        made = list(command.writes)
        if program in ("curl", "wget", "tar", "zip"):
            made += [word for word in arguments if "." in basename(word).strip(".") or "$" in word]
            made += [b for a, b in pairwise(arguments) if a.endswith(("o", "O", "f"))]
        self.files.update({_file_name(path): origin & ~Origin.INPUT for path in made if _file_name(path)})


@lru_cache(maxsize=1024)
def _program(word: str) -> str:
    """`/usr/bin/python3.12` is `python`, and a Makefile's `@curl` is `curl`."""
    name = basename(word).lstrip("@")
    plain = name.lower().removesuffix(".exe")
    is_known = plain in rules.HARMLESS or plain in rules.DECODERS
    return plain if is_known else plain.rstrip("0123456789.") or name


def _takes_value(option: str) -> bool:
    return option in _LOGIN_OPTIONS or option in ("-d", "-F", "-T", "-o", "-O") or option.startswith("--data")


def _is_option(word: str) -> bool:
    return word.startswith("-") or word[:1].isdigit() or word == "{}"


def _file_name(word: str) -> str:
    name = basename(word.rpartition("@")[2])
    return "" if name in ("-", "null", "stdout", "stderr") else name
