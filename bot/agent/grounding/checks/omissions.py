"""An answer must use what was found, for each thing that was asked."""

import re
from collections.abc import Iterator

from bot.agent.grounding.checks.claims import Claim
from bot.agent.grounding.checks.implications import AILING
from bot.agent.grounding.checks.reading import Reading
from bot.agent.grounding.checks.use import ALL, NOTHING, Use
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.evidence.items import Item
from bot.agent.grounding.evidence.sources import Source
from bot.agent.grounding.language.amounts import is_same
from bot.agent.grounding.language.clauses import (
    any_says,
    named_in,
    of_kind,
    stems_in,
    stems_of,
    with_rivals,
)
from bot.agent.grounding.language.measures import CPU, INODES, MEMORY, measures_in, of_family
from tools.phrases import clip

_ASKS_A_DETAIL = re.compile(
    r"\b(?:how (?:many|much|long|high|full)|when|which|what's the (?!stat))"
)
_ASKS_WHAT_IT_SAYS = re.compile(r"\bwhy\b|\bwhat(?:'?s| is) in\b|\bwhat errors?\b")
_SEVERITIES = stems_of("error fatal warning warn critical")
_ASKS_A_FIGURE = re.compile(r"\W*(?:and |so )?(?:how|what about)")


def check(reading: Reading) -> Iterator[str]:
    if source := next(_left_out(reading), None):
        yield f"it leaves out what was found: {clip(source.seen.finding, 250).rstrip('.')}"


def _left_out(reading: Reading) -> Iterator[Source]:
    case = reading.case
    for group in _groups(reading):
        if group and not any(Use(reading, source).is_used for source in group):
            yield max(group, key=lambda s: (s.seen.notable, s.seen.status == "ok"))
    skips = (
        *(_skips_trouble, _skips_a_resource, _skips_the_figure, _skips_the_count),
        *(_skips_the_message, _skips_the_time, _skips_a_thing),
    )
    for source in case.now:
        if source not in reading.repeated and case.is_asked(source):
            use = Use(reading, source)
            if any(skip(use, case) for skip in skips):
                yield source


def _groups(reading: Reading) -> Iterator[list[Source]]:
    """The answer must use at least one step of each."""
    case = reading.case
    results = [source for source in case.now if not source.seen.failed]
    asked = [source for source in case.now if case.is_asked(source)]
    # What needs a look.
    yield [source for source in asked if source.seen.notable]
    # What a lead found, after "not found".
    for source in results:
        if source.seen.status == "not_found":
            yield [s for s in results if source.leads_to(s.step) and s.seen.status != "not_found"]
    # Each topic. A look at a host adds nothing to a look, with the same tool, at something on it.
    topics = {s: topic for s in results if not s.is_a_lead and (topic := case.topic(s))}
    for source, topic in topics.items():
        families = {
            other.family
            for other, its in topics.items()
            if other.tool == source.tool and topic in (its, other.args.get("host"))
        }
        yield [each for each in case.now if each.family in families]
    # Anything at all, unless the answer is from earlier in the thread.
    if not any(claim.source in case.earlier for claim in reading.claims):
        yield asked or case.now


def _skips_trouble(use: Use, case: Case) -> bool:
    """A step that found something wrong is not used by giving only what is right."""
    source, clauses = use.source, use.reading.clauses
    ailing = [item for item in source.items if item.stated in AILING and not item.is_quoted]
    if not ailing or source.is_a_lead or _ASKS_A_DETAIL.search(case.question):
        return False
    if clauses and clauses[0].words[0] in {"yes", "yep"}:
        return False
    taken = use.taken_with_leads
    if source.tool == "queue":
        verdicts = {item.state for item in ailing} & {"stuck", "paused"}
        is_wanted = verdicts and re.search("stuck|slow", case.question)
        said = {word.state for clause in clauses for word in clause.states}
        has_why = any(("count", "workers") in item.measures for item in taken)
        return bool(is_wanted) and not (said & verdicts or has_why)
    return not (any_says(use.clauses, NOTHING) or any(_shows(item, ailing) for item in taken))


def _shows(item: Item, ailing: list[Item]) -> bool:
    """Whether it is one of these troubles, a figure of one, or what a lead found behind them."""
    if item.stated in AILING or item.source is not ailing[0].source:
        return True
    if item.source.tool != "disk":
        return bool(of_kind(item.things, "alarm")) or item.kind in {"number", "time"}
    return bool(item.amount) and any(
        of_family(trouble.measures, "resource") <= item.measures and item.things >= trouble.things
        for trouble in ailing
    )


def _skips_a_resource(use: Use, case: Case) -> bool:
    """The question asks about memory, say; the step has it; and the answer has not."""
    reading = use.reading
    asked = measures_in(case.question) & {MEMORY, CPU, INODES}
    known = {measure for item in use.source.items if item.amount for measure in item.measures}
    given = {measure for clause in reading.clauses for measure in measures_in(clause.text)}
    given |= {measure for claim in reading.claims if claim.item for measure in claim.item.measures}
    return bool(asked & known - given)


def _skips_the_figure(use: Use, case: Case) -> bool:
    """To "how full is it?", a threshold that it is under is no answer."""
    source = use.source
    if source.tool != "disk" or not _ASKS_A_FIGURE.match(case.question):
        return False
    has_one = any(item.amount and item.measures for item in source.items)
    return has_one and not any(_is_as_measured(c) for c in use.reading.claims if c.source is source)


def _is_as_measured(claim: Claim) -> bool:
    item = claim.item
    if not (item and item.token and item.unit) or item.is_bound:
        return False
    return is_same(claim.token, item.token)


def _skips_the_count(use: Use, case: Case) -> bool:
    """To "how many are waiting?", that the queue is stuck is no answer."""
    source = use.source
    if source.tool != "queue" or source.check != "overview" or "how many" not in case.question:
        return False
    asked = of_family(measures_in(case.question.partition("how many")[2]), "count")
    counts = [item for item in source.items if item.amount and item.measures & asked]
    has_some = any(item.amount and item.amount.value for item in counts)
    return has_some and not any(item.amount and item.measures & asked for item in use.taken)


def _skips_the_message(use: Use, case: Case) -> bool:
    """To "why?" or "what is in the log?", how many lines it has is no answer."""
    source = use.source
    if source.check != "logs" or not _ASKS_WHAT_IT_SAYS.search(case.question):
        return False
    quoted = " ".join(re.findall(r'"([^"]*)"', source.seen.finding))
    telling = stems_of(quoted) - stems_of(case.asked) - _SEVERITIES
    later = (each for each in case.family(source) if each is not source and each.is_a_lead)
    is_passed_over = not use.taken or any(Use(use.reading, each).taken for each in later)
    return bool(telling) and not is_passed_over and not telling & stems_in(use.reading.clauses)


def _skips_the_time(use: Use, case: Case) -> bool:
    """It is needed when it is asked for, and where a missing record waits for a retry."""
    times = [item for item in use.source.items if item.kind == "time"]
    is_awaited = use.source.check == "find" and any(("moment", "next") in i.measures for i in times)
    if not (is_awaited or (times and re.search(r"\bwhen\b", case.question))):
        return False
    said = (token for clause in use.reading.clauses for token in clause.tokens)
    return not any(token.kind in {"time", "date"} or token.unit == "s" for token in said)


def _skips_a_thing(use: Use, case: Case) -> bool:
    """Of several ids, hosts or services in the question, each must be spoken of."""
    clauses = use.reading.clauses
    unnamed = with_rivals(case.subjects) & use.source.about - named_in(clauses)
    return bool(unnamed) and not (any_says(clauses, ALL) or use.is_told_apart)
