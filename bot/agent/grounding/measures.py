"""What a figure measures, going by the words around it."""

import re
from functools import lru_cache

from bot.agent.grounding import lexicon
from bot.agent.grounding.clauses import Clause

Measures = frozenset[tuple[str, str]]
"""Each is a family and one of its members, from `lexicon.MEASURES`."""

_OF = re.compile(r"(?:out )?\b(?:of|on)(?: an?| the| its)? *$")
_VALUES = re.compile("[#⌚]")


@lru_cache(maxsize=4096)
def measures_in(text: str) -> Measures:
    return frozenset(
        (family, name)
        for family, members in lexicon.MEASURES.items()
        for name, pattern in members.items()
        if pattern.search(text)
    )


def measures_at(clause: Clause, place: int) -> Measures:
    """In each family, the words just after the figure decide, and else those before it."""
    lead, rest = _VALUES.split(clause.before(place)), _VALUES.split(clause.after(place))
    before, after = lead[-1], " ".join(rest[0].split()[:4])
    if before == ":" and (index := clause.sentence.index(clause)):  # after its label
        before = _VALUES.split(clause.sentence[index - 1].text)[-1]
        if clause.sentence[index - 1].tokens[-1].end + 1 == clause.tokens[place].start:
            return frozenset()  # a port
    if len(lead) > 1:  # the first words after an earlier figure are that one's
        before = " ".join(before.split()[-3:])

    def nearest(family: str, after: str = after) -> Measures:
        return of_family(measures_in(after), family) or of_family(measures_in(before), family)

    token = clause.tokens[place]
    unit = token.amount.unit if token.amount else ""
    is_whole = len(lead) > 1 and _OF.search(before)  # the 200 of "10 GiB free of 200 GiB"
    if token.kind == "time":
        return nearest("moment", "")
    if not unit:
        return (
            frozenset() if is_whole else nearest("count", re.split(r"\b(?:on|since)\b", after)[0])
        )
    if unit == "s":
        return frozenset()
    if is_whole:
        return nearest("resource") | {("share", "total")}
    is_part = len(rest) > 1 and _OF.fullmatch(rest[0])  # the 10 of "10 GiB of 200 GiB free"
    return nearest("resource") | nearest("share", rest[1] if is_part else after)


def agree(said: Measures, found: Measures) -> bool:
    for family in {family for family, _ in said} & {family for family, _ in found}:
        ours = {name for _, name in of_family(said, family)}
        ours = ours.union(*(lexicon.AKIN.get(name, ()) for name in ours))
        if not ours & {name for _, name in of_family(found, family)}:
            return False
    return True


def of_family(measures: Measures, family: str) -> Measures:
    return frozenset(measure for measure in measures if measure[0] == family)
