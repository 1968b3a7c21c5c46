"""Tell a credential from what merely follows a word such as `token` or `password`."""

import re

from notes_diag.trust.masking.values import Line, compiled

_NO_VALUE = frozenset(b"null none nil true false undefined <nil> (null) {} - | > |- >- = == \\".split())
# What is said of a credential, rather than being one.
_VERDICTS = frozenset(
    """
    absent ask changed denied disabled empty enabled eof error expired failed failure forbidden incorrect
    invalid malformed mismatch missing no not ok present redacted refreshed rejected required revoked rotated
    see stored success timeout unauthorized unchanged unknown unset updated valid
    yes не неверный истёк истек см спросите хранится отсутствует
    """.encode().split()
)
_STATES = _VERDICTS | {b"null", b"none", b"true", b"false"}
# One of those as the whole value, told with no other look at the line: `token=expired user=bob`.
STATE = rb"""(?i) ?(?:"(?:%s)"|(?:%s))(?=[)\]}]{0,4}+(?:,?\r?(?:\n|\Z)| [\w.-]{1,40}+=|, ?"\w++":))""" % (
    (b"|".join(sorted(word for word in _STATES if word.isascii())),) * 2
)
# How a message goes on after "failed to refresh token:".
_OPENERS = frozenset(
    """
    a access all an authentication authorization bad can cannot check connection context could dial does file
    from get http illegal in is it must open operation password permission please post read request rpc
    signature the this timed token too unable unexpected user was wrong в у
    """.encode().split()
)

_WEAK_NAME = rb"(?i)(?:\w++[ .])*(?:token|secret|credentials?|cookie|authorization|pass|auth)"
SCHEMES = b"bearer|basic|token|negotiate|ntlm|apikey|api-key|bot|dpop|splunk|ssws|key"
# A long run of letters is a word only if it ends like one.
WORD = rb"[A-Za-z](?:[a-z]{1,9}|[a-z]{6,13}(?:ed|ing|ion|ent|ble|ly|ive|ate|ure|al|ity|ect|ce|[enrlt]s))"
# Why a credential could not be had: two plain words, a Go error's source, or an HTTP status.
_MESSAGE = (
    rb"(?:" + WORD + rb":?|(?:(?:[A-Z][a-z]{1,13}){2,5}|[a-z]{2,9}/[a-z]{2,9}|oauth2|x509):)"
    rb" [a-z]++(?:[ .,:\"\\]|$)|[45]\d\d [A-Z][a-z]"
)
_WORDS = rb"(?:[A-Z][a-z]{1,15}+(?:[A-Z]{2,6}(?![a-z]))?|[A-Z]{1,5}\d{0,2}(?=[A-Z][a-z]{2})){0,8}?"
_ENDED = rb"""(?=[.:,;)\]]?(?:[\s"'\\]|$)|[(:])"""
_EXCEPTION = (
    rb"[(\[<]?(?:(?:[a-z_]{1,24}+\d?\.|(?:[A-Z][A-Za-z]{1,24}+\d?)(?:\.|::)){0,8}%s(?:Errors?|Exception|Fault)"
    rb"(?![a-z])(?:[A-Z][a-z]{1,12}+)?|E(?:CONN|HOST|NET|ADDR|AI_|TIMED|RR_|NO(?=[EDTSM])|ACCES|PERM|PIPE|INVAL|ISDIR)[A-Z_]*+"
    rb"|Err(?:no|[A-Z][A-Za-z]++))%s" % (_WORDS, _ENDED)
)
# The code of a failure: AccessDenied, PERMISSION_DENIED, invalid_grant.
_FAILURE = (
    rb"[(\[]?(?=[A-Za-z_.]{0,48}?(?:(?i:denied|not_?found|invalid|expired|exceeded|unauth|unavailable|forbidden|fail"
    rb"|timeout|timed_?out|missing|malformed|mismatch|throttl|exhausted|unrecogni|unknown|unsupported|refused"
    rb"|disabled|revoked|error|conflict|cancel)|(?:Not?|Bad|TooMany)[A-Z][a-z]))"
    rb"(?:%s|[A-Z]{2,16}+(?:_[A-Z]{2,16}+)*+|[a-z]{2,16}+(?:_[a-z]{2,16}+)++)%s" % (_WORDS, _ENDED)
)
ERROR_NAME = _EXCEPTION + b"|" + _FAILURE
# A variable, a blank to fill in, or a stand-in. Patterns are masked too, and keep what follows theirs.
_PLACEHOLDER = (
    rb"(?:\$\{[A-Za-z_]\w*+\}|\$[A-Z_]++|\$\([a-z]++|\{\{|<[a-z][a-z_ -]*+>|\*++)\Z"
    rb"|(?:<\*>|<name>)[^\w\x80-\xff]{0,4}(?: |\Z)"
)
_OBJECT = rb"(?:[A-Z][a-z]++){1,4}\{(?:[0-9a-f]{5,8}|<\*>)\}*+\Z|[a-z]++\.[\w.$]++@[0-9a-f]{5,8}\b"
# Where a credential is kept: an ARN, or a path of plain words.
_PART = rb"\.?[a-z]{1,20}+\d{0,2}+(?:[._-](?:[a-z]{1,20}+\d{0,3}+|\d{1,4}+)(?![a-z\d]))*+"
_PLACE = rb"arn:aws[\w-]*+:[\w:/\\.@+=-]++|(?:~|\\*+/%s)(?:\\*+/%s)++" % (_PART, _PART)
# Kubernetes and secret stores put a secret's name after the bare word: `default/web-tls`, `db-creds`.
_NAMES_A_SECRET = rb"(?i)(?:\w*(?:pull|tls|existing)_?)?secret(?:_?id)?"
_SECRETS_NAME = (
    rb"(?:%s(?:\\*+/%s)++|(?=[a-z\d.-]*?\b(?:tls|certs?|(?:reg)?creds?|credentials|registry|helm)\b)%s)"
    rb"(?:-[a-z\d]{5})?" % (_PART, _PART, _PART)
)
_CREDENTIALS_MODE = rb"include|omit|same-origin|[A-Za-z]{3,60}Provider(?:Chain)?"  # of fetch, and of AWS
# A measure of a language model's token, or a parser's: `0.82`, `412ms`, `}`.
_OTHER_TOKEN = rb"\d{1,6}+(?:\.\d{1,17}+(?:e-\d++)?(?:[mun]?s)?|[mun]?s)|[^\w\s\x80-\xff]{1,2}"
# What a validator says of a field. A passphrase is made of words too, so it takes one of these phrases.
_COMPLAINT = (
    rb"(?i)(?:(?:the|this|your|new|it|string|value|input|field|size|length|password|token|ensure|is|has) )"
    rb"{0,5}?(?:(?:must|should|may|can|does|do|did)(?: ?not|n?\\*+'t)? "
    rb"(?:be|have|contain|include|match|meet)|(?:is|was|are) (?:required|invalid|incorrect|missing|not valid)"
    rb"|too (?:short|long|weak|common|similar)|at (?:least|most) \d|has (?:expired|already been)"
    rb"|field required|expected \w++, (?:received|got))\b"
)
# A line of source that fetches the credential, as a traceback quotes it, unless a string in it may be one.
_FETCHES = (
    rb"""(?:await )?[a-z_][A-Za-z_]*+(?:\.[A-Za-z_]\w*+)*+[(\[]"""
    rb"""(?:[^"'\\]|\\*+["'](?:[A-Z_]++|[a-z_]++)\\*+["'](?=[])]))*+(?<=[]);])(?:\Z|\\++",)"""
)
_INDENTED = rb"(?:  |\t)[\w.]++ = \Z"
_FOLDER = rb"/(?:[a-z][\w. -]*+(?:/|\Z)|\Z)|[A-Z]:\\"


def is_placeholder(text: bytes, start: int, end: int) -> bool:
    return text[start : start + 1] in b"${<*" and bool(compiled(_PLACEHOLDER).match(text, start, end))


def is_lookalike(line: Line, found: re.Match[bytes], name: bytes, start: int, end: int) -> bool:
    """Whether the unquoted value from `start` to `end`, after the lead that `found` matched, is no secret."""
    text, lead, value = line.text, found[0], line.lower[start:end]
    if value in _NO_VALUE or is_harmless(text, name, start, end) or compiled(_OBJECT).match(text, start, end):
        return True
    if value in (b"<not", b"<no") and compiled(rb"<not? [a-z]++>").match(text, start):
        return True
    is_code = lead.endswith(b" =") and compiled(_INDENTED).search(text, max(start - 80, 0), start)
    if is_code and compiled(_FETCHES).match(text, start, line.limit(start)):
        return True
    if name.lower().endswith(b"pass") and not name.lower().endswith(b"_pass"):  # a test's result, or a count
        return (len(value) < 4 and value.isdigit()) or (name == b"PASS" and lead.endswith(b":"))
    if lead.endswith((b"=", b">")) or not name:
        return False
    if start == found.end() and not lead.endswith(b" "):
        is_in_arn = compiled(rb":\d{12}:").fullmatch(text, max(found.start() - 14, 0), found.start())
        return bool(is_in_arn) or value.startswith((b":", b"chauthtok"))  # Token::new, (passwd:chauthtok)
    return _is_prose(line, found, name, start, value.split(b" ", 1)[0])


def is_harmless(text: bytes, name: bytes, start: int, end: int) -> bool:
    """Whether a value is no secret even in quotes."""
    name, value = name.lower(), text[start:end]
    if value.lower() in _STATES or is_placeholder(text, start, end):
        return True
    if value.isalnum() and len(value) > 8 and not value.isalpha():  # most secrets, and none of the below
        return False
    if b" " in value and compiled(_COMPLAINT).match(value):
        return True
    if name == b"pwd":
        return bool(compiled(_FOLDER).match(value))
    if name.endswith(b"token"):
        other = _OTHER_TOKEN
    elif name.endswith(b"credentials"):
        other = _CREDENTIALS_MODE
    else:
        other = _SECRETS_NAME if b"secret" in name and compiled(_NAMES_A_SECRET).fullmatch(name) else b""
    is_place = b"/" in value or b":" in value
    return bool(
        (other and compiled(other).fullmatch(value)) or (is_place and compiled(_PLACE).fullmatch(value))
    )


def is_common_word(word: bytes) -> bool:
    return word in _VERDICTS or word in _OPENERS


def _is_prose(line: Line, found: re.Match[bytes], name: bytes, start: int, first: bytes) -> bool:
    word = first.rstrip(b".,:;)!")
    if word in _VERDICTS or compiled(_COMPLAINT).match(line.text, start):
        return True
    # A password is often made of words, so after that name only an exception's own is believed.
    if compiled(_EXCEPTION if b"pass" in name.lower() else ERROR_NAME).match(line.text, start):
        return True
    if line.opens_with_name(found.start()) and not line.lower.startswith(b"passwd:"):
        return False
    if word in SCHEMES.split(b"|") and found[0].startswith(b"authorization"):
        return False
    if word in _OPENERS and line.text.startswith(b" ", start + len(first)):
        return True
    is_weak = found[0].endswith(b":") and compiled(_WEAK_NAME).fullmatch(name)
    return bool(is_weak and compiled(_MESSAGE).match(line.text, start))
