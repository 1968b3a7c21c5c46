"""A command that runs another one elsewhere, such as `ssh -T web1` or `wsl.exe`."""

import argparse
import getpass
import os
import shlex
from pathlib import PureWindowsPath

_SSH = ("ssh", "autossh", "plink")  # they join their arguments, and a shell over there splits them again
_WSL_EXEC, _WSL_USER = {"-e", "--exec"}, {"-u", "--user"}
_WSL_DISTRIBUTION = {"-d", "--distribution", "--distribution-id"}


def _program(word: str) -> str:
    return PureWindowsPath(word).name.lower().removesuffix(".exe")


def _split(text: str) -> list[str]:
    """As a shell does, except that a backslash is itself, as in a Windows path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    try:
        words = list(lexer)
    except ValueError:
        raise argparse.ArgumentTypeError("a quote is not closed") from None
    if not words:
        raise argparse.ArgumentTypeError('it takes a command, such as "ssh -T web1"')
    return words


def _shell_line(command: list[str]) -> str:
    # A host would put its own variables into `$NAME` and `${NAME}`. To the shell, `$''` in quotes is `$`.
    return shlex.join(command).replace("$", "$''")


def key_options(command: list[str]) -> str:
    """What stands before a key in authorized_keys, so that it can start this command and do nothing else."""
    return 'restrict,command="{}"'.format(shlex.join(command).replace('"', '\\"'))


class Via:
    def __init__(self, text: str) -> None:
        self._words = words = _split(text)
        ssh = next((at for at, word in enumerate(words) if _program(word) in _SSH), len(words))
        self.is_ssh = ssh < len(words)
        self.leads_here = False
        # Windows' own ssh ends at once, and says nothing, without this variable. Some hosts withhold it.
        on_windows = PureWindowsPath(words[0]).name.lower() == "ssh.exe"
        self.environment = {"PROGRAMDATA": "C:\\ProgramData"} if on_windows else {}
        if _program(words[0]) == "wsl":
            end = next((at for at, word in enumerate(words[:ssh]) if word in {*_WSL_EXEC, "--"}), ssh)
            self._into_wsl(words[1:end], words[end + (end < ssh) :])

    def _into_wsl(self, options: list[str], then: list[str]) -> None:
        """Without --exec, a shell gets a line that was quoted by Windows' rules, and expands its `$`."""
        own = os.environ.get("WSL_DISTRO_NAME", "")
        is_named = not _WSL_DISTRIBUTION.isdisjoint(options)
        is_another = bool(own) and is_named and own.lower() not in map(str.lower, options)
        self.leads_here = not (then or is_another)
        if own and not is_another:  # Windows' defaults may be others, and may change
            options += [] if is_named else ["--distribution", own]
            options += ["--user", getpass.getuser()] if _WSL_USER.isdisjoint(options) else []
        self._words[1:] = [*options, "--exec", *then]

    def around(self, command: list[str]) -> list[str]:
        return [*self._words, *([_shell_line(command)] if self.is_ssh else command)]
