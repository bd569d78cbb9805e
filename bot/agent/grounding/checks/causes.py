"""A cause must be one that a tool reported, or be marked as likely. A failed check is none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.evidence.sources import Source
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause, Thing, named_in, stems_of, without_places
from bot.agent.grounding.language.words import NEUTRAL

_UNKNOWN = re.compile(r"\b(?:not (?:read|shown|known|checked)|unknown|unclear)\b")


@dataclass(frozen=True)
class _Cause:
    words: str
    things: frozenset[Thing]
    effect: Clause


def check(clause: Clause, case: Case) -> Iterator[str]:
    cause = _cause_in(clause)
    if not cause or _explains_a_gap(cause, clause, case):
        return
    said = stems_of(cause.words) - NEUTRAL
    shares = {s: len(said & s.stems) + len(cause.things & s.things) for s in case.sources}
    closest = [s for s, share in shares.items() if share and share == max(shares.values())]
    if case.now and all(source.seen.failed for source in closest or case.now):
        yield "a check failed, so give what was found and name no cause"
    elif (said or cause.things) and not _is_hedged(clause):
        is_reported = len(said - case.stems) <= len(said & case.stems) + len(cause.things)
        if not (is_reported and _is_linked(cause, closest, case)):
            yield f'no tool gave "{cause.words}" as the cause, so leave it out or call it likely'


def _cause_in(clause: Clause) -> _Cause | None:
    """What stands after "because", or before "that is why"."""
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
        places = range(last + 1, len(clause.tokens))
        beside = [clause.following] if clause.following else []
        effect = clause.previous if clause.previous and first < 2 else clause
    else:
        places, beside, effect = range(first), clause.so_far[:-1], clause
    words = " ".join(clause.tokens[at].raw for at in places if clause.tokens[at].kind != "mark")
    things = frozenset(thing for at, thing in clause.things.items() if at in places)
    if stems_of(words) or things:
        return _Cause(words, things, effect)
    return _Cause(" ".join(part.raw for part in beside), named_in(beside), effect)


def _explains_a_gap(cause: _Cause, clause: Clause, case: Case) -> bool:
    """Whether it only says why something could not be checked."""
    if _UNKNOWN.search(cause.words) or cause.effect.says(lexicon.I_CANNOT):
        return True
    return case.has_gaps and (
        clause.sentence[0].says(lexicon.CHECKING) or clause.sentence_says(lexicon.GAP, so_far=True)
    )


def _is_hedged(clause: Clause) -> bool:
    tail = clause.following  # ", I think"
    if tail and len(tail.words) < 4 and tail.says(lexicon.LIKELY):
        return True
    return clause.sentence_says(lexicon.LIKELY, so_far=True)


def _is_linked(cause: _Cause, sources: list[Source], case: Case) -> bool:
    """Two findings side by side are not cause and effect; one that led to the other may be."""
    affected = without_places(cause.effect.scope - cause.things)
    families = {source.family for source in case.sources if source.things & affected}
    return not families or any(
        source.family in families and (source.tool, source.check) != ("service", "overview")
        for source in sources
    )
