"""From a question to its first calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.reasoners.base import Brief
from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask, distinct, recall
from bot.reasoners.rules.choice import choose
from bot.reasoners.rules.follow_ups import repeat
from bot.reasoners.rules.parts import read
from bot.reasoners.rules.reading import Mention, Reading
from bot.reasoners.rules.requests import asks_for_change
from bot.reasoners.rules.situation import Situation, affected, placed, read_situation
from bot.reasoners.rules.slots import SEARCH, Setting
from bot.reasoners.rules.spare import without_spare
from bot.reasoners.rules.text import clauses
from bot.reasoners.rules.vocabulary import Vocabulary
from bot.trace import Call, Trace
from tools.base import Spec
from tools.cues import CLAUSE, SCOPES, Weight
from tools.phrases import clip

MAX_CLAUSES = 16
MAX_CALLS = 50


@dataclass
class Plan:
    calls: list[Call] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """Parts of the question that no tool suits."""
    changes: list[str] = field(default_factory=list)
    """Parts that ask for something to be changed."""
    is_guess: bool = False
    """No tool was asked for. If the calls find nothing, no tool suits the question."""
    affected: list[str] = field(default_factory=list)
    """What an alert names."""
    wider: list[Call] = field(default_factory=list)
    """Each is made only if the first calls of its tool find nothing."""
    topic: str = ""
    """The earlier question that this one asks again. Its words say which leads matter."""


def make_plan(question: str, brief: Brief, context: str = "") -> Plan:
    """`context` is the alert or discussion that the question was asked under."""
    specs = [*brief.tools, *brief.forbidden]
    vocabulary = Vocabulary(specs, brief.discovered)
    parts = clauses(question)
    plan = Plan(changes=[part for part in parts if asks_for_change(part)])
    asked = [part for part in parts if part not in plan.changes]
    if len(asked) > MAX_CLAUSES:
        # In a long paste, the question comes first or last.
        plan.unanswered.append(f"the middle {len(asked) - MAX_CLAUSES} sentences")
        del asked[MAX_CLAUSES // 2 : -MAX_CLAUSES // 2]
    readings = read(asked, vocabulary)
    situation = read_situation(context, vocabulary, alert=False)
    chosen = _understand(readings, specs, vocabulary, brief.history, situation, plan)
    if not chosen and not plan.changes:
        # A gap stays in `unanswered`: a look at what it names may not be what was asked.
        chosen = _about([m for reading in readings for m in reading.mentions], specs)
        strange = [t for r in readings for t in r.unknown() if t.word not in english.INQUIRING]
        if not chosen and len(strange) <= 2 * any(reading.has_pronoun for reading in readings):
            chosen = situation.asks or _about(situation.named, specs)
            plan.unanswered = [] if chosen and not strange else plan.unanswered
        if not chosen and any(r.says(english.TRADE) and r.is_question for r in readings):
            chosen = _last_resort(question, specs)
            plan.is_guess = bool(chosen)
            plan.unanswered = [] if chosen else plan.unanswered
    return _with_calls(plan, chosen)


def plan_triage(alert: str, brief: Brief) -> Plan:
    """Nobody asked, so nothing in the alert is a request: check what it names, and its runbook."""
    specs = [*brief.tools, *brief.forbidden]
    situation = read_situation(alert, Vocabulary(specs, brief.discovered), alert=True)
    searchers = [spec for spec in specs if any(intent.last_resort for intent in spec.intents)]
    reading = [ask for ask in situation.asks if ask.spec in searchers]
    checks = [a for a in situation.asks if a not in reading] or _about(situation.named, specs)
    plan = Plan(affected=affected(situation))
    if not checks:
        plan.unanswered.append("what the alert reports")
    search = _last_resort(situation.topic, brief.tools) if situation.topic else []
    if situation.theme not in {"", situation.topic}:
        plan.wider = [c for ask in _last_resort(situation.theme, brief.tools) for c in ask.calls()]
    return _with_calls(plan, [*checks, *(reading or search)])


def _with_calls(plan: Plan, chosen: Sequence[Ask]) -> Plan:
    for call in (call for ask in without_spare(chosen) for call in ask.calls()):
        if len(plan.calls) < MAX_CALLS and not any(made.covers(call) for made in plan.calls):
            plan.calls.append(call)
    return plan


def _understand(
    readings: Sequence[Reading],
    specs: Sequence[Spec],
    vocabulary: Vocabulary,
    history: Sequence[Trace],
    situation: Situation,
    plan: Plan,
) -> list[Ask]:
    """Clause by clause, each in the light of those before it."""
    earlier = [asks for trace in reversed(history) if (asks := recall(trace, specs))]
    previous = earlier[0] if earlier else situation.asks
    said = [_mentions(asks) for asks in earlier]
    if situation.named or situation.asks:
        said.append([*_mentions(situation.asks), *situation.named])
    topic = situation.topic or (history[-1].question.text if history else "")
    chosen: list[Ask] = []
    for reading in readings:
        setting = Setting(said, previous, _nearby(reading, readings), topic)
        asks = repeat(reading, previous, vocabulary.configured, alone=len(readings) == 1)
        if asks and history:
            plan.topic = history[-1].topic or history[-1].question.text
        asks = asks or choose(reading, vocabulary, setting)
        if not earlier and not reading.says(english.EVERY - {"any", "anything"}):
            asks = [placed(ask, situation) for ask in asks]
        if not asks and reading.is_question and reading.unknown(reading.recognised):
            plan.unanswered.append(f'"{clip(reading.typed, 120)}"')
        places = [mention for mention in reading.mentions if mention.kind in SCOPES]
        if asks or reading.mentions:
            said = [_mentions(asks) + places if asks else reading.mentions, *said]
        chosen += asks
        previous, topic = asks or previous, reading.typed
    return chosen


def _about(mentions: Sequence[Mention], specs: Sequence[Spec]) -> list[Ask]:
    """The general look at a host or the like, when its name is all that was understood."""
    named = [mention for mention in mentions if mention.weight == Weight.SURE]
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
