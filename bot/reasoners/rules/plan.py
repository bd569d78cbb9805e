"""From a question to its first calls."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.reasoners.base import Brief
from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask, distinct, recall
from bot.reasoners.rules.choice import choose
from bot.reasoners.rules.follow_ups import repeat
from bot.reasoners.rules.reading import Mention, Reading
from bot.reasoners.rules.requests import asks_for_change
from bot.reasoners.rules.slots import SEARCH, Setting
from bot.reasoners.rules.text import clauses
from bot.reasoners.rules.vocabulary import Vocabulary
from bot.trace import Call
from tools.base import Spec
from tools.cues import CLAUSE, SCOPES, Weight
from tools.phrases import clip

MAX_CLAUSES = 40
MAX_CLAUSE = 500
MAX_CALLS = 50

_JOINT = re.compile(r",? (?:and|plus|also|&|\+) |, ")


@dataclass
class Plan:
    calls: list[Call] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """Parts of the question that no tool suits."""
    changes: list[str] = field(default_factory=list)
    """Parts that ask for something to be changed."""
    is_guess: bool = False
    """No tool was asked for. If the calls find nothing, no tool suits the question."""


def make_plan(question: str, brief: Brief) -> Plan:
    specs = [*brief.tools, *brief.forbidden]
    vocabulary = Vocabulary(specs, brief.discovered)
    parts = clauses(question)
    plan = Plan(changes=[part for part in parts if asks_for_change(part)])
    asked = [clip(part, MAX_CLAUSE) for part in parts[:MAX_CLAUSES] if part not in plan.changes]
    readings = [reading for part in asked for reading in _split(part, specs, vocabulary)]

    if len(readings) > 1 and not plan.changes and len(question) < MAX_CLAUSE:
        whole = Reading(" ".join(question.split()), vocabulary)
        if any(mention.made and len(mention.at) == len(whole.tokens) for mention in whole.mentions):
            readings = [whole]  # such as a sum whose figures stand in several clauses

    earlier = [asks for trace in reversed(brief.history) if (asks := recall(trace, specs))]
    previous = earlier[0] if earlier else []
    said = [_mentions(asks) for asks in earlier]
    topic = brief.history[-1].question.text if brief.history else ""
    chosen: list[Ask] = []
    for reading in readings:
        setting = Setting(said, previous, _nearby(reading, readings), topic)
        asks = repeat(reading, previous, vocabulary.configured, alone=len(parts) == 1)
        asks = asks or choose(reading, specs, vocabulary, setting)
        if not asks and reading.is_question and reading.unknown(reading.recognised):
            plan.unanswered.append(clip(reading.typed, 120))
        chosen += asks
        previous = asks or previous
        places = [mention for mention in reading.mentions if mention.kind in SCOPES]
        if asks or reading.mentions:
            said = [_mentions(asks) + places if asks else reading.mentions, *said]
        topic = reading.typed
    if not chosen and not plan.changes:
        # Its gap stays in `unanswered`: a look at what it names may not be what was asked.
        chosen = _about(readings, specs)
    about_operations = any(r.says(english.TRADE) and r.is_question for r in readings)
    if not chosen and not plan.changes and about_operations:
        chosen = _last_resort(question, specs)
        plan.is_guess = bool(chosen)
        plan.unanswered = [] if chosen else plan.unanswered
    if len(parts) > MAX_CLAUSES:
        plan.unanswered.append(f"everything after the first {MAX_CLAUSES} sentences")
    for call in (call for ask in chosen if not _is_spare(ask, chosen) for call in ask.calls()):
        if len(plan.calls) < MAX_CALLS and not any(made.covers(call) for made in plan.calls):
            plan.calls.append(call)
    return plan


def _split(clause: str, specs: Sequence[Spec], vocabulary: Vocabulary) -> list[Reading]:
    """Part at an "and" only if each side asks for something by itself."""

    def stands_alone(text: str) -> bool:
        asks = choose(Reading(text, vocabulary), specs, vocabulary, Setting())
        return any(ask.strong or len(ask.used) > 1 for ask in asks)

    for joint in list(_JOINT.finditer(clause))[:4]:
        left, right = clause[: joint.start()], clause[joint.end() :]
        whole = Reading(clause, vocabulary)
        edge = sum(token.start < joint.start() for token in whole.tokens)
        before = {m.kind for m in whole.mentions if edge - 1 in m.at}
        after = {m.kind for m in whole.mentions if min(m.at, default=0) in {edge, edge + 1}}
        in_a_list = before & after or (left[-1:].isdigit() and right[:1].isdigit())
        if not in_a_list and stands_alone(left) and stands_alone(right):
            return [Reading(left, vocabulary), *_split(right, specs, vocabulary)]
    return [Reading(clause, vocabulary)]


def _about(readings: Sequence[Reading], specs: Sequence[Spec]) -> list[Ask]:
    """The general look at a host or the like, when its name is all that was understood."""
    named = [m for reading in readings for m in reading.mentions if m.weight == Weight.SURE]
    return [
        Ask(spec, intent, {slot: found})
        for spec in specs
        for intent in spec.intents
        for slot, kind in intent.slots.items()
        if kind == intent.about and (found := distinct([m for m in named if m.kind == kind]))
    ]


def _last_resort(question: str, specs: Sequence[Spec]) -> list[Ask]:
    return [
        Ask(
            spec,
            intent,
            {
                slot: [Mention(CLAUSE, clip(" ".join(question.split()), SEARCH), 0)]
                for slot in intent.slots
            },
        )
        for spec in specs
        for intent in spec.intents
        if intent.last_resort
    ]


def _nearby(reading: Reading, readings: Sequence[Reading]) -> list[Mention]:
    """For each kind, the names in the nearest other clause that has any, earlier ones first."""
    index = readings.index(reading)
    found: list[Mention] = []
    for other in [*reversed(readings[:index]), *readings[index + 1 :]]:
        kinds = {mention.kind for mention in found}
        found += [m for m in other.mentions if m.weight > Weight.LOOSE and m.kind not in kinds]
    return found


def _mentions(asks: list[Ask]) -> list[Mention]:
    return [mention for ask in asks for mention in ask.mentions]


def _is_spare(ask: Ask, asks: Sequence[Ask]) -> bool:
    """Whether it only sets the scene for another: "web-2 paged me. Is its disk full?"."""
    return any(_gives_way(ask, other) for other in asks if other is not ask)


def _gives_way(ask: Ask, other: Ask) -> bool:
    if ask.reading is None or other.reading is None:
        return False
    values, theirs = ({mention.value for mention in each.mentions} for each in (ask, other))
    if other.intent is ask.intent and set(ask.slots) < set(other.slots) and values <= theirs:
        return True
    apart = other.reading is not ask.reading
    if apart and ask.reading.is_question:
        return False
    subjects = {m.value for m in ask.mentions if m.kind not in SCOPES}
    if other.cued and not ask.cued and (subjects or values) & theirs:
        return True
    if not (apart and other.strong) or other.reading.is_remark:
        return False
    stated = [mention for mention in ask.mentions if mention.at]
    if not ask.reading.is_remark:
        return not (ask.strong or stated)
    if ask.strong:  # the tool's general check, beside a sharper one
        return ask.intent is ask.spec.intents[0] and other.spec is ask.spec and values <= theirs
    return not any(m.catalogued and m.value in subjects - theirs for m in stated)
