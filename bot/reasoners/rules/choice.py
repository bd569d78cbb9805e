"""Which intents a clause expresses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.reasoners.rules.asks import Ask, Slots, distinct
from bot.reasoners.rules.reading import Mention, Reading, Vocabulary
from tools.base import Spec
from tools.cues import CLAUSE, SCOPES, Intent, Weight
from tools.phrases import clip

CUE, KEY, HINT, ENOUGH = 3, 2, 1, 3


@dataclass(frozen=True)
class Setting:
    """What was said before a clause."""

    mentions: Sequence[Sequence[Mention]]
    """For each earlier clause or question, the latest first."""
    previous: Sequence[Ask]
    same_question: bool


def choose(
    reading: Reading, specs: Sequence[Spec], vocabulary: Vocabulary, setting: Setting
) -> list[Ask]:
    """Take the intent that explains most of the clause, then see what is left over."""
    chosen: list[Ask] = []
    used: frozenset[int] = frozenset()
    while True:
        asks = [
            _score(Ask(spec, intent, slots), reading, used, setting)
            for spec in specs
            for intent in spec.intents
            if (slots := _fill(intent, reading, vocabulary, setting, used)) is not None
        ]
        asks = [a for a in asks if not a.used <= used and _convinces(a, reading, setting, used)]
        if not asks:
            return chosen
        chosen.append(max(asks, key=lambda ask: ask.score))
        used |= chosen[-1].used


def _fill(
    intent: Intent, reading: Reading, vocabulary: Vocabulary, setting: Setting, used: frozenset[int]
) -> Slots | None:
    slots: Slots = {}
    for slot, kind in intent.slots.items():
        if kind == CLAUSE:
            slots[slot] = [Mention(kind, clip(reading.typed, 250), 0)]
            continue
        taken = {index for found in slots.values() for m in found for index in m.at}
        rivals = [m for m in reading.mentions if m.kind != kind and m.kind in intent.slots.values()]
        here = [
            m
            for m in reading.mentions
            if m.kind == kind
            and not m.at & taken
            and not any(other.at & m.at and other.weight > m.weight for other in rivals)
        ]
        needed = slot in intent.needs
        if kind not in SCOPES:
            here = [m for m in here if not m.at & used] or [
                m for m in here if needed or m.weight > 1
            ]
        surest = min(max((m.weight for m in here), default=0), Weight.LIKELY)
        found = [m for m in here if m.weight >= surest or m.catalogued]
        carried = reading.refers_back or setting.same_question
        if not found and (
            needed or reading.has_pronoun or intent.continues or (carried and kind in SCOPES)
        ):
            found = _remembered(kind, setting.mentions if needed else setting.mentions[:1])
        if not found and needed and slot != intent.needs[-1]:
            # "Where is A1?" names no lookup: try those that there are.
            found = [Mention(kind, n.value, 0) for n in vocabulary.configured if n.kind == kind]
        if found:
            slots[slot] = distinct(found)
        elif needed:
            return None
    return slots


def _remembered(kind: str, earlier: Sequence[Sequence[Mention]]) -> list[Mention]:
    for mentions in earlier:
        if found := [Mention(kind, m.value, 0, recalled=True) for m in mentions if m.kind == kind]:
            return found
    return []


def _score(ask: Ask, reading: Reading, used: frozenset[int], setting: Setting) -> Ask:
    intent = ask.intent
    # A word inside a name, or that is somebody's configured name, is not also a cue.
    spent = used | ask.used | {i for m in reading.mentions if m.weight == Weight.SURE for i in m.at}

    def find(phrases: Sequence[str]) -> set[frozenset[int]]:
        return {at for phrase in phrases for at in reading.find(phrase) if not at <= spent}

    cues, keys = find(intent.cues), find(intent.keys)
    if intent.keys and not keys:
        return replace(ask, slots={})
    strong = frozenset[int]().union(*cues, *keys)
    hints = {at for at in find(intent.hints) if not at & strong}
    # A longer cue is the more telling one.
    extra = len(hints) + max(len(frozenset[int]().union(*cues)) - 1, 0)
    score: float = CUE * bool(cues) + KEY * bool(keys) + HINT * min(extra, 3)
    for found in ask.slots.values():
        if found[0].recalled:
            score += 0.5 if reading.has_pronoun else -0.1
        else:
            score += max(0.5 if m.at & used else m.weight for m in found)
    if reading.refers_back and any(earlier.spec is ask.spec for earlier in setting.previous):
        score += 0.25
    return replace(ask, score=score, cued=strong.union(*hints), strong=bool(strong))


def _convinces(ask: Ask, reading: Reading, setting: Setting, used: frozenset[int]) -> bool:
    """Weak signs do only when the clause holds nothing else: no answer beats a wrong one."""
    intent = ask.intent
    subjects = [m for m in ask.mentions if m.kind not in SCOPES or m.kind == intent.about]
    named = [m for m in subjects if m.at and not m.at & used]
    follows = any(earlier.spec is ask.spec for earlier in setting.previous)
    if intent.continues and not (named or follows):
        return False
    if ask.strong and any(m.kind == CLAUSE for m in subjects):
        return ask.score >= ENOUGH  # a search is made of unknown words
    strangers = len(reading.unknown(ask.used | used | reading.recognised))
    cued = any(at <= ask.cued for cue in intent.cues for at in reading.find(cue))
    # Two likely names are only a guess, unless a cue or a hint agrees.
    sure = any(m.weight == Weight.SURE or (m.weight == Weight.LIKELY and ask.cued) for m in named)
    sure = sure or any(m.weight == Weight.LIKELY and m.kind not in SCOPES for m in named)
    if ask.score >= ENOUGH and (cued or sure) and strangers <= ask.score - 1:
        return not used or cued or bool(named and (ask.cued or any(m.catalogued for m in named)))
    if used or strangers:
        return False
    recalled = reading.has_pronoun and any(m.recalled for m in ask.mentions)
    return bool(named) or (
        bool(ask.cued) and (recalled or len(ask.cued) > 1 or (ask.strong and follows))
    )
