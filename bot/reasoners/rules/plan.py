"""From a question to its first calls."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from bot.reasoners.base import Brief
from bot.reasoners.rules import english
from bot.reasoners.rules.reading import Mention, Reading, Vocabulary, as_context
from bot.reasoners.rules.text import asks_for_change, clauses
from bot.trace import Call, Trace
from tools.base import Spec
from tools.cues import CLAUSE, SCOPES, Intent, Weight
from tools.phrases import clip

CUE, HINT, ENOUGH = 3, 1, 3
MAX_CLAUSES = 40
MAX_CLAUSE = 500
MAX_CALLS = 50

_WHAT_ABOUT = re.compile(r"(?:and|(?:and )?(?:what|how) about)\s+(?:the\s+)?(\S+)", re.IGNORECASE)


@dataclass
class Plan:
    calls: list[Call] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """Parts of the question that no tool suits."""
    changes: list[str] = field(default_factory=list)
    """Parts that ask for something to be changed."""


@dataclass(frozen=True)
class Ask:
    """An intent with its arguments filled."""

    spec: Spec
    intent: Intent
    slots: dict[str, list[Mention]]
    score: float = 0
    cued: frozenset[int] = frozenset()

    @property
    def mentions(self) -> list[Mention]:
        return [mention for found in self.slots.values() for mention in found]

    @property
    def used(self) -> frozenset[int]:
        return self.cued.union(*(mention.at for mention in self.mentions))

    def calls(self) -> Iterator[Call]:
        for chosen in product(*self.slots.values()):
            if _belong_together(chosen, list(self.slots.values())):
                values = {slot: m.value for slot, m in zip(self.slots, chosen, strict=True)}
                args = {**self.intent.args, **values}
                yield Call(tool=self.spec.name, args={**args}, decision=self.intent.decision)


def make_plan(question: str, brief: Brief) -> Plan:
    specs = [*brief.tools, *brief.forbidden]
    vocabulary = Vocabulary(specs, brief.discovered)
    earlier = [asks for trace in reversed(brief.history) if (asks := _recall(trace, specs))]
    previous = earlier[0] if earlier else []
    context = [[m for ask in asks for m in ask.mentions] for asks in earlier]
    plan = Plan()
    parts = clauses(question)
    for clause in parts[:MAX_CLAUSES]:
        if asks_for_change(clause):
            plan.changes.append(clause)
            continue
        reading = Reading(clip(clause, MAX_CLAUSE), vocabulary)
        first = clause is parts[0]
        asks = _repeat(reading, previous, alone=len(parts) == 1) or _choose(
            reading, specs, vocabulary, context, scoped=not first or _refers_back(reading)
        )
        if len(parts) > 1:  # beside other clauses, a bare name only sets the scene
            asks = [ask for ask in asks if ask.cued or ask.score >= ENOUGH or not ask.used]
        if asks:
            previous = asks
        elif reading.says(english.QUESTION_WORDS) and reading.unknown():
            plan.unanswered.append(clip(clause, 120))
        context.insert(0, [m for ask in asks for m in ask.mentions] or reading.mentions)
        for call in (call for ask in asks for call in ask.calls()):
            if len(plan.calls) < MAX_CALLS and not any(c.covers(call) for c in plan.calls):
                plan.calls.append(call)
    if len(parts) > MAX_CLAUSES:
        plan.unanswered.append(f"everything after the first {MAX_CLAUSES} sentences")
    return plan


def _choose(
    reading: Reading,
    specs: Sequence[Spec],
    vocabulary: Vocabulary,
    context: list[list[Mention]],
    *,
    scoped: bool,
) -> list[Ask]:
    """Take the intent that explains most of the clause, then see what is left over."""
    chosen: list[Ask] = []
    used: frozenset[int] = frozenset()
    while True:
        asks = [
            _score(spec, intent, slots, reading, used)
            for spec in specs
            for intent in spec.intents
            if (slots := _fill(intent, reading, vocabulary, context, used, scoped)) is not None
        ]
        asks = [ask for ask in asks if _is_convincing(ask, reading, first=not chosen)]
        best = max(asks, key=lambda ask: ask.score, default=None)
        if best is None or (best.used <= used and chosen):
            return chosen
        chosen.append(best)
        used |= best.used


def _fill(
    intent: Intent,
    reading: Reading,
    vocabulary: Vocabulary,
    context: list[list[Mention]],
    used: frozenset[int],
    scoped: bool,
) -> dict[str, list[Mention]] | None:
    slots: dict[str, list[Mention]] = {}
    taken: set[int] = set()
    for slot, kind in intent.slots.items():
        if kind == CLAUSE:
            slots[slot] = [Mention(kind, clip(reading.text, 250), 0)]
            continue
        here = [m for m in reading.mentions if m.kind == kind and not m.at & taken]
        here = [m for m in here if not m.at & used] or here
        surest = min(max((m.weight for m in here), default=0), Weight.LIKELY)
        found = [m for m in here if m.weight >= surest]
        needed = slot in intent.needs
        if not found and (needed or reading.says(english.PRONOUNS) or (scoped and kind in SCOPES)):
            found = _remembered(kind, context if needed else context[:1])
        if not found and needed and slot != intent.needs[-1]:
            # "Where is A1?" names no lookup: try those that there are.
            names = [name for name in vocabulary.configured if name.kind == kind]
            found = [Mention(kind, name.value, 0) for name in names]
        if found:
            slots[slot] = list({m.value: m for m in found}.values())
            taken.update(*(m.at for m in found))
        elif needed:
            return None
    return slots


def _remembered(kind: str, context: list[list[Mention]]) -> list[Mention]:
    for mentions in context:
        if found := [as_context(m) for m in mentions if m.kind == kind]:
            return found
    return []


def _score(
    spec: Spec,
    intent: Intent,
    slots: dict[str, list[Mention]],
    reading: Reading,
    used: frozenset[int],
) -> Ask:
    named = used.union(*(m.at for found in slots.values() for m in found))
    # A word that is somebody's configured name is not also a cue.
    named |= {i for m in reading.mentions if m.weight == Weight.SURE for i in m.at}
    cues = [at for cue in intent.cues for at in reading.find(cue) if not at <= named]
    named = named.union(*cues)
    hints = {at for hint in intent.hints for at in reading.find(hint) if not at & named}
    score: float = CUE * bool(cues) + HINT * min(len(hints) + max(len(cues) - 1, 0), 3)
    for found in slots.values():
        score += max(m.weight if not m.at & used else 0.5 for m in found)
        score += 0.5 * (not found[0].at and found[0].weight == 0 and reading.says(english.PRONOUNS))
    return Ask(spec, intent, slots, score, frozenset().union(*cues, *hints))


def _is_convincing(ask: Ask, reading: Reading, *, first: bool) -> bool:
    """Weak signs do only when the clause holds nothing else: no answer beats a wrong one."""
    strangers = len(reading.unknown(ask.used))
    subjects = [m for m in ask.mentions if m.kind not in SCOPES]
    if ask.score >= ENOUGH:
        cued = any(reading.find(cue) for cue in ask.intent.cues)
        anchored = cued or any(m.at and m.weight > Weight.LOOSE for m in subjects)
        if anchored and strangers <= ask.score - 1:
            return True
    if not first or strangers:
        return False
    named = any(m.at or (m.weight == 0 and ask.cued) for m in subjects)
    meant = any(m.at for m in ask.mentions) or reading.says(english.PRONOUNS)
    return (meant and (named or ask.score >= ENOUGH)) or len(ask.cued) > 1


def _refers_back(reading: Reading) -> bool:
    return reading.says(english.PRONOUNS) or bool(
        re.match(r"\W*(and|also|what about|how about)\b", reading.text, re.IGNORECASE)
    )


def _repeat(reading: Reading, previous: list[Ask], *, alone: bool) -> list[Ask]:
    """ "And now?" and "what about A2?" ask the last question again, with what is new put in."""
    mentioned = frozenset[int]().union(*(m.at for m in reading.mentions))
    others = [t.word for i, t in enumerate(reading.tokens) if i not in mentioned]
    if not previous:
        return []
    if not all(word in english.COMMON | english.AGAIN for word in others):
        ask = previous[0]
        match = _WHAT_ABOUT.fullmatch(reading.text)
        if not (match and ask.intent.needs and reading.unknown()):
            return []
        slot = ask.intent.needs[-1]
        new = [Mention(ask.intent.slots[slot], match[1], Weight.LOOSE)]
        return [Ask(ask.spec, ask.intent, {**ask.slots, slot: new})]
    if not reading.mentions:
        return previous if alone and reading.says(english.AGAIN) else []
    repeated = []
    for ask in previous:
        slots = {
            slot: found
            for slot, kind in ask.intent.slots.items()
            if (found := list({m.value: m for m in reading.mentions if m.kind == kind}.values()))
        }
        if Ask(ask.spec, ask.intent, slots).used == mentioned and slots:
            slots = _one_slot_each(slots)
            repeated.append(Ask(ask.spec, ask.intent, {**ask.slots, **slots}))
    return repeated if _refers_back(reading) or not others else []


def _one_slot_each(slots: dict[str, list[Mention]]) -> dict[str, list[Mention]]:
    """`web-2` could be a host or a service. The last slot, where hosts are, takes it."""
    taken: set[int] = set()
    kept = {}
    for slot, found in reversed(slots.items()):
        if free := [m for m in found if not m.at & taken]:
            kept[slot] = free
            taken.update(*(m.at for m in free))
    return kept


def _recall(trace: Trace, specs: Sequence[Spec]) -> list[Ask]:
    """An earlier trace's first calls, as the asks that would make them."""
    leads = [lead for step in trace.steps for lead in step.observation.leads]
    asks = []
    for step in trace.steps:
        call = step.call
        if step.observation.status == "refused" or any(call.covers(lead) for lead in leads):
            continue
        for spec, intent in ((s, i) for s in specs if s.name == call.tool for i in s.intents):
            if intent.args.items() <= call.args.items():
                slots = {
                    slot: [Mention(kind, str(call.args[slot]), 0)]
                    for slot, kind in intent.slots.items()
                    if slot in call.args
                }
                asks.append(Ask(spec, intent, slots))
                break
    return asks


def _belong_together(chosen: Sequence[Mention], slots: list[list[Mention]]) -> bool:
    """In "order A1 and invoice B2" each id goes with the name before it, not with both."""
    lists = [(m, found) for m, found in zip(chosen, slots, strict=True) if len(found) > 1 and m.at]
    if len(lists) != 2:
        return True
    (lead, leads), (item, items) = sorted(lists, key=lambda pair: min(pair[1][0].at))
    if min(items[0].at) > min(leads[-1].at):
        return True  # "a and b on x and y"
    return lead is [m for m in leads if min(m.at) <= min(item.at)][-1]
