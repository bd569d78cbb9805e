"""Bounds: "above 80%" is true when some figure is, and "below 80%" when all of them are."""

import re

from bot.agent.grounding.evidence.items import Item, figures
from bot.agent.grounding.language import lexicon
from bot.agent.grounding.language.amounts import is_near
from bot.agent.grounding.language.clauses import Clause
from bot.agent.grounding.language.measures import FREE, INODES, measures_at
from bot.agent.grounding.language.tokens import Amount

_EVERY = re.compile(r"(?<!of )\b(?:the|all|both) (?:filesystems|disks|mounts) are\b")
_BOTH = re.compile(r"\b(?:both|all|each)(?: of (?:them|which))?(?: are| is)? (?:above|over)$")


def is_comparison(clause: Clause, place: int) -> bool:
    before = clause.before(place)
    return bool(lexicon.ABOVE.search(before) or lexicon.BELOW.search(before))


def equal(clause: Clause, place: int, amount: Amount, items: list[Item]) -> list[Item]:
    loosely = bool(lexicon.ABOUT.search(" ".join(clause.before(place).split()[-2:])))
    return [i for i, value in figures(items).items() if is_near(amount, value, loosely=loosely)]


def support(clause: Clause, place: int, bound: Amount, items: list[Item]) -> list[Item]:
    """Those of the items that bear out the comparison."""
    same = equal(clause, place, bound, items)
    # A runbook's or an alarm's threshold may be repeated. A disk's is compared with its figures.
    is_repeated = any(i.is_quoted or (i.is_bound and i.source.tool != "disk") for i in same)
    if is_repeated or (same and clause.is_supposed(place)):
        return same
    above = bool(lexicon.ABOVE.search(clause.before(place))) != clause.is_denied(place)
    limit = bound.value
    if bound.unit == "%":
        return _shares(clause, place, limit, items, above=above)
    floor = 0 if bound.unit == "s" else limit / 2  # "over 100 jobs" is said of something near that
    near = {item: value for item, value in figures(items).items() if floor <= value <= limit * 2}
    return [item for item, value in near.items() if (value >= limit) == above or item in same]


def _shares(
    clause: Clause, place: int, limit: float, items: list[Item], *, above: bool
) -> list[Item]:
    """The share free, and that of inodes, tell against a bound only where it is said of them."""
    said = measures_at(clause, place)
    shares = figures(item for item in items if not (item.is_bound or FREE in item.measures - said))
    if above and _BOTH.search(clause.before(place)):
        told = (
            t.amount.value for c in clause.sentence for t in c.tokens if t.amount and t.unit == "%"
        )
        if any(value < limit for value in told):
            return []
    if above and clause.says(_EVERY):
        is_under = any(v < limit and INODES not in i.measures for i, v in shares.items())
        return [] if is_under else list(shares)
    if above:
        return [item for item, value in shares.items() if value >= limit]
    is_over = any(v > limit and INODES not in i.measures - said for i, v in shares.items())
    if is_over and not clause.sentence_says(lexicon.OTHERS):
        return []
    return [item for item, value in shares.items() if value <= limit]
