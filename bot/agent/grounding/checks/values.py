"""Figures, times and dates: each must have been read, and of the thing that it is said of."""

import re
from collections.abc import Iterator

from bot.agent.grounding.checks import comparisons, excuses
from bot.agent.grounding.checks.claims import Claim, subjects
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.evidence.items import Item, figures
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.amounts import is_same, is_within_the_hour
from bot.agent.grounding.language.clauses import Clause, of_kind
from bot.agent.grounding.language.measures import (
    FREE,
    MEMORY,
    Measures,
    agree,
    measures_at,
    measures_in,
    of_family,
)
from bot.agent.grounding.language.tokens import Amount, Token, amounts_in
from bot.agent.grounding.language.words import COUNTED

_BOOT = {("moment", "boot")}
_AROUND = re.compile(r"(?:shortly|just|soon) (?:before|after)$")
# "No retry" and "no HTTP answer" are states.
_NO_TALLY = {("count", "http"), ("count", "scheduled"), ("count", "attempts")}


def check(clause: Clause, case: Case) -> Iterator[Claim]:
    for place, token in enumerate(clause.tokens):
        if token.kind in {"number", "time", "date"} and place not in clause.things:
            yield from _value(clause, place, case)
        elif token.text == "no" and not clause.is_supposed(place):
            yield from _none(clause, place, case)
        elif token.text in {"tomorrow", "yesterday"} and "⌚" in clause.words:
            dates = {item.token.text for item in case.items if item.token and item.kind == "date"}
            if dates <= {f"{case.read_at(source):%Y-%m-%d}" for source in case.now}:
                yield Claim(token, objection=f"no result says {token.text}")


def _value(clause: Clause, place: int, case: Case) -> Iterator[Claim]:
    token, usable = clause.tokens[place], case.usable(clause)
    alike = [item for item in case.items if item.kind == token.kind]
    if token.unit == "s":
        alike = [item for item in alike if item.unit == "s"]
    support = _support_for_figure if token.amount else _support_for_moment
    for named in subjects(clause):
        items = [item for item in case.about(alike, named, clause) if item.source in usable]
        if found := next(support(clause, place, items), None):
            yield Claim(token, found)
        elif not excuses.is_no_finding(clause, place, case):
            yield Claim(token, objection=_why_not(clause, token, alike, case))


def _support_for_moment(clause: Clause, place: int, items: list[Item]) -> Iterator[Item]:
    token, said = clause.tokens[place], measures_at(clause, place)
    items = [item for item in items if item.measures & said & _BOOT] or _measuring(said, items)
    is_vague = token.kind == "time" and _AROUND.search(clause.before(place))
    matches = is_within_the_hour if is_vague else is_same
    return (item for item in items if item.token and matches(token, item.token))


def _support_for_figure(clause: Clause, place: int, items: list[Item]) -> Iterator[Item]:
    token, said = clause.tokens[place], measures_at(clause, place)
    assert token.amount
    if of_kind(clause.scope_in_sentence, "path") and MEMORY not in measures_in(clause.text):
        items = [item for item in items if MEMORY not in item.measures]
    yield from _matching(clause, place, token.amount, _measuring(said, items))
    if not said and not token.unit:
        for amount in _with_borrowed_units(clause, token):
            yield from _matching(clause, place, amount, items)


def _measuring(said: Measures, items: list[Item]) -> list[Item]:
    """Where a step measured this, a bare figure in a log line or in another step will not do."""
    items = [i for i in items if agree(said, i.measures) and (FREE in said or not i.is_derived)]
    measured = [item for item in items if item.measures & said]
    sources = {item.source for item in measured}
    bare = (i for i in items if i.source in sources or i.source.tool == "calculate")
    return [*measured, *(item for item in bare if not item.is_quoted)] if measured else items


def _with_borrowed_units(clause: Clause, token: Token) -> Iterator[Amount]:
    """The 10 of "10 of 200 GiB" may be in any unit of its sentence."""
    for other in (t for part in clause.sentence for t in part.tokens if t.unit):
        unit = re.split(r"[^A-Za-z%]", other.raw)[-1]
        yield from amounts_in(f"{token.raw} {unit}")[:1]


def _matching(clause: Clause, place: int, amount: Amount, items: list[Item]) -> Iterator[Item]:
    is_bare = not amount.unit and not measures_at(clause, place)  # "it is at 95"
    units = {amount.unit, "%"} if is_bare else {amount.unit}
    alike = [item for item in items if item.is_bound or item.unit in units]
    if comparisons.is_comparison(clause, place):
        yield from comparisons.support(clause, place, amount, alike)
        return
    for item in comparisons.equal(clause, place, amount, alike):
        is_fitting = not item.is_bound or clause.says(lexicon.LIMIT)
        if is_fitting and not _is_of_another_line(clause, item, items):
            yield item


def _is_of_another_line(clause: Clause, item: Item, items: list[Item]) -> bool:
    """In "7 jobs: quota. 1 job: timeout.", what follows a count says what it counts."""
    if item.source.check not in {"failures", "logs"} or not item.amount or item.unit:
        return False
    counts = figures(i for i in items if i.source is item.source and i.context and not i.unit)
    own = next((count for count, value in counts.items() if value == item.amount.value), None)
    said = clause.stems
    if clause.following and clause.following.words[0] in {'"', ":"}:
        said |= clause.following.stems
    if own is None or said & own.context - COUNTED:
        return False
    return any(
        len(said & other.context - own.context) > 1 and other.measures == own.measures
        for other in counts
    )


def _none(clause: Clause, place: int, case: Case) -> Iterator[Claim]:
    """The "no" of "no errors" is a count of nothing."""
    counted = measures_in(" ".join(clause.words[place + 1 : place + 3]))
    said = of_family(counted, "count") - _NO_TALLY
    if not said or clause.says(lexicon.OTHERS):
        return
    token = clause.tokens[place]
    items = case.about(case.items_now, clause.named, clause)
    counts = figures(item for item in items if item.measures & said and not item.is_quoted)
    if zero := next((item for item, value in counts.items() if not value), None):
        yield Claim(token, zero)
    elif counts or (items and all(item.source.seen.failed for item in items)):
        yield Claim(token, objection=f'no result shows "{clause.raw}"')


def _why_not(clause: Clause, token: Token, alike: list[Item], case: Case) -> str:
    if any(item.token and not item.is_bound and is_same(token, item.token) for item in alike):
        return f'{token.raw} is in a result, but not as "{clause.raw}"'
    if case.is_hearsay(token):
        return f"{token.raw} is from the question, and no tool returned it"
    return f"no tool returned {token.raw}"
