"""An opening "yes" says what the question said, and a "no" denies it."""

import re
from collections.abc import Iterator

from bot.agent.grounding.checks import states, values
from bot.agent.grounding.evidence.case import Case

_OPENING = re.compile(r"\W*(?:(yes|yep|yeah|correct|right|indeed)|no|nope)\s*(?:[,.!:;—-]|$)")
_POLAR = re.compile(r"(?:is|are|was|were|has|have|did|does|do|any)\b|.*\b(?:right|yes|correct)\?")
_NOT_POLAR = re.compile(r"\b(?:or|why|what|how|when)\b|\?.*\?", re.DOTALL)
_ASKS_FOR_ONE = re.compile("is there|are there|do we have")
_ASKS_OF_ALL = re.compile(r"\b(?:all|both|every\w*)\b")


def check(text: str, case: Case) -> Iterator[str]:
    opening, question = _OPENING.match(text.lower()), case.question
    if not (opening and _POLAR.match(question)) or _NOT_POLAR.search(question):
        return
    asked = case.read(question.replace("?", "."))
    claims = [c for part in asked for c in (*values.check(part, case), *states.check(part, case))]
    if yes := opening[1]:
        in_vain = case.now and all(source.seen.status == "not_found" for source in case.now)
        if (in_vain and _ASKS_FOR_ONE.match(question)) or any(c.objection for c in claims):
            yield f'the results do not bear out "{yes}"'
    # One that is up does not make all of them so.
    elif claims and all(claim.item for claim in claims) and not _ASKS_OF_ALL.search(question):
        yield 'the results do not bear out "no"'
