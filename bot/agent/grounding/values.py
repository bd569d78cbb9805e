"""Figures, times and dates: each must have been read, and of the thing that it is said of."""

import re
from collections.abc import Iterator

from bot.agent.grounding import excuses, lexicon
from bot.agent.grounding.amounts import is_near, is_same, is_within_the_hour
from bot.agent.grounding.case import Case
from bot.agent.grounding.claims import Claim, subjects
from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.evidence import FREE, Item, Source
from bot.agent.grounding.measures import Measures, agree, measures_at, measures_in
from bot.agent.grounding.tokens import Amount, Token, tokens
from bot.agent.grounding.words import COUNTED

_INODES, _MEMORY = ("resource", "inodes"), ("resource", "memory")
_BOOT = {("moment", "boot")}
_EVERY = re.compile(r"(?<!of )\b(?:the|all|both) (?:filesystems|disks|mounts) are\b")
_AROUND = re.compile(r"(?:shortly|just|soon) (?:before|after)$")


def check(clause: Clause, case: Case) -> Iterator[Claim]:
    for place, token in enumerate(clause.tokens):
        if token.kind in {"number", "time", "date"} and place not in clause.things:
            yield from _value(clause, place, case)
        elif token.text == "no" and not clause.is_supposed(place):
            yield from _none(clause, place, case)
        elif token.text in {"tomorrow", "yesterday"} and "⌚" in clause.words:
            dates = {i.token.text for i in case.items if i.token and i.token.kind == "date"}
            if dates <= {f"{case.read_at(source):%Y-%m-%d}" for source in case.now}:
                yield Claim(token, objection=f"no result says {token.text}")


def _value(clause: Clause, place: int, case: Case) -> Iterator[Claim]:
    token, usable = clause.tokens[place], [*case.now, *_still_true(clause, case)]
    alike = [item for item in case.items if item.token and item.token.kind == token.kind]
    if token.amount and token.amount.unit == "s":
        alike = [item for item in alike if item.amount and item.amount.unit == "s"]
    for named in subjects(clause):
        items = [item for item in case.about(alike, named, clause) if item.source in usable]
        if found := next(_support(clause, place, items), None):
            yield Claim(token, found)
        elif not excuses.is_no_finding(clause, place, case):
            yield Claim(token, objection=_why_not(clause, token, alike, case))


def _still_true(clause: Clause, case: Case) -> list[Source]:
    """Earlier steps. One that has been made again since can only be spoken of as past."""
    if clause.sentence_says(lexicon.PAST):
        return case.earlier
    fresh = [source.step.call for source in case.now]
    kept: list[Source] = []
    for source in case.earlier:
        if not any(call.covers(source.step.call) for call in fresh):
            kept.append(source)
            fresh.append(source.step.call)
    return kept


def _support(clause: Clause, place: int, items: list[Item]) -> Iterator[Item]:
    token, said = clause.tokens[place], measures_at(clause, place)
    if not token.amount:
        items = [item for item in items if item.measures & said & _BOOT] or _measuring(said, items)
        is_vague = token.kind == "time" and _AROUND.search(clause.before(place))
        matches = is_within_the_hour if is_vague else is_same
        yield from (item for item in items if item.token and matches(token, item.token))
        return
    named = {thing.kind for part in clause.sentence for thing in part.named & clause.scope}
    if "path" in named and _MEMORY not in measures_in(clause.text):
        items = [item for item in items if _MEMORY not in item.measures]
    yield from _figure(clause, place, token.amount, _measuring(said, items))
    if not said and not token.amount.unit:
        for amount in _with_borrowed_units(clause, token):
            yield from _figure(clause, place, amount, items)


def _measuring(said: Measures, items: list[Item]) -> list[Item]:
    """Where a step measured this, a bare figure in a log line or in another step will not do."""
    items = [i for i in items if agree(said, i.measures) and (FREE in said or not i.is_derived)]
    measured = [item for item in items if item.measures & said]
    sources = {item.source for item in measured}
    bare = (i for i in items if i.source in sources or i.source.tool == "calculate")
    return [*measured, *(item for item in bare if not item.is_quoted)] if measured else items


def _with_borrowed_units(clause: Clause, token: Token) -> Iterator[Amount]:
    """The 10 of "10 of 200 GiB" may be in any unit of its sentence."""
    for other in (t for part in clause.sentence for t in part.tokens if t.amount and t.amount.unit):
        if amount := next(tokens(f"{token.raw} {re.split(r'[^A-Za-z%]', other.raw)[-1]}")).amount:
            yield amount


def _figure(clause: Clause, place: int, amount: Amount, items: list[Item]) -> Iterator[Item]:
    before = clause.before(place)
    loosely = bool(lexicon.ABOUT.search(" ".join(before.split()[-2:])))
    is_bare = not amount.unit and not measures_at(clause, place)
    units = {amount.unit, "%"} if is_bare else {amount.unit}
    alike = (i for i in items if i.is_bound or (i.amount and i.amount.unit in units))
    figures = {item: item.amount.values[0] for item in alike if item.amount}
    equal = [item for item, value in figures.items() if is_near(amount, value, loosely=loosely)]
    if lexicon.ABOVE.search(before) or lexicon.BELOW.search(before):
        yield from _compared(clause, place, amount, figures, equal)
    else:
        is_limit = lexicon.LIMIT.search(clause.text)
        fitting = (item for item in equal if is_limit or not item.is_bound)
        yield from (item for item in fitting if not _is_of_another_line(clause, item, items))


def _is_of_another_line(clause: Clause, item: Item, items: list[Item]) -> bool:
    """In "7 jobs: quota. 1 job: timeout.", what follows a count says what it counts."""
    is_a_list = item.source.step.call.args.get("check") in {"failures", "logs"}
    if not (is_a_list and item.amount) or item.amount.unit:
        return False
    counts = [i for i in items if i.source is item.source and i.amount and not i.amount.unit]
    counts = [count for count in counts if count.context]  # those in sentences, and not facts
    own = next((c for c in counts if c.amount and c.amount.values == item.amount.values), None)
    after = clause.sentence[clause.sentence.index(clause) + 1 :][:1]
    said = clause.stems.union(*(part.stems for part in after if part.words[0] in '":'))
    if own is None or said & own.context - COUNTED:
        return False
    return any(
        len(said & c.context - own.context) > 1 and c.measures == own.measures for c in counts
    )


def _compared(
    clause: Clause, place: int, amount: Amount, figures: dict[Item, float], equal: list[Item]
) -> list[Item]:
    """ "Above 80%" is true when some figure is, and "below 80%" when all of them are."""
    is_repeated = any(i.is_quoted or (i.is_bound and i.source.tool != "disk") for i in equal)
    if is_repeated or (equal and clause.is_supposed(place)):
        return equal
    said, limit = measures_at(clause, place), amount.values[0]
    above = bool(lexicon.ABOVE.search(clause.before(place))) != clause.is_denied(place)
    if amount.unit != "%":  # "over 100 jobs" is said of something near that
        floor = 0 if amount.unit == "s" else limit / 2
        near = {item: value for item, value in figures.items() if floor <= value <= limit * 2}
        return [item for item, value in near.items() if (value >= limit) == above or item in equal]
    shares = {i: v for i, v in figures.items() if not (i.is_bound or FREE in i.measures - said)}
    if above and _EVERY.search(clause.text):
        return (
            []
            if any(v < limit and _INODES not in i.measures for i, v in shares.items())
            else list(shares)
        )
    if above:
        return [item for item, value in shares.items() if value >= limit]
    is_over = any(v > limit and _INODES not in i.measures - said for i, v in shares.items())
    if is_over and not clause.sentence_says(lexicon.OTHERS):
        return []
    return [item for item, value in shares.items() if value <= limit]


def _none(clause: Clause, place: int, case: Case) -> Iterator[Claim]:
    """ "No errors" is a count of nothing."""
    counted = measures_in(" ".join(clause.words[place + 1 : place + 3]))
    said = {m for m in counted if m[0] == "count" and m[1] not in {"http", "scheduled", "attempts"}}
    if not said or lexicon.OTHERS.search(clause.text):
        return
    token = clause.tokens[place]
    items = case.about((item for s in case.now for item in s.items), clause.named, clause)
    counts = {
        i: i.amount.values[0] for i in items if i.amount and i.measures & said and not i.is_quoted
    }
    if zero := next((item for item, value in counts.items() if not value), None):
        yield Claim(token, zero)
    elif counts or (items and all(item.source.seen.failed for item in items)):
        yield Claim(token, objection=f'no result shows "{clause.raw}"')


def _why_not(clause: Clause, token: Token, alike: list[Item], case: Case) -> str:
    if any(item.token and not item.is_bound and is_same(token, item.token) for item in alike):
        return f'{token.raw} is in a result, but not as "{clause.raw}"'
    if case.was_asked(token):
        return f"{token.raw} is from the question, and no tool returned it"
    return f"no tool returned {token.raw}"
