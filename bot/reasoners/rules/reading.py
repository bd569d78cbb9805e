"""What one clause mentions: cue words, names from the catalogue, and values of a known shape."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bot.reasoners.rules import english
from bot.reasoners.rules.text import Token, respell, stem, stems, tokens
from tools.base import Spec
from tools.cues import Name, Shape, Weight

_THERE_IS = re.compile(r"\b(?:is|are) there\b|\bthere(?:'s| is| are)\b", re.IGNORECASE)
_GOES_ON = re.compile(r"\W*(?:and|also|what about|how about|same)\b", re.IGNORECASE)
_ITEM = re.compile(r"[^\s,&#]+")


@dataclass(frozen=True)
class Mention:
    kind: str
    value: str
    weight: int
    at: frozenset[int] = frozenset()
    """Its tokens, if it stands in this clause."""
    catalogued: bool = False
    recalled: bool = False


class Vocabulary:
    """Everything that the tools on offer can be asked with."""

    def __init__(self, specs: Sequence[Spec], discovered: Sequence[Name]) -> None:
        self.configured = [name for spec in specs for name in spec.names]
        self.shapes = list(dict.fromkeys(shape for spec in specs for shape in spec.shapes))
        cues = [w for spec in specs for i in spec.intents for w in (*i.cues, *i.hints, *i.keys)]
        self.cue_stems = {stems(cue)[0] for cue in cues if len(stems(cue)) == 1}
        # Some process is always called "time" or "watch".
        self.names = self.configured + [
            name for name in discovered if not all(map(self.is_plain, _spellings(name)))
        ]
        spelt = [*cues, *(word for name in self.configured for word in _spellings(name))]
        self.words = sorted({token.word for phrase in spelt for token in tokens(phrase)})
        self.known = {s for phrase in spelt for s in stems(phrase)} | {
            s for name in self.names for phrase in _spellings(name) for s in stems(phrase)
        }

    def is_plain(self, word: str) -> bool:
        word = word.lower()
        if "-" in word:  # once-over, follow-up
            return all(part in english.COMMON for part in word.split("-"))
        return word in english.COMMON or word in english.TRADE or stem(word) in self.cue_stems


class Reading:
    def __init__(self, clause: str, vocabulary: Vocabulary) -> None:
        self.typed = clause
        self.text = _corrected(clause, vocabulary)
        self.tokens = tokens(self.text)
        self._vocabulary = vocabulary
        # Inside web-2 or /var/queue, a word is only part of a name.
        self._joined = {
            index
            for index in range(1, len(self.tokens))
            if self.text[self.tokens[index - 1].end : self.tokens[index].start] in set("-_./@")
        }
        found = [m for name in vocabulary.names for m in self._named(name)]
        found += [m for shape in vocabulary.shapes for m in self._shaped(shape)]
        kept = [m for m in found if not any(_hides(other, m) for other in found)]
        self.mentions = sorted(kept, key=lambda m: min(m.at, default=0))
        self.recognised = {i for m in kept if m.catalogued or m.weight == Weight.SURE for i in m.at}
        self.has_pronoun = self.says(english.PRONOUNS) and not _THERE_IS.search(self.text)
        self.is_question = any(token.word in english.QUESTION_WORDS for token in self.tokens[:2])
        self.refers_back = self.has_pronoun or bool(_GOES_ON.match(self.text))

    def find(self, phrase: str) -> list[frozenset[int]]:
        """Each place where the phrase stands as whole words."""
        wanted = stems(phrase)
        length = len(wanted)
        return [
            frozenset(range(start, start + length))
            for start, token in enumerate(self.tokens)
            if wanted
            and token.stem == wanted[0]
            and tuple(t.stem for t in self.tokens[start : start + length]) == wanted
            and start not in self._joined
            and start + length not in self._joined
        ]

    def says(self, words: Iterable[str]) -> bool:
        return not {token.word for token in self.tokens}.isdisjoint(words)

    def unknown(self, explained: Iterable[int] = ()) -> list[Token]:
        """Words that neither plain English, the cues nor `explained` account for."""
        skip = set(explained)
        return [
            token
            for index, token in enumerate(self.tokens)
            if index not in skip
            and not token.word[0].isdigit()
            and not self._vocabulary.is_plain(token.word)
        ]

    def _named(self, name: Name) -> list[Mention]:
        return [
            Mention(name.kind, name.value, name.weight, place, catalogued=True)
            for spelling in _spellings(name)
            if not spelling.startswith("/")
            for place in self.find(spelling)
            if self.text[self.tokens[min(place)].start - 1 : self.tokens[min(place)].start] != "/"
        ]

    def _shaped(self, shape: Shape) -> list[Mention]:
        found = []
        for match in re.finditer(shape.pattern, self.text, re.IGNORECASE):
            quoted = self.text[match.start(1) - 1 : match.start(1)] in set("\"'`")
            items = [(match[1], *match.span(1))]
            if shape.template:
                items = [(match.expand(shape.template), *match.span())]
            if not (quoted or shape.whole) and re.search(r"[\s,#]", match[1]):
                items = [(m[0], *m.span()) for m in _ITEM.finditer(self.text, *match.span(1))]
            for value, start, end in items:
                if quoted or shape.whole or not self._vocabulary.is_plain(value):
                    at = {i for i, t in enumerate(self.tokens) if t.start < end and t.end > start}
                    found.append(Mention(shape.kind, value, shape.weight, frozenset(at)))
        return found


def _spellings(name: Name) -> tuple[str, ...]:
    return (name.value, *name.aliases) if name.bare else name.aliases


def _corrected(clause: str, vocabulary: Vocabulary) -> str:
    """Mend slips in cue words and configured names. Parts of paths and ids stay as typed."""

    def mend(match: re.Match[str]) -> str:
        word = match[0].lower()
        if stem(word) in vocabulary.known or match[0].isupper():
            return match[0]
        return respell(word, vocabulary.words) or match[0]

    return re.sub(r"(?<![\w/.@'\"`-])[a-zA-Z]{4,30}(?![\w/@'-]|\.\w)", mend, clause)


def _hides(one: Mention, other: Mention) -> bool:
    """Where two readings of the same words compete, the longer wins, and then the surer."""
    if one is other or not one.at & other.at:
        return False
    if one.at != other.at:
        return one.at > other.at
    if one.kind == other.kind and one.catalogued != other.catalogued:
        return one.catalogued and one.weight >= other.weight
    return one.weight > other.weight and (one.weight == Weight.SURE or one.kind == other.kind)
