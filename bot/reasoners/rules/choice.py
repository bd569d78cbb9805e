"""Which intents a clause expresses."""

from collections.abc import Sequence
from dataclasses import replace

from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask
from bot.reasoners.rules.reading import Reading
from bot.reasoners.rules.slots import Setting, fill
from bot.reasoners.rules.vocabulary import Vocabulary
from tools.base import Spec
from tools.cues import ALL, CLAUSE, SCOPES, Intent, Weight

CUE, KEY, HINT, ENOUGH = 3, 2, 1, 3

Tokens = frozenset[int]


def choose(
    reading: Reading, specs: Sequence[Spec], vocabulary: Vocabulary, setting: Setting
) -> list[Ask]:
    """Take the intent that explains most of the clause, then see what is left over."""
    named = any(m.catalogued for m in reading.mentions)
    if reading.is_elsewhere and not named and not reading.says(english.TRADE):
        return []
    blank = [Ask(spec, i, {}, reading=reading) for spec in specs for i in spec.intents]
    chosen: list[Ask] = []
    used = Tokens()
    while True:
        filled = filter(None, (fill(ask, reading, vocabulary, setting, used) for ask in blank))
        scored = filter(None, (_score(ask, reading, setting, used) for ask in filled))
        asks = [a for a in scored if not a.used <= used and _convinces(a, reading, setting, used)]
        if not asks:
            return chosen
        chosen.append(max(asks, key=lambda ask: ask.score))
        # Its own words are spent too: in "workers on the queue", no service is meant.
        own = (*chosen[-1].intent.cues, *chosen[-1].intent.hints)
        used = used.union(chosen[-1].used, *(at for word in own for at in reading.find(word)))


def _score(ask: Ask, reading: Reading, setting: Setting, used: Tokens) -> Ask | None:
    intent = ask.intent
    # A word inside a name, or that is somebody's configured name, is not also a cue.
    sure = [mention for mention in reading.mentions if mention.weight == Weight.SURE]
    spent = used.union(ask.used, *(mention.at for mention in sure))

    def find(phrases: Sequence[str]) -> set[Tokens]:
        return {at for phrase in phrases for at in reading.find(phrase) if not at <= spent}

    cues, keys = Tokens().union(*find(intent.cues)), find(intent.keys)
    if (intent.keys and not keys) or (
        intent.cue_needed and not (cues or _asked_before(intent, setting))
    ):
        return None
    strong = cues.union(*keys)
    hints = {at for at in find(intent.hints) if not at & strong}
    agreeing = len(hints) + max(len(cues) - 1, 0) + max(len(keys) - 1, 0)
    score: float = CUE * bool(cues) + KEY * bool(keys) + HINT * min(agreeing, 3)
    for first, *others in ask.slots.values():
        if first.recalled:
            score += 0.5 if reading.has_pronoun else 0.1 if first.kind in SCOPES else -0.1
        else:
            score += max(0.5 if m.at & used else m.weight for m in (first, *others))
    if setting.follows(ask):
        score += 0.75 if reading.refers_back else 0.25
    elif not cues and not ask.stated:
        score -= HINT  # nothing here or before points at this tool
    # A tool that cannot look where the clause says is probably not the one meant.
    places = [
        m
        for m in (*sure, *(() if cues and len(strong) > 1 else setting.nearby))
        if m.kind in SCOPES and not m.at & ask.used
    ]
    kinds = set(intent.slots.values())
    if reading.has_pronoun and setting.mentions:
        places += [m for m in setting.mentions[0] if m.kind in SCOPES]
    if places and kinds & SCOPES and not kinds & {place.kind for place in places}:
        score -= KEY
    return replace(
        ask, score=score, cued=strong.union(*hints), strong=bool(strong), has_cue=bool(cues)
    )


def _asked_before(intent: Intent, setting: Setting) -> bool:
    """After "free memory?", "who is using it?" need not say memory again."""
    return any(set(intent.cues) & set(earlier.intent.cues) for earlier in setting.previous)


def _convinces(ask: Ask, reading: Reading, setting: Setting, used: Tokens) -> bool:
    """Weak signs do only when the clause holds nothing else: no answer beats a wrong one."""
    about = ask.intent.about
    subjects = [
        m for m in ask.mentions if m.kind not in SCOPES or (m.kind == about and m.value != ALL)
    ]
    named = [mention for mention in subjects if mention.at and not mention.at & used]
    recalled = any(mention.recalled for mention in subjects)
    follows = setting.follows(ask)
    if ask.intent.continues and not (named or follows):
        return False
    # A key alone needs something to be about, that no other tool has just been asked about.
    claimed = any(earlier.strong for earlier in setting.previous)
    own = any(mention.at or not claimed for mention in ask.mentions)
    if ask.intent.keys and not (ask.has_cue or follows or own or len(ask.cued) > 1):
        return False
    if any(mention.kind == CLAUSE for mention in subjects):
        return ask.score >= ENOUGH  # a search is made of unknown words

    # A name shows that the subject is ours. A lone cue among strange words does not.
    strangers = len(reading.unknown(ask.used | used | reading.recognised))
    guessed = ask.intent.slots.get(ask.intent.guesses)
    likely = any(m.weight > Weight.LOOSE and m.kind != guessed for m in ask.stated)
    anchored = bool(likely or reading.recognised or setting.nearby)
    if anchored and (ask.strong or not recalled):
        tolerated = ask.score + 1
    else:
        tolerated = 1 + (ask.score > CUE + HINT) + reading.says(english.TRADE)
    if not ask.cued and len(ask.stated) == 1 and ask.stated[0].value.isalpha():
        # A name alone may be an everyday word.
        tolerated = 1 + (not ask.intent.needs) + 2 * reading.says(english.TRADE)

    pointed = any(m.weight > Weight.LOOSE and (ask.cued or m.kind not in SCOPES) for m in named)
    if ask.score >= ENOUGH and (ask.strong or pointed) and strangers <= tolerated:
        adds = named and (ask.cued or any(mention.catalogued for mention in named))
        return not used or ask.has_cue or bool(adds)
    if used or strangers > (ask.strong and anchored):
        return False
    carries_on = recalled and (reading.has_pronoun or follows or setting.nearby)
    hinted = carries_on or len(ask.cued) > 1 or (ask.strong and (follows or anchored))
    return bool(named or (ask.cued and hinted))
