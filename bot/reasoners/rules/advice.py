"""Asked what to do: find the cause, and search the runbooks for the thing in trouble."""

import re
from collections.abc import Sequence

from bot.reasoners.rules.asks import Ask
from bot.reasoners.rules.focus import Fault
from bot.reasoners.rules.reading import Mention
from bot.reasoners.rules.slots import SEARCH
from bot.reasoners.rules.text import mentions_any
from tools.base import Spec
from tools.cues import CLAUSE, SCOPES, THINGS
from tools.phrases import clip

# With no subject of its own: "what should I do about a full disk?" is a search like any other.
WHAT_TO_DO = re.compile(
    r"\b(?:what (?:(?:do|should|can|shall) (?:i|we)|to) (?:do|try)|what(?:'?s)? (?:now|next)|"
    r"now what|next steps?|what(?:'?s| is) the fix|any (?:advice|suggestions))"
    r"(?: (?:now|next|here|then|first|about (?:it|this|that)))*\W*$",
    re.IGNORECASE,
)


def subject_words(
    asks: Sequence[Ask], asked: str, faults: Sequence[Fault], specs: Sequence[Spec]
) -> list[str]:
    """What `asked` was about, as a runbook would put it: that is for every host and path.

    One word finds any runbook that has it, so "order" or "database" will not do.
    """
    things = [m for ask in asks for m in ask.mentions if m.kind in THINGS - SCOPES]
    cues = [cue for ask in asks for cue in ask.intent.cues if ask.intent.is_state]
    said = [cue for cue in cues if " " not in cue and mentions_any(asked, [cue])][:1]
    if not things and not said:
        things = [mention for fault in faults for mention in fault]
    found = [word.removesuffix(".service") for m in things for word in _called(m, specs)]
    return list(dict.fromkeys(found or said)) or [asked]


def _called(mention: Mention, specs: Sequence[Spec]) -> list[str]:
    """A path goes by the first cue of the tool that takes paths."""
    if mention.kind != "path":
        return [mention.value] if mention.kind not in {*SCOPES, "id"} else []
    return [i.cues[0] for s in specs for i in s.intents[:1] if "path" in i.slots.values()]


def with_runbooks(asks: Sequence[Ask], about: Sequence[str], specs: Sequence[Spec]) -> list[Ask]:
    has_a_search = any(mention.kind == CLAUSE for ask in asks for mention in ask.mentions)
    return [
        *asks,
        *(ask for text in about for ask in search(text, specs) if text and not has_a_search),
    ]


def search(text: str, specs: Sequence[Spec]) -> list[Ask]:
    query = [Mention(CLAUSE, clip(" ".join(text.split()), SEARCH), 0)]
    return [
        Ask(spec, intent, dict.fromkeys(intent.slots, query))
        for spec in specs
        for intent in spec.intents
        if intent.last_resort
    ]
