"""Ids, names, paths, commands and links: each must be in a result, or be the question's own."""

import re
from collections.abc import Iterator

from bot.agent.grounding import lexicon
from bot.agent.grounding.case import Case, fits, is_in
from bot.agent.grounding.claims import Claim
from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.evidence import Item
from bot.agent.grounding.naming import is_name
from bot.agent.grounding.things import Thing
from bot.agent.grounding.tokens import Token
from bot.agent.grounding.words import JARGON

_PLACES = {"host", "region", "queue"}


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
    token = clause.tokens[place]
    name = token.raw.lower() if token.kind == "word" else token.text
    if name in JARGON or any(name == step.id for step in case.trace.steps):
        return
    sources = [source for source in case.sources if _is_known(name, source.text)]
    items = [i for source in sources for i in source.items if i.token and i.token.text == name]
    items = items or [Item(source, source.things) for source in sources]
    if item := next((item for item in items if fits(item, _owners(clause))), None):
        yield Claim(token, item)
    elif not _is_known(name, f"{case.asked}\n{also}"):
        why = f'is in a result, but not as "{clause.raw}"' if items else "is in no result"
        yield Claim(token, objection=f"{token.raw[:80]} {why}")


def _owners(clause: Clause) -> frozenset[Thing]:
    """An error or a command is that of the log or the document that holds it."""
    so_far = clause.sentence[: clause.sentence.index(clause) + 1]
    has_a_log = any("log" in part.words and part.named for part in so_far)
    kinds = {"document", "service"} if has_a_log else {"document"}
    named = (thing for part in clause.sentence for thing in part.named & clause.scope)
    return frozenset(thing for thing in named if thing.kind in kinds)


def _is_known(name: str, text: str) -> bool:
    if is_in(name, text):
        return True
    if name.endswith("s") and name[-2:-1].isalpha() and is_in(name[:-1], text):
        return True
    if name.isalpha():  # PostgreSQL for postgres
        return len(name) > 8 and is_in(name[:8], text)
    # A long id may be cut short, as tools do themselves.
    return len(name) >= 8 and bool(re.fullmatch(r"(?:[a-z]+-)?[\da-f-]+", name)) and name in text


def _placed(clause: Clause, place: int, case: Case) -> Iterator[Claim]:
    """A thing must be where the clause puts it: on that host, in that region or queue."""
    token, thing = clause.tokens[place], clause.things[place]
    if not (seen := [item for item in case.items if thing in item.things]):
        return
    yield Claim(token, next((item for item in seen if item.token), seen[0]))
    is_guarded = clause.is_denied(len(clause.words)) or lexicon.GAP.search(clause.text)
    if thing.kind in _PLACES or is_guarded:
        return
    regions = {t for part in clause.sentence for t in part.named if t.kind == "region"}
    for kind in _PLACES:
        said = {other for other in clause.named if other.kind == kind}
        said = said or (regions if kind == "region" else set())
        found = {other for item in seen for other in item.things if other.kind == kind}
        if said and found and not found & said:
            yield Claim(token, objection=f"no result puts {token.raw} in {min(said).name}")
