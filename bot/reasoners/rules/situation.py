"""What an alert or a discussion is about.

Such text is not a question: it is full of labels, links and prose that no tool knows. So each line
is boiled down to the words that tools do know, and that is read as a question would be.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from bot.reasoners.rules.asks import Ask, distinct
from bot.reasoners.rules.choice import choose
from bot.reasoners.rules.reading import Mention, Reading
from bot.reasoners.rules.slots import Setting
from bot.reasoners.rules.vocabulary import Vocabulary
from tools.base import Spec
from tools.cues import CLAUSE, SCOPES, Weight
from tools.phrases import clip

LINES = 24
ASKS = 4

_LINK = re.compile(r"\bhttps?://\S+")
_HUMPS = re.compile(r"(?<![\w/.:-])[A-Z]\w*(?![\w/-]|\.\w)|(?<![\w/.:-])[a-z]+(?:_[a-z]+)+\b")
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z][a-z]|[A-Z]{3})|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|_")
_NOISE = re.compile(
    r"\b(?:(?:firing|resolved):\d+|firing|(?:re-)?triggered|critical|warn(?:ing)?|p\d|alerts?|"
    r"cloudwatch alarm|account: \d+|alarm state:? \w+|threshold crossed)\b|#\d+\b(?=:)",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(?<![\w/-])([a-z_]{2,30}) ?[=:] ?\"?([\w/][\w./@-]*)(?::\d+)?", re.IGNORECASE)
_PORT = re.compile(r"(?<![\w./:-])([a-z\d][\w.-]*):\d{4,5}\b", re.IGNORECASE)
# How a person would say what a label says. Labels about the alert itself say nothing.
_SAID = {
    **dict.fromkeys(("instance", "host", "hostname", "node", "nodename"), "on host {}"),
    **dict.fromkeys(("service", "unit"), "service {}"),
    **dict.fromkeys(("queue", "queue_name", "queuename"), "the {} queue"),
    **dict.fromkeys(("job", "severity", "priority", "team", "device", "fstype"), ""),
    **dict.fromkeys(("grafana_folder", "env", "environment", "urgency", "value"), ""),
}


@dataclass(frozen=True)
class Situation:
    asks: list[Ask] = field(default_factory=list)
    named: list[Mention] = field(default_factory=list)
    topic: str = ""
    """Its subject in a few words, for a search."""


def read_situation(
    context: str, specs: Sequence[Spec], vocabulary: Vocabulary, *, alert: bool
) -> Situation:
    """The first line heads the thread. In a discussion, the latest lines matter next."""
    lines = [line for line in map(_plain, context.splitlines()) if re.search(r"\w", line)]
    if not lines:
        return Situation()
    lines = lines[:LINES] if alert or len(lines) <= LINES else [lines[0], *lines[1 - LINES :]]
    readings = [Reading(clip(line, 300), vocabulary) for line in lines]
    named = [m for reading in readings for m in reading.mentions if _is_named(m, reading)]
    around = [replace(mention, at=frozenset()) for mention in named]
    asks: list[Ask] = []
    heading = readings[0]
    for reading in [heading, *(readings[1:] if alert else reversed(readings[1:]))]:
        gist = Reading(_gist(reading), vocabulary)
        found = choose(gist, specs, vocabulary, Setting([around], nearby=around))
        # Below the heading, a stray cue is no reason for another call.
        for ask in found:
            is_about_something = any(m.kind not in SCOPES for m in ask.stated)
            is_new = all(ask.intent is not other.intent for other in asks)
            is_search = any(mention.kind == CLAUSE for mention in ask.mentions)
            if is_new and not is_search and (reading is heading or is_about_something or not asks):
                heading = heading if asks else reading
                asks.append(replace(_without_threshold(ask), reading=None))
    places = {index for m in heading.mentions if m.kind in SCOPES for index in m.at}
    words = [token.word for index, token in enumerate(heading.tokens) if index not in places]
    topic = " ".join(dict.fromkeys(word for word in words if word.isalpha()))
    return Situation(asks[:ASKS], around, topic)


def affected(situation: Situation) -> list[str]:
    used = [mention for ask in situation.asks for mention in ask.mentions]
    return [m.value for m in distinct([*used, *(m for m in situation.named if m.catalogued)])]


def _plain(line: str) -> str:
    def label(match: re.Match[str]) -> str:
        name = match[1].lower()
        return _SAID[name].format(match[2]) if name in _SAID else match[0]

    line = _NOISE.sub(" ", _LINK.sub(" ", line))
    line = _PORT.sub(r"on host \1", _LABEL.sub(label, line))
    line = _HUMPS.sub(lambda match: _HUMP.sub(" ", match[0]).lower(), line)
    line = re.sub(r"[\[\]{}()|*`=]|[:,.](?=\s|$)", " ", line)
    return " ".join(re.sub(r"\bon\s+(?:host\s+)?on host\b", "on host", line).split())


def _is_named(mention: Mention, reading: Reading) -> bool:
    """Not merely guessed from its place in a sentence, unless that is a place to look."""
    if mention.weight == Weight.LOOSE:
        return mention.kind in SCOPES and any(map(str.isdigit, mention.value))
    return mention.kind != CLAUSE


def _gist(reading: Reading) -> str:
    """The line without the words that no tool knows, and without its figures."""
    kept = {index for mention in reading.mentions for index in mention.at}
    kept -= {
        index
        for mention in reading.mentions
        if mention.weight == Weight.LOOSE and mention.value.isdecimal()
        for index in mention.at
    }
    strange = reading.unknown(kept)
    strange += [t for i, t in enumerate(reading.tokens) if t.word[0].isdigit() and i not in kept]
    text = reading.text
    for token in sorted(strange, key=lambda token: -token.start):
        text = f"{text[: token.start]} {text[token.end :]}"
    return " ".join(word for word in text.split() if re.search(r"\w|^/$", word))


def _without_threshold(ask: Ask) -> Ask:
    """An alert's "above 90%" would hide the figure when it has since fallen."""
    slots = {
        slot: found
        for slot, found in ask.slots.items()
        if slot in ask.intent.needs or not found[0].value.replace(".", "").isdecimal()
    }
    return replace(ask, slots=slots)
