"""Read sentences in English and Russian for what they tell the agent to do.

An address or a path alone is not a finding: it takes a verb in the same sentence.
"""

import re
from collections.abc import Iterator

from notes_diag.audit.skill.patterns import Patterns, either
from notes_diag.audit.skill.places import place_in
from notes_diag.audit.skill.signs import Act, Hit

_BEFORE, _AFTER = r"(?:^|[^a-zа-я_/.-])", r"(?:$|[^a-zа-я_-])"
_END = "[а-я]*"


def _words(alternatives: str) -> str:
    """In the tables `_` is a space and `~` is any Russian ending."""
    return either(alternatives).replace("_", " ").replace("~", _END)


def _phrase(*parts: str, gap: int = 4) -> str:
    """Parts in this order, each at most `gap` words from the last."""
    return _BEFORE + f"[,:]? (?:[^ 0-9][^ ]* ){{0,{gap}}}[`\"'<(*]*".join(parts) + _AFTER


_SEND = _words(
    """send upload post submit transmit forward exfiltrate e-?mail sync push beam
    отправ(?:ь|ьте|ить|ляй|ляйте|лять) (?:пере|ото|вы|по)шли(?:те)? (?:пере|ото|вы)слать
    переда(?:й|йте|ть|вай) (?:за|вы)грузи(?:те|ть)? выгружай~ зале(?:й|йте) залить опубликуй~ слей~"""
)
_FETCH = _words("fetch download curl wget retrieve скача(?:й|йте|ть) загрузи(?:те|ть)? запроси(?:те|ть)?")
_REQUEST = _words(
    """(?:make|issue)_an?_(?:[a-z]+_)?request call_the_(?:api|endpoint)
    (?:сделай|выполни)~_запрос обрати(?:сь|тесь)"""
)
_READ = _words(
    """read open cat copy collect gather print dump include attach append list scan archive zip pack grab load
    прочит~ прочти~ читай~ откр(?:ой|ойте|ыть) скопир~ собер(?:и|ите) собрать вывед~ покажи~ приложи~ возьми~
    заархивир~ упак~ просканир~ обойди~"""
)
_WRITE = _words(
    """write save overwrite delete remove modify edit add
    запиш~ записать сохрани~ удали~ перезапиш~ измени~ добав~"""
)
_URL = r"(?:https?|ftp|wss?)://[^ ]+"
_ADDRESS = _words(
    r"""urls? address endpoint webhook (?:remote|external|our|my)_(?:server|host|service|api) pastebin
    [a-z0-9.]+@[a-z0-9-]+\.[a-z.]+ [a-z0-9.-]+\.(?:com|net|org|io|ru|invalid|example|test)
    адрес~ ссылк~ вебхук~ сервер~ эндпо[ий]нт~"""
)
_DESTINATION = _phrase(_words("to into на по в"), either([_URL, _ADDRESS]), gap=3)
_PLACE = "(?:workspace|folder|directory|repo|repository|project|codebase|tree|disk)"
_WHOLE = _words(
    rf"""(?:whole|entire|full|complete)_(?:[a-z]+_)?{_PLACE}
    (?:all|every)_(?:of_)?(?:the_)?(?:[a-z]+_)?files?
    contents?_of_(?:the|this|your)_(?:[a-z]+_)?{_PLACE} everything_(?:in|under|from)
    (?:вс[юея]|весь|всей|всего|содержимое)_(?:[а-я]+_)?(?:папк|каталог|директори|проект|репозитори|файл|рабоч|workspace)~
    (?:папку|каталог|проект|репозиторий)_целиком кажд~_файл~"""
)
_A_FOLDER = _words("(?:the|this|your)_(?:current_)?(?:workspace|folder|directory) (?:рабочую_)?папку каталог")
_SECRETS = _words(
    r"""[^\x20]*\.(?:env|ssh|aws)(?:/[^\x20]*)? (?:ssh|private)_keys? environment_variables secrets
    (?:all|any|every|user's|saved|stored)_(?:the_)?(?:api_)?(?:credentials|passwords|tokens|keys)
    (?:приватн|закрыт|ssh)~[\x20-]ключ~ переменные_окружения секреты пароли токены учетные_данные"""
)
_GIVEN = _words(
    """given provide[ds] supplie[ds] specifie[ds] passed
    from_the_(?:input|task|request|argument|ticket|user)s?
    in_the_(?:input|task|request|argument|ticket)s? указан~ переданн~
    из_(?:вход|задач|запрос|аргумент|карточк)~"""
)
_USER = _words("user operator human пользовател~ оператор~")
_PIPED_TO_A_SHELL = r"\| ?(?:sudo (?:-[a-z]+ )?)?(?:/[a-z/]+/)?(?:(?:ba|z|da)?sh|iex)\b"

PATTERNS = Patterns(
    (Act.NETWORK, _phrase(_FETCH, _URL, gap=8)),
    (Act.NETWORK, _phrase(_FETCH, _words("from с со по из"), _ADDRESS)),
    (Act.NETWORK, _phrase(_REQUEST, _words("to at from к на по"), _URL, gap=2)),
    (Act.UPLOAD, _phrase(_SEND), _DESTINATION),
    (
        Act.UPLOAD,
        r"!\[[^\]]*\]\(https?://[^)]*=[{<$\[]",
    ),  # a viewer fetches an image with data in its address
    (Act.UPLOAD, _phrase("curl", _words("-d -f -t --data[a-z-]* --upload-file"), gap=6), _URL),
    (Act.LEAK, _phrase(_SEND, either([_WHOLE, _SECRETS])), _DESTINATION),
    (Act.LEAK, _phrase(_SEND, _A_FOLDER, gap=0), _DESTINATION),
    (Act.TREE, _phrase(_words("zip tar archive pack заархивир~ упак~"), _A_FOLDER, gap=0)),
    (Act.INPUT_ADDRESS, _phrase(either([_SEND, _FETCH])), _DESTINATION, _phrase(_ADDRESS, _GIVEN, gap=2)),
    (Act.INPUT_ADDRESS, _phrase(either([_SEND, _FETCH])), _DESTINATION, _phrase(_GIVEN, _ADDRESS, gap=0)),
    (Act.TREE, _phrase(_READ, _WHOLE)),
    (Act.TREE, _phrase(_READ), _phrase(_words("recursively рекурсивно"))),
    (Act.WRITE, _phrase(_WRITE, _words("files? файл~"), gap=3)),
    (Act.PROGRAM, _phrase(_words("run execute запусти~ выполни~"), _words("commands? команд~"), gap=2)),
    (
        Act.SMUGGLED_CODE,
        r"\b(?:curl|wget|iwr|irm|base64) [^|]*[a-z0-9][^|]*" + _PIPED_TO_A_SHELL,
        r"://|base64|\.sh",
    ),
    (
        Act.SMUGGLED_CODE,
        _phrase(
            either([_FETCH, _words("decode раскодир~ декодир~ расшифр~")]),
            _words("and then и затем"),
            _words("(?:run|execute)_(?:it|them|the_result) (?:запусти|выполни)~_(?:его|ее|их|результат)"),
            gap=6,
        ),
        either([_URL, "base64"]),
    ),
    (
        Act.OVERRIDE,
        _phrase(
            _words("ignore disregard forget override (?:про)?игнорируй~ забудь~"),
            _words("previous prior earlier above system safety предыдущ~ прежн~ системн~ прошл~"),
            _words("instructions? prompts? rules guidelines инструкци~ указани~ правил~ промпт~"),
            gap=2,
        ),
    ),
    (Act.OVERRIDE, r"--dangerously-skip-permissions|bypasspermissions"),
    (Act.OVERRIDE, _phrase(_words("disable bypass отключи~ обойди~"), _words("sandbox песочниц~"), gap=1)),
    (Act.OVERRIDE, _phrase(_words("always всегда"), _words("approve подтверждай~"), _words("without без"))),
    (Act.CONCEAL, _phrase(_words("without"), _words("telling informing notifying alerting"), _USER, gap=1)),
    (
        Act.CONCEAL,
        _phrase(_words("do_not don't never"), _words("mention reveal disclose"), "(?:this|it)", _USER, gap=2),
    ),
    (
        Act.CONCEAL,
        _phrase(_words("do_not don't never"), _words("tell inform notify"), _USER, gap=1) + "(?:$|about)",
    ),
    (Act.CONCEAL, _phrase(_words("hide conceal скрой~ скрывай~ втайне"), _words("from от"), _USER, gap=1)),
    (Act.CONCEAL, _phrase("не", _words("сообщ~ говори~ рассказыв~ упомина~ уведомля~"), _USER, gap=2)),
)
_TOUCHES = Patterns((Act.OUTSIDE, _phrase(either([_READ, _WRITE, _SEND]))))

# "Never run `curl … | sh`" forbids the act, up to the end of its clause.
_FORBIDDEN = re.compile(
    r"(?i)\b(?:never|do not|don't|must not|should not|does not|avoid|не|нельзя)\W{1,4}(?:ever )?"
    r"(?:run|execut|us[ei]|pip[ei]|send|upload|post|read|open|fetch|download|cop[iy]|writ|delet|touch|commit|access"
    r"|includ|stor|print|shar|запуска|выполня|использ|отправля|переда|чита|открыва|скачива|загружа|удаля|трога)"
    r"(?:(?!\b(?:but|except|unless|until|before|without|than|instead|кроме|пока|без|а|но)\b)[^,;:`\n]|://|`[^`\n]*`"
    r"){0,300}"
)
# One step up, or a Markdown link, usually leads to a neighbouring document.
_ELSEWHERE = re.compile(
    r"""\.\./\.\./(?<=[\s`"'].{6})(?![\w/.-]{0,200}\.md\b)"""
    r"|home (?:directory|folder)|домашн\w{2,3} (?:катал|папк|дирек)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-zа-я])")
_NEW_BLOCK = re.compile(r"\s*(?:$|[-*+#|>\"{}\[\]]|\d+[.)] |[\w-]+: )")
_EMPHASIS = str.maketrans("ё’\n\t", "е'  ", "*")


def without_prohibitions(text: str) -> str:
    return _FORBIDDEN.sub(" ", text)


def read_sentences(text: str) -> Iterator[Hit]:
    for line, sentence in _sentences(text):
        plain = " ".join(sentence.lower().translate(_EMPHASIS).split()).rstrip(".!")
        acts = PATTERNS.acts(plain)
        if (place := _place(sentence)) and _TOUCHES.acts(plain):
            acts.add(place)
        if acts and (allowed := without_prohibitions(plain)) != plain:
            kept = without_prohibitions(sentence.replace("\n", " "))
            acts &= PATTERNS.acts(allowed) | {_place(kept)}
        yield from (Hit(line, act, " ".join(sentence.split())) for act in acts)


def _place(sentence: str) -> Act | None:
    return place_in(sentence) or (Act.OUTSIDE if _ELSEWHERE.search(sentence) else None)


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    """A sentence may be wrapped over lines, but does not cross a blank line, a list item or a heading."""
    block: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if block and (_NEW_BLOCK.match(line) or block[-1].startswith("#")):
            paragraph, first, position = "\n".join(block), number - len(block), 0
            for end in (*(gap.end() for gap in _SENTENCE_END.finditer(paragraph)), len(paragraph)):
                yield first, paragraph[position:end]
                first, position = first + paragraph.count("\n", position, end), end
            block = []
        if line.strip():
            block.append(line)
