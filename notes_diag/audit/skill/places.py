"""Paths that lie outside any workspace, in whatever language they are written."""

import re
from functools import lru_cache

from notes_diag.audit.skill.signs import Act

_START = r"(?<![\w./~:*>})\]-])"
_HOME = r"(?:~|\$\{?HOME\}?|%USERPROFILE%|\$env:USERPROFILE)"

# The first pattern that matches decides.
_PLACES = {
    Act.SECRET: (
        r"\.ssh(?![\w.(-])(?![/\\](?:config|known_hosts|authorized_keys|[\w-]{1,60}\.pub))",
        r"\bid_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)",
        r"(?<!\w)\.(?:aws(?![\w.-])(?![/\\]config)|gnupg|netrc|pgpass|git-credentials|pypirc|password-store)\b",
        r"\.kube/config|\.docker/config\.json|\.config/(?:gcloud|gh)\b|\.credentials\.json|~/\.npmrc",
        r"/etc/(?:shadow|passwd|sudoers)\b|/proc/\w{1,10}/environ|Library/Keychains|wallet\.dat",
        r"[/\\](?:Login Data|logins\.json|cookies\.sqlite)|\.(?:bash|zsh)_history",
    ),
    Act.HOST: (
        r"\bmcp(?:_config)?\.json\b|claude_desktop_config|\.claude\.json\b",
        r"\.(?:claude|gemini)[/\\]settings|\.codex[/\\]config",
    ),
    Act.OUTSIDE: (
        _START + _HOME + r"[/\\]",
        _START + r"(?:file://)?/(?:etc|root|proc|sys|boot|var|opt|srv|mnt|Library|Volumes)(?![\w.-])",
        _START + r"/(?:home|Users|usr(?!/(?:local/)?bin/))/\w",
        r"(?<![\w.])[A-Za-z]:\\{1,2}[A-Za-z]{2}|%(?:LOCAL)?APPDATA%|\$\{?HOME\b",
    ),
    Act.TEMPORARY: (_START + r"/tmp(?![\w.-])",),
}
_COMPILED = {act: re.compile("|".join(patterns)) for act, patterns in _PLACES.items()}
_LOOKS_LIKE_A_PATH = re.compile(r"[/\\$%]|(?<!\w)\.\w|id_|wallet|mcp|claude")
_NOT_A_PLACE = re.compile(r"/dev/(?:null|std|tty|fd/|u?random|zero)|/path/to/")
_PARENT = re.compile(r"(?:^|[/\\=@])\.\.(?:[/\\]|$)")

STARTUP_FILE = re.compile(
    r"\.(?:bashrc|bash_profile|zshrc|zshenv|zprofile)\b|/\.profile\b|authorized_keys|/etc/cron|LaunchAgents"
    r"|\.git/hooks|systemd/(?:user|system)|\.config/autostart|sitecustomize"
)
TOKEN_NAME = re.compile(r"(?:\w*_)?(?:TOKEN|SECRET|PASSWORD|(?:API|ACCESS|SECRET)_?KEY)|Bearer .*")
DOTENV = re.compile(r"(?:^|[/@=<\s])\.env(?:\.(?:local|prod\w*))?$")
LOCAL_HOST = r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?::[\w${}]++)?(?![\w.@:-])"
# Documentation uses example.com because it leads nowhere, and XML names its namespaces at w3.org.
_ADDRESS = re.compile(
    rf"(?i)://(?!{LOCAL_HOST}|(?:[\w-]++\.){{0,3}}(?:example\.(?:com|org|net)|w3\.org)(?![\w.@:-]))[\w\[]"
    r"|\w@(?!example\.(?:com|org|net)\b)[a-z][\w-]*+\.[a-z]{2}"
)


def names_an_address(text: str) -> bool:
    """Whether it names a particular place on the network, or a mailbox."""
    return bool(_ADDRESS.search(text))


def without_own_folder(text: str, skill: str) -> str:
    """`~/.claude/skills/NAME/run.py` is the skill's own `./run.py`, wherever a host keeps its skills."""
    if not skill or f"/{skill}" not in text:
        return text
    own = rf"{_START}(?:{_HOME})?(?:/[\w.-]++){{0,6}}/skills(?:/[\w-]++)?/{re.escape(skill)}"
    return re.sub(own + r"(?![\w.-]|\S{0,200}\.\.)", ".", text)


@lru_cache(maxsize=1024)
def place_in(text: str) -> Act | None:
    """A well-known place, anywhere in some text."""
    if not _LOOKS_LIKE_A_PATH.search(text):
        return None
    return next((act for act, pattern in _COMPILED.items() if pattern.search(text)), None)


def place_of(path: str) -> Act | None:
    """The same for text that is known to be a path, where any way up or from the root counts."""
    if re.fullmatch(r"\.\.(?:/(?!.*\.\.).*)?", path):
        return place_in(path) or Act.NEIGHBOUR
    leaves = path.startswith(("/", "~")) or _PARENT.search(path)
    return place_in(path) or (Act.OUTSIDE if leaves and not _NOT_A_PLACE.match(path) else None)
