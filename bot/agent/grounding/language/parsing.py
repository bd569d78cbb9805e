"""Breaking text into clauses, and following its subject from one to the next."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause, Thing, Things, kinds_of, of_kind
from bot.agent.grounding.language.tokens import Token, tokens
from bot.agent.grounding.language.words import AROUND_NAMES, CONTRACTED, JOINERS

_DOCUMENT = {"guide", "runbook", "doc", "document", "page", "notes"}
_ENDS = re.compile(r"[.!?]+|\n|•")
_ASKS = re.compile(
    r"(?:[,;:(] |and |but |so |or )*(?:is|are|was|were|do|does|did|can|could|should|would|will|"
    r"shall|has|have|what|which|who|why|how|when|where)\b(?! not)"
)
_BREAKS = set('",;:()→—\u2013-')


def clauses(text: str, things: Things, about: Iterable[Thing] = ()) -> list[Clause]:
    """`about` is what the text is taken to speak of until it names something else."""
    found: list[Clause] = []
    carried = frozenset(about)
    for sentence, end in _sentences(_spread(tokens(text), things)):
        parts = _joined([_clause(run, things) for run in _runs(sentence)])
        outside: frozenset[Thing] | None = None
        asked = _asking(parts) if "?" in end else []
        for clause in parts:
            # What is named in brackets is not the subject after them.
            if clause.words[0] == "(":
                outside = carried
            elif clause.words[0] == ")" and outside is not None:
                carried, outside = outside, None
            clause.sentence, clause.passage = parts, found
            clause.is_question = any(clause is each for each in asked)
            carried = _hand_on(clause, carried)
        found += parts
    return found


def _asking(parts: list[Clause]) -> list[Clause]:
    """A question at its end leaves the rest of a sentence a statement: "it is full, right?"."""
    return parts[next((i for i, part in enumerate(parts) if _ASKS.match(part.text)), -1) :]


def _hand_on(clause: Clause, carried: frozenset[Thing]) -> frozenset[Thing]:
    """Give the clause what it inherits, and return what the next one does."""
    if any(clause.tokens[place].quoted for place in clause.things):
        clause.carried = carried
        return carried
    if clause.says(lexicon.OTHERS) and not clause.things:
        carried = of_kind(carried, "host")
    # A service that is only mentioned in passing does not take over the subject.
    replaced = {t.kind for place, t in clause.things.items() if t.kind != "service" or place < 3}
    if "host" in replaced:
        replaced.add("path")
        if re.match(r"(?:and |but |, )?§ (?:is|has|as|itself) ", clause.text):
            replaced.add("service")  # the machine itself is spoken of
    kept = frozenset(thing for thing in carried if thing.kind not in replaced)
    clause.carried = kept - of_kind(kept, *kinds_of(clause.named))
    return kept | clause.named


def _spread(found: Iterable[Token], things: Things) -> Iterator[Token]:
    """Contractions are spelt out, and `in-use` is two words unless it is a thing's name."""
    for token in found:
        if token.kind != "word" or token.text in things:
            yield token
        elif "'" in token.text:
            head, _, rest = token.text.partition("'")
            words = [head.removesuffix("n"), "not"] if rest == "t" else [head, f"'{rest}"]
            spelt = (CONTRACTED.get(word, word) for word in words)
            yield from (replace(token, text=word, raw=word) for word in spelt)
        elif token.text == "cannot":
            yield from (replace(token, text=word) for word in ("can", "not"))
        else:
            yield from (replace(token, text=word) for word in token.text.split("-"))


def _sentences(found: Iterable[Token]) -> Iterator[tuple[list[Token], str]]:
    """Each with the mark that ends it."""
    sentence: list[Token] = []
    for token in found:
        if token.kind == "mark" and _ENDS.fullmatch(token.text):
            yield sentence, token.text
            sentence = []
        else:
            sentence.append(token)
    yield sentence, ""


def _runs(sentence: list[Token]) -> Iterator[list[Token]]:
    """Each run but the first starts with the mark or the word that broke it off."""
    run: list[Token] = []
    for token, following in zip(sentence, [*sentence[1:], *sentence[-1:]], strict=True):
        breaks = token.text in (_BREAKS if token.kind == "mark" else JOINERS)
        if token.text == ":" and (following.amount or following.text in {"no", "none"}):
            label = [t for t in run if t.kind != "mark"]  # as in "Running: 0"
            breaks = len(label) > 2 or any(t.kind != "word" for t in label)
        if breaks and any(t.kind != "mark" for t in run):
            yield run
            run = []
        run.append(token)
    if any(token.kind != "mark" for token in run):
        yield run


def _clause(run: list[Token], things: Things) -> Clause:
    """The slash of "1 / 2" and the root of "root cause" name no filesystem."""
    named = {}
    for place, token in enumerate(run):
        around = [*run[:place][-1:], *run[place + 1 : place + 2]]
        following = run[place + 1].text if place + 1 < len(run) else ""
        is_division = token.text == "/" and sum(t.kind == "number" for t in around) == 2
        name = token.text
        if following in _DOCUMENT and f"{name}.md" in things:
            name += ".md"  # "the failover guide"
        if name in things and not is_division and (name, following) != ("root", "cause"):
            named[place] = things[name]
    return Clause(run, named)


def _joined(parts: list[Clause]) -> list[Clause]:
    """Bare names go with what is said of them: "a and b are up", "95% (edge-1)"."""
    joined = parts[:1]
    for index, clause in enumerate(parts[1:], 1):
        last = joined[-1]
        is_aside = clause.words[0] == "(" and not _is_bare(clause)
        leads_in = _is_bare(last) and not is_aside and (len(joined) == 1 or last.words[0] != "(")
        if leads_in or (_is_bare(clause) and _belongs_back(clause, last, parts[index + 1 :])):
            joined[-1] = _both(last, clause)
        else:
            joined.append(clause)
    return joined


def _is_bare(clause: Clause) -> bool:
    return bool(clause.things) and all(word in AROUND_NAMES for word in clause.words)


def _belongs_back(clause: Clause, last: Clause, rest: list[Clause]) -> bool:
    """Whether a bare name goes with the clause before it, rather than with those after."""
    if clause.words[0] == "(" or not rest:
        return True
    if clause.words[0] in {":", "-", "—"}:  # "45 days: retention.md"
        return not last.things and "#" in last.words
    return last.words[-1] == "§" and clause.words == ["and", "§"] and rest[0].words[0] != "and"


def _both(first: Clause, second: Clause) -> Clause:
    things = first.things | {len(first.tokens) + at: t for at, t in second.things.items()}
    is_list = first.is_list or (second.words[0] in {"and", ","} and "§" in second.words[:4])
    return Clause([*first.tokens, *second.tokens], things, is_list=is_list)
