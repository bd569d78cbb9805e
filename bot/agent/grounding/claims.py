"""What the checks find in an answer."""

from dataclasses import dataclass

from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.evidence import Item
from bot.agent.grounding.things import Thing
from bot.agent.grounding.tokens import Token


@dataclass(frozen=True)
class Claim:
    """Something that an answer says, with what supports it or else an objection."""

    token: Token
    item: Item | None = None
    objection: str = ""


def subjects(clause: Clause) -> list[frozenset[Thing]]:
    """The sets of things that the clause must be true of: one set for each member of a list."""
    kinds = [thing.kind for thing in clause.named]
    listed = {thing for thing in clause.named if kinds.count(thing.kind) > 1}
    is_paired = any("respectively" in part.words for part in clause.sentence)
    if not (clause.is_list and listed) or is_paired:
        return [clause.named]
    return [clause.named - listed | {thing} for thing in sorted(listed)]
