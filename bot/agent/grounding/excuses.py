"""Values that are not findings: the question's own, the clock's, and counts of what is shown."""

import re
from collections.abc import Iterator
from datetime import timedelta

from bot.agent.grounding import lexicon
from bot.agent.grounding.amounts import is_near, is_same
from bot.agent.grounding.case import Case
from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.measures import measures_at, measures_in
from bot.agent.grounding.tokens import tokens

_POINTING_BACK = re.compile(r"\b(?:last|past|since|before|after|until|the|those|your|these|that)$")
_ASSERTING = re.compile(r"\b(?:is|are|'s)(?: (?:at|indeed|really|now))*(?: the| that)?$")
_SPAN_BEFORE = re.compile(r"\b(?:in|for|last|past|within|over|another)(?: \S+){0,2}$")
_SPAN_AFTER = re.compile(r"ago|from now|away|later|earlier")
_TALLIED = re.compile(r"(?:\S+ )?(job|instance|alarm|more|time|line)s?\b|are\b|have\b")


def is_no_finding(clause: Clause, place: int, case: Case) -> bool:
    token = clause.tokens[place]
    if case.was_asked(token) and _is_attributed(clause, place):
        return True
    if not token.amount:
        clock = (t for s in case.sources for t in tokens(f"{case.read_at(s):%Y-%m-%d %H:%M %Z}"))
        return not measures_at(clause, place) and any(is_same(token, moment) for moment in clock)
    if token.amount.unit == "s":
        before, after = clause.before(place), clause.after(place)
        is_span = _SPAN_BEFORE.search(before) or _SPAN_AFTER.match(after)
        return bool(is_span) and any(is_near(token.amount, s, loosely=True) for s in _spans(case))
    return token.raw.isalpha() and token.amount.values[0] in _own_counts(clause, place, case)


def _own_counts(clause: Clause, place: int, case: Case) -> set[int]:
    """What a writer may count for themselves, in words: "two runbooks disagree", "one of them"."""
    after = clause.after(place)
    if measures_at(clause, place) and (measures_in(after) or not after):
        return {1}
    if tallied := _TALLIED.match(after):
        kinds = [thing.kind for thing in set(case.things.values())]
        kind = {"alarm": "alarm", "instance": "resource"}.get(tallied[1])
        return (
            {1, kinds.count(kind)} if kind else {1} if tallied[1] else {1, *map(kinds.count, kinds)}
        )
    return set(range(1, 6))


def _is_attributed(clause: Clause, place: int) -> bool:
    if clause.is_denied(place) or clause.is_supposed(place) or lexicon.GAP.search(clause.text):
        return True
    before = clause.before(place)
    is_marked = _POINTING_BACK.search(before) or lexicon.HEARSAY.search(clause.text)
    return bool(is_marked) and not _ASSERTING.search(before)


def _spans(case: Case) -> Iterator[float]:
    """The seconds between each time in a result and the moment that it was read."""
    for source in case.now:
        read = case.read_at(source)
        for item in source.items:
            if item.token and item.token.kind == "time":
                hours, minutes = map(int, item.token.text[:5].split(":"))
                moment = read.replace(hour=0, minute=0) + timedelta(hours=hours, minutes=minutes)
                seconds = abs((moment - read).total_seconds())
                yield min(seconds, abs(86400 - seconds))
