"""When two figures, or two times, are the same one."""

import re

from bot.agent.grounding.tokens import Amount, Token


def is_near(said: Amount, found: float, *, loosely: bool = False) -> bool:
    """Rounded either way to its last digit. After "about", a round figure may be further off."""
    is_exact = said.unit in {"", "%"} and float(found).is_integer() and said.place <= 1
    slack = 0 if is_exact else said.place * 0.999
    if loosely and said.place and round(said.values[0] / said.place) % 5 == 0:
        slack = max(slack, abs(found) * (0.05 if said.unit == "%" else 0.1))
    return any(abs(value - found) <= slack + 1e-9 and (value or not found) for value in said.values)


def is_same(said: Token, found: Token) -> bool:
    if said.amount and found.amount:
        return said.amount.unit == found.amount.unit and is_near(
            said.amount, found.amount.values[0]
        )
    if said.kind == found.kind == "date":
        return bool(re.fullmatch(said.text, found.text))
    (clock, _, zone), (other, _, its_zone) = said.text.partition(" "), found.text.partition(" ")
    clocks = {clock}
    if said.kind == "time" and re.fullmatch(r"(?:[1-9]|1[01]):\d\d(?: [A-Z]+)?", said.raw):
        clocks.add(f"{int(clock[:2]) + 12}{clock[2:]}")  # "1:58" may be in the afternoon
    return (
        said.kind == found.kind
        and other in clocks
        and (zone == its_zone or not zone or not its_zone)
    )


def is_within_the_hour(said: Token, found: Token) -> bool:
    minutes = [int(token.text[:2]) * 60 + int(token.text[3:5]) for token in (said, found)]
    apart = abs(minutes[0] - minutes[1])
    return min(apart, 24 * 60 - apart) < 60
