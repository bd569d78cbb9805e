"""Ids, names, paths, commands and links: each must be in a result, or be the question's own."""

import re
from collections.abc import Iterator

from bot.agent.grounding import lexicon
from bot.agent.grounding.case import Case, fits, is_in
from bot.agent.grounding.claims import Claim
from bot.agent.grounding.clauses import Clause
from bot.agent.grounding.evidence import Item
from bot.agent.grounding.measures import measures_in
from bot.agent.grounding.tokens import Token
from bot.agent.grounding.words import JARGON, NOT_NAMES, NOT_VERBS, ORDINARY
from bot.reasoners.rules.text import stem

_KIND = re.compile(
    r"(?:queue|service|unit|process|host|instance|database|plan|lookup|logs?|tier)\b"
)
_ARTICLE = re.compile(r"(?:^|[(:,]|\b(?:the|an?|in|on))$")
_CLAUSE_START = re.compile(r"(?:[^\w§#⌚]|and|but|because|while|so|unit|service)*")
_PREDICATE = re.compile(
    r"(?:on § )?(?:(?:is|'s|has|was|looks|keeps|seems)(?: \S+){0,2} "
    r"(?:up|down|(?:un)?healthy|fine|running|failed|stuck|stopped|active|activating|restart\w*)"
    r"|failed|restarted|crashed)(?!\S)"
)
_LABEL = re.compile(r"(?:named|called|(?:plan|carrier|victim|process|host) (?:is|was|:))$")
_SUBJECT_START = re.compile(
    r"(?:^|[^\w§#⌚ ]|\b(?:and|but|because|while|so|as|that|only|here|since)|⌚)$"
)
_VERB = re.compile(
    r"(?:on § )?(?:is|was|has|had|can|could|does|did|will|began|ran|quit|\w+ed|[a-z]+s|#|: #)(?!\S)"
)
_AFTER_OBJECT = re.compile(
    r"$|(?:on|at|as|being|since|for|until|is|are|was|has|\w+ed|[a-z]+s)(?!\S)"
)
_OWNS = re.compile(r"(?:'s|jobs?|retry|failures|health|broker|errors|workers?)(?!\S)")
_NOT_NOUNS = ("ing", "ed", "ly", "al", "est", "ent", "ous", "ive", "where", "ble")
_PLACES = {"host", "region", "queue"}


def check(clause: Clause, case: Case, also: str = "") -> Iterator[Claim]:
    """`also` is more text whose names may be repeated."""
    for place, token in enumerate(clause.tokens):
        if token.kind == "link":
            if not _is_our_link(token, case):
                yield Claim(token, objection=f"leave out the link or mention {token.raw[:80]}")
        elif place in clause.things:
            yield from _placed(clause, place, case)
        elif _is_name(clause, place, case) or _is_command(clause, place):
            yield from _named(clause, token, case, also.lower())


def _named(clause: Clause, token: Token, case: Case, also: str) -> Iterator[Claim]:
    name = token.raw.lower() if token.kind == "word" else token.text
    if name in JARGON or any(name == step.id for step in case.trace.steps):
        return
    if re.search(rf"(?:https?://|www\.){re.escape(name)}\b", case.text) and re.search(
        r"[a-z]\.[a-z]", name
    ):
        yield Claim(token, objection=f"leave out the link {token.raw[:80]}")
        return
    sources = [source for source in case.sources if _is_known(name, source.text)]
    items = [i for s in sources for i in s.items if i.token and i.token.text == name]
    items = items or [Item(source, source.things) for source in sources]
    is_asked = _is_known(name, f"{case.asked}\n{also}")
    # An error or a command is that of the log or the document that holds it.
    is_of_a_log = any(
        "log" in part.words and part.named
        for part in clause.sentence[: clause.sentence.index(clause) + 1]
    )
    spoken_of = clause.scope & {thing for part in clause.sentence for thing in part.named}
    owners = frozenset(
        t for t in spoken_of if t.kind == "document" or (t.kind == "service" and is_of_a_log)
    )
    if item := next((item for item in items if fits(item, owners)), None):
        yield Claim(token, item)
    elif not is_asked and (
        token.quoted
        or token.in_code
        or not clause.is_denied(clause.tokens.index(token) if items else 0)
    ):
        why = f'is in a result, but not as "{clause.raw}"' if items else "is in no result"
        yield Claim(token, objection=f"{token.raw[:80]} {why}")


def _is_known(name: str, text: str) -> bool:
    if is_in(name, text):
        return True
    if name.isalpha():  # PostgreSQL for postgres, and plurals
        return is_in(name.removesuffix("s"), text) or (len(name) > 8 and is_in(name[:8], text))
    # A long id may be cut short, as tools do themselves.
    return len(name) >= 8 and bool(re.fullmatch(r"(?:[a-z]+-)?[\da-f-]+", name)) and name in text


def _is_name(clause: Clause, place: int, case: Case) -> bool:
    token, before, after = clause.tokens[place], clause.before(place), clause.after(place)
    if token.kind != "word":
        return token.kind == "name" or (token.kind == "path" and token.text != "/")
    if "-" in token.raw:  # render-d, beside a render-a
        first, *_, last = token.raw.lower().split("-")
        siblings = (name.split("-") for name in case.things if "-" in name)
        return any(
            (first == other[0] and len(first) > 2) or last == other[-1] for other in siblings
        )
    if token.text in NOT_NAMES or any(at == place for _, at, _ in clause.states):
        return False
    is_first = (clause is clause.sentence[0] and not place) or before[-1:] in tuple(':"-—(')
    if token.raw[0].isupper() and (not is_first or token.raw[1:].isupper()):
        return not token.quoted
    if _stands_in(clause, place, case):
        return True
    if _KIND.match(after) and _ARTICLE.search(before):
        return not token.text.endswith(_NOT_NOUNS)
    return bool(
        (_LABEL.search(before) and not after)
        or (_PREDICATE.match(after) and _CLAUSE_START.fullmatch(before))
    )


def _stands_in(clause: Clause, place: int, case: Case) -> bool:
    """A strange word where a name belongs, while the name of a service or a queue is never said."""
    word, before, after = clause.words[place], clause.before(place), clause.after(place)
    if stem(word) in ORDINARY | case.stems or word.endswith(_NOT_NOUNS) or len(word) < 3:
        return False
    if word in NOT_VERBS or measures_in(word) or not case.unnamed(clause):
        return False
    is_label = (
        after in {"", "on §"}
        and clause is not clause.sentence[-1]
        and clause.sentence[clause.sentence.index(clause) + 1].words[0] == ":"
    )
    is_subject = _SUBJECT_START.search(before) and (is_label or _VERB.match(after))
    is_object = re.search(
        r"\b(?:in|on|for|from|is|check|reports|shows|consuming|restarting)$", before
    ) and _AFTER_OBJECT.match(after)
    return bool(is_subject or is_object or _OWNS.match(after))


def _is_command(clause: Clause, place: int) -> bool:
    """A word in code, unless the writer suggests it on no one's authority."""
    token = clause.tokens[place]
    if token.kind != "word" or not token.in_code:
        return False
    return clause.sentence_says(lexicon.CITING) or not clause.sentence_says(
        lexicon.ADVICE, so_far=True
    )


def _placed(clause: Clause, place: int, case: Case) -> Iterator[Claim]:
    """A thing must be where the clause puts it: on that host, in that region or queue."""
    token, thing = clause.tokens[place], clause.things[place]
    seen = [item for item in case.items if thing in item.things]
    if not seen:
        return
    yield Claim(token, next((item for item in seen if item.token), seen[0]))
    if (
        thing.kind in _PLACES
        or clause.is_denied(len(clause.words))
        or lexicon.GAP.search(clause.text)
    ):
        return
    for kind in _PLACES:
        said = {other for other in clause.named if other.kind == kind}
        said = said or {
            t for part in clause.sentence for t in part.named if t.kind == kind == "region"
        }
        found = {other for item in seen for other in item.things if other.kind == kind}
        if said and found and not found & said:
            yield Claim(token, objection=f"no result puts {token.raw} in {min(said).name}")


def _is_our_link(token: Token, case: Case) -> bool:
    """A source's own address, or one in an error that no browser opens, such as a database's."""
    if any(
        token.raw in source.seen.source.replace("(", " ").replace(")", " ").split()
        for source in case.sources
    ):
        return True
    return bool(re.match(r"(?!http|ftp|slack)\w+://", token.text)) and token.text in case.text
