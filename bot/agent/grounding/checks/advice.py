"""An order must be marked as advice, or be a runbook's own step or a tool's own remedy."""

import re
from collections.abc import Iterator

from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.evidence.sources import Source
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause
from bot.agent.grounding.language.words import NOT_VERBS, ONLY_ORDERS, ORDERS
from bot.reasoners.rules.text import stem

_OPENING = {"and", "then", "so", "just", "please", "now", "also", "but", "first", "do", "not"}
_OBJECT = re.compile(
    r"(?:(?:up|down|out|off|back|over|into|at|for|on|to|with) )?"
    r"(?:the|an?|your|its?|them|that|this|some|all|more|old|any|everything|§|`)(?!\S)"
)
_SURE_OBJECT = re.compile(r"(?:the|your|them)(?!\S)")


def check(clause: Clause, case: Case) -> Iterator[str]:
    verb = _imperative(clause)
    if not (verb or clause.says(lexicon.MUST)) or clause.sentence_says(lexicon.ADVICE, so_far=True):
        return
    if not any(_is_given_by(source, clause, verb) for source in case.sources):
        yield f'mark "{clause.raw}" as advice, with "I suggest", or leave it out'


def _imperative(clause: Clause) -> str:
    """Its verb, if it is one."""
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
        is_order = clause is opening and _may_be_a_verb(verb) and bool(_SURE_OBJECT.match(after))
    return verb if is_order else ""


def _may_be_a_verb(word: str) -> bool:
    return word.isalpha() and word not in NOT_VERBS and not word.endswith(("ed", "ing", "s", "ly"))


def _is_given_by(source: Source, clause: Clause, verb: str) -> bool:
    """A runbook must have most of its words; any other result half of them, and its verb."""
    own = clause.stems - {stem("please")}
    shared = len(own & source.stems)
    if source.tool == "docs":
        return 2 * shared > len(own)
    return verb in source.text and 2 * shared >= len(own)
