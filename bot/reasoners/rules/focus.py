"""What a thread has just found. After "any disk above 80%?", "it" is the one that was."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.reasoners.rules import english
from bot.reasoners.rules.asks import Ask, distinct
from bot.reasoners.rules.faults import faults_and_rest
from bot.reasoners.rules.reading import Mention, Reading
from bot.reasoners.rules.vocabulary import Vocabulary
from bot.trace import Trace
from tools.cues import ALL, SCOPES, THINGS, Name, Weight
from tools.phrases import clip

FAULTS = 12

Fault = list[Mention]
"""What one fault names: the things, and where they are."""


def faults_in(history: Sequence[Trace], vocabulary: Vocabulary) -> list[Fault]:
    """Those of the thread's latest answer that had any."""
    for trace in reversed(history):
        said = [fault for step in trace.steps for fault in faults_and_rest(step)[0]]
        said = [fault for fault in said if not fault.startswith("Could not")]  # nothing was found
        # What a log says is not the tool's own word.
        own = [clip(re.sub(r'"[^"]*"', "", fault), 300) for fault in said[:FAULTS]]
        if faults := [named for text in own if (named := _named(Reading(text, vocabulary)))]:
            return faults
    return []


def new_names(faults: Sequence[Fault]) -> list[Name]:
    """Once backup.service has been reported, "the backup" means it."""
    return [
        Name(mention.kind, mention.value, (mention.value.rpartition(".")[0],))
        for fault in faults
        for mention in fault
        if mention.weight == Weight.SURE and not mention.catalogued and "." in mention.value
    ]


def focused(ask: Ask, reading: Reading, faults: Sequence[Fault]) -> list[Ask]:
    """The ask, with what it leaves open taken from each fault that it could be about."""
    fitting = [fault for fault in faults if _agrees(ask, fault)]
    subjects = {(m.kind, m.value) for m in ask.mentions if m.kind in THINGS - SCOPES}
    about = [f for f in fitting if any((m.kind, m.value) in subjects for m in f)]
    if reading.says(english.EVERY) and not reading.points_back:
        about = []
    elif not about and not subjects and (ask.intent.digs or reading.points_back):
        takes = set(ask.intent.slots.values()) - SCOPES
        about = [fault for fault in fitting if any(m.kind in takes for m in fault)]
    means_the_place = reading.says(["there"]) or reading.points_at & SCOPES or not subjects
    if not about and reading.points_back and means_the_place:
        takes = set(ask.intent.slots.values()) & SCOPES
        is_plain = len(faults) == 1 or reading.points_at & takes  # each that could be "that host"
        about = [at for f in fitting if is_plain and (at := [m for m in f if m.kind in takes])]
    return [_filled(ask, fault) for fault in about] or [ask]


def _named(reading: Reading) -> Fault:
    found = [m for m in reading.mentions if m.kind in THINGS and m.weight > Weight.LOOSE]
    sure = [m for m in found if m.catalogued or m.weight == Weight.SURE or m.kind == "path"]
    return [replace(mention, at=frozenset(), recalled=True) for mention in distinct(sure)]


def _agrees(ask: Ask, fault: Fault) -> bool:
    for found in ask.slots.values():
        theirs = {mention.value for mention in fault if mention.kind == found[0].kind}
        if theirs and theirs.isdisjoint(m.value for m in found) and found[0].value != ALL:
            return False
    return True


def _filled(ask: Ask, fault: Fault) -> Ask:
    slots = {
        slot: found
        for slot, kind in ask.intent.slots.items()
        if all(m.recalled and m.value == ALL for m in ask.slots.get(slot, ()))
        if (found := [mention for mention in fault if mention.kind == kind])
    }
    return ask.with_slots(slots)
