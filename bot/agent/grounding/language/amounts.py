"""When two figures, two dates or two times are the same one."""

import re

from bot.agent.grounding.language.tokens import Amount, Token

_DAY = 24 * 60
_MAY_BE_PM = re.compile(r"(?:[1-9]|1[01]):\d\d(?: [A-Z]+)?")  # "1:58", and not "01:58"


def is_near(said: Amount, found: float, *, loosely: bool = False) -> bool:
    """Rounded either way to its last digit. After "about", a round figure may be further off."""
    is_exact = said.unit in {"", "%"} and float(found).is_integer() and said.place <= 1
    slack = 0 if is_exact else said.place * 0.999
    if loosely and said.place and round(said.value / said.place, 0) % 5 == 0:
        slack = max(slack, abs(found) * (0.05 if said.unit == "%" else 0.1))
    # Only nothing rounds to zero.
    return any(abs(value - found) <= slack + 1e-9 and (value or not found) for value in said.values)


def is_same(said: Token, found: Token) -> bool:
    if said.kind != found.kind:
        return False
    if said.amount and found.amount:
        return said.unit == found.unit and is_near(said.amount, found.amount.value)
    if said.kind == "date":
        return bool(re.fullmatch(said.text, found.text))  # a dot stands for any digit
    if said.kind == "time":
        return _is_same_time(said, found)
    return said.text == found.text


def is_within_the_hour(said: Token, found: Token) -> bool:
    apart = abs(minute_of_day(said) - minute_of_day(found))
    return min(apart, _DAY - apart) < 60


def minute_of_day(time: Token) -> int:
    return int(time.text[:2]) * 60 + int(time.text[3:5])


def _is_same_time(said: Token, found: Token) -> bool:
    zones = {time.text.partition(" ")[2] for time in (said, found)} - {""}
    clock, other = said.text[:5], found.text[:5]
    in_the_afternoon = f"{int(clock[:2]) + 12}{clock[2:]}" if _MAY_BE_PM.fullmatch(said.raw) else ""
    return other in (clock, in_the_afternoon) and len(zones) < 2
