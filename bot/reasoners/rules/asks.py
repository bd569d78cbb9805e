"""An intent with its arguments filled: the step between words and calls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product

from bot.reasoners.rules.reading import Mention, Reading, Tokens, tokens_of
from bot.trace import Call, Trace
from tools.base import Spec
from tools.cues import Intent

COMBINATIONS = 400

Slots = dict[str, list[Mention]]


@dataclass(frozen=True)
class Signs:
    """Where an intent's words stand in a clause."""

    cues: Tokens = frozenset()
    keys: frozenset[Tokens] = frozenset()
    hints: frozenset[Tokens] = frozenset()

    @property
    def strong(self) -> Tokens:
        return self.cues.union(*self.keys)

    @property
    def tokens(self) -> Tokens:
        return self.strong.union(*self.hints)


@dataclass(frozen=True)
class Ask:
    spec: Spec
    intent: Intent
    slots: Slots
    signs: Signs = field(default_factory=Signs)
    reading: Reading | None = None
    """The clause that it comes from, unless that is in an earlier question."""

    @property
    def mentions(self) -> list[Mention]:
        return [mention for found in self.slots.values() for mention in found]

    @property
    def stated(self) -> list[Mention]:
        """Those that stand in the clause itself."""
        return [mention for mention in self.mentions if mention.at]

    @property
    def used(self) -> Tokens:
        return self.signs.tokens | tokens_of(self.mentions)

    def with_slots(self, slots: Slots) -> "Ask":
        return replace(self, slots={**self.slots, **slots})

    def calls(self) -> Iterator[Call]:
        for chosen in islice(product(*self.slots.values()), COMBINATIONS):
            if _belong_together(chosen, list(self.slots.values())):
                values = {slot: m.value for slot, m in zip(self.slots, chosen, strict=True)}
                args = {**self.intent.args, **values}
                yield Call(tool=self.spec.name, args={**args}, decision=self.intent.decision)


def recall(trace: Trace, specs: Sequence[Spec]) -> list[Ask]:
    """An earlier trace's first calls, as the asks that would make them."""
    leads = [lead for step in trace.steps for lead in step.observation.leads]
    asks = []
    for index, step in enumerate(trace.steps):
        call = step.call
        followed = index and any(call.covers(lead) for lead in leads)
        if followed or step.observation.status == "refused":
            continue
        fitting = [
            (spec, intent)
            for spec in specs
            for intent in spec.intents
            if spec.name == call.tool
            and intent.args.items() <= call.args.items()
            and set(intent.needs) <= set(call.args)
        ]
        if fitting:
            spec, intent = max(
                fitting, key=lambda f: (f[1].decision == call.decision, len(f[1].args))
            )
            slots = {
                slot: [Mention(kind, str(call.args[slot]), 0)]
                for slot, kind in intent.slots.items()
                if slot in call.args
            }
            asks.append(Ask(spec, intent, slots))
    return asks


def distinct(mentions: Sequence[Mention]) -> list[Mention]:
    return list({mention.value: mention for mention in mentions}.values())


def _belong_together(chosen: Sequence[Mention], slots: list[list[Mention]]) -> bool:
    """In "order A1 and invoice B2" each id goes with the name before it, not with both."""
    lists = [(m, found) for m, found in zip(chosen, slots, strict=True) if len(found) > 1 and m.at]
    if len(lists) != 2:
        return True
    (lead, leads), (item, items) = sorted(lists, key=lambda pair: min(pair[1][0].at))
    if min(items[0].at) > min(leads[-1].at):
        return True  # "a and b on x and y"
    return lead in [m for m in leads if min(m.at) <= min(item.at)][-1:]
