"""An answer claims no change, and promises nothing."""

from collections.abc import Iterator

from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause, stems_of
from bot.agent.grounding.language.tokens import without_quotes
from bot.reasoners.rules.text import stem


def check(clause: Clause, case: Case) -> Iterator[str]:
    yield from claimed(clause, case)
    if clause.says(lexicon.I_WILL):
        yield f'nothing is done after the answer, so do not say "{clause.raw}"'


def claimed(clause: Clause, case: Case) -> Iterator[str]:
    places = [place for place, _ in clause.finds(lexicon.I_CHANGED)]
    for place, match in clause.finds(lexicon.WAS_CHANGED):
        if not (_was_reported(match["verb"] or match["opening"], case) or clause.is_denied(place)):
            places.append(place)
    if any(not (clause.is_supposed(place) or clause.tokens[place].quoted) for place in places):
        yield f'you cannot change anything, so do not say "{clause.raw}"'


def _was_reported(verb: str, case: Case) -> bool:
    """In a tool's own words: a line in a log must not license it."""
    return any(stem(verb) in stems_of(without_quotes(s.seen.finding)) for s in case.sources)
