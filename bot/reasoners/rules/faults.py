"""The faults in a finding, each apart from the others and from what is well."""

import re

from bot.trace import Step
from tools import cues

_SENTENCE = re.compile(r'\S(?:"[^"]*"|.)*?(?:\.(?=\s)|$)', re.DOTALL)


def faults_and_rest(step: Step) -> tuple[list[str], list[str]]:
    """In a finding that needs a look, whatever is not known to be well counts as a fault."""
    if not step.observation.notable:
        return [], [step.observation.finding]
    statements: list[str] = []
    for sentence in _SENTENCE.findall(step.observation.finding):
        if re.match(cues.BACKGROUND, sentence):
            continue
        if statements and re.match(cues.GOES_ON, sentence):
            statements[-1] += f" {sentence}"
        else:
            statements.append(sentence)
    rest = [statement for statement in statements if re.match(cues.NO_FAULT, statement)]
    return [statement for statement in statements if statement not in rest], rest
