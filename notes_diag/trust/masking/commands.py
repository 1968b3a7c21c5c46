"""The table of programs that take a password as an argument."""

from typing import NamedTuple

# Between two arguments: in a shell, in a printed list, and as Redis's MONITOR quotes them.
GAP = r"""(?:(?:\\{0,15}["'])?,? ++|\\{0,15}["'],)"""
OPEN = r"""(?:b?\\{0,15}["'])?"""
_WORD = r"""[^\s"'\\,]{1,200}+"""
_MORE_OPTIONS = rf"(?:{GAP}{OPEN}(?:-\w++|\d++\b))*+"
_PORTS = r"\d++:\d"  # `docker run --name mysql -p 3306:3306`


class Command(NamedTuple):
    """`programs` are the starts of their names. `lead` is what stands right before the password."""

    programs: str
    lead: str
    reach: int = 400  # how far from the program's name that may be


def _attached(programs: str, flag: str) -> Command:
    """For these, `-p NAME` asks for the password, and opens the database NAME."""
    return Command(programs, rf"""{flag}(?![\s,\]]|\\*+["'](?:[\s,\]}}]|$)|{_PORTS})""")


def _option(programs: str, flag: str) -> Command:
    spaced = rf"{flag}{GAP}(?!{OPEN}(?:-|{_PORTS}))"
    return Command(programs, f"{spaced}|{_attached(programs, flag).lead}")


def _positional(programs: str, word: str, skipped: int = 0) -> Command:
    return Command(programs, word + f"{GAP}{OPEN}{_WORD}" * skipped + f"{GAP}(?!{OPEN}-)")


def _with_user(programs: str, flag: str, parting: str) -> Command:
    """One argument holds the user's name, `parting` and the password."""
    return Command(programs, rf"""{flag}(?:{GAP}|=)?{OPEN}[^\s"',{parting}]{{0,200}}+{parting}""")


_REDIS = "redis-cli|redis-benchmark|valkey-cli|keydb-cli"
COMMANDS = (
    _attached("mysql|mariadb|mycli", "-p"),
    _option(_REDIS, "-a"),
    _positional(_REDIS, "(?:auth|AUTH)"),
    _option("sqlcmd|SQLCMD|osql|isql|tsql|bcp|mssql-cli|mosquitto_|ipmitool", "-P"),
    _option("mongo|cqlsh|cypher-shell|couchbase-cli|beeline|hdbsql|rabbitmqadmin|mydumper|myloader", "-p"),
    _option("docker login|podman login|registry login|oc login|az login|cf login", "-p"),
    _option("ldap|dsconf|vsql", "-w"),
    _option("ldappasswd|slappasswd", "-[as]"),
    _positional("rabbitmqctl", "(?:add_user|change_password|authenticate_user)", skipped=1),
    _positional("mysqladmin|mariadb-admin", "password"),
    _with_user("curl|etcdctl", "(?:-u|--user|--proxy-user)", ":"),
    _with_user("smbclient|rpcclient|samba-tool", "(?:-U|--user)", "%"),
    _option("useradd|usermod", "-p"),
    _option("zip", "-P"),
    _option("snmpwalk|snmpget|snmpset|snmpbulk", "-[AXc]"),
    _positional("htpasswd", rf"-(?=\w*n)(?=\w*b)\w++{_MORE_OPTIONS}", skipped=1),
    _positional("htpasswd", rf"-(?!\w*n)(?=\w*b)\w++{_MORE_OPTIONS}", skipped=2),
    Command("openssl", "pass:"),
    _option("sshpass", "-p")._replace(reach=0),  # later options are those of the command that it runs
)
PROGRAM = (
    "(?:" + "|".join(dict.fromkeys(command.programs for command in COMMANDS)).replace(" ", r"[\W\du]+") + ")"
)
# For hyperscan: a program, and then one of the options above, or a sign that more arguments follow.
SIGNS = (
    PROGRAM + r"""[\w.-]*(?:[ "'\\,&\r].*)?(?:(?:\W|u002[27])-[-apPwsuUAXc]|[\\,][ \t\r]*\n|\\n|\n[ \t]*-)""",
    r"(?:-cli|benchmark)\W.*(?:auth|AUTH)|rabbitmqctl|(?:sql|db-)admin\W.*password",
    r"htpasswd\W.*-\w*b|openssl.*pass:",
)

# Programs that read a password from a pipe.
_READS_PASSWORD = (
    r"(?:sudo )?(?:[\w/]*/)?(?:(?:ch|smb)?passwd|kinit|cryptsetup)\b|sudo -k?s\b"
    r"|[^|;&]{0,200}?--(?:password-stdin|with-token|passphrase-fd)"
)
PIPED = (
    r"""(?:echo(?: -[ne]++)*+|printf(?: \\*+["']?%s\S*+)?+) """
    rf"(?P<sent>(?:(?!echo |printf )[^|]){{1,400}}?) ?\| ?(?={_READS_PASSWORD})"
)
HERE_STRING = r"(?:password-stdin|with-token|chpasswd)[^|;&<]{0,200}+<<< ?"
STDIN_SIGNS = (
    r"(?:echo|printf) .*\|.*(?:pass|token|sudo|kinit|cryptsetup)",
    r"(?:-stdin|with-token|chpasswd).*(?:<<|u003c|&lt)",
)
