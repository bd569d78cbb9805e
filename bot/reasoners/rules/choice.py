"""Which intents a clause expresses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask, Slots, distinct
from bot.reasoners.rules.reading import Mention, Reading, Vocabulary
from tools.base import Spec
from tools.cues import ALL, CLAUSE, SCOPES, Weight
from tools.phrases import clip

CUE, KEY, HINT, ENOUGH = 3, 2, 1, 3


@dataclass(frozen=True)
class Setting:
    """What was said before a clause."""

    mentions: Sequence[Sequence[Mention]]
    """For each earlier clause or question, the latest first."""
    previous: Sequence[Ask]
    nearby: Sequence[Mention] = ()
    """What the rest of this question names for sure."""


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
            if (slots := _fill(Ask(spec, intent, {}), reading, vocabulary, setting, used))
            is not None
        ]
        asks = [a for a in asks if not a.used <= used and _convinces(a, reading, setting, used)]
        if not asks:
            return chosen
        chosen.append(max(asks, key=lambda ask: ask.score))
        used |= chosen[-1].used


def _fill(
    ask: Ask, reading: Reading, vocabulary: Vocabulary, setting: Setting, used: frozenset[int]
) -> Slots | None:
    intent = ask.intent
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
        found = found or _implied(kind, ask, reading, setting, needed=needed)
        if not found and needed and slot != intent.needs[-1]:
            # "Where is A1?" names no lookup: try those that there are.
            found = [Mention(kind, n.value, 0) for n in vocabulary.configured if n.kind == kind]
        if found:
            slots[slot] = distinct(found)
        elif needed:
            return None
    return slots


def _implied(
    kind: str, ask: Ask, reading: Reading, setting: Setting, *, needed: bool
) -> list[Mention]:
    """What a clause leaves out because it has been said: here, or earlier in the thread."""
    same_tool = any(earlier.spec is ask.spec for earlier in setting.previous)
    goes_on = (kind in SCOPES or same_tool) and (
        reading.refers_back or not reading.says(english.EVERY)
    )
    sources = [setting.nearby]
    if needed or reading.has_pronoun or ask.intent.continues or goes_on:
        latest = setting.mentions if needed else setting.mentions[:1]
        sources = (
            [*latest[:1], *sources, *latest[1:]] if reading.has_pronoun else [*sources, *latest]
        )
    for mentions in sources:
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
    extra = len(hints) + max(len(frozenset[int]().union(*cues)) - 1, 0) + max(len(keys) - 1, 0)
    score: float = CUE * bool(cues) + KEY * bool(keys) + HINT * min(extra, 3)
    for found in ask.slots.values():
        if found[0].recalled:
            score += 0.5 if reading.has_pronoun else 0.1 if found[0].kind in SCOPES else -0.1
        else:
            score += max(0.5 if m.at & used else m.weight for m in found)
    if any(earlier.spec is ask.spec for earlier in setting.previous):
        score += 0.75 if reading.refers_back else 0.25
    return replace(
        ask, score=score, cued=strong.union(*hints), strong=bool(strong), asked=reading.is_question
    )


def _convinces(ask: Ask, reading: Reading, setting: Setting, used: frozenset[int]) -> bool:
    """Weak signs do only when the clause holds nothing else: no answer beats a wrong one."""
    intent = ask.intent
    subjects = [
        m
        for m in ask.mentions
        if m.kind not in SCOPES or (m.kind == intent.about and m.value != ALL)
    ]
    named = [m for m in subjects if m.at and not m.at & used]
    follows = any(earlier.spec is ask.spec for earlier in setting.previous)
    if intent.continues and not (named or follows):
        return False
    if ask.strong and any(m.kind == CLAUSE for m in subjects):
        return ask.score >= ENOUGH  # a search is made of unknown words
    strangers = len(reading.unknown(ask.used | used | reading.recognised))
    cued = any(at <= ask.cued for cue in intent.cues for at in reading.find(cue))
    sure = any(
        m.weight == Weight.SURE or (m.weight > 1 and (ask.cued or m.kind not in SCOPES))
        for m in named
    )
    # A name shows that the subject is ours. A lone cue among strange words does not.
    anchored = (
        reading.recognised or setting.nearby or any(m.at and m.weight > 1 for m in ask.mentions)
    )
    tolerated = (
        ask.score + 1 if anchored else 1 + (ask.score > CUE + HINT) + reading.says(english.TRADE)
    )
    if not ask.strong and any(m.recalled and m.kind not in SCOPES for m in subjects):
        tolerated = 1
    if ask.score >= ENOUGH and (cued or sure or ask.strong) and strangers <= tolerated:
        return not used or cued or bool(named and (ask.cued or any(m.catalogued for m in named)))
    if used or strangers > bool(ask.strong and anchored):
        return False
    recalled = any(m.recalled for m in subjects) and (
        reading.has_pronoun or follows or setting.nearby
    )
    return bool(named) or bool(
        ask.cued and (recalled or len(ask.cued) > 1 or (ask.strong and (follows or anchored)))
    )
