"""Ids, names, paths, commands and links: each must be in a result, or be the question's own."""

import re
from collections.abc import Iterator

from bot.agent.grounding.checks.claims import Claim
from bot.agent.grounding.checks.naming import is_name
from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.evidence.items import Item
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause, Thing, named_in, of_kind
from bot.agent.grounding.language.tokens import Token
from bot.agent.grounding.language.words import JARGON
from bot.agent.mentions import mentions

_PLACES = ("host", "region", "queue")


def check(clause: Clause, case: Case, also: str = "") -> Iterator[Claim]:
    """`also` is more text whose names may be repeated."""
    for place, token in enumerate(clause.tokens):
        if _is_foreign_link(token, case):
            yield Claim(token, objection=f"leave out the link or mention {token.raw[:80]}")
        elif place in clause.things:
            yield from _placed(clause, place, case)
        elif is_name(clause, place, case):
            yield from _named(clause, place, case, also.lower())


def _is_foreign_link(token: Token, case: Case) -> bool:
    if token.kind == "name":  # a link's host, without the part that gives it away
        is_host = re.search(rf"(?:https?://|www\.){re.escape(token.text)}\b", case.text)
        is_ours = any(token.text in source.seen.source.lower() for source in case.sources)
        return bool(is_host) and not is_ours
    if token.kind != "link":
        return False
    # A source's own address may be given, and one in an error that no browser opens.
    is_ours = any(token.raw in re.split(r"[\s()]", source.seen.source) for source in case.sources)
    is_inert = re.match(r"(?!http|ftp|slack)\w+://", token.text) and token.text in case.text
    return not (is_ours or is_inert)


def _named(clause: Clause, place: int, case: Case, also: str) -> Iterator[Claim]:
    """A name that is no thing's: an error, a command, or an invention."""
    token = clause.tokens[place]
    name = token.raw.lower() if token.kind == "word" else token.text
    if name in JARGON or any(name == step.id for step in case.trace.steps):
        return
    sources = [source for source in case.sources if _is_known(name, source.text)]
    items = [i for source in sources for i in source.items if i.token and i.token.text == name]
    items = items or [Item(source, source.things) for source in sources]
    if item := next((item for item in items if item.fits(_owners(clause))), None):
        yield Claim(token, item)
    elif not _is_known(name, f"{case.asked}\n{also}"):
        why = f'is in a result, but not as "{clause.raw}"' if items else "is in no result"
        yield Claim(token, objection=f"{token.raw[:80]} {why}")


def _owners(clause: Clause) -> frozenset[Thing]:
    """An error or a command is that of the log or the document that holds it."""
    has_a_log = any("log" in part.words and part.named for part in clause.so_far)
    kinds = ("document", "service") if has_a_log else ("document",)
    return of_kind(clause.scope_in_sentence, *kinds)


def _is_known(name: str, text: str) -> bool:
    if mentions(text, name) or mentions(text.replace("_", " "), name):  # K42 in order_K42
        return True
    if name.endswith("s") and name[-2:-1].isalpha() and mentions(text, name[:-1]):
        return True
    if name.isalpha():  # PostgreSQL for postgres
        return len(name) > 8 and mentions(text, name[:8])
    # A long id may be cut short, as tools do themselves.
    return len(name) >= 8 and bool(re.fullmatch(r"(?:[a-z]+-)?[\da-f-]+", name)) and name in text


def _placed(clause: Clause, place: int, case: Case) -> Iterator[Claim]:
    """A thing must be where the clause puts it: on that host, in that region or queue."""
    token, thing = clause.tokens[place], clause.things[place]
    if not (seen := [item for item in case.items if thing in item.things]):
        return
    yield Claim(token, next((item for item in seen if item.token), seen[0]))
    is_guarded = clause.is_denied(len(clause.words)) or clause.says(lexicon.GAP)
    if thing.kind in _PLACES or is_guarded:
        return
    for kind in _PLACES:
        said = of_kind(clause.named, kind)
        if kind == "region" and not said:
            said = of_kind(named_in(clause.sentence), kind)
        found = of_kind((other for item in seen for other in item.things), kind)
        if said and found and not found & said:
            yield Claim(token, objection=f"no result puts {token.raw} in {min(said).name}")
