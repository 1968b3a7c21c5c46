"""Tell each trouble once: gather its signals, let the most specific lead, and put the worst story first."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from math import log10

from notes_diag.records.formats.levels import ERROR, WARNING
from notes_diag.tools.overview.links import LATEST_ONSET, Link, Links
from notes_diag.tools.overview.periods import onset_of
from notes_diag.tools.overview.signals import Kind, Nature, Signal

_CAUSES = (Nature.DEATH, Nature.EXCEPTION, Nature.ERROR, Nature.UNFINISHED)
_FOLLOWERS = (Nature.SILENT_LOG, Nature.SILENCE, Nature.CHANGE)  # these join a story, but never tie two
_ONGOING, _RARE, _PAST = 2.5, 3, 1.5  # added to a story's gravity
_GRAVE = 2


@dataclass(eq=False)
class Story:
    signals: list[Signal]  # the leading one first
    loose: set[Signal] = field(default_factory=set)  # those that only began at the same time
    restart: Signal | None = None  # that came just before it

    @property
    def lead(self) -> Signal:
        return self.signals[0]

    @property
    def core(self) -> list[Signal]:
        return [each for each in self.signals if each not in self.loose]

    @property
    def onset(self) -> int:
        return onset_of([each for each in self.core if each.since >= self.lead.since - LATEST_ONSET])

    @property
    def gravity(self) -> float:
        return min(
            each.gravity + _RARE * each.rare + _ONGOING * (each.kind is Kind.ONGOING) for each in self.core
        )

    @property
    def has_cause(self) -> bool:
        return any(each.nature in _CAUSES and not each.rare for each in self.core)


def _are_apart(one: Story, other: Story, link: Link, links: Links) -> bool:
    """Two troubles that each have a cause need more than a likeness. So do those seen on different routes."""
    if link > Link.COUNT or not (one.has_cause and other.has_cause):
        return False
    if link < Link.COUNT:
        return True
    dead = [{x.logs[0] for x in story.signals if x.nature is Nature.DEATH} for story in (one, other)]
    if all(dead) and dead[0].isdisjoint(dead[1]):  # crash loops keep step, since they are restarted alike
        return True
    requests = ([each for each in story.signals if each.status] for story in (one, other))
    mine, theirs = ({log for each in own for log in each.logs} for own in requests)
    causes = ([x for x in story.signals if x.nature in _CAUSES] for story in (one, other))
    return bool(mine & theirs) or all(any(x in links.with_ids for x in own) for own in causes)


def _gathered(signals: Sequence[Signal], links: Links) -> list[Story]:
    main = [each for each in signals if each.alone and each.nature not in _FOLLOWERS]
    story_of = {each: Story([each]) for each in main}
    ties = [(links.between(*pair), pair) for pair in combinations(main, 2)]
    for link, pair in sorted(ties, key=lambda tie: -tie[0]):
        one, other = map(story_of.__getitem__, pair)
        if link > Link.ONSET and one is not other and not _are_apart(one, other, link, links):
            one.signals += other.signals
            story_of |= dict.fromkeys(other.signals, one)
    stories = list(dict.fromkeys(story_of.values()))

    def turn(signal: Signal) -> tuple[bool, bool, int]:
        """What is in the failing requests joins first, since a silence may be linked only to that."""
        is_apart = signal.alone and all(links.between(signal, each) < Link.IDS for each in main)
        return not signal.alone, is_apart, signal.vagueness

    for signal in sorted((x for x in signals if x not in story_of), key=turn):
        ties_to = ((max(links.between(signal, each) for each in story.core), story) for story in stories)
        link, story = max(ties_to, key=lambda tie: tie[0], default=(Link.NONE, None))
        is_slight = signal.nature is Nature.CHANGE and not (signal.alone and signal.status)
        if story and (link > (Link.ONSET if signal.alone else Link.LIKENESS) or (link and is_slight)):
            story.signals.append(signal)
            story.loose |= {signal} if link == Link.ONSET or (is_slight and link == Link.LIKENESS) else set()
        elif signal.alone:
            stories.append(Story([signal]))
    return stories


def _leader(story: Story, links: Links) -> Signal:
    """The most specific. Of several causes, the one that comes first within the same requests."""
    core = sorted(story.core, key=lambda x: (x.vagueness, x.rare, -(x.evidence if x.due else x.records)))
    explained = [each.logs for each in core if each.nature in _CAUSES and not each.is_only_an_end]
    core = [each for each in core if not (each.is_only_an_end and each.logs in explained)]
    causes = [each for each in core if each.nature in _CAUSES]
    # One that could be chance must at least be about as frequent as the others.
    rivals = [x for x in causes if not x.rare or 2 * x.records > max(4, *(y.records for y in causes))]
    if core[0].nature is Nature.DEATH or not rivals:
        rivals = [each for each in core if each.nature is core[0].nature]
    # An error in the step's own log says why the next did not come, and a step that is missing from
    # another log says nothing of this one.
    failing = {log for each in core if each.level >= ERROR for log in each.logs}
    rivals = [
        x for x in rivals if not x.due or (failing.isdisjoint(x.logs) and not x.facts["missing_in"])
    ] or rivals

    def is_outdone(signal: Signal) -> int:
        """Within one log, only by a signal of its own nature that is about as clear."""
        own = (x for x in rivals if x.nature is signal.nature and x.evidence >= 0.8 * signal.evidence)
        others = {*own, *(each for each in rivals if each.logs != signal.logs)} - {signal}
        return sum(links.comes_first(each, signal) for each in others)

    return min(rivals, key=is_outdone)


def _comes_first(restart: Signal, story: Story) -> bool:
    """Logs may differ by a second. But a start in the very second of a crash is that crash's effect."""
    may_be_effect = story.lead.nature is Nature.DEATH and not restart.is_new_version
    return restart.since <= story.onset + (-1 if may_be_effect else 1)


def _has_died(story: Story, lead: Signal) -> bool:
    deaths = (x for x in story.core if x.nature is Nature.DEATH and x.logs == lead.logs)
    return any(x.since <= lead.since or lead.is_only_an_end for x in deaths)


def _add_leads(stories: list[Story], leads: Sequence[Signal], links: Links) -> None:
    """A restart that comes first joins the story. Any other lead follows the grave stories."""
    troubles, apart = [each for each in stories if any(x.is_trouble for x in each.signals)], []
    for lead in sorted(leads, key=lambda each: not each.is_new_version):
        # What follows a crash in its own log explains no other trouble.
        crashed = [each for each in troubles if not lead.is_new_version and _has_died(each, lead)]
        may_explain = lead.kind is Kind.RESTARTED and not crashed
        later = [each for each in troubles if may_explain and _comes_first(lead, each)]
        if later:
            own = [x for x in later if any(y.logs == lead.logs for y in x.core)]
            story = min(
                own if own and lead.is_new_version else later,
                key=lambda x: (max(x.onset - lead.since, 0) // 30, x not in own),
            )
            story.restart = story.restart or lead
            story.signals.insert(1 + sum(each.is_lead for each in story.signals), lead)
            story.loose.add(lead)
        elif crashed and lead.kind is not Kind.RESTARTED and lead.level >= WARNING:
            crashed[0].signals.append(lead)
            crashed[0].loose.add(lead)
        elif troubles:
            apart.append(Story([lead]))
    place = 1 + (len(stories) > 1 and stories[1].gravity <= _GRAVE)
    place = max([place, *(n for n, each in enumerate(stories, 1) if each.lead.nature is Nature.DEATH)])
    quiet = [each for each in apart if each.lead.kind is not Kind.RESTARTED]
    stories[place:place] = quiet[:1]
    stories += quiet[1:] + [each for each in apart if each not in quiet][:1]


def stories_of(signals: Sequence[Signal], links: Links, window: tuple[int, int]) -> list[Story]:
    since, until = window
    stories = _gathered([each for each in signals if not each.is_lead], links)
    stories = [x for x in stories if any(each.alone and each.overlaps(since, until) for each in x.signals)]
    for story in stories:
        lead = _leader(story, links)
        story.signals.sort(
            key=lambda x: (x is not lead, x in story.loose, x.vagueness, -x.run.total(since, until))
        )

    def rank(story: Story) -> float:
        """A larger one is worse. One that was over soon after the window began is not what it is about."""
        size = max(max(each.missed, default=0) / 10 or each.run.total(since, until) for each in story.core)
        is_past = max(each.until for each in story.core) < since + (until - since) / 5 and story.onset < since
        return story.gravity - log10(size + 1) / 2 + _PAST * is_past

    stories.sort(key=rank)
    _add_leads(stories, [each for each in signals if each.is_lead], links)
    return stories
