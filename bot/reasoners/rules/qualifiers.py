"""Words that narrow a question. What the calls do not honour is listed as not checked."""

import re
from collections.abc import Iterator, Sequence

from bot.reasoners.rules.asks import Ask
from bot.reasoners.rules.reading import Reading, tokens_of
from tools.cues import CLAUSE, words
from tools.phrases import clip

_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
PAST = re.compile(
    r"\b(?:yesterday|overnight|earlier(?: today)?|this (?:morning|afternoon)|"
    rf"(?:on|last|since) {_DAY}|(?:over|at) the weekend|last (?:night|week(?:end)?|month|year)|"
    r"(?:last|past) (?:\d+ ?|few )?(?:m|h|d|min|minute|hour|day|week)s?|"
    r"(?:[\d.]+ ?|(?:an?|a few|\w+) )(?:m|h|d|min|minute|hour|day|week|month)s? ago|"
    r"(?:at|around|since|before) (?:\d\d?:\d\d(?: ?[ap]m)?|\d\d? ?[ap]m|noon|midnight)|"
    r"\d{4}-\d\d-\d\d)\b",
    re.IGNORECASE,
)
_THRESHOLD = re.compile(
    r"(?:\b(?:above|over|below|under|at (?:least|most)|\w+er than|(?:more|less) than)\s|[<>]=?)\s?"
    r"(\d[\d,]*(?:\.\d+)?)(?: ?(?:%|[a-z]+\b))?(?: (?:free|left|available)\b)?",
    re.IGNORECASE,
)
_BELOW = re.compile(r"below|under|less|lower|at most|<", re.IGNORECASE)
_LISTING = words("which what any anything list many")
_ITEM = r"(?:(?:the|on|in|for|from) )*[\w/][\w./@-]*(?: (?:queue|service|host|box|region|one)s?\b)?"
_EXCLUSION = re.compile(
    r"(?<![\w\"'`/-])(?:except|excluding|besides|ignoring|other than|(?:apart|aside) from|but not|"
    r"not (?:counting|including)|(?:(?<=thing )|(?<=\ball ))but) "
    rf"(?!(?:is|are|it|i|we|what|why|how)\b){_ITEM}"
    rf"(?:(?:,| and| or) (?!(?:is|are|what|why|how|any\w*)\b){_ITEM}){{0,5}}",
    re.IGNORECASE,
)


def without_exclusions(clause: str) -> tuple[str, list[str]]:
    """No check can leave a thing out, and its name must not be taken for the subject."""
    gaps = [
        f'"{clip(excluded, 80)}": I cannot leave that out, so the answer may include it'
        for excluded in _EXCLUSION.findall(clause)
    ]
    return " ".join(_EXCLUSION.sub("", clause).split()).strip(" ,") if gaps else clause, gaps


def unheeded(reading: Reading, asks: Sequence[Ask]) -> Iterator[str]:
    """A gap for each time and each threshold in the clause that no argument carries."""
    # A remark only sets the scene, and a search or a sum is given every word.
    if not asks or reading.is_remark or any(map(_takes_it_all, asks)):
        return
    stated = [mention for ask in asks for mention in ask.stated]
    for match in _THRESHOLD.finditer(reading.text):
        # A check lists what is above a figure. That tells if one thing is below, not which are.
        is_reversed = _BELOW.match(match[0]) and reading.says(_LISTING)
        if is_reversed or all(mention.value != match[1] for mention in stated):
            yield f'"{match[0]}": I did not test for that'
    for match in PAST.finditer(reading.text):
        at = {i for i, t in enumerate(reading.tokens) if match.start() <= t.start < match.end()}
        missing = [
            ask for ask in asks if not (at & tokens_of(ask.stated) or _looks_back(ask, reading))
        ]
        if any(ask.intent.is_state for ask in missing):
            yield f'"{match[0]}": I can read the state only as it is now'
        elif len(missing) == len(asks):
            yield f'"{match[0]}": what I read is not limited to that time'


def _takes_it_all(ask: Ask) -> bool:
    return any(mention.kind in {CLAUSE, "expression"} for mention in ask.mentions)


def _looks_back(ask: Ask, reading: Reading) -> bool:
    """In "the order from yesterday, A1", the id says which is meant."""
    has_an_id = any(mention.kind == "id" for mention in ask.mentions)
    return has_an_id or any(map(reading.find, ask.intent.past))
