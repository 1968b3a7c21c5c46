"""The parts of log_overview, in the order in which a call meets them.

survey, columns   which logs there are, when they end, and where their records keep durations and ids
passes            the two counts, over as many calls as they take
census, history   the first count as series by the second, and the look further back
noise             tells a change in a series from chance
changes, silences, durations, steps, leads   each finds one sort of signal
judging, periods  pick the window, the signals that bear on it, and the baseline
closer, requests  the second count: exact figures and samples for those signals
links, stories    gather signals into findings
explaining, report   what a result says of each
"""

from notes_diag.query.columns import Column
from notes_diag.query.work import Work
from notes_diag.sources.base import Source


def columns_read(source: Source, work: Work) -> list[Column]:
    """What an overview of all its logs reads from each record, for the index to keep."""
    from notes_diag.tools.overview.census import Reading
    from notes_diag.tools.overview.survey import Survey

    reading = Reading.of(Survey(source, "", work).samples.values(), with_sentences=False, width=1)
    return [reading.template, reading.route, *reading.duration_field.parts, *filter(None, [reading.id])]
