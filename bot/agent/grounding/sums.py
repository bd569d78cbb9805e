"""The calculator must not pass off as found a figure that was made up, or only asked about."""

from collections.abc import Sequence

from bot.agent.grounding.amounts import is_near
from bot.agent.grounding.evidence import Source
from bot.agent.grounding.tokens import Amount, Token, tokens

_CONSTANTS = {1, 2, 7, 8, 24, 60, 100, 1000, 1024, 3600, 86400}
_SCALES = (1, 60, 3600, 2**10, 2**20, 2**30)  # a model may leave a unit off


def is_sound(sum_: Source, before: Sequence[Source], hearsay: Sequence[Token]) -> bool:
    read = [item.amount.values[0] for source in before for item in source.items if item.amount]
    asked = {token.amount.values[0] for token in hearsay if token.amount}
    results = {amount.values[0] for amount in _amounts(sum_.seen.finding.rpartition("=")[2])}
    inputs = _amounts(str(sum_.step.call.args.get("expression")))
    if len(inputs) > 1 and all(given.values[0] in asked for given in inputs):
        return True  # the sum itself was asked for
    for given in inputs:
        value, scales = given.values[0], (1,) if given.unit else _SCALES
        if any(is_near(given, found / scale) for found in read for scale in scales):
            continue
        if value in results or value not in asked | _CONSTANTS:
            return False
    return True


def _amounts(text: str) -> list[Amount]:
    return [token.amount for token in tokens(text) if token.amount]
