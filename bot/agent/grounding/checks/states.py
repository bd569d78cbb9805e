"""States: healthy, pending, deleted. Each must agree with what was read of its subject."""

import re
from collections.abc import Iterator

from bot.agent.grounding.checks.claims import Claim, subjects
from bot.agent.grounding.checks.statement import Statement
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause
from bot.agent.grounding.language.measures import measures_in

_COUNTED = {"pending", "running", "failed", "retry", "stopped", "firing", "killed"}
_LOOKS = re.compile(r"\b(?:looks?|seems?|appears?)(?: to be)?$")
_IS = re.compile(r"(?:§|\b(?:it|status|state|database|instance)) is(?: now| currently)?$")
_MAY_HAVE = re.compile(r"\b(?:may|might|could) (?:well )?have\b")


def check(clause: Clause, case: Case) -> Iterator[Claim]:
    for state, place, holds in clause.states:
        if _is_asserted(clause, place, state, case):
            if state == "trouble" and not holds:
                state, holds = "fine", True
            for named in subjects(clause):
                yield Statement(clause, place, state, named, case).judge(holds)
    yield from _fields(clause, case)
    yield from _unavailable(clause, case)


def _is_asserted(clause: Clause, place: int, state: str, case: Case) -> bool:
    before = clause.before(place)
    # A guess may offer a cause, but it makes nothing healthy or deleted.
    if clause.is_supposed(place):
        return state == "gone" and bool(_MAY_HAVE.search(before)) and not clause.is_denied(place)
    if clause.sentence_says(lexicon.LIKELY, so_far=True) and not _LOOKS.search(before):
        return state in {"fine", "up", "gone"}
    is_a_true_quote = clause.tokens[place].quoted and clause.raw.lower() in case.text
    if is_a_true_quote and state not in {"fine", "up"}:
        return False
    return not _has_another_sense(clause, place, state)


def _has_another_sense(clause: Clause, place: int, state: str) -> bool:
    before, after = clause.before(place), clause.after(place)
    if state == "available":  # as bytes are, and not as a database is
        return bool(measures_in(clause.text) or {"#", "no"} & set(clause.words))
    if state == "running" and re.match(r"[§`]|out\b|low\b", after):
        return True
    if state == "pending" and re.match(r"for (?:its|the next)", after):
        return True
    if re.search(r"\b(?:the|view|of|for)$", before) and re.match(r"jobs|list|lookup", after):
        return True  # "the failed jobs"
    # "13 jobs waiting" is a count, which is checked as one.
    is_a_count = re.search(r"#(?: \S+){0,3}$", before) or after.startswith(": #")
    return bool(is_a_count) and state in _COUNTED


def _unavailable(clause: Clause, case: Case) -> Iterator[Claim]:
    """Of a figure, that word admits a gap. Of a resource, it denies "available"."""
    available = [item for item in case.items_now if item.stated == ("available", True)]
    for place, token in enumerate(clause.tokens):
        is_said = token.text == "unavailable" and _IS.search(clause.before(place))
        if (
            is_said
            and not clause.is_supposed(place)
            and case.about(available, clause.named, clause)
        ):
            yield Claim(token, objection=f'"{clause.raw}" does not agree with the results')


def _fields(clause: Clause, case: Case) -> Iterator[Claim]:
    """A record's own values, such as its plan or carrier, belong to that record."""
    fields = [item for item in case.items_now if item.state == "field"]
    for place, token in enumerate(clause.tokens):
        having = [item for item in fields if item.token and item.token.text == token.text]
        if not having or token.kind != "word":
            continue
        if clause.is_supposed(place) or clause.is_denied(place):
            continue
        for named in subjects(clause):
            found = next((i for i in case.about(fields, named, clause) if i in having), None)
            yield Claim(token, found, "" if found else f'"{clause.raw}" is of another record')
