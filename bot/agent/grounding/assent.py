"""An opening "yes" says what the question said, and a "no" denies it."""

import re
from collections.abc import Iterator

from bot.agent.grounding import states, values
from bot.agent.grounding.case import Case

_OPENING = re.compile(r"\W*(?:(yes|yep|yeah|correct|right|indeed)|no|nope)\s*(?:[,.!:;—-]|$)")
_POLAR = re.compile(r"(?:is|are|was|were|has|have|did|does|do|any)\b|.*\b(?:right|yes|correct)\?")
_NOT_POLAR = re.compile(r"\b(?:or|why|what|how|when)\b|\?.*\?", re.DOTALL)


def check(text: str, case: Case) -> Iterator[str]:
    opening, question = _OPENING.match(text.lower()), case.trace.question.text.lower()
    if not (opening and _POLAR.match(question)) or _NOT_POLAR.search(question):
        return
    asked = case.read(question.replace("?", "."))
    claims = [c for part in asked for c in (*values.check(part, case), *states.check(part, case))]
    if opening[1]:
        in_vain = case.now and all(source.seen.status == "not_found" for source in case.now)
        asks_for_one = re.match("is there|are there|do we have", question)
        if (in_vain and asks_for_one) or any(claim.objection for claim in claims):
            yield f'the results do not bear out "{opening[1]}"'
    # One that is up does not make all of them so.
    elif (
        claims
        and all(c.item for c in claims)
        and not re.search(r"\b(?:all|both|every\w*)\b", question)
    ):
        yield 'the results do not bear out "no"'
