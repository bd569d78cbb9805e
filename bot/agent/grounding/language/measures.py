"""What a figure measures, going by the words around it."""

import re
from functools import lru_cache

from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.clauses import Clause

Measures = frozenset[tuple[str, str]]
"""Each is a family and one of its members, from `lexicon.MEASURES`."""

USED, FREE, TOTAL = ("share", "used"), ("share", "free"), ("share", "total")
CPU, MEMORY = ("resource", "cpu"), ("resource", "memory")
DISK, INODES = ("resource", "disk"), ("resource", "inodes")

_OF = re.compile(r"(?:out )?\b(?:of|on)(?: an?| the| its)? *$")
_VALUES = re.compile("[#⌚]")


@lru_cache(maxsize=512)
def measures_in(text: str) -> Measures:
    return frozenset(
        (family, name)
        for family, members in lexicon.MEASURES.items()
        for name, pattern in members.items()
        if pattern.search(text)
    )


def measures_at(clause: Clause, place: int) -> Measures:
    """In each family, the words just after the figure decide, and else those before it."""
    token = clause.tokens[place]
    # The runs of words between the clause's values, on each side of this one.
    lead, rest = _VALUES.split(clause.before(place)), _VALUES.split(clause.after(place))
    before, after = lead[-1], " ".join(rest[0].split()[:4])
    if before == ":" and (label := clause.previous):
        if label.tokens[-1].end + 1 == token.start:
            return frozenset()  # a port
        before = _VALUES.split(label.text)[-1]
    if len(lead) > 1:  # the first words after an earlier figure are that one's
        before = " ".join(before.split()[-3:])
    is_whole = len(lead) > 1 and _OF.search(before)  # the 200 of "10 GiB free of 200 GiB"
    is_part = len(rest) > 1 and _OF.fullmatch(rest[0])  # the 10 of "10 GiB of 200 GiB free"

    def nearest(family: str, after: str) -> Measures:
        return of_family(measures_in(after), family) or of_family(measures_in(before), family)

    if token.kind == "time":
        return nearest("moment", "")
    if token.unit == "s" or (is_whole and not token.unit):
        return frozenset()
    if not token.unit:
        return nearest("count", re.split(r"\b(?:on|since)\b", after)[0])
    if is_whole:
        return nearest("resource", after) | {TOTAL}
    return nearest("resource", after) | nearest("share", rest[1] if is_part else after)


def agree(said: Measures, found: Measures) -> bool:
    """Whether they have a member in common, or one akin, in each family that both have."""
    for family in families(said) & families(found):
        ours = members(said, family)
        ours = ours.union(*(lexicon.AKIN.get(name, ()) for name in ours))
        if not ours & members(found, family):
            return False
    return True


def families(measures: Measures) -> set[str]:
    return {family for family, _ in measures}


def members(measures: Measures, family: str) -> set[str]:
    return {name for _, name in of_family(measures, family)}


def of_family(measures: Measures, family: str) -> Measures:
    return frozenset(measure for measure in measures if measure[0] == family)
