"""The unit of evidence: one value, name or state, with the things that it is true of."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bot.agent.grounding.language.clauses import Thing, kinds_of
from bot.agent.grounding.language.measures import Measures
from bot.agent.grounding.language.tokens import Amount, Token, Unit

if TYPE_CHECKING:
    from bot.agent.grounding.evidence.sources import Source


@dataclass(frozen=True, eq=False)
class Item:
    source: "Source" = field(repr=False)
    things: frozenset[Thing]
    token: Token | None = None
    """Set for a value or a name."""
    state: str = ""
    """A key of `lexicon.STATES`, or one of three more: `unchecked` is from a gap, `errors` is a log
    that has some, and `field` marks a record's own value."""
    holds: bool = True
    measures: Measures = frozenset()
    context: frozenset[str] = frozenset()
    """The stems of its sentence. A fact has none."""
    is_bound: bool = False
    """A threshold, which was not itself measured."""
    is_derived: bool = False
    """The share that is free, where a tool gave the share used."""
    is_quoted: bool = False
    """From a log or a document, and so not the tool's own word."""

    @property
    def kind(self) -> str:
        return self.token.kind if self.token else ""

    @property
    def amount(self) -> Amount | None:
        return self.token.amount if self.token else None

    @property
    def unit(self) -> Unit:
        return self.token.unit if self.token else ""

    @property
    def stated(self) -> tuple[str, bool]:
        return self.state, self.holds

    def fits(self, things: frozenset[Thing]) -> bool:
        """Whether none of `things` is a rival of those that it is true of."""
        return kinds_of(things) & kinds_of(self.things) == kinds_of(things & self.things)


def figures(items: Iterable[Item]) -> dict[Item, float]:
    """Those that are figures, each with its value in the base unit."""
    return {item: item.amount.value for item in items if item.amount}
