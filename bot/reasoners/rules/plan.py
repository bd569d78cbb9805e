"""From a question to its first calls."""

from dataclasses import dataclass, field

from bot.reasoners.base import Brief
from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask, recall
from bot.reasoners.rules.choice import ENOUGH, Setting, choose
from bot.reasoners.rules.follow_ups import repeat
from bot.reasoners.rules.reading import Mention, Reading, Vocabulary
from bot.reasoners.rules.text import asks_for_change, clauses
from bot.trace import Call
from tools.phrases import clip

MAX_CLAUSES = 40
MAX_CLAUSE = 500
MAX_CALLS = 50


@dataclass
class Plan:
    calls: list[Call] = field(default_factory=list)
    unanswered: list[str] = field(default_factory=list)
    """Parts of the question that no tool suits."""
    changes: list[str] = field(default_factory=list)
    """Parts that ask for something to be changed."""


def make_plan(question: str, brief: Brief) -> Plan:
    specs = [*brief.tools, *brief.forbidden]
    vocabulary = Vocabulary(specs, brief.discovered)
    earlier = [asks for trace in reversed(brief.history) if (asks := recall(trace, specs))]
    previous = earlier[0] if earlier else []
    said = [_mentions(asks) for asks in earlier]
    plan = Plan()
    chosen: list[Ask] = []
    parts = clauses(question)
    for index, clause in enumerate(parts[:MAX_CLAUSES]):
        if asks_for_change(clause):
            plan.changes.append(clause)
            continue
        reading = Reading(clip(clause, MAX_CLAUSE), vocabulary)
        setting = Setting(said, previous, same_question=index > 0)
        asks = repeat(reading, previous, alone=len(parts) == 1)
        asks = asks or choose(reading, specs, vocabulary, setting)
        if (
            not asks
            and reading.says(english.QUESTION_WORDS)
            and reading.unknown(reading.recognised)
        ):
            plan.unanswered.append(clip(clause, 120))
        chosen += asks
        previous = asks or previous
        said = [_mentions(asks) + reading.mentions, *said] if asks or reading.mentions else said
    if len(parts) > MAX_CLAUSES:
        plan.unanswered.append(f"everything after the first {MAX_CLAUSES} sentences")
    for call in (call for ask in _essential(chosen) for call in ask.calls()):
        if len(plan.calls) < MAX_CALLS and not any(made.covers(call) for made in plan.calls):
            plan.calls.append(call)
    return plan


def _mentions(asks: list[Ask]) -> list[Mention]:
    return [mention for ask in asks for mention in ask.mentions]


def _essential(asks: list[Ask]) -> list[Ask]:
    """In "web-2 is alerting. Is its disk full?", the first clause only says where to look."""

    def sets_the_scene(ask: Ask) -> bool:
        values = {mention.value for mention in ask.mentions}
        reused = {
            m.value for other in asks if other is not ask for m in other.mentions if m.recalled
        }
        return bool(values) and values <= reused and not ask.cued and ask.score <= ENOUGH

    return [ask for ask in asks if not sets_the_scene(ask)]
