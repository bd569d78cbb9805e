"""Which words of an answer are names. Many are plain English, and show only by where they stand."""

import re

from bot.agent.grounding.evidence.case import Case
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause, named_in, of_kind
from bot.agent.grounding.language.measures import measures_in
from bot.agent.grounding.language.words import NOT_NAMES, NOT_VERBS, ORDERS, ORDINARY
from bot.reasoners.rules.text import stem

_NOT_NOUNS = ("ing", "ed", "ly", "al", "est", "ent", "ous", "ive", "where", "ble")

# Where any unknown word is a name: "the X queue", "X is down", "called X".
_ARTICLE = re.compile(r"(?:^|[(:,]|\b(?:the|an?|in|on))$")
_KIND = re.compile(r"(?:queue|service|unit|process|host|instance|database|plan|lookup|logs?)\b")
_CLAUSE_START = re.compile(r"(?:[^\w§#⌚]|and|but|because|while|so|unit|service)*")
_PREDICATE = re.compile(
    r"(?:on § )?(?:(?:is|'s|has|was|looks|keeps|seems)(?: \S+){0,2} "
    r"(?:up|down|(?:un)?healthy|fine|running|failed|stuck|stopped|active|activating|restart\w*)"
    r"|failed|restarted|crashed)(?!\S)"
)
_LABEL = re.compile(r"(?:named|called|(?:plan|carrier|victim|process|host) (?:is|was|:))$")

# Where a strange word is one, if the real name is nowhere to be seen.
_SUBJECT = re.compile(
    r"(?:^|[^\w§# ]|\b(?:and|but|because|while|so|as|that|only|here|since|says))$"
)
_VERB = re.compile(
    r"(?:on § )?(?:is|had|can|could|did|will|began|ran|quit|still|\w+ed|\w+s|:? ?#)(?!\S)"
)
_OBJECT = re.compile(r"\b(?:in|on|for|from|by|check|reports|says|shows|consuming|restarting)$")
_AFTER_OBJECT = re.compile(r"$|(?:on|at|being|since|for|until|are|\w+ed|\w+s)(?!\S)")
_OWNS = re.compile(
    r"(?:'s|unit|jobs?|retry|failures|health|broker|errors|workers?|certificate)(?!\S)"
)


def is_name(clause: Clause, place: int, case: Case) -> bool:
    token = clause.tokens[place]
    if token.kind != "word":
        return token.kind == "name" or (token.kind == "path" and token.text != "/")
    if token.in_code and not _is_own_suggestion(clause):
        return True
    if "-" in token.raw:
        return _has_a_sibling(token.raw.lower(), case)
    if token.text in NOT_NAMES or any(word.place == place for word in clause.states):
        return False
    if _has_a_telling_capital(clause, place):
        return not (token.quoted or stem(token.text) in ORDINARY or token.text in ORDERS)
    return _stands_as_one(clause, place) or _stands_in_for_one(clause, place, case)


def _has_a_telling_capital(clause: Clause, place: int) -> bool:
    """One that it does not owe to opening a sentence, a quotation or an aside."""
    word = clause.tokens[place].raw
    is_first = not (clause.previous or place) or clause.before(place).endswith(tuple(':"-—('))
    return word[0].isupper() and (not is_first or word[1:].isupper())


def _is_own_suggestion(clause: Clause) -> bool:
    """A command that the writer offers on no runbook's authority."""
    is_advice = clause.sentence_says(lexicon.ADVICE, so_far=True)
    return is_advice and not clause.sentence_says(lexicon.CITING)


def _has_a_sibling(word: str, case: Case) -> bool:
    """render-d is a name beside a render-a; read-only is none."""
    first, *_, last = word.split("-")
    if last in NOT_VERBS or last.endswith(_NOT_NOUNS) or {stem(first), stem(last)} <= ORDINARY:
        return False
    others = (name.split("-") for name in re.findall(r"\b[a-z]+(?:-\w+)+", case.text))
    return any((first == other[0] and len(first) > 2) or last == other[-1] for other in others)


def _stands_as_one(clause: Clause, place: int) -> bool:
    word, before, after = clause.words[place], clause.before(place), clause.after(place)
    if _KIND.match(after) and _ARTICLE.search(before):
        return not word.endswith(_NOT_NOUNS)
    if after:
        return bool(_PREDICATE.match(after) and _CLAUSE_START.fullmatch(before))
    has_a_pid = clause.next_words[1:3] == ["pid", "#"] and stem(word) not in ORDINARY
    return has_a_pid or bool(_LABEL.search(before))


def _stands_in_for_one(clause: Clause, place: int, case: Case) -> bool:
    word, before, after = clause.words[place], clause.before(place), clause.after(place)
    is_english = stem(word) in ORDINARY or word in NOT_VERBS or word.endswith(_NOT_NOUNS)
    if is_english or len(word) < 3 or stem(word) in case.stems or measures_in(word):
        return False
    read = of_kind((thing for source in case.now for thing in source.about), "service", "queue")
    if read <= named_in(clause.passage):
        return False
    is_label = after in {"", "on §"} and clause.next_words[:1] == [":"]
    is_subject = _SUBJECT.search(before) and (is_label or _VERB.match(after))
    is_object = _OBJECT.search(before) and _AFTER_OBJECT.match(after)
    return bool(is_subject or is_object or _OWNS.match(after))
