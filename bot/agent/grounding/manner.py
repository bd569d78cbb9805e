"""How an answer speaks: it claims no change, and marks guesses and advice as such."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.agent.grounding import lexicon
from bot.agent.grounding.case import Case
from bot.agent.grounding.clauses import Clause, stems_of
from bot.agent.grounding.evidence import Source
from bot.agent.grounding.things import Thing
from bot.agent.grounding.words import NEUTRAL, NOT_VERBS, ONLY_ORDERS, ORDERS
from bot.reasoners.rules.text import stem

_OPENING = {"and", "then", "so", "just", "please", "now", "also", "but", "first", "do", "not"}
_OBJECT = re.compile(
    r"(?:(?:up|down|out|off|back|over|into|at|for|on|to|with) )?"
    r"(?:the|an?|your|its?|them|that|this|some|all|more|old|any|everything|§|`)(?!\S)"
)
_UNKNOWN = re.compile(r"\b(?:not (?:read|shown|known|checked)|unknown|unclear)\b")
_SURE_OBJECT = re.compile(r"(?:the|your|them)(?!\S)")


@dataclass(frozen=True)
class _Cause:
    words: str
    things: frozenset[Thing]
    effect: Clause


def check(clause: Clause, case: Case) -> Iterator[str]:
    yield from changes(clause, case)
    if lexicon.I_WILL.search(clause.text):
        yield f'nothing is done after the answer, so do not say "{clause.raw}"'
    if cause := _cause(clause):
        yield from _judge(cause, clause, case)
    verb = _order(clause)
    if (verb or lexicon.MUST.search(clause.text)) and not _is_fair_advice(clause, verb, case):
        yield f'mark "{clause.raw}" as advice, with "I suggest", or leave it out'


def changes(clause: Clause, case: Case) -> Iterator[str]:
    claimed = [place for place, _ in clause.finds(lexicon.I_CHANGED)]
    for place, match in clause.finds(lexicon.WAS_CHANGED):
        # In a tool's own words: a line in a log must not license it.
        said = " ".join(re.sub(r'"[^"]*"', "", source.seen.finding) for source in case.sources)
        was_reported = stem(match["verb"] or match["opening"]) in stems_of(said)
        if not (was_reported or clause.is_denied(place)):
            claimed.append(place)
    if any(not (clause.is_supposed(place) or clause.tokens[place].quoted) for place in claimed):
        yield f'you cannot change anything, so do not say "{clause.raw}"'


def _cause(clause: Clause) -> _Cause | None:
    sentence, index = clause.sentence, clause.sentence.index(clause)
    follows = next(clause.finds(lexicon.CAUSE_FOLLOWS), None)
    if not (found := follows or next(clause.finds(lexicon.CAUSE_PRECEDES), None)):
        return None
    last, match = found
    first = last - match[0].count(" ")
    # In "not showing due to", what is denied is the effect.
    is_denied = clause.is_denied(first) and match[0] != "due to"
    is_supposed = clause.is_supposed(last) and not clause.sentence_says(lexicon.LIKELY)
    if is_denied or is_supposed or clause.tokens[last].quoted:
        return None
    if follows:
        places, beside = range(last + 1, len(clause.tokens)), sentence[index + 1 : index + 2]
    else:
        places, beside = range(first), sentence[:index]
    effect = sentence[index - 1] if follows and index and first < 2 else clause
    words = " ".join(clause.tokens[at].raw for at in places if clause.tokens[at].kind != "mark")
    things = frozenset(thing for at, thing in clause.things.items() if at in places)
    if stems_of(words) or things:
        return _Cause(words, things, effect)
    things = frozenset(thing for part in beside for thing in part.named)
    return _Cause(" ".join(part.raw for part in beside), things, effect)


def _judge(cause: _Cause, clause: Clause, case: Case) -> Iterator[str]:
    is_of_a_check = lexicon.CHECKING.search(clause.sentence[0].text) or clause.sentence_says(
        lexicon.GAP, so_far=True
    )
    has_gaps = any(source.seen.gaps for source in case.now)
    is_unknown = _UNKNOWN.search(cause.words)
    if is_unknown or lexicon.I_CANNOT.search(cause.effect.text) or (is_of_a_check and has_gaps):
        return  # it says why something could not be checked
    said = stems_of(cause.words) - NEUTRAL
    shares = {s: len(said & s.stems) + len(cause.things & s.things) for s in case.sources}
    best = [source for source, share in shares.items() if share and share == max(shares.values())]
    if case.now and all(source.seen.failed for source in best or case.now):
        yield "a check failed, so give what was found and name no cause"
    elif (said or cause.things) and not _is_hedged(clause):
        is_reported = len(said - case.stems) <= len(said & case.stems) + len(cause.things)
        if not (is_reported and _is_linked(cause, best, case)):
            yield f'no tool gave "{cause.words}" as the cause, so leave it out or call it likely'


def _is_hedged(clause: Clause) -> bool:
    trailing = " ".join(clause.next_words) if len(clause.next_words) < 4 else ""  # ", I think"
    return clause.sentence_says(lexicon.LIKELY, so_far=True) or bool(
        lexicon.LIKELY.search(trailing)
    )


def _is_linked(cause: _Cause, sources: list[Source], case: Case) -> bool:
    """Two findings side by side are not cause and effect; one that led to the other may be."""
    affected = {t for t in cause.effect.scope - cause.things if t.kind not in {"host", "region"}}
    families = {source.family for source in case.sources if source.things & affected}
    return not families or any(
        source.family in families
        and (source.tool, source.step.call.args.get("check")) != ("service", "overview")
        for source in sources
    )


def _order(clause: Clause) -> str:
    """The verb of an imperative."""
    words = ((at, t.text) for at, t in enumerate(clause.tokens) if t.kind != "mark")
    place, verb = next(((at, word) for at, word in words if word not in _OPENING), (0, ""))
    opening = clause.sentence[0]
    # After "and", a verb may belong to the subject before it.
    has_a_subject = clause.words[0] == "and" and "then" not in clause.words[:2]
    if clause.tokens[place].quoted or (has_a_subject and opening.words[0] not in ORDERS):
        return ""
    after = clause.after(place + clause.tokens[place].raw.count("-"))
    if verb in ORDERS:
        is_order = bool(_OBJECT.match(after)) or (clause is opening and verb in ONLY_ORDERS)
    else:
        may_be_one = verb not in NOT_VERBS and not verb.endswith(("ed", "ing", "s", "ly"))
        is_order = (
            clause is opening and verb.isalpha() and may_be_one and bool(_SURE_OBJECT.match(after))
        )
    return verb if is_order else ""


def _is_fair_advice(clause: Clause, verb: str, case: Case) -> bool:
    """It is marked as advice, or it is a runbook's own step or a tool's own remedy."""
    own = clause.stems - {stem("please")}
    return clause.sentence_says(lexicon.ADVICE, so_far=True) or any(
        (source.tool == "docs" or verb in source.text)
        and 2 * len(own & source.stems) >= len(own) + (source.tool == "docs")
        for source in case.sources
    )
