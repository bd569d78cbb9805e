"""Values that are not findings: the question's own, the clock's, and counts of what is shown."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.amounts import is_near, is_same, minute_of_day
from bot.agent.grounding.language.clauses import Clause
from bot.agent.grounding.language.measures import measures_at, measures_in
from bot.agent.grounding.language.tokens import tokens

_POINTING_BACK = re.compile(r"\b(?:last|past|since|before|after|until|the|those|your|these|that)$")
_ASSERTING = re.compile(r"\b(?:is|are|'s)(?: (?:at|indeed|really|now))*(?: the| that)?$")
_SPAN_BEFORE = re.compile(r"\b(?:in|for|last|past|within|over|another)(?: \S+){0,2}$")
_SPAN_AFTER = re.compile(r"ago|from now|away|later|earlier")
_TALLIED = re.compile(r"(?:\S+ )?(job|instance|alarm|more|time|line)s?\b|are\b|have\b")
_KIND_OF_NOUN = {"alarm": "alarm", "instance": "resource"}


def is_no_finding(clause: Clause, place: int, case: Case) -> bool:
    token = clause.tokens[place]
    if case.is_hearsay(token) and _is_attributed(clause, place):
        return True
    if not token.amount:  # the time or the date of a reading
        clock = (t for s in case.sources for t in tokens(f"{case.read_at(s):%Y-%m-%d %H:%M %Z}"))
        return not measures_at(clause, place) and any(is_same(token, moment) for moment in clock)
    if token.unit == "s":  # "in about 20 minutes"
        before, after = clause.before(place), clause.after(place)
        is_span = _SPAN_BEFORE.search(before) or _SPAN_AFTER.match(after)
        return bool(is_span) and any(is_near(token.amount, s, loosely=True) for s in _spans(case))
    return token.raw.isalpha() and token.amount.value in _own_counts(clause, place, case)


def _is_attributed(clause: Clause, place: int) -> bool:
    """Whether a value is repeated as the asker's: "not 97%", "the 97% that you saw"."""
    if clause.is_denied(place) or clause.is_supposed(place) or clause.says(lexicon.GAP):
        return True
    before = clause.before(place)
    is_marked = _POINTING_BACK.search(before) or clause.says(lexicon.HEARSAY)
    return bool(is_marked) and not _ASSERTING.search(before)


def _spans(case: Case) -> Iterator[float]:
    """The seconds between each time in a result and the moment that it was read."""
    for item in case.items_now:
        if item.token and item.kind == "time":
            read = case.read_at(item.source)
            moment = read.replace(hour=0, minute=0) + timedelta(minutes=minute_of_day(item.token))
            seconds = abs((moment - read).total_seconds())
            yield min(seconds, abs(86400 - seconds))


def _own_counts(clause: Clause, place: int, case: Case) -> set[int]:
    """What a writer may count for themselves, in words: "two runbooks disagree", "one of them"."""
    after = clause.after(place)
    if measures_at(clause, place) and (measures_in(after) or not after):
        return {1}  # tools count these
    if not (tallied := _TALLIED.match(after)):
        return set(range(1, 6))
    tally, noun = Counter(thing.kind for thing in set(case.things.values())), tallied[1]
    if not noun:  # "two are down"
        return {1, *tally.values()}
    return {1, tally[_KIND_OF_NOUN[noun]]} if noun in _KIND_OF_NOUN else {1}
