"""All that an answer is held against: the question, and the steps of its thread."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from bot.agent.grounding.amounts import is_same
from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.evidence import Item, Source, sources
from bot.agent.grounding.parsing import clauses
from bot.agent.grounding.sums import is_sound
from bot.agent.grounding.things import Thing, things_in
from bot.agent.grounding.tokens import Token, tokens
from bot.trace import Trace


class Case:
    def __init__(self, trace: Trace, history: Sequence[Trace]) -> None:
        self.trace = trace
        traces = [trace, *reversed(history)]
        self.asked = "\n".join(f"{t.question.text}\n{t.question.context}" for t in traces).lower()
        self.hearsay = [
            token for t in traces for token in tokens(f"{t.question.text}\n{t.question.context}")
        ]
        self.things = things_in(
            step for t in traces for step in t.steps if step.observation.status != "refused"
        )
        self.now = sources(trace.steps, trace.id, self.things)
        self.earlier = [s for t in traces[1:] for s in sources(t.steps, t.id, self.things)]
        """The latest question's first."""
        self.sources = [*self.now, *self.earlier]
        self.text = "\n".join(source.text for source in self.sources)
        for name in {token.text for token in self.hearsay if token.kind in {"name", "path"}}:
            if not is_in(name, self.text):  # asked about and never read, so nothing is true of it
                self.things.setdefault(name, Thing("unread", name))

    @cached_property
    def items(self) -> list[Item]:
        return [item for source in self.sources if self.counts(source) for item in source.items]

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset().union(*(source.stems for source in self.sources))

    @cached_property
    def subjects(self) -> frozenset[Thing]:
        """The things that the question names."""
        named = (token.text for token in tokens(self.trace.question.text))
        return frozenset(self.things[name] for name in named if name in self.things)

    def read(self, text: str) -> list[Clause]:
        about = {thing for thing in self.subjects if thing.kind != "unread"}
        # A follow-up's "it" is whatever was read for it.
        return clauses(text, self.things, about or (self.now[0].about if self.now else ()))

    def was_asked(self, token: Token) -> bool:
        return any(is_same(token, asked) for asked in self.hearsay)

    def read_at(self, source: Source) -> datetime:
        return source.step.observed_at.astimezone(ZoneInfo(self.trace.zone))

    def about(self, items: Iterable[Item], named: frozenset[Thing], clause: Clause) -> list[Item]:
        """Those of `items` that can be meant where a clause names these things."""
        items = [item for item in items if fits(item, named) and self._concerns(item, named)]
        for kind in {thing.kind for thing in clause.carried}:
            # What was named before counts only where it can still be the subject.
            meant = frozenset(thing for thing in clause.carried if thing.kind == kind)
            if any(item.things & meant and (not named or item.things & named) for item in items):
                items = [item for item in items if fits(item, meant)]
        return items

    def counts(self, source: Source) -> bool:
        if source.tool != "calculate":
            return True
        before = (s for s in self.sources if s.step.observed_at < source.step.observed_at)
        return is_sound(source, [s for s in before if self.counts(s)], self.hearsay)

    def _concerns(self, item: Item, named: frozenset[Thing]) -> bool:
        """Whether it is of one of these things, or of something that a result ties to them."""
        source = item.source
        if not named or item.things & named or source.tool == "calculate":
            return True
        family = source.trace_id, source.family
        if any(s.things & named for s in self.sources if (s.trace_id, s.family) == family):
            return True
        own = {thing for thing in item.things if thing.kind not in {"host", "region"}}
        return any(things & own and things & named for things in self._together)

    @cached_property
    def _together(self) -> set[frozenset[Thing]]:
        return {item.things for source in self.now for item in source.items}


def is_in(name: str, text: str) -> bool:
    """As a whole name: K4 is not in K42, nor web-1 in web-12. A path's folders count."""
    if name.startswith("/"):
        return bool(re.search(rf"(?<![a-z_/]){re.escape(name)}(?![\w-]|\.\w)", text))
    return bool(re.search(rf"(?<![^\W_])(?<!\w-){re.escape(name)}(?![^\W_]|-\w|\.\d)", text))


def fits(item: Item, things: frozenset[Thing]) -> bool:
    """Whether none of `things` is a rival of those that the item is true of."""
    shared = {thing.kind for thing in things} & {thing.kind for thing in item.things}
    return shared == {thing.kind for thing in things & item.things}
