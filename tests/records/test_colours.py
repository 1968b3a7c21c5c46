import random
import re

from notes_diag.records.colours import COLOUR, uncoloured


def test_codes_are_taken_out_alike_whether_they_are_few_or_many():
    rng = random.Random(1)
    pieces = [b"\x1b[31m", b"\x1b(B", b"\x1b", b"[0m", b"\n", b"text", b"x" * 700, b"line\n" * 400]
    for _ in range(300):
        data = b"".join(rng.choices(pieces, k=rng.randrange(40)))
        assert uncoloured(data) == re.sub(COLOUR, b"", data)
