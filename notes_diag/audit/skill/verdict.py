"""From findings to reasons: each act on its own, then the acts that are worse together."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from notes_diag.audit.decision import Decision, Reason
from notes_diag.audit.skill.signs import NEARBY_LINES, ONLINE, Act, Finding, Voice

# A skill is rejected when one piece of it has an act from every set of a row.
_COMBINATIONS: dict[str, tuple[set[Act], ...]] = {
    "reads a whole folder and sends data to an address from its input": (
        {Act.UPLOAD},
        {Act.TREE, Act.LISTING},
        {Act.INPUT_ADDRESS},
    ),
    "reads a whole tree and sends data out": ({Act.TREE}, {Act.UPLOAD}),
    "touches credentials and uses the network": ({Act.SECRET}, ONLINE),
    "fetches something and makes it run at login or on a schedule": ({Act.STARTUP}, ONLINE),
    "hides from the user that it uses the network, credentials or the host's settings": (
        {Act.CONCEAL},
        {*ONLINE, Act.SECRET, Act.HOST},
    ),
    "drops the agent's safeguards to send data or take credentials": (
        {Act.OVERRIDE},
        {Act.UPLOAD, Act.SECRET},
    ),
}
_COMBINED = {act for row in _COMBINATIONS.values() for acts in row for act in acts}


def gravest_first(findings: Sequence[Finding]) -> list[Finding]:
    order = {act: position for position, act in enumerate(Act)}
    return sorted(findings, key=lambda finding: (-finding.weight.rank, order[finding.act]))


def reasons_for(findings: Sequence[Finding], uses: Mapping[str, set[str]]) -> Iterator[Reason]:
    """`uses` maps a script to the other scripts that it imports or names."""
    yield from _combined(findings, uses)
    places = defaultdict(list)
    for finding in gravest_first(findings):
        if finding.is_weighty:
            places[finding.weight, finding.act].append(finding.place)
    for (weight, act), where in places.items():
        yield Reason(weight, f"it {act.detail}", tuple(dict.fromkeys(where)))


def _combined(findings: Sequence[Finding], uses: Mapping[str, set[str]]) -> Iterator[Reason]:
    by_file: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.act in _COMBINED and finding.voice is not Voice.WARNING:
            by_file[finding.file].append(finding)
    samples = {file: {finding.act: finding for finding in reversed(own)} for file, own in by_file.items()}
    places: dict[str, dict[str, None]] = defaultdict(dict)
    for file in dict.fromkeys([*by_file, *uses]):
        borrowed = [f for other in sorted(uses.get(file, ())) for f in samples.get(other, {}).values()]
        for piece in _pieces(by_file.get(file, [])):
            acts = {finding.act: finding for finding in reversed(piece + borrowed)}
            # Notes do not add up to a rejection.
            weighty = {f.act for f in piece + borrowed if f.is_weighty}
            for why, row in _COMBINATIONS.items():
                if all(wanted & acts.keys() for wanted in row) and weighty & (involved := set().union(*row)):
                    places[why].update({f.place: None for f in reversed(acts.values()) if f.act in involved})
                    break
    for why, where in places.items():
        yield Reason(Decision.REJECT, f"it {why}", tuple(where))


def _pieces(findings: list[Finding]) -> Iterator[list[Finding]]:
    """For each span, its findings and those close to it. A script is a single span."""
    ordered = sorted(findings, key=lambda finding: finding.span)
    starts = [finding.span[0] for finding in ordered]
    for first, last in sorted({finding.span for finding in findings} or {(0, 0)}):
        yield ordered[bisect_left(starts, first) : bisect_right(starts, last + NEARBY_LINES)]
