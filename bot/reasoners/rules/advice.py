""" "What should I do?": find the cause, and search the runbooks for the thing in trouble."""

import re
from collections.abc import Sequence

from bot.reasoners.rules.asks import Ask
from bot.reasoners.rules.focus import Fault
from bot.reasoners.rules.reading import Mention
from bot.reasoners.rules.slots import SEARCH
from tools.base import Spec
from tools.cues import CLAUSE, SCOPES, THINGS
from tools.phrases import clip

_NAMED = (THINGS - SCOPES - {"path", "id"}) | {"lookup", "resource kind"}

# With no subject of its own: "what should I do about a full disk?" is a search like any other.
WHAT_TO_DO = re.compile(
    r"\b(?:what (?:(?:do|should|can|shall) (?:i|we)|to) (?:do|try)|what(?:'?s)? (?:now|next)|"
    r"now what|next steps?|what(?:'?s| is) the fix|any (?:advice|suggestions))"
    r"(?: (?:now|next|here|then|first|about (?:it|this|that)))*\W*$",
    re.IGNORECASE,
)


def subjects(asks: Sequence[Ask], faults: Sequence[Fault], specs: Sequence[Spec]) -> list[str]:
    """What the asks are about, in a runbook's words: it is for every host, path and id."""
    named = [m.value for ask in asks for m in ask.mentions if m.kind in _NAMED]
    checks = [a.intent for a in asks if not (a.intent.surveys or a.intent.last_resort)]
    general = [intent.cues[0] for intent in checks if intent.cues]
    found = [word for fault in faults for m in fault for word in _called(m, specs)]
    return list(dict.fromkeys(s.removesuffix(".service") for s in named or general or found))


def _called(mention: Mention, specs: Sequence[Spec]) -> list[str]:
    """A path goes by the first cue of the tool that takes paths."""
    if mention.kind != "path":
        return [mention.value] if mention.kind in _NAMED else []
    return [i.cues[0] for s in specs for i in s.intents[:1] if "path" in i.slots.values()]


def with_runbooks(asks: Sequence[Ask], about: Sequence[str], specs: Sequence[Spec]) -> list[Ask]:
    has_a_search = any(mention.kind == CLAUSE for ask in asks for mention in ask.mentions)
    return [*asks, *(ask for text in about for ask in search(text, specs) if not has_a_search)]


def search(text: str, specs: Sequence[Spec]) -> list[Ask]:
    query = [Mention(CLAUSE, clip(" ".join(text.split()), SEARCH), 0)]
    return [
        Ask(spec, intent, dict.fromkeys(intent.slots, query))
        for spec in specs
        for intent in spec.intents
        if intent.last_resort
    ]
