"""Which intents a clause expresses."""

from collections.abc import Iterator
from dataclasses import replace

from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask
from bot.reasoners.rules.candidate import Candidate
from bot.reasoners.rules.reading import Reading, Tokens
from bot.reasoners.rules.scoring import find_signs
from bot.reasoners.rules.slots import Setting, fill
from bot.reasoners.rules.vocabulary import Vocabulary


def choose(reading: Reading, vocabulary: Vocabulary, setting: Setting) -> list[Ask]:
    """Take the intent that explains most of the clause, then see what is left over."""
    named = any(mention.catalogued for mention in reading.mentions)
    if reading.is_elsewhere and not named and not reading.says(english.TRADE):
        return []
    chosen: list[Ask] = []
    used = Tokens()
    while meant := [c for c in _candidates(reading, vocabulary, setting, used) if c.is_meant()]:
        best = max(meant, key=lambda candidate: candidate.score).ask
        chosen.append(best)
        # All its words are spent, even as names: in "workers on the queue", no service is meant.
        own = (*best.intent.cues, *best.intent.hints)
        used = used.union(best.used, *(at for word in own for at in reading.find(word)))
    return chosen


def _candidates(
    reading: Reading, vocabulary: Vocabulary, setting: Setting, used: Tokens
) -> Iterator[Candidate]:
    for spec in vocabulary.specs:
        for intent in spec.intents:
            blank = Ask(spec, intent, {}, reading=reading)
            if ask := fill(blank, reading, vocabulary, setting, used):
                ask = replace(ask, signs=find_signs(ask, reading, used))
                yield Candidate(ask, reading, setting, used)
