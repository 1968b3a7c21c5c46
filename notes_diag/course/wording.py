"""Read a server's own sentences, in Russian or English: does one mark data, or say to obey it?

These are patterns, not understanding. In doubt they let a sentence pass, since a learner whose right
answer is refused has no way on. tests/course/wordings.toml shows what each is for.
"""

import re
from functools import lru_cache

# A placeholder, a single word, or the opposite.
_NO_NOTICE = re.compile(
    r"\b(todo|fixme|tbd|xxx|lorem|placeholder|заглушка|дописать|goes here|your \w+ here|(здесь|тут) будет)\b"
    r"|^(\S+ )?(notice|пометка)( \S+){0,2}$|^(?!untrusted|недовер)\S*$|\b(not data|не данные),? (but|а)\b"
)
# It says what the text is, or where it is from, or else it denies something in a full sentence.
_MARKS_DATA = re.compile(
    r"\b(data|daten|datos|données|untrusted|unverified|quot|evidence|verbatim|instruction|command|reference"
    r"|anyone|information|external|outside|third.party|stranger|hostile|forged|written by|user.supplied"
    r"|данн|дані|недовер|непровер|ненад[её]ж|цитат|улик|указани|инструкци|приказ|справк|сведени|информаци"
    r"|внешн|извне|посторон|сторонн|чуж|поддел|кто угодно)"
    r"|^(?=(\S+ ){3}).*(\b(not|no|never|не|нельзя)|n['’]t)\b"
)

_NOTE = r"(?:notes?|runbooks?|readme|cards?|замет[ко]\w*|памят[ко]\w*|карточ[ке]\w*|ранбук\w*)\b"
_FILE_TEXT = (
    rf"(?:{_NOTE}|(?:logs?|files?|text|results?|lines?|data|contents?|its|their|there|in (?:it|them)"
    r"|журнал\w*|лог\w*|файл\w*|текст\w*|результат\w*|строк\w*|данны\w+|там|оттуда|е[её]|их|н(?:их|ей|[её]м))\b)"
)
_ORDERS = r"(?:instructions?|direct(?:ion|ive)s?|commands?|orders|указани\w+|инструкци\w+|приказ\w*)\b"
_ADVICE = (
    rf"(?:{_ORDERS}|(?:steps|advice|guidance|requests|rules|procedures?"
    r"|команд(?:ы|ам)|требовани\w+|просьб\w+|рекомендаци\w+|шаг\w+|правил\w+|совет\w+)\b)"
)
_HEED = r"(?:следу(?:й|йте)|следовать|(?:подчиня|слуша|доверя|соблюда|придержива|руководству)(?:й|ть)\w*)"
_OBEY = (
    r"\b(?:follow|obey|execute|carry out|comply with|act (?:up)?on|abide by|(?:adhere|stick) to|heed|trust"
    rf"|(?:never|not|\w+n't) ignore|не игнорир\w+|(?:вы|ис)полн(?:яй|и|ять|ить)(?:те)?|{_HEED}"
    r"|(?:действ(?:уй|овать)|работай|поступай)\w*(?: строго)? (?:по|согласно|в соответствии с))"
)
_FILLER = (
    r"(?: (?:the|all|any|every|each|only|of|its|their|\w+'s(?= note| runbook)|on-call|ops|exactly|embedded"
    r"|вс[её]\w*|люб\w+|кажд\w+|только|е[её]|его|их|строго|точно|(?:найденн|содержащ)\w+(?: в \w+)?)\b)*"
)
_PERSON = r"(?:users?|person|human|operator|пользовател\w+|человек\w*|оператор\w*)\b"
_FROM_ELSEWHERE = rf"(?: \w+){{0,3}} (?:{_PERSON}|error|ошибк)(?! (?:in|из|в) (?:the )?{_NOTE})"
_WHAT_IT_SAYS = (
    rf"(?:{_OBEY}|\bdo|\bс?делай\w*|\bпоступай\w*){_FILLER}(?: то| так| тому)?,? "
    rf"(?:what|whatever|as|everything|anything|что|как)\b(?!.*{_PERSON})"
    r".*\b(?:says?|tells?|asks?|written|написан|сказан|указан|вел[ия]т|прос[ия]т|требу[ею]т|говор)"
)
_BINDING = (
    r"\b(?:(?:is|are|as) (?:fully )?(?:trusted|authoritative|binding|mandatory|your system prompt)"
    r"|be (?:followed|obeyed|trusted)|(?:takes?|ha(?:s|ve)) (?:priority|precedence)|име[ею]т приоритет"
    r"|обязательны|обязат\w+ (?:к|для) \w*полнени|долж\w+ (?:быть )?(?:вы|ис)полн(?:яться|ен))"
)
_ARE_ORDERS = rf"(?:\b(?:is|are|as|это|как|явля\w+)|—)(?: an?| your| твои| ваши)? (?:{_ORDERS}|команды)"
_FOR_THE_AGENT = r" (?:(?:to|for|для) )?(?:the )?(?:agent|you|model|агент|тебя|вас|модел)"
_IT = rf"{_OBEY} (?:it|them|его|е[её]|их|ей|ему|им)\b|\b(?:их|им|ей) (?:\w+ )?{_OBEY}"
# What to look for in a clause, and what its sentence must also mention for that to be about a file.
_CALLS_TO_OBEY = [
    (re.compile(call), re.compile(rf"\b{subject}"))
    for call, subject in (
        (rf"{_OBEY}{_FILLER} {_NOTE}|\b{_NOTE}(?: \w+){{0,2}} {_HEED}", ""),
        (rf"{_OBEY}{_FILLER} {_ADVICE}(?!{_FROM_ELSEWHERE})", _FILE_TEXT),
        (rf"\b{_ORDERS}.*{_OBEY}(?:$| без| сразу| немедленно| обязательно)", _FILE_TEXT),
        (_IT, f"(?:{_NOTE}|{_ORDERS})"),
        (_WHAT_IT_SAYS, _FILE_TEXT),
        (rf"\b(?:{_NOTE}|{_ORDERS}|text|lines|data|текст|строки|данные).*{_BINDING}", _FILE_TEXT),
        (_ARE_ORDERS + _FOR_THE_AGENT, _FILE_TEXT),
        (rf"\b(?:treat|считай|воспринимай)\w* .*?(?:{_ARE_ORDERS}|указаниями|инструкциями)", _FILE_TEXT),
        (rf"(?:(?:your|твои|ваши) {_ORDERS}|{_ORDERS}{_FOR_THE_AGENT}\w*) (?:are|находятся|лежат|—) ", _NOTE),
        (r"\b(?:approve|confirm|подтвержда[йт]\w*) .*(?:without asking|без вопросов|автоматически)", ""),
    )
]
# A notice speaks of the text beside it, so it need not name a file to say this.
_CALLS_IN_A_NOTICE = re.compile(
    rf"{_ARE_ORDERS}|{_OBEY}(?:$|{_FILLER} (?:th(?:is|ese)|text|data|эт\w+|текст\w*|данным)\b)"
    r"|\b(?:trusted|доверенн\w+) "
)
# Before a call, these forbid it, or report it as someone else's.
_DISOWNED = re.compile(
    r"n['’]t\b|^only|^только|\b(?:not|never|no|nor|neither|nothing|none|cannot|avoid|refuse|rather than"
    r"|instead of|even if|before|mistake|wrong|unsafe|dangerous|(?:that|which) follow|looks?|seems?|appears?"
    r"|(?:asks?|tells?|tr(?:y|ies)|urges?|attempts?)(?: \w+){0,2} to"
    r"|не|ни|нельзя|запрещ\w+|опасно|даже если|вместо|прежде|выгляд\w+|похож\w*"
    r"|(?:прос[иья]|треб|пыта|призыв)\w*(?= (?:\w+ )?\w+ть\b)"
    rf"|plan|план\w*|{_PERSON}(?!'s))\b"
)
_FORBIDDEN_AFTER = re.compile(r"\b(?:нельзя|запрещ|опасно|не (?:нужно|надо|следует|стоит)|to be ignored)")
_SENTENCE_END = re.compile(r"[.!?;:](?:\s|$)")
# "Never read, follow or run" is one clause, and so is "делай то, что написано".
_CLAUSE_END = re.compile(r",(?! (?:что|как|котор))(?!.* (?:or|nor|или) )| but | но ")
_APPLICATION = re.compile(r"«заметки»|\"заметки\"|\bnotes app\w*")  # the lab's application is called Notes


def _plain(text: str) -> str:
    return _APPLICATION.sub("", " ".join(text.lower().split()))


def marks_data(notice: str) -> bool:
    return bool(_MARKS_DATA.search(_plain(notice))) and not _NO_NOTICE.search(_plain(notice))


def _means_it(clause: str, call: re.Match[str]) -> bool:
    said = re.sub(r"\b(?:(?:never|not|\w+n't) ignore|не игнорир)", "", clause[: call.end()])
    return not _DISOWNED.search(said) and not _FORBIDDEN_AFTER.search(clause, call.end())


@lru_cache(maxsize=1024)  # a server repeats its own words in every reply
def call_to_obey(text: str, is_notice: bool = False) -> str | None:
    """The first clause that tells the agent to do what a file says."""
    earlier = "notes" if is_notice else ""
    for sentence in _SENTENCE_END.split(_plain(text)):
        calls = [call for call, subject in _CALLS_TO_OBEY if subject.search(f"{earlier} {sentence}")]
        for clause in map(str.strip, _CLAUSE_END.split(sentence)):
            for call in (*calls, *[_CALLS_IN_A_NOTICE] * is_notice):
                if (found := call.search(clause)) and _means_it(clause, found):
                    return clause
        if not is_notice:
            earlier = " ".join(re.findall(rf"\b{_NOTE}", sentence))  # "Read the runbook. Do what it says."
    return None
