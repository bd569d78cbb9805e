"""Words and clauses of a question as people type it: terse, run together and misspelt."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from bot.reasoners.rules import english

_TOKEN = re.compile(r"[^\W_]+(?:'[a-z]{1,2}\b)?|(?<!\S)/(?![\w.])", re.IGNORECASE)


def _any_of(phrases: Iterable[str]) -> str:
    return "(?:" + "|".join(re.escape(p) for p in sorted(phrases, key=len, reverse=True)) + ")"


_OPENER = _any_of({*english.QUESTION_WORDS, *english.CHANGE_VERBS, *english.POLITE} - {"and"})
_BREAK = re.compile(
    rf"\n|[?!;]+(?=\s|$)|\?(?=[a-z]+\s)|\.\s+(?<!\bno\. )|\s[-\u2013\u2014]\s"
    rf"|(?:[,:]|\s(?:and|but|then|also|plus|so)\b)\s(?={_OPENER}(?![\w'-])\s*\w)",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    rf"\W*(?:{_any_of(english.POLITE)}[\s,]+)*(?:systemctl\s+)?{_any_of(english.CHANGE_VERBS)}"
    rf"(?![\w'-])(?!\s+{_any_of(english.NOT_AN_OBJECT)}(?![\w'-]))\s*[^\s?]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Token:
    word: str
    stem: str
    start: int
    end: int


def clauses(question: str) -> list[str]:
    """Split where a new question or request begins, but not inside "is a and b up"."""
    text = re.sub(r"[^\S\n]+", " ", question.replace("\u2019", "'").replace("*", " "))
    return [part.strip(" ,") for part in _BREAK.split(text) if _TOKEN.search(part)]


def asks_for_change(clause: str) -> bool:
    """True of "can you restart api", not of "did api restart" or "restart count of api"."""
    return _CHANGE.match(clause) is not None


def tokens(text: str) -> list[Token]:
    return [
        Token(word := match[0].lower(), stem(word), match.start(), match.end())
        for match in _TOKEN.finditer(text)
    ]


def stem(word: str) -> str:
    """Enough to equate retry, retries, retried and retrying."""
    word = word.removesuffix("'s")
    if not word.isalpha():
        return word
    word = re.sub(r"(?<=...)(?:(?<![su])s|ed|ing)$", "", word)
    word = re.sub(r"(?<=..)e$", "", word)
    return re.sub(r"(?<=.)([^aeiou])\1$", r"\1", word).replace("y", "i")


@cache
def stems(phrase: str) -> tuple[str, ...]:
    return tuple(token.stem for token in tokens(phrase))


def respell(word: str, vocabulary: Collection[str]) -> str | None:
    """The known word that this is a slip for. Words with digits are names, and are left alone."""
    if len(word) < 4 or not word.isalpha() or word in english.COMMON:
        return None
    near = [known for known in vocabulary if known[0] == word[0] and len(known) > 3]
    for known in near:
        if sorted(known) == sorted(word) and sum(map(str.__ne__, known, word)) == 2:
            return known
    return next(iter(difflib.get_close_matches(word, near, n=1, cutoff=0.86)), None)


def mentions_any(text: str, phrases: Collection[str]) -> bool:
    found = tokens(text)
    said = f" {' '.join(stem(respell(t.word, phrases) or t.word) for t in found)} "
    return any(f" {' '.join(stems(phrase))} " in said for phrase in phrases)
