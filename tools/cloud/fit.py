"""Keeping a result small enough for a phone, and for a model."""

from collections.abc import Iterable, Sequence

from tools.observation import Fact
from tools.phrases import clip

NAMED = 5
FINDING = 1_100  # leaves room for what was covered, and what was not
FACTS = 1_500


def fitting(sentences: Sequence[str], room: int = FINDING) -> list[str]:
    """The first few, whole, and at least one."""
    kept: list[str] = []
    for sentence in sentences:
        if kept and len(sentence) > room:
            break
        kept.append(clip(sentence, room))
        room -= len(sentence) + 1
    return kept


def fitting_facts(groups: Iterable[Sequence[Fact]], room: int = FACTS) -> tuple[list[Fact], int]:
    """The facts of as many subjects as fit, and how many subjects that is."""
    kept: list[Fact] = []
    subjects = 0
    for group in filter(None, groups):
        room -= len(group[0].subject) + sum(len(f"{f.name}{f.value}") + 6 for f in group) + 5
        if room < 0:
            break
        kept += group
        subjects += 1
    return kept, subjects


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
