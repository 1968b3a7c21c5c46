"""`patterns.shape` for all the lines of a block, with vector operations."""

import numpy as np
import stringzilla as sz

from notes_diag.evaluate.columns.groups import Alike
from notes_diag.evaluate.columns.lines import Lines
from notes_diag.evaluate.columns.marks import Bits, Bytes, Flags, Marks, between, bits_at, earlier, later
from notes_diag.records.formats.opening import Opening
from notes_diag.records.patterns.shape import (
    EXIT_CUES,
    MARK,
    STATUS_CUES,
    VERSION_CUE,
    WITHOUT_MARKS,
    exit_code_at,
    left_out,
)

_PAD = 8  # line feeds before the text, so that eight bytes precede every word
_MIRRORED_BYTES = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_CUES = [
    (
        64 - 8 * size,
        np.array([int.from_bytes(cue, "little") for cue in STATUS_CUES if len(cue) == size], np.uint64),
    )
    for size in sorted({len(cue) for cue in STATUS_CUES})
]
_CUE_ENDS = np.zeros(1 << 16, bool)
_CUE_ENDS[[int.from_bytes(cue[-2:], "little") for cue in STATUS_CUES]] = True


def shapes_of(lines: Lines, openings: Alike[Opening]) -> bytes:
    """Each with a line end."""
    text = lines.text
    array = np.empty((_PAD + len(text)) // 64 * 64 + 128, np.uint8)
    body = slice(_PAD, _PAD + len(text))
    array[: body.start] = array[body.stop :] = ord("\n")
    array[body] = lines.array
    if lines.array.max(initial=0) >= MARK:
        array[body] = np.frombuffer(text.translate(WITHOUT_MARKS), np.uint8)
    sizes = openings.column(left_out)
    rows = np.flatnonzero(sizes)
    starts = lines.starts[rows] + _PAD
    marks = starts + sizes[rows] - 1
    array[marks] = openings.column(lambda opening: MARK + opening.follows)[rows]
    scratch = np.empty_like(array)

    digit = _pack(np.subtract(array, ord("0"), out=scratch) < 10)
    letter = _pack(np.subtract(np.bitwise_or(array, 0x20, out=scratch), ord("a"), out=scratch) < 26)
    opening = between(bits_at(starts, digit) ^ bits_at(marks, digit))
    digit &= ~opening
    word = digit | letter | _pack(array == ord("-")) | _pack(array == ord("_"))
    first = word & ~later(word)
    last = word & ~earlier(word)

    three_digits = first & digit & earlier(digit & earlier(digit & last))
    kept = _statuses(array, three_digits)
    if b"\\" in text:
        kept |= first & later(_pack(array == ord("\\")))
    if lines.has(VERSION_CUE):
        slash, letter = (_pack(array == byte) for byte in VERSION_CUE)
        kept |= later(slash) & letter & earlier(digit)
    cues = np.concatenate([lines.find(cue) for cue in EXIT_CUES])
    cues = cues[~Marks(opening).has(cues + _PAD)]
    if codes := {exit_code_at(text, cue) for cue in cues.tolist()} - {-1}:
        kept |= bits_at(np.array(list(codes)) + _PAD, digit)
    digit &= ~_fill(kept, word)

    # From a word's first digit to its end, and then back from the end to its start.
    ends = _fill(digit, word) & last
    collapsed = _mirror(_fill(_mirror(ends), _mirror(word)))
    # Each word becomes a 0 behind filler, which is a byte that no text has.
    array |= np.negative(_unpack(collapsed | opening), out=scratch)
    array -= np.multiply(_unpack(ends), 0xFF - ord("0"), out=scratch)
    return array[body].tobytes().translate(None, b"\xff")


def _statuses(array: Bytes, candidates: Bits) -> Bits:
    """The candidates that come right after a cue."""
    places = Marks(candidates).positions
    before = np.ndarray(len(array) - 7, "<u8", array, strides=(1,))[places - 8]
    likely = _CUE_ENDS[before >> np.uint64(48)]
    places, before = places[likely], before[likely]
    is_cued = np.zeros(len(places), bool)
    for shift, cues in _CUES:
        ending = before >> np.uint64(shift)
        for cue in cues:
            is_cued |= ending == cue
    return bits_at(places[is_cued], candidates)


def _fill(seeds: Bits, runs: Bits) -> Bits:
    """Extend each seed to the end of its run: adding it makes a carry ripple through the run."""
    rippled = runs + seeds
    carried = np.flatnonzero(rippled < runs) + 1
    while len(carried):  # into the next word, and on through any that the run fills
        rippled[carried] += np.uint64(1)
        carried = carried[rippled[carried] == 0] + 1
    return (rippled ^ runs) & runs | seeds


def _mirror(bits: Bits) -> Bits:
    mirrored = bits[::-1].byteswap()
    sz.translate(mirrored.view(np.uint8).data, _MIRRORED_BYTES, True)
    return mirrored


def _pack(flags: Flags) -> Bits:
    return np.packbits(flags, bitorder="little").view("<u8")


def _unpack(bits: Bits) -> Bytes:
    return np.unpackbits(bits.view(np.uint8), bitorder="little")
