"""All that an answer is held against: the question, and the steps of its thread."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from bot.agent.grounding.evidence.items import Item
from bot.agent.grounding.evidence.sources import Source, sources
from bot.agent.grounding.evidence.sums import unsound
from bot.agent.grounding.evidence.things import things_in
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.amounts import is_same
from bot.agent.grounding.language.clauses import (
    Clause,
    Thing,
    kinds_of,
    of_kind,
    stems_of,
    without_places,
)
from bot.agent.grounding.language.parsing import clauses
from bot.agent.grounding.language.tokens import Token, tokens
from bot.agent.mentions import mentions
from bot.trace import Trace


class Case:
    def __init__(self, trace: Trace, history: Sequence[Trace]) -> None:
        traces = [trace, *reversed(history)]
        questions = [f"{each.question.text}\n{each.question.context}" for each in traces]
        self.trace = trace
        self.question = trace.question.text.lower()
        self.asked = "\n".join(questions).lower()
        """All that people said in the thread."""
        self.hearsay = [token for question in questions for token in tokens(question)]
        self.things = things_in(
            step for t in traces for step in t.steps if step.observation.status != "refused"
        )
        self.now = sources(trace.steps, trace.id, self.things)
        self.earlier = [s for t in traces[1:] for s in sources(t.steps, t.id, self.things)]
        """The latest question's first."""
        self.sources = [*self.now, *self.earlier]
        self.text = "\n".join(source.text for source in self.sources)
        """All that tools said in the thread."""
        for token in self.hearsay:
            # It was asked about and never read, so nothing is true of it.
            if token.kind in {"name", "path"} and not mentions(self.text, token.text):
                self.things.setdefault(token.text, Thing("unread", token.text))

    def read(self, text: str) -> list[Clause]:
        about = self.subjects - of_kind(self.subjects, "unread")
        # A follow-up's "it" is whatever was read for it.
        return clauses(text, self.things, about or (self.now[0].about if self.now else ()))

    # What was asked.

    @cached_property
    def subjects(self) -> frozenset[Thing]:
        """The things that the question names."""
        named = (token.text for token in tokens(self.trace.question.text))
        return frozenset(self.things[name] for name in named if name in self.things)

    def is_hearsay(self, token: Token) -> bool:
        return any(is_same(token, asked) for asked in self.hearsay)

    def topic(self, source: Source) -> str:
        """The part of the question that a step is about, if any."""
        for key in ("id", "name", "host", "path", "region", "check"):
            if mentions(self.question, value := str(source.args.get(key, ""))):
                return value.lower()
        if stems_of(str(source.args.get("query", ""))) & stems_of(self.question):
            return "query"
        return "sum" if "expression" in source.args else ""

    def is_asked(self, source: Source) -> bool:
        """Whether the question names the step's subject, or that of a step which led to it."""
        return any(map(self.topic, self.family(source)))

    # What was found.

    @cached_property
    def unsound(self) -> set[Source]:
        return unsound(self.sources, self.hearsay)

    @cached_property
    def items(self) -> list[Item]:
        return [item for s in self.sources if s not in self.unsound for item in s.items]

    @cached_property
    def items_now(self) -> list[Item]:
        return [item for item in self.items if item.source in self.now]

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset().union(*(source.stems for source in self.sources))

    @property
    def has_gaps(self) -> bool:
        return any(source.seen.gaps for source in self.now)

    def family(self, source: Source) -> list[Source]:
        """The steps that leads tie it to, itself among them."""
        family = source.trace_id, source.family
        return [other for other in self.sources if (other.trace_id, other.family) == family]

    def read_at(self, source: Source) -> datetime:
        return source.step.observed_at.astimezone(ZoneInfo(self.trace.zone))

    # What a clause can mean.

    def usable(self, clause: Clause) -> list[Source]:
        """A step that has been made again since can only be spoken of as past."""
        if clause.sentence_says(lexicon.PAST):
            return self.sources
        latest = list(self.now)
        for source in self.earlier:
            if not any(newer.step.call.covers(source.step.call) for newer in latest):
                latest.append(source)
        return latest

    def about(self, items: Iterable[Item], named: frozenset[Thing], clause: Clause) -> list[Item]:
        """Those of `items` that can be meant where a clause names these things."""
        items = [item for item in items if item.fits(named) and self._concerns(item, named)]
        for kind in sorted(kinds_of(clause.carried)):  # each narrows the next, so order tells
            # What was named before counts only where it can still be the subject.
            meant = of_kind(clause.carried, kind)
            if any(item.things & meant and (not named or item.things & named) for item in items):
                items = [item for item in items if item.fits(meant)]
        return items

    def _concerns(self, item: Item, named: frozenset[Thing]) -> bool:
        """Whether it is of one of these things, or of something that a result ties to them."""
        if not named or item.things & named or item.source.tool == "calculate":
            return True
        if any(source.things & named for source in self.family(item.source)):
            return True
        own = without_places(item.things)
        return any(things & own and things & named for things in self._named_together)

    @cached_property
    def _named_together(self) -> set[frozenset[Thing]]:
        return {item.things for source in self.now for item in source.items}
