"""Reading a question clause by clause, each in the light of what was said before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask, recall
from bot.reasoners.rules.choice import choose
from bot.reasoners.rules.follow_ups import repeat
from bot.reasoners.rules.reading import Mention, Reading
from bot.reasoners.rules.sequels import Sequel, related_records, sum_on_a_result
from bot.reasoners.rules.situation import Situation, placed
from bot.reasoners.rules.slots import Setting
from bot.reasoners.rules.vocabulary import Vocabulary
from bot.trace import Trace
from tools.cues import SCOPES, Weight


@dataclass
class Understanding:
    asks: list[Ask] = field(default_factory=list)
    sequels: list[Sequel] = field(default_factory=list)
    missed: list[Reading] = field(default_factory=list)
    """Clauses that ask for something, and that no tool suits."""
    repeats: bool = False
    """It asks the last question again."""


def understand(
    readings: Sequence[Reading],
    vocabulary: Vocabulary,
    history: Sequence[Trace],
    situation: Situation,
) -> Understanding:
    earlier = [recall(trace, vocabulary.specs) for trace in reversed(history)]
    earlier = [(first, followed) for first, followed in earlier if first]
    previous = earlier[0][0] if earlier else situation.asks
    said = [_mentions(asks) for question in earlier for asks in question]
    if situation.named or situation.asks:
        said.append([*_mentions(situation.asks), *situation.named])
    topic = situation.topic or (history[-1].question.text if history else "")
    found = Understanding()
    for reading in readings:
        setting = Setting(said, previous, _nearby(reading, readings), topic)
        asks = repeat(reading, previous, vocabulary.configured, alone=len(readings) == 1)
        found.repeats |= bool(asks)
        if not asks:
            for ask, sequels in map(related_records, choose(reading, vocabulary, setting)):
                asks.append(ask)
                found.sequels += sequels
        is_weak = not any(ask.signs.strong for ask in asks)
        if is_weak and (sequel := sum_on_a_result(reading, previous, vocabulary)):
            found.sequels.append(sequel)
            continue
        if not earlier and not reading.says(english.EVERY - {"any", "anything"}):
            asks = [placed(ask, situation) for ask in asks]
        if not asks and _wants_something(reading, vocabulary):
            found.missed.append(reading)
        places = [mention for mention in reading.mentions if mention.kind in SCOPES]
        if asks or reading.mentions:
            said = [_mentions(asks) + places if asks else reading.mentions, *said]
        found.asks += asks
        previous, topic = asks or previous, reading.typed
    return found


def _wants_something(reading: Reading, vocabulary: Vocabulary) -> bool:
    """Unlike "any idea why?", which adds nothing to the clause before it."""
    cues = (cue for spec in vocabulary.specs for intent in spec.intents for cue in intent.cues)
    has_a_subject = reading.unknown(reading.recognised) or any(map(reading.find, cues))
    return reading.is_question and bool(has_a_subject)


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
