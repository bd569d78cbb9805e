"""The calculator must not pass off as found a figure that was made up, or only asked about."""

from collections.abc import Sequence

from bot.agent.grounding.evidence.items import figures
from bot.agent.grounding.evidence.sources import Source
from bot.agent.grounding.language.amounts import is_near
from bot.agent.grounding.language.tokens import Token, amounts_in

_CONSTANTS = {1, 2, 7, 8, 24, 60, 100, 1000, 1024, 3600, 86400}
_SCALES = (1, 60, 3600, 2**10, 2**20, 2**30)  # a model may leave a unit off


def unsound(sources: Sequence[Source], hearsay: Sequence[Token]) -> set[Source]:
    """The sums that are no evidence. Each may build only on sound steps before it."""
    found: set[Source] = set()
    for sum_ in sorted(sources, key=lambda source: source.step.observed_at):
        if sum_.tool == "calculate":
            before = [s for s in sources if s.step.observed_at < sum_.step.observed_at]
            if not _is_sound(sum_, [s for s in before if s not in found], hearsay):
                found.add(sum_)
    return found


def _is_sound(sum_: Source, before: Sequence[Source], hearsay: Sequence[Token]) -> bool:
    read = figures(item for source in before for item in source.items).values()
    asked = {token.amount.value for token in hearsay if token.amount}
    results = {amount.value for amount in amounts_in(sum_.seen.finding.rpartition("=")[2])}
    inputs = amounts_in(str(sum_.args.get("expression")))
    if len(inputs) > 1 and all(given.value in asked for given in inputs):
        return True  # the sum itself was asked for
    for given in inputs:
        scales = (1,) if given.unit else _SCALES
        if any(is_near(given, found / scale) for found in read for scale in scales):
            continue
        if given.value in results or given.value not in asked | _CONSTANTS:
            return False
    return True
