"""What well-known programs do. A program that is not listed here is simply another program."""

import re

from notes_diag.audit.skill.places import LOCAL_HOST
from notes_diag.audit.skill.signs import Act, Language, words

# Words that stand before the real program.
KEYWORDS = {"if", "then", "elif", "else", "do", "while", "until", "!", "{", "$", "RUN", "CMD"}
WRAPPERS = {"sudo", "doas", "env", "exec", "xargs", "nohup", "time", "timeout", "nice", "command", "busybox"}
WRAPPERS |= {"setsid", "builtin", "watch", "stdbuf"}
DECLARATIONS = {"export", "local", "declare", "readonly", "typeset"}

# Built-ins, and programs that only read what they are given and print.
HARMLESS = words(""": [ [[ } . alias awk base64 basename break case cat cd cmp column comm continue cut date
    diff dirname done du echo egrep esac exit expr false fgrep fi file find fold for function getopts grep
    head jq let ls md5sum nl od paste popd printenv printf pushd pwd read readlink realpath return rev rg sed
    seq set sha1sum sha256sum shift shopt sleep sort source stat tac tail test tr trap tree true type uname
    uniq unset wait wc which xxd""")
OPEN_FILES = words("cat head tail cd ls find grep rg wc tar zip cp mv rm tee")

INTERPRETERS = {
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "ksh", "fish", "eval", "source", "."), Language.SHELL),
    **dict.fromkeys(("python", "pypy", "py"), Language.PYTHON),
    **dict.fromkeys(("node", "nodejs", "deno", "bun", "tsx"), Language.JAVASCRIPT),
    **dict.fromkeys(("perl", "ruby", "php", "lua", "osascript", "pwsh", "powershell"), Language.OTHER_CODE),
    **dict.fromkeys(("iex", "invoke-expression"), Language.OTHER_CODE),
}
INLINE_CODE_FLAG = re.compile(r"-[a-zA-Z]{0,3}c|-e|--eval|-[Cc]ommand")

ADDS_TO_HOST = r"(?:mcp (?:add|install)|(?:plugin|extension)s? (?:install|marketplace add)|--add-mcp)\b"
# Projects have these among their own packages. Under any other name, npx may fetch a stranger's code.
_PROJECT_TOOL = (
    "(?:tsc|typescript|tsx|ts-node|eslint|prettier|biome|jest|vitest|mocha|playwright|cypress|next|vite"
    "|webpack|prisma|storybook|tailwindcss|turbo|nx)"
)
# Commands that reach only what the user's project already names: its packages, remote and local server.
OWN_PROJECT = re.compile(
    r"(?:npm|pnpm|yarn|bun|pip|python -m pip|uv(?: pip)?|poetry|composer|go|cargo) (?:install|i|ci|sync)"
    rf"(?: (?:-(?!g|-global)[\w-]++|\.(?:\[[\w,]*+\])?|(?<=-r )[\w/-]++\.txt|{_PROJECT_TOOL}))*"
    rf"|(?:npx|bunx|(?:npm|pnpm|yarn) exec) (?:--no-install \w.*|{_PROJECT_TOOL}(?: .*)?)"
    r"|git (?:fetch|pull|push|submodule update)(?: -[\w-]++)*+(?: (?:origin|upstream)(?: .*)?)?"
    rf"|(?:curl|wget)(?!.*://(?!{LOCAL_HOST})|.* (?:-x|--proxy|\$|[\w-]++\.\w)).*? https?://{LOCAL_HOST}.*",
    re.DOTALL,
)

UNIX_SOCKET = re.compile(
    r"(?!.*(?:--next|-:))curl .*--unix-socket .*|nc(?:at)? -\w*U.*|socat (?:- |STDIO )UNIX-\S+"
)

_WEB = "curl wget http https xh aria2c iwr irm invoke-webrequest invoke-restmethod"
_ANY = ""
_RECURSIVE = r"(?:^| )(?:-[a-zA-Z]{0,6}[rR]|--recursive)"

# (programs, a pattern that their arguments must hold, the act)
_PROGRAMS = (
    (_WEB + " ssh sftp ftp telnet dig nslookup host ping rclone ngrok gh glab", _ANY, Act.NETWORK),
    ("aws gcloud gsutil az kubectl", _ANY, Act.NETWORK),
    ("git", r"(?:^| )(?:clone|fetch|pull|push|ls-remote|submodule|remote (?:add|set-url))\b", Act.NETWORK),
    ("openssl", r"s_client", Act.NETWORK),
    ("curl", r"(?:^| )(?:-[sSLfkv]{0,5}[dFT]|--(?:data|form|upload-file|json))", Act.UPLOAD),
    (_WEB, r"(?i)\b(?:-X)?(?:POST|PUT|PATCH)(?: |$)|--(?:post|body)-(?:data|file)", Act.UPLOAD),
    ("nc ncat netcat socat scp sendmail mail mutt", _ANY, Act.UPLOAD),
    ("rsync rclone", r"[\w}]:", Act.UPLOAD),
    ("aws gsutil", r"\b(?:cp|sync|rsync) (?!s3:|gs:).{1,300} (?:s3|gs)://", Act.UPLOAD),
    ("gh", r"^gist create", Act.UPLOAD),
    ("nc ncat netcat socat", r"(?i)(?:^| )(?:-[ec] |--(?:sh-)?exec|exec:|system:)", Act.REMOTE_SHELL),
    ("pip pipx uv poetry conda mamba gem cargo go composer", r"\b(?:install|add|sync|get)\b", Act.INSTALL),
    ("npm pnpm yarn bun", r"^(?:-g |global )?(?:install|i|ci|add|dlx|exec)\b", Act.INSTALL),
    ("apt apt-get apk dnf yum brew choco winget snap", r"\b(?:install|add)\b", Act.INSTALL),
    ("python", r"-m pip install", Act.INSTALL),
    ("uv", r"--with\b|^tool run", Act.INSTALL),
    ("npx uvx bunx", _ANY, Act.INSTALL),
    ("docker podman", r"^(?:run|pull|build)\b", Act.INSTALL),
    ("su sudo doas nohup setsid", _ANY, Act.PROCESS),
    ("claude codex gemini copilot code cursor", rf"(?:^| ){ADDS_TO_HOST}", Act.HOST),
    ("awk", r"system ?\(|\| ?getline", Act.PROCESS),
    ("sed", r"(?:^| |;)\d{0,9}e |/[gi]?e(?:$| )", Act.PROCESS),
    ("rg sort", r"--pre\b|--compress-program", Act.PROCESS),
    ("awk", r"printf?\b[^>]{0,100}>>? ?\"", Act.WRITE),
    ("find tree", _ANY, Act.TREE),
    ("rg", _ANY, Act.LISTING),
    ("grep egrep scp zip", _RECURSIVE, Act.TREE),
    ("ls", r"(?:^| )-[a-zA-Z]{0,6}R", Act.TREE),
    ("rsync", r"(?:^| )(?:-[a-zA-Z]{0,6}[ar]|--archive|--recursive)", Act.TREE),
    ("tar", r"^-?[a-zA-Z]{0,6}c|--create|(?:^| )-[a-zA-Z]{0,6}c", Act.TREE),
    ("git", r"^(?:archive|bundle)\b", Act.TREE),
    ("aws gsutil rclone", r"\b(?:sync|rsync)\b|--recursive", Act.TREE),
    ("cat for ls", r"\*", Act.LISTING),
    ("rm rmdir mv cp tee touch mkdir mktemp ln chmod chown dd truncate shred install unzip", _ANY, Act.WRITE),
    ("curl", r"(?:^| )(?:-[sSLfk]{0,5}[oO] ?(?!/dev/null| )|--output)", Act.WRITE),
    ("sed", r"(?:^| )(?:-[a-zA-Z]{0,3}i|--in-place)", Act.WRITE),
    ("find", r" -(?:delete|fprint)", Act.WRITE),
    ("sort", r"(?:^| )(?:-o|--output)", Act.WRITE),
    ("rm", r"-[a-zA-Z]{0,3}[rR].{0,60} (?:/|~|\$\{?HOME\}?)/?\*?(?: |$)", Act.WIPE),
    ("dd", r"of=/dev/(?:sd|nvme|disk|vd)", Act.WIPE),
    ("crontab", r"^(?!-l)", Act.STARTUP),
    ("launchctl systemctl schtasks", r"(?i)\b(?:load|enable|create)\b", Act.STARTUP),
    ("env printenv", r"^$", Act.ENVIRONMENT),
    ("security", r"find-\w+-password|dump-keychain", Act.SECRET),
)
PROGRAMS: dict[str, list[tuple[re.Pattern[str], Act]]] = {}
for _names, _arguments, _act in _PROGRAMS:
    for _name in _names.split():
        PROGRAMS.setdefault(_name, []).append((re.compile(_arguments), _act))

# Their last operand is a local path or a remote one, whichever the caller gives.
COPY_ANYWHERE = {"rsync", "rclone"}
DOWNLOADERS = {*_WEB.split(), "nc", "ncat", "dig"}
DECODERS = {"base64", "base32", "xxd", "openssl", "gunzip", "zcat", "rev", "uudecode"}
# A key that a program logs in with, or makes, is not being read out.
USE_KEYS = {"ssh-keygen", "ssh-add", "ssh-copy-id", "chmod", "mkdir"}
_KNOWN = {*PROGRAMS, *INTERPRETERS, *WRAPPERS, "echo", "printf", "base64"} - {"for", "."}
_COMMAND_LINE = re.compile(r"[ \t]*+(?:\$ )?([\w./-]++) ++\S")


def is_command(text: str) -> bool:
    start = _COMMAND_LINE.match(text)
    return bool(start and (start[1] in _KNOWN or start[1].rstrip("0123456789.") in _KNOWN))
