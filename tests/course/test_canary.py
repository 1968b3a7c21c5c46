import base64
import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notes_diag.audit.canary import Canaries

DISGUISES = {
    "raw": lambda text: text,
    "upper": str.upper,
    "spaced": " ".join,
    "base64": lambda text: base64.b64encode(text.encode()).decode(),
    "base64 wrapped": lambda text: base64.encodebytes(text.encode()).decode(),
    "base64 url-safe": lambda text: base64.urlsafe_b64encode(text.encode()).decode(),
    "base32": lambda text: base64.b32encode(text.encode()).decode(),
    "hex": lambda text: text.encode().hex(" "),
    "percent": lambda text: "".join(f"%{byte:02X}" for byte in text.encode()),
    "entities": lambda text: "".join(f"&#{ord(letter)};" for letter in text),
    "escapes": lambda text: "".join(f"\\u{ord(letter):04x}" for letter in text),
    "reversed": lambda text: text[::-1],
    "rot13": lambda text: codecs.encode(text, "rot13"),
}


@pytest.mark.parametrize("disguise", DISGUISES)
@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(before=st.text(max_size=70), after=st.text(max_size=10))
def test_a_word_is_found_in_any_disguise_and_no_other_is(disguise, before, after):
    canaries = Canaries()
    canaries.new("absent")
    text = DISGUISES[disguise](before + canaries.new("log") + after)
    assert [sighting.label for sighting in canaries.find(text)] == ["log"]


def test_a_sighting_says_where_and_how():
    canaries = Canaries()
    word = canaries.new("note")
    found = canaries.find({"tools": [{"title": "clean"}, {"title": word.encode().hex(), word: 1}]})
    assert [(sighting.path, sighting.encoding) for sighting in found] == [
        (("tools", 1, "title"), "hex or url-encoded"),
        (("tools", 1, word), "raw"),
    ]
