"""What the checks find in an answer."""

from dataclasses import dataclass

from bot.agent.grounding.evidence.items import Item
from bot.agent.grounding.evidence.sources import Source
from bot.agent.grounding.language.clauses import Clause, Thing, with_rivals
from bot.agent.grounding.language.tokens import Token


@dataclass(frozen=True)
class Claim:
    """Something that an answer says, with what supports it or else an objection.

    With neither, it is harmless and no step is credited with it.
    """

    token: Token
    item: Item | None = None
    objection: str = ""

    @property
    def source(self) -> Source | None:
        return self.item.source if self.item else None


def subjects(clause: Clause) -> list[frozenset[Thing]]:
    """The sets of things that the clause must be true of: one set for each member of a list."""
    listed = with_rivals(clause.named)
    is_paired = any("respectively" in part.words for part in clause.sentence)
    if not (clause.is_list and listed) or is_paired:
        return [clause.named]
    return [clause.named - listed | {thing} for thing in sorted(listed)]
